"""NumPy, with kernels spread over a pool of threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from math import prod
from typing import Any

import array_api_compat.numpy
import numpy as np

from gpufs.backend.device import Array, Device, Result, Scratch
from gpufs.backend.kernels import Arguments, Kernel, map_arguments

BLOCK_BYTES = 192 * 2**20  # larger blocks gain nothing on a CPU
CACHE_LINE = 64
MOST_THREADS = 1024


class CpuDevice(Device):
    name = "cpu"
    xp: Any = array_api_compat.numpy
    span = cached_span = 512  # a few rows of this width stay in the first-level cache
    tile = 48  # twice as many rows of that width stay in the second

    def __init__(self, threads: int | None = None, memory: int | None = None) -> None:
        self.threads = threads or default_threads()
        self.memory = memory or BLOCK_BYTES

    def describe(self) -> str:
        return f"CPU, {self.threads} thread{'s' * (self.threads != 1)}"

    def get(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def put(self, array: Any, dtype: str | None = None) -> Array:
        """A read-only array is copied here, or it would be at every launch."""
        return super().put(_plain(np.ascontiguousarray(array, dtype=dtype)))

    def empty(self, shape: tuple[int, ...], dtype: str = "float64") -> Array:
        return self.xp.asarray(_aligned(shape, dtype), device=self.place)

    def in_blocks(
        self, work: Callable[[slice], Result], n_items: int, item_bytes: float
    ) -> Iterator[Result]:
        _reuse_freed_memory()
        return super().in_blocks(work, n_items, item_bytes)

    def launch(self, kernel: Kernel, n_tasks: int, *args: Any) -> None:
        from gpufs.backend.cpu_compiler import compiled

        args = map_arguments(_plain, args)
        scratch_bytes = self.scratch_bytes(args)
        workers = max(1, min(self.threads, n_tasks, self.memory // (scratch_bytes + 1)))
        step = max(1, n_tasks // (16 * workers))
        starts = iter(range(0, n_tasks, step))  # shared: each thread takes the next free stretch
        own = map_arguments(_one_slot, args)
        run = compiled(kernel, own)

        def work(with_scratch: Arguments) -> None:
            for start in starts:
                run(start, min(start + step, n_tasks), with_scratch)

        def help_out() -> None:
            work(map_arguments(_one_slot, args))

        helpers = [_pool(os.getpid(), self.threads).submit(help_out) for _ in range(workers - 1)]
        try:
            work(own)
        finally:
            for _ in starts:  # after an error or Ctrl-C, leave the other threads nothing to take
                pass
            helpers = [helper for helper in helpers if not helper.cancel()]  # if the pool is busy
            wait(helpers)
            args = ()  # a cancelled `work` stays queued until a thread wakes, and would hold these
        for helper in helpers:
            helper.result()


def default_threads() -> int:
    """The cores this process may use, or fewer where a job launcher has set a thread limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS") or ""
    threads = max(1, int(limit)) if limit.isdigit() else cores or 1
    return min(threads, MOST_THREADS)


@cache
def _reuse_freed_memory() -> None:
    """Once glibc has freed an array of nearly 32 MiB, it keeps smaller ones for reuse.

    Otherwise each block of work gets fresh pages from the system, which can be a sixth of its time.
    No page of this array is touched. glibc has no call that takes the change back.
    """
    np.empty(31 * 2**20, np.uint8)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(threads - 1, "gpufs")


def _plain(arg: Any) -> Any:
    """An array is made contiguous and writable, or Numba would compile a kernel again for it."""
    if isinstance(arg, np.ndarray) and not (arg.flags.c_contiguous and arg.flags.writeable):
        return arg.copy("C")
    return arg


def _one_slot(arg: Any) -> Any:
    return _aligned((1, *arg.shape), arg.dtype) if isinstance(arg, Scratch) else arg


def _aligned(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """On cache lines of its own, which vectors need not straddle nor threads share."""
    raw = np.empty(prod(shape) * np.dtype(dtype).itemsize + 2 * CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)
