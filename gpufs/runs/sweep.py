"""A sweep's folder: the jobs that it holds, and how far each has come.

Its `run.json` has a `sweep` entry with the swept `keys` and the `jobs`. Each job has its `folder`,
its `values` of those keys, the `id` of its study and, once merged, its `state`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gpufs.errors import InputError
from gpufs.runs.folder import Folder, read_record, write_record, writing
from gpufs.runs.record import FORMAT_VERSION, Record, digest

FAILURES = ".failures"
FINISHED, FAILED, UNFINISHED = "finished", "failed", "unfinished"

Job = dict[str, Any]


def new_job(asked: str, values: dict[str, Any], study: str | None, shard: int, shards: int) -> Job:
    """`asked` is a digest of the settings that change a result, and `study` the study's id.

    That id is None if the data did not load.
    """
    folder = f"job-{(study or asked)[:8]}"
    return {
        "asked": asked,
        "values": values,
        "id": study,
        "shard": shard,
        "shards": shards,
        "folder": f"{folder}-shard-{shard}-of-{shards}" if shards > 1 else folder,
    }


def sweep_record(name: str, keys: Sequence[str], jobs: Sequence[Job]) -> Record:
    return {
        "format_version": FORMAT_VERSION,
        "id": digest(sorted({job["asked"] for job in jobs})),
        "finished": False,
        "settings": {"name": name},
        "sweep": {"keys": list(keys), "jobs": list(jobs)},
    }


def register(root: Path, record: Record) -> None:
    """Claim the folder for these jobs. Other shards of the same sweep stay listed."""
    with Folder.claim(root, record, wait=True):
        stored = read_record(root) or record
        held, jobs = stored["sweep"]["jobs"], record["sweep"]["jobs"]
        _check_same_work(root, held, jobs)
        write_record(root, stored | {"sweep": record["sweep"] | {"jobs": _joined(held, jobs)}})


def _check_same_work(root: Path, held: Sequence[Job], jobs: Sequence[Job]) -> None:
    ids = {job["asked"]: job["id"] for job in held if job["id"]}
    if any(job["id"] and job["asked"] in ids and job["id"] != ids[job["asked"]] for job in jobs):
        raise InputError(
            f"{str(root)!r} holds results for other data, which are left as they are. "
            "Give a new folder, or delete that one."
        )
    done = {job["shards"] for job in held if state_of(root, job)["has_results"]}
    if done - {job["shards"] for job in jobs}:
        raise InputError(
            f"{str(root)!r} holds this study with shards={max(done)}. Give that again."
        )


def _joined(held: Sequence[Job], jobs: Sequence[Job]) -> list[Job]:
    """The other shards that are listed already, and then these jobs."""
    cuts, places = {job["shards"] for job in jobs}, {_place(job) for job in jobs}
    others = [job for job in held if job["shards"] in cuts and _place(job) not in places]
    # A job whose data can't be loaded now keeps what it has finished before.
    earlier = {_place(job): job for job in held}
    return others + [job if job["id"] else earlier.get(_place(job), job) for job in jobs]


def _place(job: Job) -> tuple[str, int, int]:
    return job["asked"], job["shard"], job["shards"]


def note_failure(root: Path, job: Job, reason: str | None) -> None:
    """With None, forget an earlier one."""
    path = root / FAILURES / job["folder"]
    if reason is None:
        path.unlink(missing_ok=True)
        return
    with writing(path) as file:
        file.write(reason.encode())


def incomplete(record: Record) -> list[str]:
    """A line on each job that failed or is not finished."""
    jobs = record["sweep"]["jobs"] + record["sweep"].get("not_started", [])
    return [
        f"{job_title(job)}: {job['state']}. {job['reason']}".strip()
        for job in jobs
        if job["state"] != FINISHED
    ]


def job_title(job: Job) -> str:
    shard = {"shard": job["shard"]} if job["shards"] > 1 else {}
    return " ".join(f"{key}={value}" for key, value in (job["values"] | shard).items()) or "The job"


def state_of(root: Path, job: Job) -> Job:
    record, failure = read_record(root / job["folder"]) or {}, root / FAILURES / job["folder"]
    has_results = record.get("id") == job["id"] and "tables" in record
    if has_results and record["finished"]:
        return {"has_results": True, "state": FINISHED, "reason": ""}
    if failure.is_file():
        return {"has_results": has_results, "state": FAILED, "reason": failure.read_text("utf-8")}
    return {"has_results": has_results, "state": UNFINISHED, "reason": ""}
