"""Asks NVIDIA's driver what is there. That takes a moment, where importing CuPy takes seconds."""

import ctypes
import os
import sys
from typing import NamedTuple

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
STUB, NO_DEVICE = 34, 100  # the driver's codes for a stand-in library, and for no visible GPU
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # its codes for those attributes of a GPU


class Driver(NamedTuple):
    version: int = 0  # the newest major version of CUDA that it can run
    has_gpu: bool = False
    fault: str = ""  # why no GPU can be used, as a clause
    n_gpus: int = 0
    capability: tuple[int, int] | None = None  # of the first GPU, as (7, 5) for sm_75


def ask_driver() -> Driver:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError:
        return Driver(fault="no NVIDIA driver is installed")
    version, count = ctypes.c_int(), ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    status = library.cuInit(0) or library.cuDeviceGetCount(ctypes.byref(count))
    major = version.value // 1000
    if status in (STUB, NO_DEVICE) or (not status and not count.value):
        return Driver(major, False, "the NVIDIA driver sees no GPU")
    if status:
        return Driver(major, True, f"the NVIDIA driver does not start (CUDA error {status})")
    if major < 12:
        return Driver(major, True, f"the NVIDIA driver is for CUDA {major}, not 12 or newer")
    return Driver(major, True, n_gpus=count.value, capability=_capability(library))


def _capability(library: ctypes.CDLL) -> tuple[int, int]:
    gpu, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    library.cuDeviceGet(ctypes.byref(gpu), 0)
    library.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, gpu)
    library.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, gpu)
    return major.value, minor.value


def visible_gpus() -> tuple[str, ...]:
    """Each usable GPU, as CUDA_VISIBLE_DEVICES would name it."""
    n_gpus, chosen = ask_driver().n_gpus, os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(chosen.split(",")[:n_gpus] if chosen else map(str, range(n_gpus)))
