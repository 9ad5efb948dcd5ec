"""How work is laid out and launched on a GPU, whichever library holds its arrays."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufs.backend.device import Array, Device, Scratch
from gpufs.backend.kernels import Kernel, map_arguments

# The driver, the runtime, cuBLAS, Thrust and RMM each have their own error for it.
OUT_OF_MEMORY = re.compile("out.of.memory|MemoryAllocation|ALLOC_FAILED|bad_alloc", re.IGNORECASE)
SCRATCH_SHARE = 4  # scratch may add a quarter to the memory of a block


@dataclass(frozen=True)
class RowPerTask:
    """An array in Fortran order, for kernels alone."""

    cells: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape


class GpuDevice(Device):
    name = "cuda"
    span = 256  # eight columns for each lane
    cached_span = 2**14  # a team pays for every stop with a round of reductions
    copies_rows = False  # teams that read the table itself share it in their processor's cache
    product_gain = 4.0
    lanes = 32
    wide_warps = 4  # in a wide team
    block_threads = 64  # threads in a block, where each has a task of its own
    most_blocks: int  # in one launch; each takes several tasks if there are more

    @abstractmethod
    def _run(self, kernel: Kernel, grid: tuple[int, int], *args: Any) -> None:
        """Queue the kernel's CUDA driver on `grid`: the blocks, and the threads in each.

        `args` are the number of tasks, the number of slots, and the kernel's own arguments.
        """

    @abstractmethod
    def _view(self, array: Array, order: str) -> Any:
        """The array as Numba takes it, sharing its memory.

        `order` is "C" or "F". An array with one row is in both, and a kernel must see only one.
        """

    @abstractmethod
    def _release(self) -> None:
        """Give back to the driver whatever memory is held but not in use."""

    def launch(self, kernel: Kernel, n_tasks: int, *args: Any) -> None:
        if n_tasks == 0:
            return
        slots_per_block = 1 if kernel.team else self.block_threads
        fitting = self.memory // (SCRATCH_SHARE * self.scratch_bytes(args) + 1)
        n_slots = int(max(1, min(n_tasks, self.most_blocks * slots_per_block, fitting)))
        threads = self.lanes * self.n_warps(kernel) if kernel.team else self.block_threads
        grid = (-(-n_slots // slots_per_block), threads)
        passed = map_arguments(lambda arg: self._argument(arg, n_slots, kernel.team), args)
        self._run(kernel, grid, int(n_tasks), n_slots, passed)

    def n_warps(self, kernel: Kernel) -> int:
        return self.wide_warps if kernel.wide else 1

    def _argument(self, arg: Any, n_slots: int, team: bool) -> Any:
        if isinstance(arg, Scratch):
            # Neighbouring threads get neighbouring cells: a team's lanes walk along one slot,
            # and lone threads keep to the same place in slots that lie side by side.
            shape, order = (n_slots, *arg.shape), "C" if team else "F"
            return self._view(self.xp.empty(shape, dtype=arg.dtype, order=order), order)
        if isinstance(arg, np.generic):
            return arg.item()
        if isinstance(arg, int | float):
            return arg
        if isinstance(arg, RowPerTask):
            return self._view(arg.cells, "F")
        return self._view(arg if arg.flags.c_contiguous else self.xp.ascontiguousarray(arg), "C")

    def row_per_task(self, array: Array) -> Array:
        return RowPerTask(self.xp.asfortranarray(array))

    @contextmanager
    def active(self) -> Iterator[None]:
        try:
            with super().active():
                yield
        except Exception as error:
            if not isinstance(error, MemoryError) and not OUT_OF_MEMORY.search(str(error)):
                raise
            self._release()  # the driver and cuML allocate outside CuPy's pool
            raise MemoryError(f"The GPU ran out of memory: {error}") from error
