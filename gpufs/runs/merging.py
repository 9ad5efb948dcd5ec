"""The results of a sweep's jobs, merged into one set of tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gpufs.errors import InputError
from gpufs.runs.record import Record, digest
from gpufs.runs.storage import read_results
from gpufs.runs.sweep import FINISHED, UNFINISHED, Job, job_title, state_of
from gpufs.study.detail import DETAIL, STUDY_DETAIL, Tables, stack_detail
from gpufs.study.summary import conclude


def merge(root: Path, held: Record) -> tuple[Tables, Record]:
    """Whatever is finished. Shards alone give the whole study's tables, detail included."""
    keys = held["sweep"]["keys"]
    jobs = [job | state_of(root, job) for job in held["sweep"]["jobs"]]
    parts, records, not_started = [], [], []
    for shards in _by_study(jobs):
        absent = _absent_shards(shards)
        not_started += absent
        if absent or not all(job["has_results"] for job in shards):
            continue
        tables, record = _study(root, shards)
        parts.append(_labelled_summaries(tables, shards[0]) if keys else tables)
        records.append(record)
    record = _combined(records) | {key: held[key] for key in ("format_version", "id")}
    record.setdefault("settings", held["settings"])
    record["finished"] = not not_started and all(job["state"] == FINISHED for job in jobs)
    record["sweep"] = {"keys": keys, "jobs": jobs, "not_started": not_started}
    if not keys:
        return (parts[0] if parts else {}), record
    record.pop("summary", None)  # each job has its own
    names = dict.fromkeys(name for part in parts for name in part)
    return {n: _stacked([part[n] for part in parts if n in part], keys) for n in names}, record


def _by_study(jobs: Sequence[Job]) -> list[list[Job]]:
    """The jobs, with the shards of each study together."""
    studies: dict[str, list[Job]] = {}
    for job in jobs:
        studies.setdefault(digest([job["asked"], job["values"], job["shards"]]), []).append(job)
    return list(studies.values())


def _absent_shards(shards: Sequence[Job]) -> list[Job]:
    listed = {job["shard"] for job in shards}
    like: Job = shards[0] | {"folder": "", "state": UNFINISHED, "reason": "Not started."}
    return [like | {"shard": shard} for shard in range(like["shards"]) if shard not in listed]


def _study(root: Path, shards: Sequence[Job]) -> tuple[Tables, Record]:
    if shards[0]["shards"] == 1:
        return read_results(root / shards[0]["folder"])
    parts, records = zip(*(read_results(root / job["folder"]) for job in shards), strict=True)
    if len({record["code"] for record in records}) > 1:
        raise InputError(
            f"The shards in {str(root)!r} were run by different versions of gpufs. Run the whole "
            "sweep again, which redoes only the older ones."
        )
    record = _combined(records)
    record["settings"] = record["settings"] | {"shard": None}
    failed = [failure["name"] for failure in record["failed"]]
    detail = stack_detail(parts)
    detail |= {name: detail[name][~detail[name]["dataset"].isin(failed)] for name in STUDY_DETAIL}
    return conclude(detail, record), record


def _combined(records: Sequence[Record]) -> Record:
    """The first, with the lists and names of all, and their time added up."""
    if not records:
        return {}
    combined = dict(records[0], seconds=round(sum(record["seconds"] for record in records), 2))
    for key in ("datasets", "left_out", "failed", "warnings"):
        entries = {digest(entry): entry for record in records for entry in record[key]}
        combined[key] = list(entries.values())
    combined["titles"] = {name: text for r in records for name, text in r["titles"].items()}
    places: dict[str, dict[str, None]] = {}
    for record in records:
        for name, place in record["ran_on"].items():
            places.setdefault(name, {})[place] = None
    combined["ran_on"] = {name: " and ".join(own) for name, own in places.items()}
    combined["hardware"] = "; ".join(dict.fromkeys(record["hardware"] for record in records))
    return combined


def _labelled_summaries(tables: Tables, job: Job) -> Tables:
    return {name: _labelled(table, job) for name, table in tables.items() if name not in DETAIL}


def _labelled(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """A swept key that is a column already, as `bags` is, stays as the table has it."""
    values = {key: value for key, value in job["values"].items() if key not in table}
    added = pd.DataFrame(values | {"job": job_title(job | {"shards": 1})}, table.index)
    return pd.concat([added, table], axis=1)


def _stacked(tables: Sequence[pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    mixed = [key for key in keys if key in table and table[key].dtype == object]
    return table.assign(**{key: table[key].map(str) for key in mixed})
