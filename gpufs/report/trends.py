"""The sections on accuracy, stability, the ALL minus PART gap and bagging.

A set that was tried at several sizes gets curves against k. Any other gets one row for each way of
selecting.
"""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from gpufs.report import words
from gpufs.report.charts import Level, Series, curves, dots
from gpufs.report.drawing import limits, look
from gpufs.report.findings import MOST_NAMED, SAME_STABILITY
from gpufs.report.outline import OPTIMISTIC, Outline, by_protocol
from gpufs.report.page import Gallery, Listing, Plot, Section
from gpufs.report.summary import STABILITY, stability_cells
from gpufs.study.summary import VARIANT

SIZE = "Features kept (k)"
JACCARD = "Stability (Jaccard)"
SHUFFLED = "Shuffled labels"
GAP = f"{OPTIMISTIC} minus PART, points"
MOST_OPEN = 9  # figures in a section; the rest are folded


def at_a_glance(study: Outline) -> list[Gallery]:
    """The summary's values, where the other figures are tangles of several selectors' curves."""
    if len(study.selectors) < 2 or len(study.datasets) > MOST_NAMED or not study.has_curves:
        return []
    rows, names = study.summary, [study.title(name) for name in study.selectors]

    def series(values: pd.Series, companions: pd.Series | None = None) -> list[Series]:
        own = {name: rows["dataset"] == name for name in study.datasets}
        return [
            Series(name, look(i), values[at], None if companions is None else companions[at])
            for i, (name, at) in enumerate(own.items())
        ]

    drawn = {}
    if study.classifiers:
        both = series(100 * rows["accuracy"], 100 * rows["dataset"].map(study.baseline))
        label = f"{study.accuracy_label}, %"
        drawn["accuracy"] = dots("Accuracy", label, names, both, companion="Guessing")
    both = series(rows["jaccard"], rows["jaccard_null"] if study.has_null else None)
    drawn["stability"] = dots("Stability", JACCARD, names, both, span=(0, 1), companion=SHUFFLED)
    if study.has_gap:
        drawn["gap"] = dots("Selection bias", GAP, names, series(100 * rows["gap"]), level=Level(0))
    return [Gallery([Plot(("summary", name), figure) for name, figure in drawn.items()])]


def accuracy_section(study: Outline) -> list[Section]:
    if not study.classifiers:
        return []
    rows = study.accuracy[study.accuracy["protocol"] == study.protocol]
    label = f"{study.accuracy_label}, %"

    def plots(dataset: str, own: pd.DataFrame) -> Iterator[tuple[int, Plot]]:
        level = Level(100 * study.baseline(dataset), "Guessing")
        span = limits([own["value"].min(), own["value"].max(), level.value], 10)
        if len(study.sizes[dataset]) < 2:
            names, series = _variant_rows(study, own)
            figure = dots(dataset, label, names, series, span=span, level=level)
            yield study.bags[0], Plot(("accuracy", dataset), figure)
            return
        panels = "classifier" if len(study.selectors) > 1 else "selector"
        lines = "selector" if panels == "classifier" else "classifier"
        for (bags, name), part in own.groupby(["bags", panels], sort=False):
            title = f"{dataset}: {study.variant(name, bags)}"
            series = lines_by(part, lines, study.title)
            figure = curves(title, SIZE, label, series, span=span, level=level)
            yield bags, Plot(("accuracy", dataset, name, f"bags{bags}"), figure)

    if study.protocol == "part":
        description = (
            "Each sample is classified by a model that never saw it, on features that were "
            "selected without it (the PART protocol)."
        )
    else:
        description = f"Under {OPTIMISTIC}, features are selected once, with the test rows in view."
    return [
        Section(
            "accuracy",
            "Accuracy",
            description + _points_note(study),
            _galleries(study, rows.assign(value=100 * rows["accuracy"]), plots),
            help=[
                "Look for the k at which a curve levels off, not for its peak. The peak is the "
                "best of many tries, so new samples would likely score less. With n samples, each "
                "is worth 100 / n points.",
                "The dotted line is what always guessing the largest class scores. Every value is "
                "in accuracy.csv, with the balanced accuracy.",
            ],
        )
    ]


def stability_rows(study: Outline) -> pd.DataFrame:
    """As `lines_by` takes them."""
    rows = study.stability.assign(value=study.stability["jaccard"])
    return rows.assign(companion=rows["jaccard_null"]) if study.has_null else rows


def stability_section(study: Outline) -> Section:
    def plots(dataset: str, own: pd.DataFrame) -> Iterator[tuple[int, Plot]]:
        if len(study.sizes[dataset]) < 2:
            names, series = _variant_rows(study, own)
            figure = dots(dataset, JACCARD, names, series, span=(0, 1), companion=SHUFFLED)
            yield study.bags[0], Plot(("stability", dataset), figure)
            return
        for bags, part in own.groupby("bags"):
            title = dataset + (f": {words.bagged(bags)}" if bags else "")
            series = lines_by(part, "selector", study.title)
            figure = curves(title, SIZE, JACCARD, series, span=(0, 1), companion=SHUFFLED)
            yield bags, Plot(("stability", dataset, f"bags{bags}"), figure)

    if study.has_null:
        advice = "Only the distance above the shuffled-label level shows signal."
    else:
        advice = "No labels were shuffled, so nothing here shows how much of it noise would give."
    return Section(
        "stability",
        "Stability",
        f"How far the lists from different folds agree. {advice}{_points_note(study)}",
        _galleries(study, stability_rows(study), plots),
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


def gap_section(study: Outline) -> list[Section]:
    if not study.has_gap:
        return []
    rows = study.accuracy[study.accuracy["bags"] == study.bags[0]]
    rows = by_protocol(rows, "part", [*VARIANT, "classifier", "k"])

    def plots(dataset: str, own: pd.DataFrame) -> Iterator[tuple[int, Plot]]:
        if len(study.sizes[dataset]) < 2:
            span = limits([0, own["value"].min(), own["value"].max()], 2)
            figure = dots(dataset, GAP, *_variant_rows(study, own), span=span, level=Level(0))
        else:
            means = own.groupby(["selector", "k"], sort=False)[["size", "value"]].mean()
            series = lines_by(means.reset_index(), "selector", study.title)
            span = limits([0, means["value"].min(), means["value"].max()], 2)
            title = f"{dataset}: {OPTIMISTIC} minus PART"
            figure = curves(title, SIZE, "Accuracy, points", series, span=span, level=Level(0))
        yield study.bags[0], Plot(("gap", dataset), figure)

    return [
        Section(
            "gap",
            "Selection bias",
            f"Accuracy under {OPTIMISTIC} minus accuracy under PART, with "
            f"{words.bagged(study.bags[0])}."
            + (" Curves are means over the classifiers." * study.has_curves),
            _galleries(study, rows.assign(value=100 * rows["gap"]), plots),
            help=[
                f"{OPTIMISTIC} selects features once, on every row, and only then cross-validates "
                "the classifier. The test rows have helped to choose the features, so its accuracy "
                "overstates what new samples would get. PART selects anew inside each fold.",
                "The gap grows with the number of features, and shrinks with the number of samples "
                "and the strength of the signal. A small gap of either sign can be chance.",
            ],
        )
    ]


def bagging_section(study: Outline) -> list[Section]:
    if len(study.bags) < 2:
        return []
    means = study.variants.groupby(["bags", "selector"]).mean(numeric_only=True)
    by_bags = {words.bagged(n).capitalize(): means.xs(n).loc[study.selectors] for n in study.bags}
    names = {"Selector": [study.title(name) for name in study.selectors]}
    worded = {STABILITY: {label: list(stability_cells(rows)) for label, rows in by_bags.items()}}
    if study.classifiers:
        worded[study.accuracy_label] = {
            label: list(rows["accuracy"].map(words.percent)) for label, rows in by_bags.items()
        }
    return [
        Section(
            "bagging",
            "Bagging",
            f"Means over the sets and classifiers, {study.quoted_sizes}.",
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


def lines_by(rows: pd.DataFrame, key: str, label: Callable[..., str]) -> list[Series]:
    """The `value`, and any `companion`, against `size`, for each value of `key`."""
    return [
        Series(label(name), look(place), own["value"], own.get("companion"), own["size"])
        for place, (name, own) in enumerate(rows.groupby(key, sort=False))
    ]


def _variant_rows(study: Outline, rows: pd.DataFrame) -> tuple[list[str], list[Series]]:
    """A row for each selector and number of bags, and a series for each classifier, if any."""
    variants = rows[["selector", "bags"]].drop_duplicates().to_numpy()
    parts = rows.groupby("classifier", sort=False) if "classifier" in rows else [("", rows)]
    return [study.variant(*variant) for variant in variants], [
        Series(study.title(str(name)), look(place), own["value"], own.get("companion"))
        for place, (name, own) in enumerate(parts)
    ]


def _galleries(
    study: Outline,
    rows: pd.DataFrame,
    plots: Callable[[str, pd.DataFrame], Iterator[tuple[int, Plot]]],
) -> Sequence[Gallery]:
    """`plots` yields a dataset's figures, each with its number of bags. More bags are folded."""
    by_bags: dict[int, list[Plot]] = {bags: [] for bags in study.bags}
    for dataset, own in rows.groupby("dataset", sort=False):
        for bags, plot in plots(str(dataset), own):
            by_bags[bags].append(plot)
    return first_open(by_bags.pop(study.bags[0])) + [
        Gallery(more, f"With {words.bagged(bags)}", folded=True)
        for bags, more in by_bags.items()
        if more
    ]


def first_open(plots: Sequence[Plot]) -> list[Gallery]:
    if len(plots) <= MOST_OPEN + 1:
        return [Gallery(plots)]
    rest = plots[MOST_OPEN:]
    return [Gallery(plots[:MOST_OPEN]), Gallery(rest, f"{len(rest)} more figures", folded=True)]


def _points_note(study: Outline) -> str:
    if study.has_curves and (study.stability["k"] == "auto").any():
        return " A method that chooses its own size is a single point, at its mean size."
    return ""
