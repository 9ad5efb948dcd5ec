"""The recommended ranker for expression data, whose list varies least between cohorts.

Two things unsettle Fisher's list: features whose spread is small by chance, and outlying samples.
This score damps the first, and halves the say of the second by ranking.
"""

import math
from dataclasses import dataclass

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import bits_of, from_bits, routine, share, team_max_key, wide_team_kernel
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.table import Table
from gpufs.selection.associations import association, target_model
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.highest import LOWEST_KEY, bar_for, count_from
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
        strength, categorical = device.empty(between.shape), device.put(table.categorical)
        sums, spreads = (between, within), Scratch((table.n_features,), "int64")
        ranks = _of_ranks(batch)
        device.launch(_score, batch.n_resamples, *sums, ranks, categorical, strength, spreads)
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


@wide_team_kernel
def _score(
    b: int,
    slot: int,
    between: Array,
    within: Array,
    ranks: RankShares,
    categorical: Array,
    strength: Array,
    all_spreads: Array,
) -> None:
    """The spreads are kept as their bits, which sort as they do."""
    spreads = all_spreads[slot]
    for j in share(len(categorical)):
        total = between[b, j] + within[b, j]
        of_values = between[b, j] / (total if total > 0 else 1.0)
        of_ranks = of_values if categorical[j] else ranks.share[b, j]
        strength[b, j] = 0.5 * (math.sqrt(of_values) + math.sqrt(of_ranks))
        deviation = math.sqrt(total / max(ranks.count[b, j], 1.0))
        spreads[j] = 0 if categorical[j] else bits_of(deviation)
    median = _median_of_positive(spreads)
    for j in share(len(categorical)):
        spread = from_bits(spreads[j])
        strength[b, j] *= 0.5 if categorical[j] else spread / (spread + median)


@routine
def _median_of_positive(bits: Array) -> float:
    """Of the numbers with these bits. It is 1 if none is positive."""
    n_positive = count_from(bits, 1)
    if n_positive == 0:
        return 1.0
    n_upper = (n_positive + 1) // 2
    bar = bar_for(bits, n_upper)
    negated_upper = lower = LOWEST_KEY
    for j in share(len(bits)):
        negated_upper = max(negated_upper, -bits[j] if bits[j] >= bar else LOWEST_KEY)
        lower = max(lower, bits[j] if bits[j] < bar else LOWEST_KEY)
    upper, lower = from_bits(-team_max_key(negated_upper)), from_bits(team_max_key(lower))
    has_one_middle = n_positive % 2 == 1 or count_from(bits, bar) > n_upper
    return upper if has_one_middle else (upper + lower) / 2
