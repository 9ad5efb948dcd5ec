"""The only code that knows which device it runs on."""

from gpufs.backend.choice import DEVICES, device_of, get_device, to_host
from gpufs.backend.device import Array, Device, Scratch

__all__ = ["DEVICES", "Array", "Device", "Scratch", "device_of", "get_device", "to_host"]
