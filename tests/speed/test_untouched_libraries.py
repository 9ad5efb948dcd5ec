"""Importing gpufs changes nothing in the process, and working leaves no library patched."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest

IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil
import gpufs

for module in pkgutil.walk_packages(gpufs.__path__, "gpufs."):
    needs = "cupy" if module.name.endswith("cupy_device") else None
    if module.name.endswith(("cuda.compiler", "cuda.teams", "cuda.intrinsics")):
        needs = "numba_cuda"
    if not needs or importlib.util.find_spec(needs):
        importlib.import_module(module.name)
"""
FIT = """
import numpy as np
gpufs.Fisher().score_resamples(np.eye(4), [0, 0, 1, 1], np.ones((3, 4)))
"""
# glibc maps a large array on its own, until it has been taught to keep such arrays in its heap.
PROBE = """
import ctypes
from ctypes import c_int

class Usage(ctypes.Structure):
    _fields_ = [("before", c_int * 3), ("n_mapped", c_int), ("after", c_int * 6)]

libc = ctypes.CDLL(None)
libc.mallinfo.restype = Usage

def is_tuned():
    before = libc.mallinfo().n_mapped
    libc.malloc(30 * 2**20)
    return libc.mallinfo().n_mapped == before
"""
LISTENERS = """
from numba.core import event
assert not event._registered["numba:compile"]
"""
# Numba itself reads the alias, where it is as old as a NumPy that has it.
DROP_ALIAS = """
import numba.np.arrayobj, numpy as np
vars(np).pop("row_stack", None)
np.__all__ = [name for name in np.__all__ if name != "row_stack"]
"""
COMPILE_FOR_CUDA = """
assert not hasattr(np, "row_stack")
import tempfile, driverless, pytest
from gpufs.backend import choice

with tempfile.TemporaryDirectory() as cache:
    bench = driverless.install(pytest.MonkeyPatch(), cache)
    assert choice._computes(bench.Device())
assert bench.binaries
assert not hasattr(np, "row_stack")
"""


def run(*parts):
    script = f"import sys; sys.path.append({str(Path(__file__).parents[1] / 'backend')!r})"
    line = [sys.executable, "-c", "\n".join([script, *parts])]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")
def test_work_tunes_the_allocator_and_neither_it_nor_an_import_leaves_a_listener():
    untuned, tuned = "assert not is_tuned()", "assert is_tuned()"
    run(PROBE, IMPORT_EVERYTHING, untuned, LISTENERS, FIT, tuned, LISTENERS)


@pytest.mark.cuda_offline
def test_numpy_is_lent_its_old_alias_only_while_numba_cuda_loads():
    pytest.importorskip("numba_cuda")
    run(DROP_ALIAS, "import gpufs.backend.cuda.compiler", COMPILE_FOR_CUDA)
