"""A sweep's merged tables, as one row for each set, selector, job and size."""

import pandas as pd

from gpufs.report import formatting
from gpufs.report.measures import Measure
from gpufs.runs.record import Record, SweepRecord
from gpufs.runs.tables import Tables
from gpufs.study.summary import USUAL_SIZE

ROW = ["dataset", "selector", "job", "bags"]


def sweep_of(record: Record) -> SweepRecord:
    assert record.sweep is not None
    return record.sweep


def measure_of(rows: pd.DataFrame) -> Measure:
    """What the `accuracy` of these rows holds."""
    return Measure(rows["measure"].iloc[0])


def compared(tables: Tables, record: Record) -> pd.DataFrame:
    """Stability beside accuracy, which is PART's wherever a job has it; not for signatures.

    `variant` names a row's selector, and `setting` its job. For other outcomes than classes,
    `accuracy` holds their own metric; if the jobs' kinds differ, it is that of the first.
    """
    if not tables:
        return pd.DataFrame()
    measure = Measure.of_study(Measure(tables.accuracy["metric"].iloc[0]).kind)
    accuracy = tables.accuracy.assign(accuracy=tables.accuracy[measure.name])
    has_part = (~accuracy["optimistic"]).groupby(accuracy["job"]).transform("any")
    scores = accuracy[~accuracy["optimistic"] | ~has_part].groupby([*ROW, "k"], sort=False)
    rows = tables.stability.join(scores[["accuracy", "optimistic"]].mean(), on=[*ROW, "k"])
    if tables.answer is not None:
        rows = rows[~rows["job"].isin(tables.answer["job"])]
    if rows.empty:
        return rows
    return rows.assign(
        measure=measure.name,
        dataset=_datasets(rows),
        variant=_variants(rows, record),
        setting=_settings(rows, record),
    )


def quoted(rows: pd.DataFrame) -> pd.DataFrame:
    """Those nearest the usual size, with each selector's jobs together."""
    distance = (rows["size"] - USUAL_SIZE).abs()
    nearest = rows.loc[distance.groupby([rows[key] for key in ROW], sort=False).idxmin()]
    place = nearest.groupby(["dataset", "variant"], sort=False).ngroup()
    sets = nearest.groupby("dataset", sort=False).ngroup()
    return nearest.assign(place=place, set=sets).sort_values(["set", "place"], kind="stable")


def _datasets(rows: pd.DataFrame) -> pd.Series:
    """Two files may have one name, and are then called by their paths."""
    if "data" not in rows:
        return rows["dataset"]
    shared = rows.groupby("dataset")["data"].transform("nunique") > 1
    one_set = rows.groupby("data")["dataset"].transform("nunique") == 1
    full = rows["data"].where(one_set, rows["data"] + ": " + rows["dataset"])
    return rows["dataset"].mask(shared, full)


def _variants(rows: pd.DataFrame, record: Record) -> list[str]:
    """Swept bags are part of the setting instead."""
    swept = "bags" in sweep_of(record).keys
    pairs = zip(rows["selector"], rows["bags"], strict=True)
    return [formatting.titled(record, selector, 0 if swept else bags) for selector, bags in pairs]


def _settings(rows: pd.DataFrame, record: Record) -> pd.Series:
    names = {}
    for job in sweep_of(record).jobs:
        values = [f"{key}={value}" for key, value in job.values.items() if key != "data"]
        names[job.study_title] = ", ".join(values) or "as set"
    setting = rows["job"].map(names)
    return setting.mask(rows["optimistic"] == 1, setting + f", {formatting.OPTIMISTIC}")
