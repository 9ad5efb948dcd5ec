"""The page of a sweep."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from gpufs.phrases import counted
from gpufs.report import formatting, provenance
from gpufs.report.charts import Series, curves, dots, lines_by
from gpufs.report.drawing import look
from gpufs.report.formatting import JACCARD, SHUFFLED, SIZE
from gpufs.report.page import MOST_ROWS, Finding, Listing, Page, Plot, Section, first_open
from gpufs.report.sweep import sweep_text
from gpufs.report.sweep.job_rows import compared, measure_of, quoted, sweep_of
from gpufs.runs.record import FINISHED, Record
from gpufs.runs.tables import Tables


def page(tables: Tables, record: Record) -> Page:
    findings, sections = [], []
    if lines := sweep_of(record).incomplete():
        note = f"{counted(len(lines), 'job')} failed or did not finish."
        findings.append(Finding("Take note", note, "incomplete"))
        sections.append(Section("incomplete", "Not finished", bullets=lines, alert=True))
    if tables.answer is not None:
        findings.append(Finding("Signatures", sweep_text.MANY_TRIES, "signatures"))
        listing = Listing(sweep_text.answer_cells(tables.answer, record), labels=2)
        sections.append(Section("signatures", "Signatures", "Also in answer.csv.", [listing]))
    if len(rows := compared(tables, record)):
        at_usual_size = quoted(rows)
        findings += sweep_text.findings(at_usual_size)
        sections += [_comparison(at_usual_size), *_curves(rows)]
    if tables:
        sections += [*provenance.warnings_section(record), _jobs(record), _provenance(record)]
    else:
        sections.append(_jobs(record))
    return Page(record.options.name, _subtitle(record, len(lines)), findings, sections)


def _subtitle(record: Record, n_incomplete: int) -> str:
    keys, jobs = sweep_of(record).keys, sweep_of(record).jobs
    n_done = sum(job.state == FINISHED for job in jobs)
    over = f"A sweep over {formatting.joined(keys)}" if keys else "A study in shards"
    return f"{over}: {n_done} of {counted(n_done + n_incomplete, 'job')} finished."


def _jobs(record: Record) -> Section:
    listed = [(job.title, job.state, job.folder) for job in sweep_of(record).jobs]
    table = pd.DataFrame(listed, columns=["Job", "State", "Folder"])
    description = "Each job's folder has its detail and, unless it is a shard, its own report."
    return Section("jobs", "Jobs", description, [Listing(table, labels=3)])


def _provenance(record: Record) -> Section:
    settings = {key: value for key, value in record.settings.items() if key != "shard"}
    settings |= dict.fromkeys(sweep_of(record).keys, "swept")
    return provenance.provenance_section(replace(record, settings=settings))


def _comparison(rows: pd.DataFrame) -> Section:
    plots: list[Plot] = []
    for dataset, own in rows.groupby("dataset", sort=False):
        plots += _dot_plots(str(dataset), own)
    long = len(rows) > MOST_ROWS
    table = Listing(sweep_text.cells(rows), "Every value", folded=long, labels=3, grouped=True)
    return Section("comparison", "Comparison", sweep_text.SCOPE, [*first_open(plots), table])


def _dot_plots(dataset: str, rows: pd.DataFrame) -> Iterator[Plot]:
    """A row for each selector, and a dot for each setting."""
    variants, accuracy, stability = list(rows["variant"].unique()), [], []
    measure = measure_of(rows)
    for place, (setting, own) in enumerate(rows.groupby("setting", sort=False)):
        means = own.groupby("variant").mean(numeric_only=True).reindex(variants)
        accuracy.append(Series(str(setting), look(place), measure.factor * means["accuracy"]))
        stability.append(Series(str(setting), look(place), means["jaccard"], means["jaccard_null"]))
    if rows["accuracy"].notna().any():
        span = measure.span(measure.factor * rows["accuracy"])
        figure = dots(dataset, measure.label(), variants, accuracy, span=span)
        yield Plot(("accuracy", dataset), figure)
    figure = dots(dataset, JACCARD, variants, stability, span=(0, 1), companion=SHUFFLED)
    yield Plot(("stability", dataset), figure)


def _curves(rows: pd.DataFrame) -> list[Section]:
    """For the plainest variants, lest a large sweep draw hundreds of figures."""
    fewest, measure = rows.groupby("job")["bags"].transform("min"), measure_of(rows)
    rows = rows[(rows["bags"] == fewest) & rows["accuracy"].notna()]
    plots: list[Plot] = []
    for (dataset, variant), own in rows.groupby(["dataset", "variant"], sort=False):
        if own.groupby("job").size().max() > 1 and len(plots) < MOST_ROWS:
            values = measure.factor * own["accuracy"]
            series, span = lines_by(own.assign(value=values), "setting", str), measure.span(values)
            figure = curves(f"{dataset}: {variant}", SIZE, measure.label(), series, span=span)
            plots.append(Plot(("accuracy", dataset, variant), figure))
    description = "The mean over the classifiers. Every value is in accuracy.csv."
    title = f"{measure.title} against k"
    return [Section("sizes", title, description, first_open(plots))] if plots else []
