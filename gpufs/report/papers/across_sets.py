"""Figures that Aldehim and Wang's studies share: a row for each set, a dot for each filter."""

import pandas as pd

from gpufs.report.charts import Level, Series, Span, dots
from gpufs.report.drawing import look
from gpufs.report.formatting import GAP, OPTIMISTIC, SHUFFLED
from gpufs.report.page import Plot
from gpufs.report.study.outline import Outline


def across_sets(
    study: Outline, name: tuple[object, ...], title: str, label: str, rows: pd.DataFrame,
    values: pd.Series, companions: pd.Series | None = None, *, companion: str = "",
    span: Span | None = None, level: Level | None = None,
) -> Plot:  # fmt: skip
    """`rows` holds each dataset and selector once, in order, and the values go with them."""
    series = []
    for place, selector in enumerate(study.selectors):
        own = rows["selector"] == selector
        beside = None if companions is None else companions[own]
        series.append(Series(study.title(selector), look(place), values[own], beside))
    sets = list(study.datasets)
    return Plot(name, dots(title, label, sets, series, span=span, level=level, companion=companion))


def ati_plot(study: Outline, number: int) -> Plot:
    rows = study.summary
    return across_sets(
        study, ("figure", number, "ati"), f"Figure {number}. Stability under PART",
        "ATI (Jaccard between folds)", rows, rows["jaccard"],
        rows["jaccard_null"] if study.has_null else None, companion=SHUFFLED, span=(0, 1),
    )  # fmt: skip


def accuracy_plots(study: Outline, classifier: str, number: int) -> tuple[Plot, Plot]:
    """Figure `number` shows both protocols, and the next their difference."""
    rows, title = scores_of(study, classifier), study.title(classifier)
    both = across_sets(
        study, ("figure", number, "accuracy", classifier), f"Figure {number}. {title}",
        "Accuracy under PART, %", rows, 100 * rows["accuracy"], 100 * rows["optimistic"],
        companion=OPTIMISTIC,
    )  # fmt: skip
    gap = across_sets(
        study, ("figure", number + 1, "gap", classifier), f"Figure {number + 1}. {title}: the gap",
        GAP, rows, 100 * rows["gap"], level=Level(0),
    )  # fmt: skip
    return both, gap


def scores_of(study: Outline, classifier: str) -> pd.DataFrame:
    scores = study.scores
    return scores[(scores["classifier"] == classifier) & (scores["bags"] == study.bags[0])]
