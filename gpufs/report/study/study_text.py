"""The summary table of a study, and its short forms for the terminal and for notebooks."""

import pandas as pd

from gpufs.report import formatting, short_forms
from gpufs.report.formatting import OPTIMISTIC, STABILITY, stability_cells
from gpufs.report.page import MOST_ROWS
from gpufs.report.study.findings import findings, terminal_notes
from gpufs.report.study.outline import Outline
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables


def terminal(tables: Tables, record: Record) -> str:
    study = Outline(tables, record)
    if len(study.summary) <= MOST_ROWS or len(study.datasets) == 1:
        table, note = short_forms.aligned(by_selector(study, full=False), 2), scope(study)
    else:
        table = short_forms.aligned(by_dataset(study, full=False), 1)
        note = f"{scope(study)} Each row is the mean over the selectors."
    return "\n\n".join([table, *map(short_forms.wrapped, [note, *terminal_notes(study)])])


def notebook(tables: Tables, record: Record) -> str:
    study = Outline(tables, record)
    return short_forms.in_notebook(findings(study), by_selector(study))


def _cells(study: Outline, rows: pd.DataFrame, full: bool) -> pd.DataFrame:
    """The worded values of `Outline.summary`, or of its means."""
    columns = {"Features": rows["size"].map(formatting.size)}
    measure, second = study.measure, study.second
    if study.classifiers:
        columns[study.accuracy_label] = rows[measure.name].map(measure.worded)
        columns["Guessing"] = rows["dataset"].map(study.baseline).map(measure.worded)
        if full:
            columns[study.label(second)] = rows[second.name].map(second.worded)
    if study.has_gap:
        columns[OPTIMISTIC] = rows["optimistic"].map(measure.worded)
    columns[STABILITY] = stability_cells(rows)
    if full:
        columns["Scored zero"] = rows["zero_scored"].map(formatting.size)
    return pd.DataFrame(columns)


def by_selector(study: Outline, full: bool = True) -> pd.DataFrame:
    rows = study.summary
    names = pd.DataFrame({"Set": rows["dataset"], "Selector": rows["selector"].map(study.title)})
    return names.join(_cells(study, rows, full))


def by_dataset(study: Outline, full: bool = True) -> pd.DataFrame:
    rows = study.means.reset_index()
    return pd.DataFrame({"Set": rows["dataset"]}).join(_cells(study, rows, full))


def scope(study: Outline) -> str:
    models = formatting.joined(map(study.title, study.classifiers))
    over = f"; {study.measure.noun} is the mean of {models}"
    return f"Results {study.quoted_at}{over if len(study.classifiers) > 1 else ''}."
