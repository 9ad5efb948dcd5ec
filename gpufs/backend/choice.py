"""Choosing a device, by name or from where an array lives."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from array_api_compat import is_cupy_array

from gpufs.backend.cpu import CpuDevice
from gpufs.backend.cuda.driver import ask_driver
from gpufs.backend.device import ACTIVE, Array, Device
from gpufs.backend.kernels import leader, share, team_kernel, team_sum
from gpufs.errors import InputError
from gpufs.extras import install_hint
from gpufs.parameters import check_choice

DEVICES = ("auto", "cpu", "cuda")
PACKAGES = {"cupy": "CuPy", "numba_cuda": "numba-cuda"}
OLDEST_FOR_CUDA_13 = (7, 5)  # the compute capability


def get_device(name: str = "auto", threads: int | None = None, memory: int | None = None) -> Device:
    """`threads` concerns the CPU alone. `memory` is the bytes that one block of work may take."""
    if check_choice("device", name, DEVICES) == "cpu":
        return CpuDevice(threads, memory)
    fault = gpu_fault()
    if not fault:
        return open_gpu(None, memory)
    if name == "cuda":
        raise InputError(f"device=cuda can't be used: {fault}. {_remedy()} Or set device=cpu.")
    device = CpuDevice(threads, memory)
    if ask_driver().has_gpu:
        device.note = f"The GPU is not used: {fault}. {_remedy()}"
    return device


def device_of(array: Any) -> Device:
    """The GPU that holds a CuPy array, and the CPU for anything else."""
    active = ACTIVE.get()
    if not is_cupy_array(array):
        return active if active and active.name == "cpu" else CpuDevice()
    if active and active.name == "cuda" and active.place == array.device:
        return active
    if fault := _missing_packages():
        raise InputError(f"CuPy arrays can't be used: {fault}. {_remedy()}")
    return open_gpu(array.device, None)


def to_host(array: Any) -> np.ndarray:
    """Anything as a dense NumPy array."""
    dense = array.toarray() if hasattr(array, "toarray") else array
    return device_of(dense).get(dense)


def open_gpu(place: Any, memory: int | None) -> Device:
    from gpufs.backend.cuda.cupy_device import CupyDevice

    return CupyDevice(place, memory)


@cache
def gpu_fault() -> str:
    """Why no GPU can be used, as a clause, or "" if one can."""
    if fault := ask_driver().fault or _missing_packages():
        return fault
    try:
        return "" if _computes(open_gpu(None, None)) else "it got a trial sum wrong"
    except Exception as error:
        return f"a trial run failed ({described(error)})"


def described(error: Exception) -> str:
    """On one line. A compiler's message can run to pages."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(":.")


def gpu_install_hint(extra: str) -> str:
    """For the extra "cuda" or "cuml", in the version that suits this driver and this card."""
    driver = ask_driver()
    is_old_card = driver.capability is not None and driver.capability < OLDEST_FOR_CUDA_13
    return install_hint(f"{extra}{12 if driver.version == 12 or is_old_card else 13}")


def _remedy() -> str:
    needs = "a working driver for CUDA 12 or newer, and " if ask_driver().fault else ""
    return f"GPU support needs {needs}{gpu_install_hint('cuda')}."


def _missing_packages() -> str:
    missing = [title for module, title in PACKAGES.items() if not find_spec(module)]
    verb = "are" if len(missing) > 1 else "is"
    return f"{' and '.join(missing)} {verb} not installed" if missing else ""


def _computes(device: Device) -> bool:
    """Try each part that a broken installation may lack: both compilers, and cuBLAS."""
    values, total = np.arange(64.0).reshape(8, 8), device.zeros((1,))
    with device.active():
        product = device.put(values) @ (device.put(values) + 1.0)
        device.launch(_trial_sum, 1, device.xp.reshape(product, (-1,)), total)
        return bool(device.get(total)[0] == (values @ (values + 1)).sum())


@team_kernel
def _trial_sum(task: int, slot: int, values: Array, out: Array) -> None:
    total = 0.0
    for i in share(len(values)):
        total += values[i]
    total = team_sum(total)
    if leader():
        out[task] = total
