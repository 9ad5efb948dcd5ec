"""The sections that any report takes from `run.json`: what went wrong, and how it was made."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpufs.phrases import counted
from gpufs.report.formatting import ABSENT, joined, titled
from gpufs.report.page import Finding, Listing, Section
from gpufs.runs.record import Record
from gpufs.study.description import Description

WARNINGS = "warnings"


def notice(record: Record) -> list[Finding]:
    """A line for the top of the page, if anything was left out, failed or drew a warning."""
    labelled = {"Failed, and not in the results": record.failed, "Left out": record.left_out}
    parts = [
        f"{label}: {joined(entry.name for entry in absences)}."
        for label, absences in labelled.items()
        if absences
    ]
    if record.warnings:
        parts.append(f"The run gave {counted(len(record.warnings), 'warning')}.")
    return [Finding("Take note", " ".join(parts), WARNINGS)] if parts else []


def warnings_section(record: Record) -> list[Section]:
    """None where there is nothing to say."""
    bullets = [f"{entry.name} failed. {entry.reason}" for entry in record.failed]
    bullets += [f"Left out: {entry.reason}" for entry in record.left_out]
    bullets += record.warnings
    return [Section(WARNINGS, "Warnings", bullets=bullets, alert=True)] if bullets else []


def provenance_section(record: Record, citations: Iterable[str] = ()) -> Section:
    """Data, settings, seed, device, versions and citations: the datasets' own, then those given."""
    sets = record.datasets
    data = [(d.name, _described(d), d.sha256[:12]) for d in sets]
    cited: dict[str, list[str]] = {}
    for described in sets:
        if described.citation:
            cited.setdefault(described.citation, []).append(described.name)
    sources = [f"{citation} (data: {joined(names, 4)})" for citation, names in cited.items()]
    sources += [*citations, f"gpufs {record.versions['gpufs']}"]
    return Section(
        "provenance",
        "How this was made",
        "All of this is also in run.json. The same settings, data and seed give the same tables.",
        [
            Listing(pd.DataFrame(data, columns=["Set", "Contents", "SHA-256"]), "Data", labels=3),
            _pairs("Settings", "Key", _settings(record.settings)),
            _pairs("Run", "Item", _run(record)),
            Listing(pd.DataFrame({"Source": sources}), "Citations"),
        ],
    )


def _described(data: Description) -> str:
    lines = data.description.removeprefix(f"{data.name}: ").splitlines()
    return " ".join(f"{line.strip().removesuffix('.')}." for line in lines)


def _pairs(title: str, heading: str, values: Mapping[str, str]) -> Listing:
    return Listing(pd.DataFrame(values.items(), columns=[heading, "Value"]), title, labels=2)


def _settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Those that have a value, as the command line takes them."""
    return {
        key: _ranges(value) if key == "k" and isinstance(value, list) else _worded(value)
        for key, value in settings.items()
        if value is not None and value != {}
    }


def _worded(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_worded(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_worded, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _ranges(sizes: Sequence[int]) -> str:
    """Such as "1..4, 50"."""
    runs = np.split(sizes, np.flatnonzero(np.diff(sizes) != 1) + 1)
    return ", ".join(
        f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs
    )


def _run(record: Record) -> dict[str, str]:
    places: dict[str, list[str]] = {}
    for name, place in record.ran_on.items():
        places.setdefault(place, []).append(titled(record, name))
    return {
        "Started": record.started.replace("T", " ").replace("+00:00", " UTC"),
        "Computing time": f"{record.seconds:g} s" if record.seconds is not None else ABSENT,
        "Device": record.hardware,
        **{f"Run by {place}": ", ".join(names) for place, names in places.items()},
        "Versions": ", ".join(f"{name} {version}" for name, version in record.versions.items()),
        "Study id": record.id,
    }
