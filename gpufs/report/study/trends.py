"""The sections on accuracy, stability, the ALL minus PART gap and bagging.

A set that was tried at several sizes gets curves against k. Any other gets one row for each way of
selecting.
"""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from gpufs.report import formatting
from gpufs.report.charts import Level, Series, curves, dots, lines_by
from gpufs.report.drawing import limits, look
from gpufs.report.formatting import (
    DIFFERENCE,
    JACCARD,
    OPTIMISTIC,
    SHUFFLED,
    SIZE,
    STABILITY,
    stability_cells,
)
from gpufs.report.measures import MEANINGS
from gpufs.report.page import Gallery, Listing, Plot, Section, first_open
from gpufs.report.study.findings import SAME_STABILITY
from gpufs.report.study.outline import Outline, by_protocol
from gpufs.study.summary import VARIANT

Plots = Iterator[tuple[int, Plot]]  # each with its number of bags
ON_THE_LINE = "The dotted line is what always guessing the largest class scores."


def accuracy_section(study: Outline) -> list[Section]:
    if not study.classifiers:
        return []
    rows, measure = study.accuracy[study.accuracy["protocol"] == study.protocol], study.measure
    values = measure.factor * rows[measure.name]
    if study.protocol == "part":
        description = (
            f"Each sample is {'classified' if measure.in_percent else 'predicted'} by a model that "
            "never saw it, on features that were "
            "selected without it (the PART protocol)."
        )
    else:
        description = f"Under {OPTIMISTIC}, features are selected once, with the test rows in view."
    return [
        Section(
            "accuracy",
            measure.title,
            description + _points_note(study),
            _galleries(study, rows.assign(value=values), _accuracy_plots),
            help=[
                "Look for the k at which a curve levels off, not for its peak. The peak is the "
                "best of many tries, so new samples would likely score less."
                + " With n samples, each is worth 100 / n points."
                * measure.in_percent,
                f"{MEANINGS.get(measure.name, ON_THE_LINE)} Every value is in accuracy.csv, with "
                f"the {study.second.noun}.",
            ],
        )
    ]


def _accuracy_plots(study: Outline, dataset: str, own: pd.DataFrame) -> Plots:
    label = study.measure.label(study.accuracy_label)
    level = Level(study.measure.factor * study.baseline(dataset), "Guessing")
    span = study.measure.span([own["value"].min(), own["value"].max(), level.value])
    if len(study.sizes[dataset]) < 2:
        names, series = _variant_rows(study, own)
        figure = dots(dataset, label, names, series, span=span, level=level)
        yield study.bags[0], Plot(("accuracy", dataset), figure)
        return
    panels, lines = "classifier", "selector"
    if len(study.selectors) == 1:
        panels, lines = lines, panels
    for (bags, name), part in own.groupby(["bags", panels], sort=False):
        title = f"{dataset}: {study.title(name, bags)}"
        series = lines_by(part, lines, study.title)
        figure = curves(title, SIZE, label, series, span=span, level=level)
        yield bags, Plot(("accuracy", dataset, name, f"bags{bags}"), figure)


def stability_rows(study: Outline) -> pd.DataFrame:
    """As `lines_by` takes them."""
    rows = study.stability.assign(value=study.stability["jaccard"])
    return rows.assign(companion=rows["jaccard_null"]) if study.has_null else rows


def stability_section(study: Outline) -> Section:
    if study.has_null:
        advice = "Only the distance above the shuffled-label level shows signal."
    else:
        advice = "No labels were shuffled, so nothing here shows how much of it noise would give."
    return Section(
        "stability",
        "Stability",
        f"How far the lists from different folds agree. {advice}{_points_note(study)}",
        _galleries(study, stability_rows(study), _stability_plots),
        help=[
            "The Jaccard index of two lists is the number of features in both, over the number in "
            "either. It is averaged over all pairs of folds, and then over the repeats.",
            "Any two training folds share most of their rows, so their lists overlap even when the "
            "labels mean nothing. Two separate cohorts would agree far less. For the same reason "
            "there is no confidence interval. Nogueira's measure is in stability.csv.",
            "The shuffled-label level varies from shuffle to shuffle, and permutations=10 steadies "
            "it. A method that chooses its own size may choose another on shuffled labels, so "
            "its level can be that of a much shorter list.",
        ],
    )


def _stability_plots(study: Outline, dataset: str, own: pd.DataFrame) -> Plots:
    if len(study.sizes[dataset]) < 2:
        names, series = _variant_rows(study, own)
        figure = dots(dataset, JACCARD, names, series, span=(0, 1), companion=SHUFFLED)
        yield study.bags[0], Plot(("stability", dataset), figure)
        return
    for bags, part in own.groupby("bags"):
        title = dataset + (f": {formatting.bagged(bags)}" if bags else "")
        series = lines_by(part, "selector", study.title)
        figure = curves(title, SIZE, JACCARD, series, span=(0, 1), companion=SHUFFLED)
        yield bags, Plot(("stability", dataset, f"bags{bags}"), figure)


def gap_section(study: Outline) -> list[Section]:
    if not study.has_gap:
        return []
    rows = study.accuracy[study.accuracy["bags"] == study.bags[0]]
    rows = by_protocol(rows, "part", [*VARIANT, "classifier", "k"], study.kind)
    measure = study.measure
    return [
        Section(
            "gap",
            "Selection bias",
            f"{measure.title} under {OPTIMISTIC} minus {measure.noun} under PART, with "
            f"{formatting.bagged(study.bags[0])}."
            + (f" Curves are means over the {study.model_noun}s." if study.has_curves else ""),
            _galleries(study, rows.assign(value=measure.factor * rows["gap"]), _gap_plots),
            help=[
                f"{OPTIMISTIC} selects features once, on every row, and only then cross-validates "
                "the classifier. The test rows have helped to choose the features, so its accuracy "
                "overstates what new samples would get. PART selects anew inside each fold.",
                "The gap grows with the number of features, and shrinks with the number of samples "
                "and the strength of the signal. A small gap of either sign can be chance.",
            ],
        )
    ]


def _gap_plots(study: Outline, dataset: str, own: pd.DataFrame) -> Plots:
    measure, least_span = study.measure, study.measure.factor / 50
    if len(study.sizes[dataset]) < 2:
        span = limits([0, own["value"].min(), own["value"].max()], least_span)
        label = measure.gap_label(DIFFERENCE)
        figure = dots(dataset, label, *_variant_rows(study, own), span=span, level=Level(0))
    else:
        means = own.groupby(["selector", "k"], sort=False)[["size", "value"]].mean()
        series = lines_by(means.reset_index(), "selector", study.title)
        span = limits([0, means["value"].min(), means["value"].max()], least_span)
        title = f"{dataset}: {OPTIMISTIC} minus PART"
        label = measure.gap_label(measure.title)
        figure = curves(title, SIZE, label, series, span=span, level=Level(0))
    yield study.bags[0], Plot(("gap", dataset), figure)


def bagging_section(study: Outline) -> list[Section]:
    if len(study.bags) < 2:
        return []
    means = study.variants.groupby(["bags", "selector"]).mean(numeric_only=True)
    by_bags = {
        formatting.bagged(n).capitalize(): means.xs(n).loc[study.selectors] for n in study.bags
    }
    names = {"Selector": [study.title(name) for name in study.selectors]}
    worded = {STABILITY: {label: list(stability_cells(rows)) for label, rows in by_bags.items()}}
    if study.classifiers:
        worded[study.accuracy_label] = {
            label: list(rows[study.measure.name].map(study.measure.worded))
            for label, rows in by_bags.items()
        }
    return [
        Section(
            "bagging",
            "Bagging",
            f"Means over the sets and {study.model_noun}s, {study.quoted_sizes}.",
            [Listing(pd.DataFrame(names | columns), title) for title, columns in worded.items()],
            help=[
                "A bag is a random draw from the training rows. With several bags, the selector "
                "runs on each, and their lists are combined. One bag alone sees fewer distinct "
                "rows than the plain selector, so it is an easy baseline to beat: judge bagging "
                "against no bagging as well.",
                "In the findings, a case is one selector on one set, and steadier means by more "
                f"than {SAME_STABILITY}. Bagging changes the shuffled-label level too.",
            ],
        )
    ]


def _variant_rows(study: Outline, rows: pd.DataFrame) -> tuple[list[str], list[Series]]:
    """A row for each selector and number of bags, and a series for each classifier, if any."""
    variants = rows[["selector", "bags"]].drop_duplicates().to_numpy()
    parts = rows.groupby("classifier", sort=False) if "classifier" in rows else [("", rows)]
    return [study.title(*variant) for variant in variants], [
        Series(study.title(str(name)), look(place), own["value"], own.get("companion"))
        for place, (name, own) in enumerate(parts)
    ]


def _galleries(
    study: Outline, rows: pd.DataFrame, plots: Callable[[Outline, str, pd.DataFrame], Plots]
) -> Sequence[Gallery]:
    """Each dataset's `plots`. Those with more than the fewest bags are folded."""
    by_bags: dict[int, list[Plot]] = {bags: [] for bags in study.bags}
    for dataset, own in rows.groupby("dataset", sort=False):
        for bags, plot in plots(study, str(dataset), own):
            by_bags[bags].append(plot)
    return first_open(by_bags.pop(study.bags[0])) + [
        Gallery(more, f"With {formatting.bagged(bags)}", folded=True)
        for bags, more in by_bags.items()
        if more
    ]


def _points_note(study: Outline) -> str:
    if study.has_curves and (study.stability["k"] == "auto").any():
        return " A method that chooses its own size is a single point, at its mean size."
    return ""
