"""Compiles kernels for CUDA, where a team is a thread block."""

from functools import cache
from typing import Any

import numpy as np

from gpufs.backend import kernels

if not hasattr(np, "row_stack"):  # numba-cuda refers to this alias, which NumPy 2.5 dropped
    setattr(np, "row_stack", np.vstack)  # noqa: B010

from numba import cuda

LANES = 32  # the most that a team may have

body: Any = None  # each driver sees its own kernel here


def _jit(function: Any, finite: bool = False) -> Any:
    return cuda.jit(device=True)(function)


def _share(n: int) -> range:
    return range(np.int64(cuda.threadIdx.x), np.int64(n), np.int64(cuda.blockDim.x))


def _leader() -> bool:
    return cuda.threadIdx.x == 0


def _sync() -> None:
    cuda.syncthreads()


def _popcount(word: int) -> np.int64:
    return np.int64(cuda.popc(word))


def _reduction(combine: Any, dtype: Any) -> Any:
    """Every lane combines all lanes' values in the same order, so all get the same bits."""
    combine = _jit(combine)

    def reduce(value: Any) -> Any:
        values = cuda.shared.array(LANES, dtype)
        values[cuda.threadIdx.x] = value
        cuda.syncthreads()
        result = values[0]
        for lane in range(1, cuda.blockDim.x):
            result = combine(result, values[lane])
        cuda.syncthreads()
        return result

    return _jit(reduce)


_compiler = kernels.Compiler(
    _jit,
    {
        kernels.share: _jit(_share),
        kernels.leader: _jit(_leader),
        kernels.sync: _jit(_sync),
        kernels.team_sum: _reduction(lambda a, b: a + b, np.float64),
        kernels.team_min: _reduction(lambda a, b: min(a, b), np.float64),
        kernels.team_max_key: _reduction(lambda a, b: max(a, b), np.int64),
        kernels.popcount: _jit(_popcount),
    },
)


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


def driver(kernel: kernels.Kernel) -> Any:
    """The Python source of the CUDA kernel `(n_tasks, n_slots, args)`."""
    return _compiler.driver(_block_per_task if kernel.team else _thread_per_task, kernel)


@cache
def compiled(kernel: kernels.Kernel) -> Any:
    return cuda.jit(cache=True)(driver(kernel))
