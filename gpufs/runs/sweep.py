"""A sweep's folder: the jobs that it holds, and how far each has come."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpufs.disk import write_bytes
from gpufs.errors import InputError
from gpufs.runs.folder import Folder, read_record, write_record
from gpufs.runs.record import FAILED, FINISHED, UNFINISHED, Job, Record, SweepRecord, digest

FAILURES = ".failures"


def new_job(asked: str, values: dict[str, Any], study: str | None, shard: int, shards: int) -> Job:
    folder = f"job-{(study or asked)[:8]}"
    if shards > 1:
        folder += f"-shard-{shard}-of-{shards}"
    return Job(asked, values, study, shard, shards, folder)


def sweep_record(name: str, keys: Sequence[str], jobs: Sequence[Job]) -> Record:
    identity = digest(sorted({job.asked for job in jobs}))
    return Record(id=identity, settings={"name": name}, sweep=SweepRecord(list(keys), list(jobs)))


def register(root: Path, record: Record) -> None:
    """Claim the folder for these jobs. Other shards of the same sweep stay listed."""
    with Folder.claim(root, record, wait=True):
        held = read_record(root) or record
        assert held.sweep is not None
        assert record.sweep is not None
        _check_same_work(root, held.sweep.jobs, record.sweep.jobs)
        sweep = replace(record.sweep, jobs=_joined(held.sweep.jobs, record.sweep.jobs))
        write_record(root, replace(held, sweep=sweep))


def _check_same_work(root: Path, held: Sequence[Job], jobs: Sequence[Job]) -> None:
    ids = {job.asked: job.id for job in held if job.id}
    if any(job.id and job.asked in ids and job.id != ids[job.asked] for job in jobs):
        raise InputError(
            f"{str(root)!r} holds results for other data, which are left as they are. "
            "Give a new folder, or delete that one."
        )
    done = {job.shards for job in held if with_state(root, job).has_results}
    if done - {job.shards for job in jobs}:
        raise InputError(
            f"{str(root)!r} holds this study with shards={max(done)}. Give that again."
        )


def _joined(held: Sequence[Job], jobs: Sequence[Job]) -> list[Job]:
    """The other shards that are listed already, and then these jobs."""
    cuts, places = {job.shards for job in jobs}, {_place(job) for job in jobs}
    others = [job for job in held if job.shards in cuts and _place(job) not in places]
    # A job whose data can't be loaded now keeps what it has finished before.
    earlier = {_place(job): job for job in held}
    return others + [job if job.id else earlier.get(_place(job), job) for job in jobs]


def _place(job: Job) -> tuple[str, int, int]:
    return job.asked, job.shard, job.shards


def note_failure(root: Path, job: Job, reason: str | None) -> None:
    """With None, forget an earlier one."""
    path = root / FAILURES / job.folder
    if reason is None:
        path.unlink(missing_ok=True)
    else:
        write_bytes(path, reason.encode(errors="replace"))


def with_state(root: Path, job: Job) -> Job:
    """The job, as far as its folder says that it has come."""
    failure = root / FAILURES / job.folder
    try:
        record = read_record(root / job.folder)
    except InputError as error:
        return replace(job, has_results=False, state=FAILED, reason=str(error))
    has_results = record is not None and record.id == job.id and record.tables is not None
    if record and has_results and record.finished:
        state, reason = FINISHED, ""
    elif failure.is_file():
        state, reason = FAILED, failure.read_text("utf-8")
    else:
        state, reason = UNFINISHED, ""
    return replace(job, has_results=has_results, state=state, reason=reason)
