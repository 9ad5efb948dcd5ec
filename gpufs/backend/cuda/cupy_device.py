"""An NVIDIA GPU: CuPy holds the arrays, and Numba's kernels run in order with CuPy's own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import cupy
import numpy as np
from array_api_compat import cupy as namespace

from gpufs.backend.cuda.compiler import CudaCompiler, cuda
from gpufs.backend.cuda.intrinsics import BYTES_PER_WARP
from gpufs.backend.device import Array
from gpufs.backend.gpu import GpuDevice
from gpufs.backend.kernels import Kernel
from gpufs.backend.memory import free_memory

MEMORY_SHARE = 4  # blocks nest, and the pool fragments, so each may take a quarter of what is free
BLOCKS_PER_PROCESSOR = 256  # eight times what one can hold, so that uneven tasks even out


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
        """Importing cuML sets aside CuPy's pool and its limit, so the pool is asked for by name."""
        pooled = cupy.cuda.using_allocator(cupy.get_default_memory_pool().malloc)
        with cupy.cuda.Device(self.place.id), pooled, super().active():
            yield

    def _run(self, kernel: Kernel, grid: tuple[int, int], *args: Any) -> None:
        handle, n_warps = cupy.cuda.get_current_stream().ptr, self.n_warps(kernel)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # a small table needs few blocks
            compiled = _compiler(self.lanes, n_warps)(kernel, args[-1])
            stream = cuda.external_stream(handle) if handle else 0
            queue = compiled[*grid, stream, BYTES_PER_WARP * n_warps]
        queue(*args)

    def _view(self, array: Array, order: str) -> Any:
        view = cuda.as_cuda_array(array, sync=False)  # one stream orders everything
        view._numba_type_ = view._numba_type_.copy(layout=order)
        return view

    def _release(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()


_compiler = cache(CudaCompiler)


@cache
def _properties(index: int) -> dict[str, Any]:
    return cupy.cuda.runtime.getDeviceProperties(index)
