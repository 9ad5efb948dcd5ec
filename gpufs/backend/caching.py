"""Where compiled code is kept when Numba finds no place for it."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import config


def cached(decorate: Callable[[bool], Any]) -> Any:
    """`decorate(cache)`, with a cache on disk wherever there can be one.

    Numba tries NUMBA_CACHE_DIR, the package's folder and the user's cache folder. After those comes
    a private folder among the temporary files; and without that, each process compiles anew.
    """
    with suppress(RuntimeError):
        return decorate(True)
    settings: Any = config
    usual = settings.CACHE_DIR
    try:
        settings.CACHE_DIR = str(_private_folder())
        return decorate(True)
    except (OSError, RuntimeError):
        return decorate(False)
    finally:
        settings.CACHE_DIR = usual


def _private_folder() -> Path:
    """Its files are run as code, so nobody else may be able to write there."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows has a temporary folder for each
    folder = Path(tempfile.gettempdir(), f"gpufs-compiled-{user or 0}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    shared = user is not None and (found.st_uid != user or found.st_mode & 0o077)
    if shared or not stat.S_ISDIR(found.st_mode):
        raise PermissionError(f"{folder} is not private.")
    return folder
