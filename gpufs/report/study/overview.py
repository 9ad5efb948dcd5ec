"""The section that sets the selectors side by side."""

import pandas as pd

from gpufs.report.charts import Level, Series, dots
from gpufs.report.drawing import look
from gpufs.report.formatting import DIFFERENCE, JACCARD, SHUFFLED
from gpufs.report.measures import MEANINGS
from gpufs.report.page import MOST_ROWS, Gallery, Listing, Plot, Section
from gpufs.report.study.findings import MOST_NAMED
from gpufs.report.study.outline import Outline
from gpufs.report.study.study_text import by_dataset, by_selector, scope

ON_GUESSING = (
    "Guessing is the accuracy of always naming the largest class. Balanced accuracy is the "
    "mean of the classes' own accuracies, so guessing gets 50% of it with two classes. An "
    "accuracy is called clearly better if it is two binomial standard errors above that."
)


def summary_section(study: Outline) -> Section:
    content = [Listing(by_selector(study), labels=2, grouped=True)]
    if len(study.summary) > MOST_ROWS:
        content[0].title, content[0].folded = "Each selector", True
        content.insert(0, Listing(by_dataset(study), "Means over the selectors"))
    return Section(
        "summary",
        "Summary",
        scope(study),
        [*_at_a_glance(study), *content],
        help=[
            "These settings were fixed before any result was seen. If you pick the best row here, "
            "or the peak of a curve below, its accuracy is optimistic too: among many settings, "
            "one wins partly by luck.",
            MEANINGS.get(study.measure.name, ON_GUESSING),
            "Stability is the Jaccard overlap between the lists of two folds, from 0 to 1. Its "
            "level on shuffled labels is in brackets, or a dash if no labels were shuffled.",
            "Features is the mean length of a list, and Scored zero says how many of them the "
            "method found no use for. They are in the list only to bring it up to k.",
        ],
    )


def _at_a_glance(study: Outline) -> list[Gallery]:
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

    drawn, measure, factor = {}, study.measure, study.measure.factor
    if study.classifiers:
        both = series(factor * rows[measure.name], factor * rows["dataset"].map(study.baseline))
        label = measure.label(study.accuracy_label)
        drawn["accuracy"] = dots(measure.title, label, names, both, companion="Guessing")
    both = series(rows["jaccard"], rows["jaccard_null"] if study.has_null else None)
    drawn["stability"] = dots("Stability", JACCARD, names, both, span=(0, 1), companion=SHUFFLED)
    if study.has_gap:
        gaps, label = series(factor * rows["gap"]), measure.gap_label(DIFFERENCE)
        drawn["gap"] = dots("Selection bias", label, names, gaps, level=Level(0))
    return [Gallery([Plot(("summary", name), figure) for name, figure in drawn.items()])]
