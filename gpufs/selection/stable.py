"""The recommended ranker for expression data, whose list varies least between cohorts.

Two things unsettle Fisher's list: features whose spread is small by chance, and outlying samples.
This score damps the first, and halves the say of the second by ranking.
"""

import math
from dataclasses import dataclass

from gpufs.backend import Array, Device
from gpufs.backend.kernels import share, team_kernel
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.table import Table
from gpufs.selection.associations import association, target_model
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.kruskal_wallis import RankShares, rank_correlations, rank_shares
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.null_models import as_ranks, linear_model


@dataclass(frozen=True)
class Stable(Method):
    """The mean of the correlation ratios of values and of ranks, times s / (s + the median s).

    s is a column's standard deviation. A categorical column counts as having the median one.
    For other outcomes than classes, a correlation ratio is an absolute correlation.
    """

    outcomes = (Classes, Numbers, Survival)
    title = "Stable"
    always_arranged = True

    def evaluate(self, batch: Batch) -> Evaluation:
        table, device = batch.table, batch.device
        between, within = map(table.ungroup, batch.shared(association)[:2])
        strength, spread = device.empty(between.shape), device.empty(between.shape)
        categorical = device.put(table.categorical)
        ranks = _of_ranks(batch)
        device.launch(
            _measure, batch.n_resamples, between, within, ranks, categorical, strength, spread
        )
        median = _median_of_positive(device, spread)
        device.launch(_damp, batch.n_resamples, spread, median, categorical, strength)
        return Evaluation(strength, batch.shared(fisher_scores))

    def table_bytes(self, table: Table) -> float:
        return 8 * table.n_samples * table.n_features

    def bytes_per_resample(self, table: Table) -> float:
        return super().bytes_per_resample(table) + 64 * table.n_features


def _of_ranks(batch: Batch) -> RankShares:
    """A numeric target is ranked too. Martingale residuals rest on the times' order already."""
    resamples = batch.resamples
    if isinstance(resamples.outcome, Classes):
        return batch.shared(rank_shares)
    if isinstance(resamples.outcome, Numbers):
        null = linear_model(resamples, as_ranks(resamples))
    else:
        null = batch.shared(target_model)
    return rank_correlations(batch, null.residuals[:, 0, 0])


def _median_of_positive(device: Device, values: Array) -> Array:
    """(n_resamples, 1), and 1 for a row that has none."""
    xp, last = device.xp, values.shape[1] - 1
    n_positive = xp.astype(xp.count_nonzero(values, axis=1, keepdims=True), xp.int64)
    gaps = xp.clip(xp.concat([n_positive // 2, (n_positive - 1) // 2], axis=1), min=0)
    middle = xp.take_along_axis(xp.sort(values, axis=1, stable=False), last - gaps, axis=1)
    return xp.where(n_positive > 0, xp.mean(middle, axis=1, keepdims=True), 1.0)


@team_kernel
def _measure(
    b: int,
    slot: int,
    between: Array,
    within: Array,
    ranks: RankShares,
    categorical: Array,
    strength: Array,
    spread: Array,
) -> None:
    for j in share(len(categorical)):
        total = between[b, j] + within[b, j]
        of_values = between[b, j] / (total if total > 0 else 1.0)
        of_ranks = of_values if categorical[j] else ranks.share[b, j]
        strength[b, j] = 0.5 * (math.sqrt(of_values) + math.sqrt(of_ranks))
        deviation = math.sqrt(total / max(ranks.count[b, j], 1.0))
        spread[b, j] = 0.0 if categorical[j] else deviation


@team_kernel
def _damp(
    b: int, slot: int, spread: Array, medians: Array, categorical: Array, strength: Array
) -> None:
    median = medians[b, 0]
    for j in share(len(categorical)):
        weight = spread[b, j] / (spread[b, j] + median)
        strength[b, j] *= 0.5 if categorical[j] else weight
