"""A results folder while a run holds it: whose it is, its lock, and the pieces saved so far."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock, Timeout

from gpufs.errors import InputError
from gpufs.runs.record import Record
from gpufs.study.cross_validation import Outcome
from gpufs.study.plan import Piece
from gpufs.study.settings import RUN, keys_in

RECORD = "run.json"
LOCK = ".lock"
PARTIAL = ".partial"


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole, once it is on the disk, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / RECORD, record)


def write_json(path: Path, value: Any) -> None:
    with writing(path) as file:
        file.write(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")


def read_record(folder: Path) -> Record | None:
    """None unless the folder holds a `run.json` of ours."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    ours = isinstance(record, dict) and {"format_version", "id", "settings"} <= record.keys()
    return record if ours else None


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
    elif held["id"] != record["id"]:
        raise InputError(
            f"{str(folder)!r} holds results for {_difference(held, record)}, which are left as "
            "they are. Give a new folder, or delete that one."
        )


def _difference(held: Record, wanted: Record) -> str:
    if "sweep" in held or "sweep" in wanted:
        return "another sweep" if "sweep" in held and "sweep" in wanted else "another kind of run"
    old, new = held["settings"], wanted["settings"]
    aside = ("data", "download", *keys_in(RUN))
    keys = [key for key in new if key not in aside and old.get(key) != new[key]]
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
                write_record(path, record | {"finished": False})
            yield cls(path)
        finally:
            lock.release()

    def saved_pieces(self, key: str) -> dict[Piece, Outcome]:
        outcomes: dict[Piece, Outcome] = {}
        for path in self._pieces.glob(f"{key}-*.npz"):
            with np.load(path) as arrays:
                for entry, array in arrays.items():
                    permutation, repeat, name = entry.split(" ")
                    outcomes.setdefault(Piece(int(permutation), int(repeat)), {})[name] = array
        return outcomes

    def save_pieces(self, key: str, outcomes: Mapping[Piece, Outcome]) -> None:
        arrays: dict[str, Any] = {
            f"{piece.permutation} {piece.repeat} {name}": array
            for piece, outcome in outcomes.items()
            for name, array in outcome.items()
        }
        first = min(outcomes)
        with writing(self._pieces / f"{key}-{first.permutation}-{first.repeat}.npz") as file:
            np.savez(file, **arrays)

    def drop_pieces(self) -> None:
        shutil.rmtree(self._pieces, ignore_errors=True)
