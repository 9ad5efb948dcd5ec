"""What the engine asks of a device: arrays, kernel launches and blocks that fit its memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import prod
from typing import Any, TypeVar

import numpy as np

from gpufs.backend.kernels import Arguments, Kernel

Array = Any  # an array of the device's namespace
Result = TypeVar("Result")
ACTIVE: "ContextVar[Device | None]" = ContextVar("gpufs device", default=None)


@dataclass(frozen=True)
class Scratch:
    """Stands for an uninitialised `(n_slots, *shape)` array among a kernel's arguments."""

    shape: tuple[int, ...]
    dtype: str = "float64"

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize


class Device(ABC):
    name: str  # "cpu" or "cuda"
    xp: Any  # the array-API namespace
    place: Any = None  # that namespace's `device=` argument
    memory: int  # bytes that one block of work may take
    span: int  # columns in one task, where a resample's columns are shared among tasks
    cached_span: int  # columns that a task goes over again and again before it moves on
    copies_rows = True  # whether a task gains by copying cells that it reads often side by side
    product_gain = 0.5  # terms that a matrix product sums while a kernel sums one of a distance
    lanes = 1  # threads in a team
    tile = 16  # rows, and columns, of a distance matrix in one task; a multiple of 4
    note = ""  # what the user should be told of the choice of this device

    @abstractmethod
    def describe(self) -> str:
        """The hardware, in a few words."""

    @abstractmethod
    def get(self, array: Array) -> np.ndarray:
        """Bring an array to the host."""

    @abstractmethod
    def launch(self, kernel: Kernel, n_tasks: int, *args: Any) -> None:
        """Run `kernel` for tasks 0 to `n_tasks` - 1. Arrays that it writes must be contiguous."""

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within this, new arrays are made on this device, and lack of memory is a MemoryError.

        `device_of` then gives this very device for its arrays, with its threads and its memory.
        """
        token = ACTIVE.set(self)
        try:
            yield
        finally:
            ACTIVE.reset(token)

    def wait(self) -> None:  # noqa: B027
        """Return once all the work handed to the device is done."""

    def put(self, array: Any, dtype: str | None = None) -> Array:
        """Send a host array to the device."""
        return self.xp.asarray(np.ascontiguousarray(array, dtype=dtype), device=self.place)

    def empty(self, shape: tuple[int, ...], dtype: str = "float64") -> Array:
        return self.xp.empty(shape, dtype=getattr(self.xp, dtype), device=self.place)

    def zeros(self, shape: tuple[int, ...], dtype: str = "float64") -> Array:
        return self.xp.zeros(shape, dtype=getattr(self.xp, dtype), device=self.place)

    def row_per_task(self, array: Array) -> Array:
        """`array`, laid out for a kernel whose consecutive tasks walk consecutive rows.

        Outside a kernel, only the `shape` of the result may be used.
        """
        return array

    def scratch_bytes(self, args: Arguments) -> int:
        """The size of one slot of all the scratch among these arguments."""
        total = 0
        for arg in args:
            if isinstance(arg, Scratch):
                total += arg.nbytes
            elif isinstance(arg, tuple):
                total += self.scratch_bytes(arg)
        return total

    def in_blocks(
        self, work: Callable[[slice], Result], n_items: int, item_bytes: float
    ) -> Iterator[Result]:
        """Yield `work(block)` over consecutive slices of `n_items`, sized to fit in memory.

        A block that runs out of memory is tried again at half the size, so `work` must leave
        nothing changed when it fails.
        """
        start, limit = 0, n_items
        while start < n_items:
            most = max(1, min(limit, int(self.memory // max(item_bytes, 1))))
            n_blocks = -(-(n_items - start) // most)
            size = -(-(n_items - start) // n_blocks)
            try:
                with self.active():
                    result = work(slice(start, start + size))
            except MemoryError:
                if size == 1:
                    raise
                limit = size // 2
                continue
            start += size
            yield result
