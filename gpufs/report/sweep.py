"""The page of a sweep, which sets its jobs side by side, and its table for the terminal."""

import textwrap
from collections.abc import Mapping

import pandas as pd

from gpufs.data.wording import counted
from gpufs.report import provenance, words
from gpufs.report.outline import OPTIMISTIC, USUAL_SIZE
from gpufs.report.page import Finding, Listing, Page, Plot, Section
from gpufs.report.summary import MOST_ROWS, STABILITY, TERMINAL_COLUMNS, aligned, stability_cells
from gpufs.study.record import Record
from gpufs.study.sweep import FINISHED, incomplete, job_title

ROW = ["dataset", "selector", "job", "bags"]
SCOPE = (
    f"Results at the size nearest k = {USUAL_SIZE}, or the method's own; accuracy is the mean over "
    "the classifiers."
)
MANY_TRIES = (
    "Each job found its own signature. If you pick the best of them, its accuracy and its p are "
    "optimistic."
)


def sweep_page(tables: Mapping[str, pd.DataFrame], record: Record) -> Page:
    keys, jobs = record["sweep"]["keys"], record["sweep"]["jobs"]
    findings, sections = [], []
    if lines := incomplete(record):
        text = f"{counted(len(lines), 'job')} failed or did not finish."
        findings.append(Finding("Take note", text, "incomplete"))
        sections.append(Section("incomplete", "Not finished", bullets=lines, alert=True))
    if "answer" in tables:
        findings.append(Finding("Signatures", MANY_TRIES, "signatures"))
        listing = Listing(_answer_cells(tables["answer"]), labels=2)
        sections.append(Section("signatures", "Signatures", "Also in answer.csv.", [listing]))
    if len(rows := _rows(tables, record)):
        quoted = _quoted(rows)
        findings += _findings(quoted)
        sections += [_comparison(quoted), *_curves(rows)]
    if tables:
        sections += provenance.warnings_section(record)
    listed = [(job_title(job), job["state"], job["folder"]) for job in jobs]
    table = pd.DataFrame(listed, columns=["Job", "State", "Folder"])
    description = "Each job's folder has its detail and, unless it is a shard, its own report."
    sections.append(Section("jobs", "Jobs", description, [Listing(table, labels=3)]))
    if tables:
        shown = {key: value for key, value in record["settings"].items() if key != "shard"}
        for key in keys:
            shown[key] = "swept"
        sections.append(provenance.provenance_section(record | {"settings": shown}))
    n_done = sum(job["state"] == FINISHED for job in jobs)
    over = f"A sweep over {words.joined(keys)}" if keys else "A study in shards"
    subtitle = f"{over}: {n_done} of {counted(n_done + len(lines), 'job')} finished."
    return Page(record["settings"]["name"], subtitle, findings, sections)


def sweep_table(tables: Mapping[str, pd.DataFrame], record: Record) -> str:
    parts = []
    if "answer" in tables:
        note = textwrap.fill(MANY_TRIES, TERMINAL_COLUMNS)
        parts += [aligned(_answer_cells(tables["answer"]), 2), note]
    if len(rows := _rows(tables, record)):
        quoted = _quoted(rows)
        if len(quoted) > MOST_ROWS:
            means = quoted.groupby(["dataset", "setting"], sort=False)
            quoted = means.mean(numeric_only=True).reset_index().assign(variant="(mean)")
        parts += [aligned(_cells(quoted), 3), textwrap.fill(SCOPE, TERMINAL_COLUMNS)]
    if lines := incomplete(record):
        parts.append("\n".join(map(words.printable, lines)))
    return "\n\n".join(parts)


def _rows(tables: Mapping[str, pd.DataFrame], record: Record) -> pd.DataFrame:
    """Stability beside accuracy, which is PART's wherever a job has it; not for signatures."""
    if not tables:
        return pd.DataFrame()
    accuracy = tables["accuracy"]
    has_part = (~accuracy["optimistic"]).groupby(accuracy["job"]).transform("any")
    scores = accuracy[~accuracy["optimistic"] | ~has_part].groupby([*ROW, "k"], sort=False)
    rows = tables["stability"].join(scores[["accuracy", "optimistic"]].mean(), on=[*ROW, "k"])
    if "answer" in tables:
        rows = rows[~rows["job"].isin(tables["answer"]["job"])]
    if rows.empty:
        return rows
    if "data" in rows:  # two files may have one name
        shared = rows.groupby("dataset")["data"].transform("nunique") > 1
        one_set = rows.groupby("data")["dataset"].transform("nunique") == 1
        full = rows["data"].where(one_set, rows["data"] + ": " + rows["dataset"])
        rows = rows.assign(dataset=rows["dataset"].mask(shared, full))
    settings = {
        job_title(job | {"shards": 1}): ", ".join(
            f"{key}={value}" for key, value in job["values"].items() if key != "data"
        )
        for job in record["sweep"]["jobs"]
    }
    titles = rows["selector"].map(lambda name: record["titles"].get(name, name))
    bagged = rows["bags"].map(lambda n: f", {words.bagged(n)}" if n else "")
    setting = rows["job"].map(settings).replace("", "as set")
    return rows.assign(
        variant=titles if "bags" in record["sweep"]["keys"] else titles + bagged,
        setting=setting + (rows["optimistic"] == 1).map({True: f", {OPTIMISTIC}", False: ""}),
    )


def _quoted(rows: pd.DataFrame) -> pd.DataFrame:
    distance = (rows["size"] - USUAL_SIZE).abs()
    nearest = rows.loc[distance.groupby([rows[key] for key in ROW], sort=False).idxmin()]
    place = nearest.groupby(["dataset", "variant"], sort=False).ngroup()
    sets = nearest.groupby("dataset", sort=False).ngroup()
    return nearest.assign(place=place, set=sets).sort_values(["set", "place"], kind="stable")


def _cells(quoted: pd.DataFrame) -> pd.DataFrame:
    names = {"Set": "dataset", "Selector": "variant", "Setting": "setting"}
    cells = {title: quoted[column] for title, column in names.items()}
    cells["Features"] = quoted["size"].map(words.size)
    if quoted["accuracy"].notna().any():
        cells["Accuracy"] = quoted["accuracy"].map(words.percent)
    return pd.DataFrame(cells | {STABILITY: stability_cells(quoted)})


def _findings(quoted: pd.DataFrame) -> list[Finding]:
    """Over the sets that every setting has, so that a failed job skews no mean."""
    counts = quoted.groupby("dataset")["setting"].transform("nunique")
    quoted = quoted[counts == quoted["setting"].nunique()]
    key = "setting" if quoted["setting"].nunique() > 1 else "dataset"
    means = quoted.groupby(key, sort=False).mean(numeric_only=True)
    if len(means) < 2:
        return []
    findings = []
    if means["accuracy"].notna().all():
        low, high = means["accuracy"].idxmin(), means["accuracy"].idxmax()
        values = means["accuracy"].map(words.percent)
        text = f"Mean accuracy runs from {values[low]} ({low}) to {values[high]} ({high}). "
        text += "The best of several tries is partly luck, so new samples would likely score less."
        findings.append(Finding("Accuracy", text, "comparison"))
    low, high = means["jaccard"].idxmin(), means["jaccard"].idxmax()
    values = stability_cells(means)
    text = f"Mean stability, with its shuffled-label level, runs from {values[low]} for {low} "
    return [*findings, Finding("Stability", f"{text}to {values[high]} for {high}.", "comparison")]


def _comparison(quoted: pd.DataFrame) -> Section:
    from gpufs.report.charts import Series, dots
    from gpufs.report.drawing import limits, look
    from gpufs.report.trends import JACCARD, SHUFFLED, first_open

    plots = []
    for dataset, own in quoted.groupby("dataset", sort=False):
        names = list(own["variant"].unique())
        grids = [
            rows.groupby("variant").mean(numeric_only=True).reindex(names)
            for _, rows in own.groupby("setting", sort=False)
        ]
        parts = list(enumerate(zip(own["setting"].unique(), grids, strict=True)))
        if own["accuracy"].notna().any():
            series = [Series(name, look(i), 100 * rows["accuracy"]) for i, (name, rows) in parts]
            span = limits(100 * own["accuracy"], 10)
            figure = dots(str(dataset), "Accuracy, %", names, series, span=span)
            plots.append(Plot(("accuracy", dataset), figure))
        series = [Series(name, look(i), r["jaccard"], r["jaccard_null"]) for i, (name, r) in parts]
        figure = dots(str(dataset), JACCARD, names, series, span=(0, 1), companion=SHUFFLED)
        plots.append(Plot(("stability", dataset), figure))
    long = len(quoted) > MOST_ROWS
    table = Listing(_cells(quoted), "Every value", folded=long, labels=3, grouped=True)
    return Section("comparison", "Comparison", SCOPE, [*first_open(plots), table])


def _answer_cells(answers: pd.DataFrame) -> pd.DataFrame:
    """Each job's signature, whose accuracy is nested, unlike its candidates'."""
    validated = answers["validation_balanced_accuracy"]
    bounds = zip(answers["interval_low"], answers["interval_high"], strict=True)
    return pd.DataFrame(
        {
            "Job": answers["job"],
            "Selector": answers["selector"],
            "k": answers["k"].map(str),
            "Balanced (accuracy)": answers["balanced_accuracy"].map(words.percent),
            "Interval": [f"{words.percent(a, 0)} to {words.percent(b, 0)}" for a, b in bounds],
            "p": answers["p_value"].map(lambda p: words.number(p, 3)),
            "Halves (shuffled)": answers["stability"].combine(
                answers["stability_null"], words.beside_null
            ),
        }
        | ({"Validation": validated.map(words.percent)} if validated.notna().any() else {})
    )


def _curves(rows: pd.DataFrame) -> list[Section]:
    """For the plainest variants, lest a large sweep draw hundreds of figures."""
    from gpufs.report.charts import curves
    from gpufs.report.trends import SIZE, first_open, lines_by

    fewest = rows.groupby("job")["bags"].transform("min")
    rows = rows[(rows["bags"] == fewest) & rows["accuracy"].notna()]
    plots: list[Plot] = []
    for (dataset, variant), own in rows.groupby(["dataset", "variant"], sort=False):
        if own.groupby("job").size().max() > 1 and len(plots) < MOST_ROWS:
            series = lines_by(own.assign(value=100 * own["accuracy"]), "setting", str)
            figure = curves(f"{dataset}: {variant}", SIZE, "Accuracy, %", series)
            plots.append(Plot(("accuracy", dataset, variant), figure))
    description = "The mean over the classifiers. Every value is in accuracy.csv."
    return [Section("sizes", "Accuracy against k", description, first_open(plots))] if plots else []
