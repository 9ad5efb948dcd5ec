"""The table of findings, for the top of the page and for the terminal."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from gpufs.report import words
from gpufs.report.findings import findings
from gpufs.report.outline import OPTIMISTIC, Outline
from gpufs.report.page import Gallery, Listing, Section
from gpufs.report.words import percent

MOST_ROWS = 24
STABILITY = "Stability (shuffled)"
TERMINAL_COLUMNS = 88
NOT_IN_THE_TABLE = ("Bagging", "Zero scores")


def _cells(study: Outline, rows: pd.DataFrame, full: bool) -> pd.DataFrame:
    """The worded values of `Outline.summary`, or of its means."""
    columns = {"Features": rows["size"].map(words.size)}
    if study.classifiers:
        columns[study.accuracy_label] = rows["accuracy"].map(percent)
        columns["Guessing"] = rows["dataset"].map(study.baseline).map(percent)
        if full:
            balanced = study.accuracy_label.replace("Accuracy", "Balanced accuracy")
            columns[balanced] = rows["balanced_accuracy"].map(percent)
    if study.has_gap:
        columns[OPTIMISTIC] = rows["optimistic"].map(percent)
    columns[STABILITY] = stability_cells(rows)
    if full:
        columns["Scored zero"] = rows["zero_scored"].map(words.size)
    return pd.DataFrame(columns)


def stability_cells(rows: pd.DataFrame) -> pd.Series:
    return pd.Series(map(words.beside_null, rows["jaccard"], rows["jaccard_null"]), rows.index)


def by_selector(study: Outline, rows: pd.DataFrame, full: bool = True) -> pd.DataFrame:
    names = pd.DataFrame({"Set": rows["dataset"], "Selector": rows["selector"].map(study.title)})
    return names.join(_cells(study, rows, full))


def _by_dataset(study: Outline, full: bool = True) -> pd.DataFrame:
    rows = study.means.reset_index()
    return pd.DataFrame({"Set": rows["dataset"]}).join(_cells(study, rows, full))


def _scope(study: Outline) -> str:
    over = f"; accuracy is the mean of {words.joined(map(study.title, study.classifiers))}"
    return f"Results {study.quoted_at}{over if len(study.classifiers) > 1 else ''}."


def summary_section(study: Outline, figures: Sequence[Gallery] = ()) -> Section:
    content = [Listing(by_selector(study, study.summary), labels=2, grouped=True)]
    if len(study.summary) > MOST_ROWS:
        content[0].title, content[0].folded = "Each selector", True
        content.insert(0, Listing(_by_dataset(study), "Means over the selectors"))
    return Section(
        "summary",
        "Summary",
        _scope(study),
        [*figures, *content],
        help=[
            "These settings were fixed before any result was seen. If you pick the best row here, "
            "or the peak of a curve below, its accuracy is optimistic too: among many settings, "
            "one wins partly by luck.",
            "Guessing is the accuracy of always naming the largest class. Balanced accuracy is the "
            "mean of the classes' own accuracies, so guessing gets 50% of it with two classes. An "
            "accuracy is called clearly better if it is two binomial standard errors above that.",
            "Stability is the Jaccard overlap between the lists of two folds, from 0 to 1. Its "
            "level on shuffled labels is in brackets, or a dash if no labels were shuffled.",
            "Features is the mean length of a list, and Scored zero says how many of them the "
            "method found no use for. They are in the list only to bring it up to k.",
        ],
    )


def terminal_table(study: Outline) -> str:
    each = len(study.summary) <= MOST_ROWS or len(study.datasets) == 1
    table = by_selector(study, study.summary, False) if each else _by_dataset(study, False)
    note = _scope(study) + ("" if each else " Each row is the mean over the selectors.")
    notes = [note, *(found.text for found in findings(study) if found.topic in NOT_IN_THE_TABLE)]
    return "\n\n".join(
        [aligned(table, 1 + each)]
        + [textwrap.fill(words.printable(note), TERMINAL_COLUMNS) for note in notes]
    )


def aligned(table: pd.DataFrame, n_labels: int) -> str:
    """Worded cells in columns: the first `n_labels` to the left, and the rest to the right."""
    if "Set" in table:
        table = table.assign(Set=table["Set"].mask(table["Set"].duplicated(), ""))
    rows = [[words.printable(cell) for cell in row] for row in table.to_numpy()]
    # A heading's bracket goes on a second line, to keep the table narrow.
    headings = [name.partition(" (")[::2] for name in table.columns]
    lines = [[top for top, _ in headings], [below and f"({below}" for _, below in headings], *rows]
    widths = [max(map(words.columns_taken, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - words.columns_taken(cell))
        return cell + gap if place < n_labels else gap + cell

    return "\n".join(
        "  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines
    )
