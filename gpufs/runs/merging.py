"""The results of a sweep's jobs, merged into one set of tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from gpufs.errors import InputError
from gpufs.runs.conclusion import conclude
from gpufs.runs.record import FINISHED, UNFINISHED, Job, Record, SweepRecord, digest
from gpufs.runs.storage import Stored, read_results
from gpufs.runs.sweep import with_state
from gpufs.runs.tables import DETAIL, Tables
from gpufs.study.detail import Detail

Entry = TypeVar("Entry")


def merge(root: Path, held: Record) -> Stored:
    """Whatever is finished. Shards alone give the whole study's tables, detail included."""
    assert held.sweep is not None
    keys = held.sweep.keys
    jobs = [with_state(root, job) for job in held.sweep.jobs]
    studies, not_started = [], []
    for shards in _by_study(jobs):
        absent = _absent_shards(shards)
        not_started += absent
        if not absent and all(job.has_results for job in shards):
            studies.append((shards[0], _study(root, shards)))
    records = [study.record for _, study in studies]
    record = replace(
        _combined(records) if records else Record(id=held.id, settings=held.settings),
        id=held.id,
        finished=not not_started and all(job.state == FINISHED for job in jobs),
        sweep=SweepRecord(keys, jobs, not_started),
    )
    if studies and not keys:
        return replace(studies[0][1], record=record)
    by_name: dict[str, list[pd.DataFrame]] = {}
    for job, study in studies:
        for name, table in study.tables.named().items():
            if name not in DETAIL:
                by_name.setdefault(name, []).append(_labelled(table, job))
    tables = Tables(**{name: _stacked(parts, keys) for name, parts in by_name.items()})
    return Stored(tables, replace(record, summary=None))  # each job has its own


def _by_study(jobs: Sequence[Job]) -> list[list[Job]]:
    """The jobs, with the shards of each study together."""
    studies: dict[str, list[Job]] = {}
    for job in jobs:
        studies.setdefault(digest([job.asked, job.values, job.shards]), []).append(job)
    return list(studies.values())


def _absent_shards(shards: Sequence[Job]) -> list[Job]:
    listed = {job.shard for job in shards}
    like = replace(shards[0], folder="", state=UNFINISHED, reason="Not started.")
    return [replace(like, shard=shard) for shard in range(like.shards) if shard not in listed]


def _study(root: Path, shards: Sequence[Job]) -> Stored:
    parts = [read_results(root / job.folder) for job in shards]
    if shards[0].shards == 1:
        return parts[0]
    if len({part.record.code for part in parts}) > 1:
        raise InputError(
            f"The shards in {str(root)!r} were run by different versions of gpufs, or of your own "
            "code. Run the whole sweep again, which redoes only the older ones."
        )
    record = _combined([part.record for part in parts])
    record = replace(record, settings=record.settings | {"shard": None})
    detail = Detail.stack([part.tables.group(Detail) for part in parts])
    tables = Tables().plus(*(part.tables for part in parts), detail)
    model_json = next((part.model_json for part in parts if part.model_json), None)
    return conclude(Stored(tables, record, model_json))


def _combined(records: Sequence[Record]) -> Record:
    """The first, with the lists and names of all, and their time added up."""
    places: dict[str, list[str]] = {}
    for record in records:
        for name, place in record.ran_on.items():
            places.setdefault(name, []).append(place)
    return replace(
        records[0],
        seconds=round(sum(record.seconds or 0 for record in records), 2),
        datasets=_distinct(data for record in records for data in record.datasets),
        left_out=_distinct(absence for record in records for absence in record.left_out),
        failed=_distinct(absence for record in records for absence in record.failed),
        warnings=_distinct(message for record in records for message in record.warnings),
        titles={name: title for record in records for name, title in record.titles.items()},
        ran_on={name: " and ".join(_distinct(own)) for name, own in places.items()},
        hardware="; ".join(_distinct(record.hardware for record in records)),
    )


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    """In the order in which they first appear. They need not be hashable."""
    return list({repr(entry): entry for entry in entries}.values())


def _labelled(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """A swept key that is a column already, as `bags` is, stays as the table has it."""
    values = {key: value for key, value in job.values.items() if key not in table}
    added = pd.DataFrame(values | {"job": job.study_title}, table.index)
    return pd.concat([added, table], axis=1)


def _stacked(tables: Sequence[pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    mixed = [key for key in keys if key in table and table[key].dtype == object]
    return table.assign(**{key: table[key].map(str) for key in mixed})
