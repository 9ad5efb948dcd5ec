"""Choosing a device, by name or from where an array lives."""

from typing import Any

import numpy as np

from gpufs.backend.cpu import CpuDevice
from gpufs.backend.device import Device


def get_device(name: str = "auto", threads: int | None = None) -> Device:
    return CpuDevice(threads)


def device_of(array: Any) -> Device:
    return CpuDevice()


def to_host(array: Any) -> Any:
    return np.asarray(array)
