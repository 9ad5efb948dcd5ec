"""The three experiments, made small, from their own configuration files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from omegaconf import OmegaConf
from scipy import stats

import gpufs
from gpufs.data.sets.simulated import SYNTHETIC
from gpufs.loading import BUILT_IN
from gpufs.papers import boxes, paired
from gpufs.report.study.study_page import page as study_page

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")

EXPERIMENTS = Path(__file__).parents[2] / "conf" / "experiment"
PAPERS = ["all_vs_part", "synthetic", "bagging"]


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUFS_CACHE", str(tmp_path / "cache"))


def keys_of(name):
    return OmegaConf.to_container(OmegaConf.load(EXPERIMENTS / f"{name}.yaml"))


def run(name, **smaller):
    return gpufs.run_study(**keys_of(name) | {"device": "cpu", "threads": 1} | smaller)


def beside_the_paper(page):
    (section,) = (section for section in page.sections if section.anchor == "paper")
    return {quantity: tuple(both) for quantity, *both in section.content[0].cells.to_numpy()}


def figure_numbers(names):
    return {name.split("-")[1] for name in names if name.startswith("figure-")}


def test_the_experiments_name_the_papers_sets():
    real, bagging = (keys_of(name)["data"] for name in ("all_vs_part", "bagging"))

    assert (len(real), len(bagging)) == (10, 4)
    assert set(np.hstack(real + bagging)) <= set(BUILT_IN)
    assert keys_of("synthetic")["data"] == list(SYNTHETIC)


def test_all_vs_part(tmp_path):
    out = tmp_path / "out"
    results = run("all_vs_part", data=["zoo", "colon", "ovarian"], repeats=2, folds=5, output=out)

    drawn = figure_numbers(path.name for path in (out / "figures").iterdir())
    assert drawn == {*map(str, range(2, 10)), "10a", "10b"}
    assert "Add download=true" in (out / "report.html").read_text(encoding="utf-8")

    cases = pd.read_csv(out / "significance.csv").set_index(paired.CASE)
    assert len(cases) == 2 * 4 * 3
    folds = results.folds.query("dataset == 'colon' and selector == 'fcbf' and classifier == 'svm'")
    whole, part = (
        folds[folds["protocol"] == protocol].eval("n_correct / n_test").to_numpy()
        for protocol in ("all", "part")
    )
    case = cases.loc["colon", "fcbf", "svm"]
    assert_allclose(case["gap"], (whole - part).mean())
    assert_allclose(case["p_t"], stats.ttest_rel(whole, part).pvalue)
    by_repeat = stats.ttest_rel(whole.reshape(2, 5).mean(1), part.reshape(2, 5).mean(1))
    assert_allclose(case["p_t_by_repeat"], by_repeat.pvalue)
    assert (cases["p_t"] <= cases["p_corrected_t"]).all()
    assert (cases["p_corrected_t"] <= cases["p_corrected_t_holm"]).all()
    tallies = pd.read_csv(out / "wins_ties_losses.csv")
    assert (tallies[paired.OUTCOMES].sum(axis=1) == 2).all()

    stated = beside_the_paper(study_page(results.shown, results.record))
    iati = results.stability.query("selector == 'relieff'")["iati_all"].mean()
    assert stated["IATI, ReliefF"] == ("0.58", f"{iati:.2f}")
    means = results.accuracy.query("selector == 'cfs' and classifier == 'knn'")
    means = 100 * means.groupby("protocol")["accuracy"].mean()
    ours = f"{means['all'] - means['part']:+.2f}"
    assert stated["ALL (optimistic) minus PART, points: KNN, CFS"] == ("+1.06", ours)


def test_wins_and_losses_are_those_of_all_and_need_significance():
    cases = pd.DataFrame({"selector": "s", "classifier": "c", "gap": [2, 1, 3, -1, 0]})
    cases[[f"p_{test}" for test in paired.TESTS]] = 1.0
    cases["p_wilcoxon"] = [0.01, 0.049, 0.05, 0.01, 1]

    counts = paired.tallies(cases).set_index("test")[paired.OUTCOMES]

    assert list(counts.loc["wilcoxon"]) == [2, 2, 1]
    assert list(counts.loc["t"]) == [0, 5, 0]


def test_synthetic():
    results = run("synthetic", data=["s2", "s7", "s2_noise5"], repeats=1, permutations=0)
    accuracy = 100 * results.accuracy.groupby(["protocol", "dataset"])["accuracy"].mean()
    gap = accuracy["all"] - accuracy["part"]
    found = results.stability.groupby("dataset")["iati_truth_part"].mean()

    page = study_page(results.shown, results.record)

    assert gap["s7"] > 25
    assert abs(gap["s2"]) < 3
    assert found["s2"] > 0.5 > 0.1 > found["s7"]
    assert figure_numbers(page.figures()) == set(map(str, range(11, 16)))
    stated = beside_the_paper(page)
    assert stated["ALL (optimistic) minus PART, points: s7"] == ("+47.2", f"{gap['s7']:+.1f}")
    assert stated["Least accurate set under PART"] == ("s7", "s7")
    assert "here they are 0 and 0.1" in page.sections[1].description


def test_bagging():
    results = run("bagging", data=[["colon_asu", "colon"]], bags=[0, 1, 10], k=[20, 50], folds=4)
    jaccard = results.stability.groupby(["bags", "selector"])["jaccard"].mean()

    page = study_page(results.shown, results.record)

    assert figure_numbers(page.figures()) == set(map(str, range(3, 13)))
    stated = beside_the_paper(page)
    assert stated["Stability, 10 bags over one bag: cases that gain"] == ("all", "5 of 5")
    gain = 100 * (jaccard[10] - jaccard[0])
    low, high = stated["Stability, 10 bags over no bagging: gain in points"][1].split(" to ")
    assert_allclose([int(low), int(high)], [gain.min(), gain.max()], atol=0.5)

    tally = np.zeros(3, int)
    bagged = results.accuracy.query("bags == 10 and k == 50").set_index(["selector", "classifier"])
    for case, alone in results.single_bags.groupby(["selector", "classifier"]):
        assert len(alone) == 10
        lower, upper = np.percentile(alone["accuracy"], [25, 75]).round(9)
        accuracy = round(bagged["accuracy"][case], 9)
        tally += [accuracy > upper, lower <= accuracy <= upper, accuracy < lower]
    assert boxes.tally(results.tables["bagged_accuracy"], 10) == list(tally)
    assert ("21 / 18 / 1", " / ".join(map(str, tally))) in stated.values()


@pytest.mark.parametrize("name", PAPERS)
@pytest.mark.parametrize(
    "other",
    [
        {"classifiers": [], "permutations": 0, "k": "matched"},
        {"protocols": ["all"], "selectors": ["fisher", "cfs"], "k": [3, 5], "bags": [3]},
        {
            "protocols": ["all", "part"],
            "selectors": ["fcbf"],
            "classifiers": ["nb"],
            "bags": [0, 2],
        },
    ],
)
def test_a_papers_report_survives_other_settings(name, other):
    smaller = {"data": "promoters", "folds": 2, "repeats": 1, "selectors": ["fisher"], "bags": [0]}

    results = run(name, **smaller | other)
    page = study_page(results.shown, results.record)

    assert "paper" in [section.anchor for section in page.sections]
    said = [
        *(finding.text for finding in page.findings),
        *map(str, beside_the_paper(page).values()),
    ]
    assert "nan" not in " ".join(said)
