"""Finding and opening files, and reporting what goes wrong in one line."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from gpufs.errors import InputError
from gpufs.extras import install_hint
from gpufs.phrases import listing

NOT_TEXT = (
    "This is not UTF-8 text. If it is a text table, save it as CSV UTF-8; if not, give it the "
    "extension of its format."
)


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_only_member(archive))


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if len(names) != 1:
        raise InputError(f"The archive has {len(names)} files ({listing(names)}). Unpack it first.")
    return names[0]


def _open_zstd(path: Path) -> Any:
    import pyarrow as pa

    return pa.input_stream(str(path), compression="zstd")


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": _open_zstd,
}


def _inner(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def suffix(path: Path) -> str:
    """The suffix that tells the format, under any compression."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive)).suffix.lower()
    return _inner(path).suffix.lower()


def stem(path: Path) -> str:
    return _inner(path).stem


def split_part(source: str | Path) -> tuple[Path, str | None]:
    """The file, and the sheet, variable or layer named after a #."""
    text = os.path.expanduser(str(source))
    before, _, part = text.rpartition("#")
    if os.path.isfile(text):
        return Path(text), None
    if os.path.isfile(before):
        return Path(before), part
    if os.path.isdir(text):
        raise InputError(f"{text!r} is a folder. Give the file inside it.")
    if "://" in text:
        raise InputError(f"{text!r} is an address. Download the file, and give its path.")
    raise InputError(f"There is no file {text!r}. Check the path.")


def open_bytes(path: Path) -> IO[bytes]:
    opener = _OPENERS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb", buffering=1 << 20)


def open_text(path: Path, errors: str = "strict") -> IO[str]:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors=errors)


@contextmanager
def unpacked(path: Path, needed: bool) -> Iterator[Path]:
    """An uncompressed copy, for the libraries that jump about in a file."""
    if not needed or path.suffix.lower() not in _OPENERS:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / f"table{suffix(path)}"
        with open_bytes(path) as packed, copy.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        yield copy


def optional(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This format needs {module}. Add {install_hint('hdf5')}.") from error


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn a library's complaint about a file, whatever its type, into an InputError."""
    try:
        yield
    except (InputError, ImportError, Warning):
        raise
    except UnicodeDecodeError as error:
        raise InputError(NOT_TEXT) from error
    except PermissionError as error:
        raise InputError("There is no permission to read it.") from error
    except MemoryError as error:
        raise InputError("It does not fit in memory. Keep fewer samples or features.") from error
    except Exception as error:
        reason = " ".join(str(error).split())[:100].rstrip(".") or type(error).__name__
        raise InputError(
            f"This {what} is truncated, damaged or of another format ({reason}). "
            "Download or export it again."
        ) from error


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Start each message with the file that it is about."""
    try:
        yield
    except InputError as error:
        error.args = (" ".join(f"{name}: {error}".splitlines()),)
        raise
