"""What `run.json` says of a run, and the identity that names its folder."""

import hashlib
import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata
from typing import Any

import msgspec

import gpufs
from gpufs.backend import Device
from gpufs.models.library import fallback_note
from gpufs.names import decoded
from gpufs.runs.fingerprint import fingerprint
from gpufs.signature.answer import Summary
from gpufs.study.description import Description, as_plain
from gpufs.study.settings import DATA, RUN, STUDY, Settings
from gpufs.study.sources import Absence

FORMAT_VERSION = 2
LIBRARIES = ("numpy", "numba", "pandas", "scikit-learn", "scipy", "cupy", "numba-cuda", "cuml")
FINISHED, FAILED, UNFINISHED = "finished", "failed", "unfinished"


@dataclass(frozen=True)
class Job:
    """One of a sweep's. How far it has come is known once the sweep is merged."""

    asked: str  # a digest of the settings that change a result
    values: dict[str, Any]  # of the swept keys
    id: str | None  # its study's; None if the data did not load
    shard: int
    shards: int
    folder: str
    has_results: bool = False
    state: str = UNFINISHED
    reason: str = ""

    @property
    def study_title(self) -> str:
        """The same for all the shards of its study."""
        return _titled(self.values)

    @property
    def title(self) -> str:
        return _titled(self.values | ({"shard": self.shard} if self.shards > 1 else {}))


def _titled(values: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items()) or "The job"


@dataclass(frozen=True)
class SweepRecord:
    keys: list[str]  # the swept ones
    jobs: list[Job]
    not_started: list[Job] = field(default_factory=list)  # shards that no command has asked for

    def incomplete(self) -> list[str]:
        """A line on each job that failed or is not finished."""
        return [
            f"{job.title}: {job.state}. {job.reason}".strip()
            for job in self.jobs + self.not_started
            if job.state != FINISHED
        ]


@dataclass(frozen=True, kw_only=True)
class Record:
    """A sweep has only the first four fields, and `sweep`, until a job of it is finished."""

    format_version: int = FORMAT_VERSION
    id: str
    finished: bool = False
    settings: dict[str, Any]  # every key as the command line takes it; see `options`
    started: str = ""
    datasets: list[Description] = field(default_factory=list)
    left_out: list[Absence] = field(default_factory=list)
    failed: list[Absence] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    titles: dict[str, str] = field(default_factory=dict)  # of the methods and models, by name
    device: str = ""
    hardware: str = ""
    device_note: str = ""
    ran_on: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    code: str = ""  # work that other code has saved is never carried on from
    summary: Summary | None = None
    seconds: float | None = None
    sweep: SweepRecord | None = None
    tables: list[str] | None = None  # their names, once they are all written

    @classmethod
    def begin(
        cls,
        settings: Settings,
        datasets: list[Description],
        left_out: list[Absence],
        device: Device,
    ) -> "Record":
        keys = settings.section(DATA) | settings.section(STUDY) | settings.parameters()
        keys |= settings.section(RUN)
        parts = settings.methods | settings.models
        ran_on = dict.fromkeys(settings.methods, f"gpufs on {device.name}")
        ran_on |= {name: model.runs_on(device) for name, model in settings.models.items()}
        return cls(
            id=study_id(settings, datasets),
            settings=json.loads(decoded(json.dumps(keys, default=as_plain, ensure_ascii=False))),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            datasets=datasets,
            left_out=left_out,
            titles={name: getattr(part, "title", name) for name, part in parts.items()},
            device=device.name,
            hardware=device.describe(),
            device_note=device.note or fallback_note(settings.models.values(), device),
            ran_on=ran_on,
            versions=_versions(),
            code=fingerprint(settings.parts),
        )

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Record":
        return msgspec.convert(content, cls)

    def as_json(self) -> dict[str, Any]:
        content = msgspec.to_builtins(self, enc_hook=as_plain)
        if self.summary:
            content["summary"] = self.summary.as_json()
        return {key: value for key, value in content.items() if value is not None}

    @cached_property
    def options(self) -> Settings:
        """`settings`, as attributes."""
        return Settings.recorded(self.settings)


def study_id(settings: Settings, datasets: Sequence[Description]) -> str:
    """Of the settings that change a result, and of the data as loaded."""
    study = settings.section(STUDY) | settings.parameters()
    return digest([study, [data.identity for data in datasets]])


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=as_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def _versions() -> dict[str, str]:
    versions = {"gpufs": gpufs.__version__, "python": platform.python_version()}
    for name in LIBRARIES:
        for suffix in ("", "-cuda12x", "-cuda13x", "-cu12", "-cu13"):
            for found in metadata.distributions(name=name + suffix):
                versions.setdefault(name, found.version)
    return versions
