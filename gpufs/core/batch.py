"""A block of resamples of one table, on the table's device."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import at, in_step, share, store, team_count, team_kernel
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
        self.most_draws = int(resamples.counts.sum(axis=1).max())
        self.most_rows = int(np.count_nonzero(resamples.counts, axis=1).max())
        self._results: dict[Callable[..., Any], Any] = {}

    def shared(self, compute: Callable[["Batch"], Result]) -> Result:
        """`compute(self)`, worked out once for all the methods that need it."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]

    @cached_property
    def counts(self) -> Array:
        """(n_resamples, n_samples) int32."""
        return self.device.put(self.resamples.counts, "int32")

    @cached_property
    def labels(self) -> Array:
        """(n_resamples, n_samples) int32."""
        return self.device.put(self.resamples.labels, "int32")

    @cached_property
    def class_sizes(self) -> Array:
        """(n_resamples, n_classes) int64: the draws of each class."""
        return self.device.put(self.resamples.class_sizes)

    @property
    def rows(self) -> Array:
        """(n_resamples, most_rows) int64: the drawn samples by class, padded with the first."""
        return self.drawn.rows

    @property
    def weights(self) -> Array:
        """(n_resamples, most_rows) float64: the counts of `rows`, and 0 for the padding."""
        return self.drawn.weights

    @property
    def starts(self) -> Array:
        """(n_resamples, n_classes + 1) int64: where each class starts in `rows`, then the end."""
        return self.drawn.starts

    @cached_property
    def drawn(self) -> Drawn:
        device, shape = self.device, (self.n_resamples, self.most_rows)
        starts = device.empty((self.n_resamples, self.n_classes + 1), "int64")
        drawn = Drawn(device.empty(shape, "int64"), device.empty(shape), starts)
        device.launch(_by_class, self.n_resamples, self.counts, self.labels, drawn)
        return drawn


@team_kernel
def _by_class(b: int, slot: int, all_counts: Array, all_labels: Array, out: Drawn) -> None:
    counts, labels, n_rows = all_counts[b], all_labels[b], 0
    rows, weights, starts = out.rows[b], out.weights[b], out.starts[b]
    store(starts, 0, 0)
    for c in range(len(starts) - 1):
        for i in in_step(len(counts)):
            is_member = i < len(counts) and labels[i] == c and counts[i] > 0
            before, n_more = team_count(is_member)
            if is_member:
                rows[at(n_rows + before)], weights[at(n_rows + before)] = i, counts[i]
            n_rows += n_more
        store(starts, c + 1, n_rows)
    for i in share(len(rows) - n_rows):
        rows[n_rows + i], weights[n_rows + i] = rows[0] if n_rows else 0, 0.0
