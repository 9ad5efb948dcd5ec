"""The recommended ranker for expression data, whose list varies least between cohorts.

Two things unsettle Fisher's list: features whose spread is small by chance, and outlying samples.
This score damps the first, and halves the say of the second by ranking.
"""

from dataclasses import dataclass

from gpufs.backend import Array, Device
from gpufs.batch import Batch
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.moments import sums_of_squares
from gpufs.selection.ranks import rank_shares
from gpufs.table import Table


@dataclass(frozen=True)
class Stable(Method):
    """The mean of the correlation ratios of values and of ranks, times s / (s + the median s).

    s is a column's standard deviation. A categorical column counts as having the median one.
    """

    title = "Stable"

    def evaluate(self, batch: Batch) -> Evaluation:
        table, device, xp = batch.table, batch.device, batch.device.xp
        between, within = map(table.ungroup, batch.shared(sums_of_squares))
        ranks, total = batch.shared(rank_shares), between + within
        of_values = between / xp.where(total > 0.0, total, 1.0)
        numeric = device.put(~table.categorical)
        spread = xp.where(numeric, xp.sqrt(total / xp.maximum(ranks.count, 1.0)), 0.0)
        weight = spread / (spread + _median_of_positive(device, spread))
        strength = 0.5 * (xp.sqrt(of_values) + xp.sqrt(ranks.share))
        return Evaluation(strength * xp.where(numeric, weight, 0.5), batch.shared(fisher_scores))

    def table_bytes(self, table: Table) -> float:
        return 8 * table.n_samples * table.n_features

    def bytes_per_resample(self, table: Table) -> float:
        return super().bytes_per_resample(table) + 64 * table.n_features


def _median_of_positive(device: Device, values: Array) -> Array:
    """(n_resamples, 1), and 1 for a row that has none."""
    xp, last = device.xp, values.shape[1] - 1
    n_positive = xp.astype(xp.count_nonzero(values, axis=1, keepdims=True), xp.int64)
    gaps = xp.clip(xp.concat([n_positive // 2, (n_positive - 1) // 2], axis=1), min=0)
    middle = xp.take_along_axis(xp.sort(values, axis=1, stable=False), last - gaps, axis=1)
    return xp.where(n_positive > 0, xp.mean(middle, axis=1, keepdims=True), 1.0)
