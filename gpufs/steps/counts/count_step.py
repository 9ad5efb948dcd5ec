"""A step for a table of counts that may hold a few other columns, such as an age."""

from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.rows import State
from gpufs.errors import InputError
from gpufs.parameters import as_tuple, check_whole
from gpufs.steps.step import Step, refuse_samples


@dataclass(frozen=True, kw_only=True)
class CountStep(Step):
    """A step for raw counts. The columns at the places in `spared` hold none, and pass through."""

    uses_outcome = False

    spared: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        places = as_tuple("spared", self.spared, may_be_empty=True)
        spared = sorted({check_whole("spared", place, 0) for place in places})
        object.__setattr__(self, "spared", tuple(spared))

    @property
    def takes_negatives(self) -> bool:  # type: ignore[override]
        return bool(self.spared)

    def count_columns(self, n_columns: int) -> np.ndarray:
        if self.spared and (self.spared[-1] >= n_columns or len(self.spared) == n_columns):
            raise InputError(f"spared must name some of the {n_columns} columns, counting from 0.")
        return np.delete(np.arange(n_columns), self.spared)

    def check_state(self, state: State, n_columns: int) -> None:
        self.count_columns(n_columns)

    def refuse_negatives(self, X: Array) -> None:
        """The chain does so itself, unless some columns are spared."""
        if self.spared:
            is_negative = device_of(X).get(X < 0.0)[:, self.count_columns(X.shape[1])]
            refuse_samples(is_negative.sum(axis=1) > 0, "has a negative count. Give raw counts.")
