"""An NVIDIA GPU: CuPy holds the arrays, and Numba's kernels run in order with CuPy's own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import cupy
import numpy as np
from array_api_compat import cupy as namespace

from gpufs.backend.cuda_compiler import CudaCompiler, cuda
from gpufs.backend.device import Array
from gpufs.backend.gpu import GpuDevice
from gpufs.backend.kernels import Kernel
from gpufs.backend.memory import free_memory

MEMORY_SHARE = 4  # blocks nest, and the pool fragments, so each may take a quarter of what is free
BLOCKS_PER_PROCESSOR = 256  # eight times what one can hold, so that uneven tasks even out

_compiled = CudaCompiler(GpuDevice.lanes)


class CupyDevice(GpuDevice):
    """The GPU at `place`, a number or a CuPy device, or else CuPy's current one.

    Work is queued on CuPy's current stream.
    """

    xp = namespace

    def __init__(self, place: Any = None, memory: int | None = None) -> None:
        self.place = cupy.cuda.Device(place)
        self.most_blocks = BLOCKS_PER_PROCESSOR * _properties(self.place.id)["multiProcessorCount"]
        if memory:
            self.memory = memory

    @cached_property
    def memory(self) -> int:  # type: ignore[override]
        """The host draws a block's resamples and receives its results, so it needs room too."""
        with cupy.cuda.Device(self.place.id):
            pool = cupy.get_default_memory_pool()
            free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
            if pool.get_limit():
                free = min(free, pool.get_limit() - pool.used_bytes())
        return max(1, min(free, free_memory()) // MEMORY_SHARE)

    def describe(self) -> str:
        properties = _properties(self.place.id)
        return f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"

    def get(self, array: Array) -> np.ndarray:
        return cupy.asnumpy(array)

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()

    @contextmanager
    def active(self) -> Iterator[None]:
        with cupy.cuda.Device(self.place.id), super().active():
            yield

    def _run(self, kernel: Kernel, grid: tuple[int, int], *args: Any) -> None:
        stream = cupy.cuda.get_current_stream().ptr
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # a small table needs few blocks
            queue = _compiled(kernel, args[-1])[
                *grid, cuda.external_stream(stream) if stream else 0
            ]
        queue(*args)

    def _view(self, array: Array) -> Any:
        return cuda.as_cuda_array(array, sync=False)  # one stream orders everything

    def _release(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()


@cache
def _properties(index: int) -> dict[str, Any]:
    return cupy.cuda.runtime.getDeviceProperties(index)
