"""The filter of low counts of Chen, Lun and Smyth (2016), which is edgeR's `filterByExpr`."""

from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError
from gpufs.parameters import check_number
from gpufs.steps.step import Step, library_sizes, per_million, row_totals

SLACK = 1e-14  # so that rounding can't lift a whole number of samples or counts to the next


@dataclass(frozen=True)
class FilterCounts(Step):
    """Keeps the features that are expressed in as many samples as the smallest class has.

    A feature is expressed in a sample if its share of that library would come to `min_count` in a
    library of the median size. Of a class's samples beyond the first `large_n`, only the share
    `min_prop` is asked for. A feature also needs `min_total_count` over all samples.
    """

    title = "filtered to the features with enough counts, as by edgeR's filterByExpr"
    uses_outcome = False
    mixes_columns = False
    takes_negatives = False

    min_count: float = 10
    min_total_count: float = 15
    large_n: float = 10
    min_prop: float = 0.7

    def __post_init__(self) -> None:
        for name, value in self.parameters().items():
            if check_number(f"filter_counts.{name}", value) < 0:
                raise InputError(f"filter_counts.{name} must be 0 or more, not {value!r}.")
        if self.min_prop > 1:
            raise InputError(f"filter_counts.min_prop must be 1 or less, not {self.min_prop!r}.")

    def learn(self, rows: Rows) -> State:
        class_sizes = rows.outcome.stratum_sizes
        kept = np.flatnonzero(self.passes(rows.X, class_sizes))
        if not len(kept):
            needed = self._samples_needed(class_sizes) - SLACK
            raise InputError(
                f"filter_counts keeps no feature: none has about {self.min_count:g} counts in "
                f"{int(np.ceil(needed))} samples and {self.min_total_count:g} in all. Give it raw "
                "counts, or lower filter_counts.min_count and filter_counts.min_total_count."
            )
        return {"kept_columns": kept}

    def passes(self, X: Array, class_sizes: np.ndarray) -> np.ndarray:
        """A mask of the features, on the host."""
        device = device_of(X)
        sizes = library_sizes(X)
        cutoff = float(self.min_count / np.median(device.get(sizes)) * 1e6)
        expressed = per_million(X, sizes) >= cutoff
        n_expressed = device.get(device.xp.count_nonzero(expressed, axis=0))
        totals = device.get(row_totals(X.T))
        needed = self._samples_needed(class_sizes) - SLACK
        return (n_expressed >= needed) & (totals >= self.min_total_count - SLACK)

    def _samples_needed(self, class_sizes: np.ndarray) -> float:
        smallest = float(class_sizes[class_sizes > 0].min())
        if smallest <= self.large_n:
            return smallest
        return self.large_n + (smallest - self.large_n) * self.min_prop

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        return device.xp.take(X, device.put(state["kept_columns"], "int64"), axis=1)

    def kept_columns(self, state: State) -> np.ndarray:
        return state["kept_columns"]
