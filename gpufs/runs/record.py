"""What `run.json` says of a run, and the identity that names its folder and its pieces."""

import hashlib
import json
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

import gpufs
from gpufs.backend import Device
from gpufs.data import Dataset, encode_labels
from gpufs.data.cohort import Cohort
from gpufs.models.library import fallback_note
from gpufs.runs.fingerprint import fingerprint
from gpufs.study.settings import DATA, RUN, STUDY, Settings
from gpufs.study.sources import Sources

FORMAT_VERSION = 1
LIBRARIES = ("numpy", "numba", "pandas", "scikit-learn", "scipy", "cupy", "numba-cuda", "cuml")

Record = dict[str, Any]


def new_record(settings: Settings, sources: Sources, device: Device) -> Record:
    described = [describe(data, sources.cohort) for data in sources.datasets]
    keys = settings.section(DATA) | settings.section(STUDY) | settings.parameters()
    parts = settings.methods | settings.models
    record = {
        "format_version": FORMAT_VERSION,
        "id": study_id(settings, described),
        "finished": False,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "settings": keys | settings.section(RUN),
        "datasets": described,
        "left_out": sources.left_out,
        "failed": [],
        "warnings": [],
        "titles": {name: getattr(part, "title", name) for name, part in parts.items()},
        "device": device.name,
        "hardware": device.describe(),
        "device_note": device.note or fallback_note(settings.models.values(), device),
        "ran_on": dict.fromkeys(settings.methods, f"gpufs on {device.name}")
        | {name: model.runs_on(device) for name, model in settings.models.items()},
        "versions": _versions(),
        "code": fingerprint([*settings.methods.values(), *settings.models.values()]),
    }
    return json.loads(json.dumps(record, default=_plain))


def study_id(settings: Settings, described: Sequence[Record]) -> str:
    """Of the settings that change a result, and of the data as loaded."""
    study = settings.section(STUDY) | settings.parameters()
    return digest([study, [(d["name"], d["sha256"], d["validation_sha256"]) for d in described]])


def checksum(data: Dataset) -> str:
    """Of everything in the dataset that a result depends on."""
    hashed = hashlib.sha256(np.ascontiguousarray(data.X).data)
    rest = (data.y, data.feature_names, data.categorical, data.groups, data.batch, data.relevant)
    hashed.update(json.dumps([data.X.shape, data.sample_names, *rest], default=_plain).encode())
    return hashed.hexdigest()


def describe(data: Dataset, cohort: Cohort | None) -> Record:
    classes, codes = encode_labels(data.y)
    return {
        "name": data.name,
        "n_samples": data.X.shape[0],
        "n_features": data.X.shape[1],
        "classes": dict(zip(map(str, classes), np.bincount(codes), strict=True)),
        "n_groups": None if data.groups is None else len(np.unique(data.groups)),
        "n_batches": None if data.batch is None else len(np.unique(data.batch)),
        "validation_sha256": cohort and cohort.checksum(),
        "description": data.describe(),
        "citation": data.citation,
        "sha256": checksum(data),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.name if isinstance(value, Dataset) else str(value)


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@cache
def _versions() -> dict[str, str]:
    versions = {"gpufs": gpufs.__version__, "python": platform.python_version()}
    for name in LIBRARIES:
        for suffix in ("", "-cuda12x", "-cuda13x", "-cu12", "-cu13"):
            for found in metadata.distributions(name=name + suffix):
                versions.setdefault(name, found.version)
    return versions
