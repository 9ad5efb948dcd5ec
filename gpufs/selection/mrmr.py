"""Minimum redundancy, maximum relevance (Ding and Peng 2005), in its F over correlation form."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import routine, share, store, sync, team_kernel, team_max_key
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import Table
from gpufs.parameters import check_whole
from gpufs.selection.ensemble.voting import named
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.ordering import best_first, sortable

NORM, LINKS, OVERLAP, RELEVANCE, SQUARES = range(5)  # the rows of a pool's `state`


class Pools(NamedTuple):
    """The features that each resample orders, the most relevant first."""

    features: Array  # (n_resamples, size) int64
    columns: Array  # the same shape: where `X` has them
    X: Array  # the columns that are in any pool
    n_levels: Array  # of those columns


class Workspace(NamedTuple):
    Z: Array  # (most_rows + 1, width): the members, centred, a categorical one as indicators
    state: Array  # (5, width)
    first: Array  # (size + 1,) int64: where each member starts in `Z`


@dataclass(frozen=True)
class MRMR(Method):
    """Next comes the feature with the highest Fisher score over its mean correlation with those
    before it. That orders the `pool` best by Fisher score, whose score is then 1 / their rank.

    A mean correlation counts as at least 1 / sqrt(n), the level of chance; or noise that happened
    to be uncorrelated would beat real signal.
    With a categorical column, the correlation is the root of the indicators' RV coefficient.
    """

    title = "mRMR"
    pool: int = 500

    def __post_init__(self) -> None:
        check_whole("mRMR's pool", self.pool, 1)

    def evaluate(self, batch: Batch) -> Evaluation:
        table, device = batch.table, batch.device
        relevance = batch.shared(fisher_scores)
        size = min(int(self.pool), table.n_features)
        pools = _gathered(table, best_first(device, relevance, relevance, size))
        width = int(np.sort(np.maximum(table.n_levels, 1))[-size:].sum())
        work = Workspace(
            Z=Scratch((batch.most_rows + 1, width)),
            state=Scratch((5, width)),
            first=Scratch((size + 1,), "int64"),
        )
        scores = device.zeros(relevance.shape)
        device.launch(_order, batch.n_resamples, pools, batch.drawn, relevance, scores, work)
        return Evaluation(scores, relevance)

    def table_bytes(self, table: Table) -> float:
        return 8 * table.n_samples * (min(self.pool, table.n_features) + table.n_indicators)

    def bytes_per_resample(self, table: Table) -> float:
        copied = self.pool if self.pool < table.n_features else 0
        return super().bytes_per_resample(table) + 8 * table.n_samples * copied


def _gathered(table: Table, features: Array) -> Pools:
    device, xp = table.device, table.device.xp
    if features.shape[1] == table.n_features:
        return Pools(features, features, table.all_columns().X, device.put(table.n_levels))
    pooled = named(device, features[None, ...], table.n_features)
    pooled_table = table.columns(np.flatnonzero(device.get(pooled[0, :])))
    places = xp.cumulative_sum(xp.astype(pooled, xp.int64), axis=1) - 1
    columns = xp.take_along_axis(places, features, axis=1)
    return Pools(features, columns, pooled_table.X, device.put(pooled_table.n_levels))


@routine
def _centre(X: Array, j: int, level: int, rows: Array, weights: Array, out: Array) -> None:
    """A column, or with `level` 0 or more an indicator, with missing cells at its mean.

    Each row is multiplied by the root of its count, so that plain products are weighted ones.
    """
    total = count = largest = 0.0
    for i in range(len(rows)):
        x = X[rows[i], j]
        out[i] = x if level < 0 or math.isnan(x) else 1.0 if x == level else 0.0
        if not math.isnan(x):
            total, count = total + weights[i] * out[i], count + weights[i]
            largest = max(largest, abs(out[i]))
    unit = largest if level < 0 else 1.0  # so that fourth powers stay within float64
    for i in range(len(rows)):
        centred = (out[i] - total / count) / unit
        out[i] = 0.0 if math.isnan(out[i]) else centred * math.sqrt(weights[i])


@team_kernel
def _order(
    b: int,
    slot: int,
    pools: Pools,
    drawn: Drawn,
    all_relevance: Array,
    all_scores: Array,
    work: Workspace,
) -> None:
    n_rows = drawn.starts[b, drawn.starts.shape[1] - 1]
    rows, weights = drawn.rows[b, :n_rows], drawn.weights[b]
    pool, columns, n_levels = pools.features[b], pools.columns[b], pools.n_levels
    relevance, scores = all_relevance[b], all_scores[b]
    Z, state, first = work.Z[slot], work.state[slot], work.first[slot]
    norm, links, overlap = state[NORM], state[LINKS], state[OVERLAP]
    waiting, summed = state[RELEVANCE], state[SQUARES]  # a chosen member waits at -1
    size = width = 0
    store(first, 0, 0)
    while size < len(pool) and relevance[pool[size]] > 0:
        size, width = size + 1, width + max(n_levels[columns[size]], 1)
        store(first, size, width)
    for m in share(size):
        for a in range(first[m], first[m + 1]):
            level = a - first[m] if n_levels[columns[m]] else -1
            _centre(pools.X, columns[m], level, rows, weights, Z[:, a])
        squares = 0.0
        for a in range(first[m], first[m + 1]):
            for other in range(first[m], first[m + 1]):
                product = 0.0
                for i in range(n_rows):
                    product += Z[i, a] * Z[i, other]
                squares += product * product
        norm[m], links[m], waiting[m] = squares**0.25, 0.0, relevance[pool[m]]
    sync()

    n_draws = 0.0
    for i in range(n_rows):
        n_draws += weights[i]
    latest, floor = 0, 1 / math.sqrt(n_draws)
    for rank in range(1, size + 1):
        store(scores, pool[latest], 1 / rank)
        store(waiting, latest, -1.0)
        best, own_norm = -1, norm[latest]
        for a in range(first[latest], first[latest + 1]):
            _add_overlaps(Z, n_rows, a, width, a > first[latest], overlap)
        sync()
        for m in share(size if width > size else 0):
            squares = 0.0
            for a in range(first[m], first[m + 1]):
                squares += overlap[a]
            summed[m] = squares
        by_member = summed if width > size else overlap
        for m in share(size):
            links[m] += math.sqrt(by_member[m]) / (norm[m] * own_norm)
            merit = waiting[m] / max(links[m] / rank, floor)
            best = max(best, (sortable(merit) << 32) + size - m if waiting[m] > 0 else -1)
        latest = size - (team_max_key(best) & (2**32 - 1))


@routine
def _add_overlaps(Z: Array, n_rows: int, a: int, width: int, add: bool, overlap: Array) -> None:
    """Column `a`'s squared product with every column. The last row of `Z` is scratch."""
    product = Z[Z.shape[0] - 1]
    for other in share(width):
        product[other] = 0.0
    last = n_rows - 1
    for i in range(0, n_rows, 4):  # four rows a pass, padded with factor 0
        z0, z1, z2, z3 = Z[i], Z[min(i + 1, last)], Z[min(i + 2, last)], Z[min(i + 3, last)]
        f0, f1 = z0[a], z1[a] if i + 1 <= last else 0.0
        f2, f3 = z2[a] if i + 2 <= last else 0.0, z3[a] if i + 3 <= last else 0.0
        for other in share(width):
            product[other] += (f0 * z0[other] + f1 * z1[other]) + (f2 * z2[other] + f3 * z3[other])
    for other in share(width):
        overlap[other] = (overlap[other] if add else 0.0) + product[other] ** 2
