"""Compiles kernels for CUDA, where a team is a thread block."""

import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numba import cuda

from gpufs.backend import kernels
from gpufs.backend.caching import cached
from gpufs.backend.cuda import intrinsics, teams

MOST_REGISTERS = 128  # for a thread, so that a processor holds 16 warps or more

body: Any = None  # each driver sees its own kernel here


class CudaCompiler:
    """For teams of `n_warps` warps of `lanes` threads. Tests pass the simulator's `jit`."""

    def __init__(self, lanes: int, n_warps: int, jit: Callable[..., Any] = cuda.jit) -> None:
        self._jit, self._kernels = jit, dict[kernels.Kernel, Any]()
        sources = (Path(str(part.__file__)).read_bytes() for part in (intrinsics, teams))
        self._target = f"_{n_warps}x{lanes}_{zlib.crc32(b''.join(sources)):x}"  # names the binary
        routine = jit(device=True)
        primitives = teams.primitives(routine, lanes, n_warps)
        self._compiler = kernels.Compiler(lambda function, *cpu: routine(function), primitives)

    def __call__(self, kernel: kernels.Kernel, args: kernels.Arguments) -> Any:
        """The CUDA kernel `(n_tasks, n_slots, args)`, which is cached on disk."""
        if kernel not in self._kernels:
            _load_array_functions()
            loop = _block_per_task if kernel.team else _thread_per_task
            driver = self._compiler.driver(loop, kernel, args, self._target)
            # Nothing else is linked in, so link-time optimisation would only compile it twice.
            options = {"lto": False, "max_registers": MOST_REGISTERS}
            self._kernels[kernel] = cached(
                lambda on_disk: self._jit(cache=on_disk, **options)(driver)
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
