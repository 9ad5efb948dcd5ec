"""The real `CupyDevice` and the real numba-cuda, on a machine with no NVIDIA driver.

NumPy stands in for CuPy. Numba types the arguments, compiles and links a binary for sm_90 and packs
the launch as it would for a GPU; only loading the binary and running it are left out.
"""

import contextlib
import importlib.util
import sys
from types import SimpleNamespace
from unittest import mock

import array_api_compat.numpy
import numpy as np

from gpufs.backend.cpu import CpuDevice
from gpufs.backend.cuda.compiler import cuda
from gpufs.backend.kernels import map_arguments

GIB = 2**30


class FakeCupy:
    """What `CupyDevice` asks of CuPy beside arrays. Tests set and read its attributes."""

    asnumpy = staticmethod(np.array)

    def __init__(self):
        self.current, self.stream, self.free = 0, mock.Mock(ptr=0), {0: 8 * GIB, 1: 4 * GIB}
        self.pool = mock.Mock(spec=["free_bytes", "used_bytes", "get_limit", "free_all_blocks"])
        self.pool.malloc, self.allocator = "the pool", "another allocator"
        self.pool.free_bytes.return_value = self.pool.get_limit.return_value = 0
        properties = {"name": b"Mock GPU", "totalGlobalMem": 8 * GIB, "multiProcessorCount": 2}
        cupy = self

        class Device:
            def __init__(self, device=None):
                self.id = cupy.current if device is None else getattr(device, "id", device)

            def __enter__(self):
                self.before, cupy.current = cupy.current, self.id

            def __exit__(self, *error):
                cupy.current = self.before

        @contextlib.contextmanager
        def using_allocator(allocator):
            with mock.patch.object(self, "allocator", allocator):
                yield

        self.cuda = SimpleNamespace(
            Device=Device,
            using_allocator=using_allocator,
            get_current_stream=lambda: self.stream,
            runtime=SimpleNamespace(
                memGetInfo=lambda: (self.free[self.current], 8 * GIB),
                getDeviceProperties=lambda index: properties,
            ),
        )

    def get_default_memory_pool(self):
        return self.pool


def install(monkeypatch, cache):
    """A bench with the `Device` class, the fake `cupy`, the `launches` and the `binaries`."""
    from numba.cuda import dispatcher
    from numba.cuda.core import config
    from numba.cuda.cudadrv import devices, driver

    bench = SimpleNamespace(cupy=FakeCupy(), launches=[], binaries={}, host_memory=100 * GIB)

    def load(binary, *callbacks):
        def function(name):
            bench.binaries[name] = bytes(binary.code)
            return mock.Mock(kernel=name)

        return SimpleNamespace(get_function=function)

    def launch(stream, shape, name, *packed):
        bench.launches.append(SimpleNamespace(stream=stream, shape=shape, name=name, packed=packed))

    gpu = SimpleNamespace(id=0, compute_capability=(9, 0))
    context = mock.Mock(device=gpu, create_module_image=load, create_external_stream=int)
    monkeypatch.setattr(devices._runtime, "get_or_create_context", lambda number: context)
    monkeypatch.setattr(devices._runtime, "ensure_context", contextlib.nullcontext)
    monkeypatch.setattr(driver, "_to_core_stream", int)
    monkeypatch.setattr(dispatcher, "LaunchConfig", SimpleNamespace)
    monkeypatch.setattr(dispatcher, "launch", launch)
    assert cuda.get_current_device() is gpu

    module = _load_module(monkeypatch, bench.cupy)
    module.free_memory = lambda: bench.host_memory

    class Device(module.CupyDevice):
        def launch(self, kernel, n_tasks, *args):
            super().launch(kernel, n_tasks, *args)
            plain = map_arguments(lambda arg: getattr(arg, "cells", arg), args)
            CpuDevice(1).launch(kernel, n_tasks, *plain)  # the results that later steps need

        def _run(self, *args):
            with monkeypatch.context() as patch:  # only here, since the CPU's kernels heed it too
                patch.setattr(config, "CACHE_DIR", str(cache))
                super()._run(*args)

        def put(self, array, dtype=None):
            return np.array(array, dtype, order="C")

        def empty(self, shape, dtype="float64"):
            return np.empty(shape, dtype)

        def zeros(self, shape, dtype="float64"):
            return np.zeros(shape, dtype)

        def _view(self, array, order):
            interface = array.__array_interface__
            exposed = SimpleNamespace(__cuda_array_interface__=interface, owner=array)
            return super()._view(exposed, order)

    bench.Device = Device
    return bench


def _load_module(monkeypatch, cupy):
    """A private copy of `cupy_device`. No other module ever sees the fake CuPy."""
    spec = importlib.util.find_spec("gpufs.backend.cuda.cupy_device")
    module = importlib.util.module_from_spec(spec)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cupy", cupy)
        patch.setattr(array_api_compat, "cupy", array_api_compat.numpy, raising=False)
        spec.loader.exec_module(module)
    return module
