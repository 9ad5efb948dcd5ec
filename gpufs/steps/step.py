"""What a step of preprocessing is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar

import numpy as np

from gpufs.backend import Array, device_of, to_host
from gpufs.core.outcome import Outcome
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError


class Step(ABC):
    """A frozen dataclass whose fields are the step's parameters.

    It sees the numeric columns alone, as float64 on the table's device, with NaN for missing cells.
    """

    title: ClassVar[str] = "transformed"  # completes "The values were ..."
    uses_outcome: ClassVar[bool] = True  # `learn` reads more of it than the sizes of its strata
    mixes_columns: ClassVar[bool] = True  # a cell's result depends on the sample's other columns
    takes_negatives: ClassVar[bool] = True  # if not, the chain refuses a table that has any

    def learn(self, rows: Rows) -> State:
        """What `apply` needs to know of the training rows, as named arrays."""
        return {}

    @abstractmethod
    def apply(self, state: State, X: Array) -> Array:
        """Transform each row without regard to the others, and leave `X` as it is."""

    def learn_and_apply(
        self, X: Array, outcome: Outcome, counts: np.ndarray
    ) -> tuple[State, Array]:
        """The state of `X.repeat(counts, axis=0)`, on the host, and all of `X` transformed by it.

        A step overrides this only to spare work that `learn` and `apply` would both do.
        """
        if not self.learns:
            return {}, self.apply({}, X)
        n_levels = np.zeros(X.shape[1], np.int32)
        try:
            learned = self.learn(Rows.drawn(X, outcome, n_levels, counts))
        except SampleError as error:
            drawn = np.repeat(np.arange(len(counts)), counts)
            raise SampleError(int(drawn[error.row]), error.fault) from None
        state = {name: _on_host(part) for name, part in learned.items()}
        return state, self.apply(state, X)

    def kept_columns(self, state: State) -> np.ndarray | None:
        """For a step that drops columns, the rising places of those that `apply` returns."""
        return None

    def new_columns(self, state: State, names: np.ndarray) -> Sequence[str] | None:
        """For a step that makes new columns in place of those in `names`, what they are called."""
        return None

    def check_state(self, state: State, n_columns: int) -> None:  # noqa: B027
        """Raise an error if a state from a file does not suit a table of this width."""

    def parameters(self) -> dict[str, Any]:
        step: Any = self
        own = fields(step) if is_dataclass(step) else ()
        return {field.name: getattr(step, field.name) for field in own}

    @property
    def learns(self) -> bool:
        """A step with a `learn` of its own is learned in every fold. Any other is applied once."""
        return type(self).learn is not Step.learn


@dataclass(frozen=True)
class Auto(Step):
    """Stands first in a chain for the steps that a table turns out to need, until it is at hand."""

    uses_outcome = False

    def apply(self, state: State, X: Array) -> Array:
        return X


def _on_host(part: Any) -> Any:
    is_number = isinstance(part, int | float | np.number | np.bool_)
    return to_host(part) if is_number or device_of(part).name != "cpu" else part


class SampleError(InputError):
    """A fault in one row, which the chain reports under that sample's name."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(row, fault)
        self.row = row
        self.fault = fault  # completes "Sample 'A' ..."

    def __str__(self) -> str:
        return f"Row {self.row} {self.fault}"


def refuse_samples(faulty: np.ndarray, fault: str) -> None:
    """Raise a `SampleError` for the first row that is marked, if any is."""
    if faulty.any():
        raise SampleError(int(np.argmax(faulty)), fault)


def check_shapes(state: State, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        if state[name].shape != shape:
            raise InputError(f"The array {name!r} has the shape {state[name].shape}, not {shape}.")


def check_kept(kept: np.ndarray, n_columns: int) -> None:
    are_places = kept.ndim == 1 and kept.dtype.kind in "iu" and len(kept) > 0
    if not are_places or kept[0] < 0 or kept[-1] >= n_columns or (kept[1:] <= kept[:-1]).any():
        raise InputError(
            f"A step's kept columns must be one or more rising whole numbers below {n_columns}."
        )


def row_totals(X: Array) -> Array:
    """The sum of the cells that are present in each row."""
    xp = device_of(X).xp
    totals = xp.sum(X, axis=1)
    if xp.any(xp.isnan(totals)):
        return xp.sum(xp.where(xp.isnan(X), 0.0, X), axis=1)
    return totals


def cells_present(X: Array) -> Array:
    """How many cells of each row are not missing, as floats."""
    xp = device_of(X).xp
    return X.shape[1] - xp.astype(xp.count_nonzero(xp.isnan(X), axis=1), xp.float64)


def library_sizes(X: Array) -> Array:
    """The total of each sample's counts. A sample without any is refused."""
    totals = row_totals(X)
    refuse_samples(
        device_of(X).get(totals) == 0,
        "has no counts, so it has no counts per million. Leave it out with drop=.",
    )
    return totals


def per_million(X: Array, sizes: Array) -> Array:
    scaled = X / sizes[:, None]
    scaled *= 1e6
    return scaled
