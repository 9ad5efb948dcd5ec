"""The report's figures, as matplotlib draws them."""

from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Bbox
from report_pages import (
    AWKWARD,
    Parsed,
    awkward_signature,
    awkward_study,
    long_names,
    planted,
    study,
    sweep,
)

from gpufs.report import figures
from gpufs.report.drawing import limits, look
from gpufs.report.formatting import columns_taken
from gpufs.report.text_fit import fitted
from gpufs.selection import METHODS


def test_figures_draw_the_tables_values():
    results = study(
        selectors=["fisher", "relieff"], classifiers=["knn"], k=[2, 5, 9], protocols=["part", "all"]
    )
    accuracy = results.accuracy.query("selector == 'relieff'").set_index(["protocol", "k"])
    part, optimistic = 100 * accuracy["accuracy"]["part"], 100 * accuracy["accuracy"]["all"]
    stability = results.stability.query("selector == 'relieff'")

    drawn = figures(results.shown, results.record)

    for name, values in [
        ("accuracy-planted-knn-bags0", part),
        ("stability-planted-bags0", stability["jaccard"]),
        ("stability-planted-bags0", stability["jaccard_null"]),
        ("gap-planted", optimistic - part),
    ]:
        lines = [line.get_xydata() for line in drawn[name].axes[0].lines]
        wanted = np.column_stack([[2, 5, 9], values])
        assert any(xy.shape == wanted.shape and np.allclose(xy, wanted) for xy in lines), name
    quoted = results.stability.query("k == 9")["jaccard"]
    np.testing.assert_allclose(drawn["summary-stability"].axes[0].lines[-1].get_xdata(), quoted)
    names = [label.get_text() for label in drawn["features-planted"].axes[0].get_yticklabels()]
    assert set(names[:3]) == {"g27", "g28", "g29"}


def test_names_stay_text_in_figures_drawn_under_other_settings(tmp_path):
    results = study(planted(n_features=4, names=AWKWARD[:4]), classifiers=[], k=4)

    with matplotlib.rc_context({"figure.autolayout": True, "svg.fonttype": "none"}):
        before = dict(matplotlib.rcParams)
        figures(results.shown, results.record)["features-planted"].savefig(tmp_path / "own.svg")
        assert dict(matplotlib.rcParams) == before

    assert {"$x^2$", "$\\broken{$"} <= set(Parsed(tmp_path / "own.svg").texts)


@pytest.mark.parametrize("name", [*AWKWARD, "x" * 300, "字" * 45, "a few short words " * 9, ""])
def test_long_names_are_fitted_and_keep_their_ends(name):
    lines = fitted(name, 22, 2).split("\n")

    assert len(lines) <= 2
    assert max(map(columns_taken, lines)) <= 22
    assert (lines[0][:3], "".join(lines)[-3:]) == (name[:3], name[-3:])


def test_names_are_broken_between_their_parts():
    assert (
        fitted("ENSG00000141510_TP53_tumor_protein", 22, 2)
        == "ENSG00000141510_TP53_\ntumor_protein"
    )


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("results", [long_names, awkward_study, awkward_signature, sweep])
def test_no_text_is_cut_or_covered_in_matplotlibs_own_font(results):
    for name, figure in results().figures().items():
        FigureCanvasAgg(figure).draw()
        [axes] = figure.axes
        texts = [*figure.texts, axes.xaxis.label, axes.yaxis.label]
        texts += [*axes.get_xticklabels(), *axes.get_yticklabels()]
        boxes = [text.get_window_extent().padded(-1) for text in texts if text.get_text()]

        assert Bbox.union([figure.bbox, *boxes]).bounds == pytest.approx(figure.bbox.bounds), name
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2)), name


def test_every_selector_has_a_colour_and_a_marker_of_its_own():
    for key in ("color", "marker"):
        assert len({look(place)[key] for place in range(len(METHODS))}) == len(METHODS)


def test_a_class_has_one_colour_whichever_others_are_shown():
    sets = [planted(name, 3, shift) for name, shift in (("ill", 2.5), ("well", -2.5))]

    drawn = study(sets, classifiers=[], k=3).figures()

    [ill], [well] = (drawn[f"features-{name}"].axes[0].collections for name in ("ill", "well"))
    assert (ill.get_facecolor() != well.get_facecolor()).any()


@pytest.mark.parametrize(("k", "scale"), [([1, 2, 5, 10, 30], "log"), ("1..30", "linear")])
def test_sizes_that_would_crowd_get_a_log_scale(k, scale):
    figure = study(k=k, classifiers=[]).figures()["stability-planted-bags0"]

    assert figure.axes[0].get_xscale() == scale


def test_the_heat_maps_key_has_the_colours_of_the_values_under_it():
    axes = awkward_signature().figures()["heat_map"].axes[0]
    values, key = axes.images

    shades = key.get_array()[0]
    places = np.linspace(*key.get_extent()[:2], len(shades))

    assert (values.get_clim(), values.cmap) == (key.get_clim(), key.cmap)
    ticks = [float(label.get_text()) for label in axes.get_xticklabels()]
    np.testing.assert_allclose(np.interp(axes.get_xticks(), places, shades), ticks, atol=1e-12)


@pytest.mark.parametrize(
    ("values", "span"), [([50, 52], (46, 56)), ([99, 100], (90, 100)), ([20, 100], (20, 100))]
)
def test_a_narrow_range_of_accuracy_is_widened_but_not_past_100(values, span):
    assert limits(values, 10, most=100) == span
