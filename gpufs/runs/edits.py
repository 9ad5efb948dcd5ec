"""Writes the files that people open in a results folder, without losing their edits.

The folder logs a checksum of each one as it is written. A file that matches none has been edited.
"""

import hashlib
from itertools import count
from pathlib import Path

from gpufs.disk import write_bytes

LOG = ".written"
KEPT = "kept"


def publish(folder: Path, name: str, content: bytes) -> None:
    """An edited file stays in place, unless the result that it was edited from has changed."""
    path, logged, checksum = folder / name, _logged(folder, name), _checksum(content)
    held = _checksum(path.read_bytes()) if path.is_file() else None
    if held == checksum:
        if not logged:
            _log(folder, name, checksum)
        return
    if held and held not in logged:
        if logged[-1:] == [checksum]:
            return
        _keep(folder, name)
    _log(folder, name, checksum)  # first, so that a file that has been written is always known
    write_bytes(path, content)


def withdraw(folder: Path, name: str) -> None:
    """Take away a file that the results no longer have."""
    path = folder / name
    if path.is_file() and _checksum(path.read_bytes()) not in _logged(folder, name):
        _keep(folder, name)
    path.unlink(missing_ok=True)


def kept_files(folder: Path) -> set[str]:
    paths = (folder / KEPT).rglob("*")
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def _keep(folder: Path, name: str) -> None:
    first = target = folder / KEPT / name
    numbers = count(2)
    while target.exists():
        target = first.with_stem(f"{first.stem}-{next(numbers)}")
    target.parent.mkdir(parents=True, exist_ok=True)
    (folder / name).rename(target)


def _logged(folder: Path, name: str) -> list[str]:
    """The checksums of all that has been written under this name, oldest first."""
    path = folder / LOG
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    entries = (line.partition(" ") for line in lines)
    return [checksum for checksum, _, own in entries if own == name]


def _log(folder: Path, name: str, checksum: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOG).open("ab") as file:
        file.write(f"\n{checksum} {name}".encode())  # a line that was cut short spoils no other


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
