"""A sweep's folder: the jobs that it holds, and their results merged into one set of tables.

Its `run.json` has a `sweep` entry with the swept `keys` and the `jobs`. Each job has its `folder`,
its `values` of those keys, the `id` of its study and, once merged, its `state`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gpufs.errors import InputError
from gpufs.study.detail import DETAIL, STUDY_DETAIL, Tables, stack_detail
from gpufs.study.folder import Folder, read_record, write_record, writing
from gpufs.study.record import FORMAT_VERSION, Record, digest
from gpufs.study.storage import read_results
from gpufs.study.summary import conclude

FAILURES = ".failures"
FINISHED, FAILED, UNFINISHED = "finished", "failed", "unfinished"

Job = dict[str, Any]


def sweep_record(name: str, keys: Sequence[str], jobs: Sequence[Job]) -> Record:
    """A job's `asked` is a digest of its settings, bar those that change no result."""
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
        held, jobs = (read_record(root) or record)["sweep"]["jobs"], record["sweep"]["jobs"]
        ids = {job["asked"]: job["id"] for job in held if job["id"]}
        if any(job["id"] not in (None, ids.get(job["asked"], job["id"])) for job in jobs):
            raise InputError(
                f"{str(root)!r} holds results for other data, which are left as they are. "
                "Give a new folder, or delete that one."
            )
        done = {job["shards"] for job in held if _state(root, job)["has_results"]}
        if done - {job["shards"] for job in jobs}:
            raise InputError(
                f"{str(root)!r} holds this study with shards={max(done)}. Give that again."
            )
        cuts = {job["shards"] for job in jobs}
        listed = {_place(job): job for job in held if job["shards"] in cuts}
        # A job whose data can't be loaded now keeps what it has finished before.
        new = [job if job["id"] else listed.get(_place(job), job) for job in jobs]
        others = listed.keys() - set(map(_place, jobs))
        kept = [job for job in held if _place(job) in others]
        sweep = record["sweep"] | {"jobs": [*kept, *new]}
        write_record(root, (read_record(root) or record) | {"sweep": sweep})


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


def merge(root: Path, held: Record) -> tuple[Tables, Record]:
    """Whatever is finished. Shards alone give the whole study's tables, detail included."""
    keys = held["sweep"]["keys"]
    jobs = [job | _state(root, job) for job in held["sweep"]["jobs"]]
    studies: dict[str, list[Job]] = {}
    for job in jobs:
        studies.setdefault(digest([job["asked"], job["values"], job["shards"]]), []).append(job)
    parts, records = [], []
    for shards in studies.values():
        listed = {job["shard"] for job in shards}
        absent = sorted(set(range(shards[0]["shards"])) - listed)
        if absent or not all(job["has_results"] for job in shards):
            jobs += [_not_started(shards[0], shard) for shard in absent]
            continue
        tables, record = _study(root, shards)
        if keys:
            tables = {n: _labelled(t, shards[0]) for n, t in tables.items() if n not in DETAIL}
        parts.append(tables)
        records.append(record)
    record = _combined(records) | {key: held[key] for key in ("format_version", "id")}
    record["settings"] = record.get("settings", held["settings"])
    record["finished"] = all(job["state"] == FINISHED for job in jobs)
    record["sweep"] = {"keys": keys, "jobs": [job for job in jobs if job["folder"]]}
    record["sweep"]["not_started"] = [job for job in jobs if not job["folder"]]
    if not keys:
        return (parts[0] if parts else {}), record
    record.pop("summary", None)  # each job has its own
    names = dict.fromkeys(name for part in parts for name in part)
    return {n: _stacked([part[n] for part in parts if n in part], keys) for n in names}, record


def incomplete(record: Record) -> list[str]:
    """A line on each job that failed or is not finished."""
    lines = []
    for job in record["sweep"]["jobs"] + record["sweep"].get("not_started", []):
        if job["state"] != FINISHED:
            lines.append(f"{job_title(job)}: {job['state']}. {job['reason']}".strip())
    return lines


def job_title(job: Job) -> str:
    shard = {"shard": job["shard"]} if job["shards"] > 1 else {}
    return " ".join(f"{key}={value}" for key, value in (job["values"] | shard).items()) or "The job"


def _not_started(sibling: Job, shard: int) -> Job:
    return sibling | {"shard": shard, "folder": "", "state": UNFINISHED, "reason": "Not started."}


def _state(root: Path, job: Job) -> Job:
    record, failure = read_record(root / job["folder"]) or {}, root / FAILURES / job["folder"]
    has_results = record.get("id") == job["id"] and "tables" in record
    if has_results and record["finished"]:
        return {"has_results": True, "state": FINISHED, "reason": ""}
    if failure.is_file():
        return {"has_results": has_results, "state": FAILED, "reason": failure.read_text("utf-8")}
    return {"has_results": has_results, "state": UNFINISHED, "reason": ""}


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


def _labelled(table: pd.DataFrame, job: Job) -> pd.DataFrame:
    """A swept key that is a column already, as `bags` is, stays as the table has it."""
    values = {key: value for key, value in job["values"].items() if key not in table}
    added = pd.DataFrame(values | {"job": job_title(job | {"shards": 1})}, table.index)
    return pd.concat([added, table], axis=1)


def _stacked(tables: Sequence[pd.DataFrame], keys: Sequence[str]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    mixed = [key for key in keys if key in table and table[key].dtype == object]
    return table.assign(**{key: table[key].map(str) for key in mixed})
