"""Alelyani's figures 3 to 12, against both baselines that the paper may have meant."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from gpufs.papers import claims
from gpufs.papers.boxes import tally
from gpufs.phrases import counted
from gpufs.report.charts import curves, lines_by
from gpufs.report.formatting import (
    JACCARD,
    SHUFFLED,
    SIZE,
    bagged,
    beside_null,
    joined,
    number,
    percent,
)
from gpufs.report.page import Finding, Gallery, Listing, Plot, Section
from gpufs.report.papers import Additions, comparison, single_bags
from gpufs.report.study.outline import Outline
from gpufs.report.study.trends import stability_rows

NOT_GIVEN = "not given"
FIGURE_OF = {"fisher": 3, "chi_square": 4, "info_gain": 5, "relieff": 6, "l1svm": 7}
BOXES_AFTER = 5  # figure 8 goes with figure 3, and so on


def additions(study: Outline) -> Additions:
    ensembles = [n for n in study.bags if n > 1]
    bags = claims.BAGS if claims.BAGS in ensembles else max(ensembles, default=0)
    baselines: list[int] = [n for n in (1, 0) if bags and n in study.bags]
    means = study.stability.groupby(["dataset", "selector", "bags"], sort=False)
    over_k = means[["jaccard", "jaccard_null"]].mean()
    jaccard = over_k["jaccard"].unstack("bags", sort=False)
    boxes = pd.DataFrame() if study.tables.bagged_accuracy is None else study.tables.bagged_accuracy
    stated = [*_stated_gains(jaccard, ensembles, baselines), *_stated_tallies(boxes)]
    sections = [
        Section(
            "paper",
            "Beside the paper",
            "Alelyani's figures, redrawn. The paper is unclear about its baseline, so both are "
            "here: the selector on one bag, and the plain selector on the whole training fold. A "
            "case is one selector on one set; for accuracy, with one classifier.",
            [
                comparison(stated),
                _gains(study, over_k, bags, baselines),
                *_stability_galleries(study),
            ],
            help=[
                "Gains are in the Jaccard index, averaged over every k. The paper's percentages "
                "may be points of that index or shares of the baseline's, so both are given.",
                "Bagging also lowers the level on shuffled labels, since each fold draws its own "
                "bags. So compare each curve with its own dashed line too.",
            ],
        )
    ]
    if len(boxes):
        sections.append(_accuracy_section(study, boxes))
    return Additions(_findings(jaccard, bags, baselines, boxes), sections, [claims.ALELYANI])


def _stated_gains(
    jaccard: pd.DataFrame, ensembles: list[int], baselines: list[int]
) -> Iterator[tuple[str, str, str]]:
    for bags, baseline in product(ensembles, baselines):
        gain, over = jaccard[bags] - jaccard[baseline], f"{bagged(bags)} over {bagged(baseline)}"
        stated, cases = (
            (claims.STABILITY_GAIN, "all") if bags == claims.BAGS else (NOT_GIVEN, NOT_GIVEN)
        )
        yield f"Stability, {over}: gain in points", stated, _range(gain)
        yield f"Stability, {over}: relative gain", stated, _range(gain / jaccard[baseline], "%")
        yield f"Stability, {over}: cases that gain", cases, f"{(gain > 0).sum()} of {len(gain)}"


def _range(gains: pd.Series, unit: str = "") -> str:
    gains = gains[gains.abs() < float("inf")]
    return " to ".join(number(100 * gain, 0, "+") for gain in (gains.min(), gains.max())) + unit


def _stated_tallies(boxes: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    for bags in sorted(set(boxes["bags"])) if len(boxes) else ():
        label = f"Accuracy with {bagged(bags)}: better than / within / worse than the single bags"
        ours = " / ".join(map(str, tally(boxes, bags)))
        yield label, claims.ACCURACY_TALLY if bags == claims.BAGS else NOT_GIVEN, ours


def _gains(study: Outline, over_k: pd.DataFrame, bags: int, baselines: list[int]) -> Listing:
    rows = []
    for (dataset, selector), own in over_k.groupby(["dataset", "selector"], sort=False):
        own = own.droplevel(["dataset", "selector"])
        row = {"Set": dataset, "Selector": study.title(str(selector))}
        row |= {bagged(n).capitalize(): beside_null(*own.loc[n]) for n in study.bags}
        for n in baselines:
            gain = own["jaccard"][bags] - own["jaccard"][n]
            row[f"{bagged(bags)} minus {bagged(n)}"] = number(gain, 2, "+")
        rows.append(row)
    title = "Stability (shuffled), averaged over k"
    return Listing(pd.DataFrame(rows), title, labels=2, grouped=True)


def _numbered(study: Outline, selector: str, after: int) -> tuple[tuple[object, ...], str]:
    """The start of a figure's file name, and its title."""
    if selector not in FIGURE_OF:
        return ("bagging",), study.title(selector)
    figure = FIGURE_OF[selector] + after
    return ("figure", figure), f"Figure {figure}. {study.title(selector)}"


def _stability_galleries(study: Outline) -> Iterator[Gallery]:
    for selector, rows in stability_rows(study).groupby("selector", sort=False):
        (name, title), plots = _numbered(study, str(selector), 0), []
        for dataset, own in rows.groupby("dataset", sort=False):
            own = own.sort_values("bags", kind="stable")
            series = lines_by(own, "bags", lambda n: bagged(n).capitalize())
            heading = f"{dataset}: {study.title(str(selector))}"
            figure = curves(heading, SIZE, JACCARD, series, span=(0, 1), companion=SHUFFLED)
            plots.append(Plot((*name, "stability", selector, dataset), figure))
        yield Gallery(plots, title)


def _accuracy_section(study: Outline, boxes: pd.DataFrame) -> Section:
    plots = []
    for selector, rows in boxes.groupby("selector", sort=False):
        name, title = _numbered(study, str(selector), BOXES_AFTER)
        plots.append(Plot((*name, "accuracy", selector), single_bags.box_plot(study, title, rows)))
    return Section(
        "boxes",
        "Bagged accuracy",
        f"{study.accuracy_label} at k = {joined(map(str, boxes['k'].unique()))}, against that "
        f"of each of the first {counted(study.settings.single_bags, 'bag')} used alone. The paper "
        "states no k.",
        [Gallery(plots)],
        files=["bagged_accuracy.csv"],
        help=[
            "The box runs between the single bags' quartiles, with a tick at their median and a "
            "line from the worst to the best. Better means above the box, and worse below it. "
            "This is the paper's way of counting, and is not a test of significance."
        ],
    )


def _findings(
    jaccard: pd.DataFrame, bags: int, baselines: list[int], boxes: pd.DataFrame
) -> list[Finding]:
    gains = {n: jaccard[bags] - jaccard[n] for n in baselines}
    sentences = [
        f"Against {bagged(n)}, {bagged(bags)} raise it by {percent(claims.LEAST_GAIN, 0)} or more "
        f"in {((gain > 0) & (gain >= claims.LEAST_GAIN * jaccard[n])).sum()} of "
        f"{counted(len(gain), 'case')} (the changes: {_range(gain)} points)."
        for n, gain in gains.items()
    ]
    if sentences:
        sentences.insert(0, f"It reports {claims.STABILITY_GAIN} more stability.")
    if bags and len(boxes):
        better, within, worse = tally(boxes, bags)
        sentences.append(
            f"Accuracy with {bagged(bags)} is better than the single bags' in "
            f"{counted(better, 'case')}, within their box in {within} and worse in {worse} (the "
            f"paper: {claims.ACCURACY_TALLY})."
        )
    return [Finding("The paper", " ".join(sentences), "paper")] if sentences else []
