"""A results folder while a run holds it: whose it is, its lock, and the work saved so far."""

import io
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from gpufs.disk import PARTIAL, as_json, write_bytes
from gpufs.errors import InputError, warn
from gpufs.phrases import listing
from gpufs.runs.edits import kept_files
from gpufs.runs.migration import record_from_format_1
from gpufs.runs.record import FORMAT_VERSION, Record
from gpufs.study.settings import RUN, keys_in

RECORD = "run.json"
LOCK = ".lock"

Saved = TypeVar("Saved")


def write_record(folder: Path, record: Record) -> None:
    write_bytes(folder / RECORD, as_json(record.as_json()))


def read_json(folder: Path) -> dict[str, Any] | None:
    """What the folder's `run.json` holds, in any format, or None if it has none of ours."""
    try:
        content = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    ours = isinstance(content, dict) and {"format_version", "id", "settings"} <= content.keys()
    return content if ours else None


def read_record(folder: Path) -> Record | None:
    """In the current format."""
    content = read_json(folder)
    if content is None:
        return None
    version = content["format_version"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{str(folder)!r} is in format {version}, and this gpufs reads up to "
            f"{FORMAT_VERSION}. Upgrade gpufs."
        )
    try:
        return Record.from_json(record_from_format_1(content) if version == 1 else content)
    except (msgspec.ValidationError, KeyError, TypeError, AttributeError) as error:
        path = str(folder / RECORD)
        raise InputError(f"{path!r} is damaged ({error}). Copy it again.") from error


def check_free(folder: Path, record: Record) -> None:
    """Refuse a folder that holds anything but this very study."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file. Give a folder for the results.")
    held = read_record(folder)
    if held is None:
        ours = {LOCK, f".{RECORD}{PARTIAL}", ".DS_Store", ".gpufs"}
        foreign = folder.is_dir() and any(path.name not in ours for path in folder.iterdir())
        if foreign and read_record(folder) is None:  # or another run has just started here
            raise InputError(
                f"{str(folder)!r} holds other files, which are left as they are. "
                "Give a new or empty folder."
            )
    elif held.id != record.id:
        raise InputError(
            f"{str(folder)!r} holds results for {_difference(held, record)}, which are left as "
            "they are. Give a new folder, or delete that one."
        )


def _difference(held: Record, wanted: Record) -> str:
    if held.sweep or wanted.sweep:
        return "another sweep" if held.sweep and wanted.sweep else "another kind of run"
    old, new = held.settings, wanted.settings
    aside = ("data", "download", *keys_in(RUN))
    keys = [key for key in new if key not in aside and old.get(key) != new[key]]
    if not keys and [data.steps for data in held.datasets] != [d.steps for d in wanted.datasets]:
        keys = ["transform"] if any(data.steps for data in held.datasets) else []
    return f"other settings ({', '.join(keys)})" if keys else "other data"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._pieces = path, path / ".pieces"

    @classmethod
    @contextmanager
    def claim(cls, path: Path, record: Record, wait: bool = False) -> Iterator["Folder"]:
        check_free(path, record)
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / LOCK, timeout=-1 if wait else 0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to {str(path)!r}. Wait for it, or give another folder."
            ) from None
        try:
            check_free(path, record)  # another run may have come and gone meanwhile
            if read_record(path) is None:
                write_record(path, replace(record, finished=False, tables=None))
            kept_before = kept_files(path)
            yield cls(path)
            moved = sorted(kept_files(path) - kept_before)
        finally:
            lock.release()
        if moved:
            warn(
                f"Files in {str(path)!r} that may hold your edits had to make way for new results. "
                f"They are now {listing(moved)}."
            )

    def save(self, key: str, part: str, work: Any) -> None:
        """`work` is made of dataclasses, lists, numbers and arrays."""
        content = msgspec.msgpack.encode(work, enc_hook=_array_bytes)
        write_bytes(self._pieces / f"{key}-{part}.msgpack", content)

    def saved(self, key: str, kind: type[Saved]) -> list[Saved]:
        """All the parts under this key."""
        return [
            msgspec.msgpack.decode(path.read_bytes(), type=kind, dec_hook=_array)
            for path in self._pieces.glob(f"{key}-*.msgpack")
        ]

    def drop_saved(self) -> None:
        shutil.rmtree(self._pieces, ignore_errors=True)


def _array_bytes(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _array(kind: type, content: bytes) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
