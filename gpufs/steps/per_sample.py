"""Steps that learn nothing, and so cannot leak between folds."""

import math
from dataclasses import dataclass

from gpufs.backend import Array, device_of
from gpufs.backend.sorting import midranks
from gpufs.core.rows import State
from gpufs.errors import InputError
from gpufs.parameters import check_number
from gpufs.steps.step import (
    Step,
    cells_present,
    library_sizes,
    per_million,
    refuse_samples,
    row_totals,
)


@dataclass(frozen=True)
class Log2(Step):
    title = "transformed to log2(x + 1)"
    uses_outcome = False
    mixes_columns = False
    takes_negatives = False

    def apply(self, state: State, X: Array) -> Array:
        return device_of(X).xp.log2(X + 1.0)


@dataclass(frozen=True)
class LogCPM(Step):
    title = "transformed to log2(counts per million + 1)"
    uses_outcome = False
    takes_negatives = False

    def apply(self, state: State, X: Array) -> Array:
        scaled = per_million(X, library_sizes(X))
        scaled += 1.0
        return device_of(X).xp.log2(scaled)


@dataclass(frozen=True)
class CentredLogRatio(Step):
    """Each cell's natural logarithm, less the mean of its sample's logarithms.

    A `pseudocount` is added to every cell. Without one, a zero stands for half of its sample's
    least positive value. Counts and proportions then give the same result, and a sample without
    zeros gets the exact ratio.
    """

    title = "transformed to centred log ratios within each sample"
    uses_outcome = False
    takes_negatives = False

    pseudocount: float | None = None

    def __post_init__(self) -> None:
        if self.pseudocount is not None and check_number("clr.pseudocount", self.pseudocount) < 0:
            raise InputError(f"clr.pseudocount must be 0 or more, not {self.pseudocount!r}.")

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        refuse_samples(
            device.get(row_totals(X)) == 0,
            "has no value above 0, so it has no log ratios. Leave it out with drop=.",
        )
        logs = device.xp.log(self._without_zeros(X))
        logs -= (row_totals(logs) / cells_present(logs))[:, None]
        return logs

    def _without_zeros(self, X: Array) -> Array:
        device = device_of(X)
        xp = device.xp
        if self.pseudocount is None:
            least = xp.min(xp.where(X > 0.0, X, math.inf), axis=1, keepdims=True)
            return xp.where(X == 0.0, least / 2, X)
        if self.pseudocount == 0:
            refuse_samples(
                device.get(xp.any(X == 0.0, axis=1)),
                "has a 0, which has no logarithm. Leave clr.pseudocount out, or set it above 0.",
            )
        return X + float(self.pseudocount)


@dataclass(frozen=True)
class Rank(Step):
    """Each cell's rank in its sample, over the number of cells present. Ties share their mean."""

    title = "replaced by their ranks within each sample"
    uses_outcome = False

    def apply(self, state: State, X: Array) -> Array:
        ranks = midranks(device_of(X), X.T).T
        ranks /= cells_present(X)[:, None]
        return ranks
