"""Compiles kernels for CUDA, where a team is a thread block of one warp."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numba import cuda

from gpufs.backend import kernels
from gpufs.backend.caching import cached

body: Any = None  # each driver sees its own kernel here


class CudaCompiler:
    """For teams of `lanes` threads, a power of two up to 32. Tests pass the simulator's `jit`."""

    def __init__(self, lanes: int, jit: Callable[..., Any] = cuda.jit) -> None:
        self._jit, self._kernels = jit, dict[kernels.Kernel, Any]()
        routine = jit(device=True)

        def share(n: int) -> range:
            return range(np.int64(cuda.threadIdx.x), np.int64(n), lanes)

        self._compiler = kernels.Compiler(
            lambda function, *cpu_options: routine(function),
            {
                kernels.share: routine(share),
                kernels.leader: routine(_leader),
                kernels.sync: routine(_sync),
                kernels.team_sum: routine(_reduction(routine(_add), np.float64, lanes)),
                kernels.team_min: routine(_reduction(routine(_least), np.float64, lanes)),
                kernels.team_max_key: routine(_reduction(routine(_most), np.int64, lanes)),
                kernels.popcount: routine(_popcount),
            },
        )

    def __call__(self, kernel: kernels.Kernel, args: kernels.Arguments) -> Any:
        """The CUDA kernel `(n_tasks, n_slots, args)`, which is cached on disk."""
        if kernel not in self._kernels:
            _load_array_functions()
            loop = _block_per_task if kernel.team else _thread_per_task
            # Nothing else is linked in, so link-time optimisation would only compile it twice.
            driver = self._compiler.driver(loop, kernel, args)
            self._kernels[kernel] = cached(
                lambda on_disk: self._jit(cache=on_disk, lto=False)(driver)
            )
        return self._kernels[kernel]


def _load_array_functions() -> None:
    """That module of numba-cuda refers to an alias which NumPy 2.5 dropped, so it is lent one."""
    if hasattr(np, "row_stack"):
        return
    vars(np)["row_stack"] = np.vstack
    try:
        import_module("numba.cuda.np.arrayobj")
    finally:
        del vars(np)["row_stack"]


def _leader() -> bool:
    return cuda.threadIdx.x == 0


def _sync() -> None:
    cuda.syncthreads()


def _popcount(word: int) -> np.int64:
    return np.int64(cuda.popc(word))


def _add(a: Any, b: Any) -> Any:
    return a + b


def _least(a: Any, b: Any) -> Any:
    return min(a, b)


def _most(a: Any, b: Any) -> Any:
    return max(a, b)


def _reduction(combine: Any, dtype: Any, lanes: int) -> Any:
    """Lanes swap partial results in pairs. `combine` commutes, so all end with the same bits."""
    everyone, n_rounds = 2**lanes - 1, lanes.bit_length() - 1

    def reduce(value: Any) -> Any:
        result = dtype(value)
        cuda.syncthreads()  # a shuffle alone does not order the lanes' writes
        for step in range(n_rounds):
            result = combine(result, cuda.shfl_xor_sync(everyone, result, 1 << step))
        return result

    return reduce


def _block_per_task(n_tasks: int, n_slots: int, args: tuple[Any, ...]) -> None:
    slot = np.int64(cuda.blockIdx.x)
    for task in range(slot, n_tasks, n_slots):
        body(task, slot, *args)
        cuda.syncthreads()  # the next task reuses the slot


def _thread_per_task(n_tasks: int, n_slots: int, args: tuple[Any, ...]) -> None:
    slot = np.int64(cuda.grid(1))
    if slot < n_slots:
        for task in range(slot, n_tasks, n_slots):
            body(task, slot, *args)
