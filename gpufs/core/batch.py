"""A block of resamples of one table, on the table's device."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpufs.backend import Array
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table

Result = TypeVar("Result")


class Drawn(NamedTuple):
    """The rows that a batch's resamples draw, as one argument of a kernel. See `Batch`."""

    rows: Array
    weights: Array
    starts: Array


class Batch:
    """Row `b` of whatever is computed from a batch depends only on the samples that `b` draws."""

    def __init__(self, table: Table, resamples: Resamples) -> None:
        self.table, self.resamples, self.device = table, resamples, table.device
        self.n_resamples, self.n_classes = len(resamples), resamples.n_classes
        self.most_draws = int(resamples.class_sizes.sum(axis=1).max())
        self._distinct = resamples.per_class(resamples.counts > 0)
        self.most_rows = int(self._distinct.sum(axis=1).max())
        self._results: dict[Callable[..., Any], Any] = {}

    def shared(self, compute: Callable[["Batch"], Result]) -> Result:
        """`compute(self)`, worked out once for all the methods that need it."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]

    @cached_property
    def counts(self) -> Array:
        """(n_resamples, n_samples) int32."""
        return self.device.put(self.resamples.counts)

    @cached_property
    def labels(self) -> Array:
        """(n_resamples, n_samples) int32."""
        return self.device.put(self.resamples.labels)

    @cached_property
    def class_sizes(self) -> Array:
        """(n_resamples, n_classes) int64: the draws of each class."""
        return self.device.put(self.resamples.class_sizes)

    @cached_property
    def rows(self) -> Array:
        """(n_resamples, most_rows) int64: the drawn samples by class, padded with the first."""
        order, drawn = self._by_class
        return self.device.put(np.where(drawn > 0, order, order[:, :1]))

    @cached_property
    def weights(self) -> Array:
        """(n_resamples, most_rows) float64: the counts of `rows`, and 0 for the padding."""
        return self.device.put(self._by_class[1], "float64")

    @cached_property
    def starts(self) -> Array:
        """(n_resamples, n_classes + 1) int64: where each class starts in `rows`, then the end."""
        starts = np.zeros((self.n_resamples, self.n_classes + 1), np.int64)
        starts[:, 1:] = self._distinct.cumsum(axis=1)
        return self.device.put(starts)

    @property
    def drawn(self) -> Drawn:
        return Drawn(self.rows, self.weights, self.starts)

    @cached_property
    def _by_class(self) -> tuple[np.ndarray, np.ndarray]:
        counts, labels = self.resamples.counts, self.resamples.labels
        order = np.argsort(np.where(counts > 0, labels, self.n_classes), axis=1, kind="stable")
        order = order[:, : self.most_rows]
        return order, np.take_along_axis(counts, order, axis=1)
