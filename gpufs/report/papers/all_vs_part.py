"""Aldehim and Wang, section 4: figures 2 to 10, and tables 2 and 3."""

from collections.abc import Iterator

import pandas as pd

from gpufs.papers import claims, paired
from gpufs.phrases import counted
from gpufs.report.charts import Level, Series, dots
from gpufs.report.drawing import look
from gpufs.report.formatting import GAP, OPTIMISTIC, SHUFFLED, beside_null, number, points
from gpufs.report.page import Finding, Gallery, Listing, Plot, Section
from gpufs.report.papers import Additions, comparison
from gpufs.report.papers.across_sets import (
    accuracy_plots,
    across_sets,
    ati_plot,
    scores_of,
)
from gpufs.report.study.outline import Outline

FIGURE_OF = {"nb": 4, "knn": 6, "svm": 8}
CORRECTION = "Nadeau and Bengio 2003, doi:10.1023/A:1024068626366 (the corrected t-test)"


def additions(study: Outline) -> Additions:
    section = Section(
        "paper",
        "Beside the paper",
        f"The figures of Aldehim and Wang's section 4, redrawn. Their means are over ten sets, and "
        f"those here over {len(study.datasets)}.",
        [comparison(_stated(study)), *_galleries(study)],
        help=[
            f"IATI is the Jaccard overlap between the list from all rows, {OPTIMISTIC}, and a "
            "fold's list. ATI is that between two folds' lists, with its level on shuffled labels "
            "in brackets. The paper gives no such level.",
            "At the matched size, a ranker keeps as many features as the larger of CFS's and "
            "FCBF's subsets on the same rows.",
        ],
    )
    if not study.has_gap:
        return Additions([], [section], [claims.ALDEHIM_AND_WANG])
    cases, tallies = study.tables.significance, study.tables.wins_ties_losses
    sections = [section, _tests_section(study, cases, tallies)]
    return Additions(
        [_finding(study, cases, tallies)], sections, [claims.ALDEHIM_AND_WANG, CORRECTION]
    )


def _stated(study: Outline) -> Iterator[tuple[str, str, str]]:
    means = study.summary.groupby("selector").mean(numeric_only=True)
    filters = [
        (i, name, study.title(name)) for i, name in enumerate(claims.FILTERS) if name in means.index
    ]
    for i, name, title in filters:
        yield f"IATI, {title}", number(claims.IATI[i]), number(means["iati_all"][name])
    for i, name, title in filters:
        ours = beside_null(means["jaccard"][name], means["jaccard_null"][name])
        yield f"ATI (shuffled), {title}", number(claims.ATI[i]), ours
    for classifier in _classifiers(study):
        gaps = scores_of(study, classifier).groupby("selector")["gap"].mean()
        for i, name, title in filters:
            stated = number(claims.GAPS[classifier][i], 2, "+")
            yield f"{GAP}: {study.title(classifier)}, {title}", stated, points(gaps[name], 2)


def _classifiers(study: Outline) -> list[str]:
    return [name for name in FIGURE_OF if study.has_gap and name in study.classifiers]


def _galleries(study: Outline) -> Iterator[Gallery]:
    rows = study.summary
    iati = across_sets(
        study, ("figure", 2, "iati"), f"Figure 2. PART against {OPTIMISTIC}",
        "IATI (Jaccard between their lists)", rows, rows["iati_all"], span=(0, 1),
    )  # fmt: skip
    yield Gallery([iati, ati_plot(study, 3)], "Similarity and stability")
    if pairs := [accuracy_plots(study, name, FIGURE_OF[name]) for name in _classifiers(study)]:
        yield Gallery([both for both, _ in pairs], "Accuracy")
        yield Gallery([gap for _, gap in pairs], "The gap")
    if study.has_gap:
        yield Gallery(list(_overview(study)), "Means over the filters")


def _overview(study: Outline) -> Iterator[Plot]:
    sets, means = list(study.datasets), study.means
    gaps = [
        Series(
            study.title(name),
            look(place),
            100 * scores_of(study, name).groupby("dataset", sort=False)["gap"].mean(),
        )
        for place, name in enumerate(study.classifiers)
    ]
    yield Plot(
        ("figure", "10a", "gap"), dots("Figure 10a. The gap", GAP, sets, gaps, level=Level(0))
    )
    overlaps = [
        Series("IATI", look(1), means["iati_all"]),
        Series("ATI", look(0), means["jaccard"], means["jaccard_null"] if study.has_null else None),
    ]
    title = "Figure 10b. Similarity and stability"
    figure = dots(title, "Jaccard overlap", sets, overlaps, span=(0, 1), companion=SHUFFLED)
    yield Plot(("figure", "10b", "overlap"), figure)


def _tests_section(study: Outline, cases: pd.DataFrame, tallies: pd.DataFrame) -> Section:
    worded = tallies[paired.OUTCOMES].astype(str).agg(" / ".join, axis=1)
    cells = worded.set_axis(pd.MultiIndex.from_frame(tallies.iloc[:, :3]))
    totals = tallies.groupby(["test", "classifier"])[paired.OUTCOMES].sum().astype(str)
    rows = [
        [label, study.title(classifier)]
        + [cells[test, classifier, selector] for selector in study.selectors]
        + [" / ".join(totals.loc[test, classifier])]
        for test, label in paired.TESTS.items()
        for classifier in study.classifiers
    ]
    columns = ["Test", "Classifier", *map(study.title, study.selectors), "Together"]
    return Section(
        "significance",
        "Wins, ties and losses",
        f"The sets on which {OPTIMISTIC} scores higher than PART / no differently / lower, at a "
        f"level of {paired.LEVEL}. The plain tests are the paper's tables 2 and 3. It reports "
        "mostly wins for FCBF, CFS and ReliefF, and mostly ties for gain ratio.",
        [Listing(pd.DataFrame(rows, columns=columns), labels=2, grouped=True)],
        files=["wins_ties_losses.csv", "significance.csv"],
        help=[
            "The paper does not say whether it pairs the folds or the repeats' means, so both are "
            "here. Either way the plain tests overstate: they take the pairs to be independent, "
            "and all come from the same samples.",
            "The corrected resampled t-test allows for the overlap between training folds. Holm's "
            f"adjustment then allows for making {counted(len(cases), 'comparison')}. A tie is "
            "no proof that the gap is zero.",
        ],
    )


def _finding(study: Outline, cases: pd.DataFrame, tallies: pd.DataFrame) -> Finding:
    wins = tallies.groupby("test")["wins"].sum()
    stated = [gap for gaps in claims.GAPS.values() for gap in gaps]
    return Finding(
        "The paper",
        f"{OPTIMISTIC} minus PART averages {points(study.means['gap'].mean())} points here, and "
        f"{number(sum(stated) / len(stated), 1, '+')} in the paper. Of "
        f"{counted(len(cases), 'comparison')}, it is significantly above zero in {wins['t']} by "
        f"the paired t-test and {wins['wilcoxon']} by Wilcoxon's, and in "
        f"{wins[paired.CORRECTED]} after allowing for the folds' overlap and the many tests.",
        "paper",
    )
