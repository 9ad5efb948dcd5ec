"""A sweep's findings and tables, and their short forms for the terminal and for notebooks."""

from collections.abc import Iterator

import pandas as pd

from gpufs.report import formatting
from gpufs.report.formatting import STABILITY, stability_cells
from gpufs.report.measures import Measure
from gpufs.report.page import MOST_ROWS, Finding
from gpufs.report.short_forms import aligned, in_notebook, wrapped
from gpufs.report.sweep.job_rows import compared, measure_of, quoted, sweep_of
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables
from gpufs.study.summary import USUAL_SIZE

SCOPE = (
    f"Results at the size nearest k = {USUAL_SIZE}, or the method's own; accuracy is the mean over "
    "the classifiers."
)
MANY_TRIES = (
    "Each job found its own signature. If you pick the best of them, its accuracy and its p are "
    "optimistic."
)


def terminal(tables: Tables, record: Record) -> str:
    parts = []
    for table, n_labels, note in _short_tables(tables, record):
        parts += [aligned(table, n_labels), wrapped(note)]
    if lines := sweep_of(record).incomplete():
        parts.append("\n".join(map(formatting.printable, lines)))
    return "\n\n".join(parts)


def notebook(tables: Tables, record: Record) -> str:
    shown = list(_short_tables(tables, record))
    notes = [Finding("Not finished", line) for line in sweep_of(record).incomplete()]
    notes += [Finding("Sweep", note) for _, _, note in shown]
    return in_notebook(notes, *(table for table, _, _ in shown))


def _short_tables(tables: Tables, record: Record) -> Iterator[tuple[pd.DataFrame, int, str]]:
    """Each table, how many of its columns are labels, and its note."""
    if tables.answer is not None:
        yield answer_cells(tables.answer, record), 2, MANY_TRIES
    if len(rows := compared(tables, record)):
        rows, measure = quoted(rows), measure_of(rows)
        if len(rows) > MOST_ROWS:
            means = rows.groupby(["dataset", "setting"], sort=False).mean(numeric_only=True)
            rows = means.reset_index().assign(variant="(mean)", measure=measure.name)
        yield cells(rows), 3, SCOPE


def cells(rows: pd.DataFrame) -> pd.DataFrame:
    names = {"Set": "dataset", "Selector": "variant", "Setting": "setting"}
    cells = {title: rows[column] for title, column in names.items()}
    cells["Features"] = rows["size"].map(formatting.size)
    if rows["accuracy"].notna().any():
        measure = measure_of(rows)
        cells[measure.title] = rows["accuracy"].map(measure.worded)
    return pd.DataFrame(cells | {STABILITY: stability_cells(rows)})


def findings(rows: pd.DataFrame) -> list[Finding]:
    """Over the sets that every setting has, so that a failed job skews no mean."""
    counts = rows.groupby("dataset")["setting"].transform("nunique")
    rows = rows[counts == rows["setting"].nunique()]
    key = "setting" if rows["setting"].nunique() > 1 else "dataset"
    means = rows.groupby(key, sort=False).mean(numeric_only=True)
    if len(means) < 2:
        return []
    made = []
    if means["accuracy"].notna().all():
        low, high = means["accuracy"].idxmin(), means["accuracy"].idxmax()
        measure = measure_of(rows)
        values = means["accuracy"].map(measure.worded)
        text = f"Mean {measure.noun} runs from {values[low]} ({low}) to {values[high]} ({high}). "
        text += "The best of several tries is partly luck, so new samples would likely score less."
        made.append(Finding(measure.title, text, "comparison"))
    low, high = means["jaccard"].idxmin(), means["jaccard"].idxmax()
    values = stability_cells(means)
    text = f"Mean stability, with its shuffled-label level, runs from {values[low]} for {low} "
    return [*made, Finding("Stability", f"{text}to {values[high]} for {high}.", "comparison")]


def answer_cells(answers: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Each job's signature, whose accuracy is nested, unlike its candidates'."""
    measures = list(map(Measure, answers["metric"]))

    def worded(scores: pd.Series, digits: int = 1) -> list[str]:
        return [own.worded(score, digits) for own, score in zip(measures, scores, strict=True)]

    validated = answers.filter(like="validation_").max(axis=1)
    variants = zip(answers["selector"], answers["bags"], strict=True)
    bounds = zip(
        worded(answers["interval_low"], 0), worded(answers["interval_high"], 0), strict=True
    )
    title = " or ".join(dict.fromkeys(own.title for own in measures))
    return pd.DataFrame(
        {
            "Job": answers["job"],
            "Selector": [formatting.titled(record, selector, bags) for selector, bags in variants],
            "k": answers["k"].map(str),
            title.replace(" accuracy", " (accuracy)"): worded(answers["score"]),
            "Interval": [f"{low} to {high}" for low, high in bounds],
            "p": answers["p_value"].map(lambda p: formatting.number(p, 3)),
            "Halves (shuffled)": answers["stability"].combine(
                answers["stability_null"], formatting.beside_null
            ),
        }
        | ({"Validation": worded(validated)} if validated.notna().any() else {})
    )
