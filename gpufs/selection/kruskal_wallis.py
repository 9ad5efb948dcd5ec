"""How much of each column's variation in rank lies between the classes, or goes with a target."""

from functools import partial
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, fill, routine, share, sync, team_kernel
from gpufs.core.batch import Batch
from gpufs.core.table import SortedColumns, Table
from gpufs.selection.moments import NOISE, between_shares

WIDTH = 128  # pairs of a class and a resample that go along a column together

# All draws so far, and the class's own; both as they were before the present value; the class's
# wins less its losses against all draws; and four times the ranks' sum of squares about their mean.
Walk = tuple[float, float, float, float, float, float]


class RankShares(NamedTuple):
    """Each is (n_resamples, n_features). A categorical column has its share over indicators."""

    share: Array  # from 0 to 1; times `count` - 1, the Kruskal-Wallis statistic
    count: Array  # the draws whose cell is present; one row, if all resamples have the same


class Chunks(NamedTuple):
    """Some of a batch's resamples, in chunks that go along a column together."""

    # (n_chunks, n_samples + 1, 2, classes * size): a sample's draws, and those in each class.
    # The sample past the end has none.
    draws: Array
    size: int  # resamples in a chunk
    start: int  # the first resample
    stop: int
    has_target: bool  # whose residuals stand for the draws of one class


def kruskal_wallis(batch: Batch) -> Array:
    """(n_resamples, n_features): the statistic over the cells that are present, allowing for ties.

    A categorical column has its indicators in place of ranks, and a constant scores 0.
    """
    only_relabelled = np.all(batch.resamples.counts == 1)
    shares, count = _on_one_ranking(batch) if only_relabelled else batch.shared(rank_shares)
    return shares * batch.device.xp.maximum(count - 1.0, 0.0)


def bytes_per_resample(table: Table) -> float:
    """Roughly the memory that `kruskal_wallis` takes, beside the table's ranks or sorted rows."""
    return 80 * (table.n_features + table.n_indicators) + 48 * table.n_samples


def _on_one_ranking(batch: Batch) -> RankShares:
    """Resamples that draw every sample once have the same ranks, which a dense table keeps."""
    table, xp = batch.table, batch.device.xp
    parts = [between_shares(Batch(block.ranked, batch.resamples)) for block in table.blocks()]
    shares = parts[0] if len(parts) == 1 else xp.concat(parts, axis=1)
    return RankShares(shares, xp.astype(table.n_present, xp.float64)[None, :])


def rank_shares(batch: Batch) -> RankShares:
    table, device, xp = batch.table, batch.device, batch.device.xp
    result = _walked(batch, None)
    if not table.n_indicators:
        return result
    of_levels = between_shares(batch)
    return result._replace(share=xp.where(device.put(table.categorical), of_levels, result.share))


def rank_correlations(batch: Batch, residuals: np.ndarray) -> RankShares:
    """The shares are squared correlations with a target, and mean nothing for a category.

    `residuals` is (n_resamples, n_samples): the target, centred, scaled to a sum of squares of 1,
    and times the draws. A missing cell has the mean rank.
    """
    return _walked(batch, residuals)


def _walked(batch: Batch, residuals: np.ndarray | None) -> RankShares:
    table, device, resamples = batch.table, batch.device, batch.resamples
    shape = (batch.n_resamples, table.n_features)
    result = RankShares(device.empty(shape), device.empty(shape))
    has_target = residuals is not None
    n_walked = 1 if has_target else max(batch.n_classes - 1, 1)  # the others tell the last class

    def walk(columns: SortedColumns, block: slice) -> None:
        counts = resamples.counts[block]
        if residuals is None:
            own = counts[:, None] * (resamples.labels[block, None] == np.c_[:n_walked])
        else:
            own = residuals[block, None]
        draws, size = _draws_by_chunk(counts, own)
        chunks = Chunks(device.put(draws), size, block.start, block.stop, has_target)
        n_tasks = len(draws) * columns.entries.shape[0]
        device.launch(_rank_shares, n_tasks, columns, chunks, result, Scratch((6, n_walked * size)))

    draws_bytes = 128 * table.n_samples * n_walked
    for columns in table.sorted_blocks():
        list(device.in_blocks(partial(walk, columns), batch.n_resamples, draws_bytes))
    return result


def _draws_by_chunk(counts: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, int]:
    """`Chunks.draws` and `Chunks.size`. `own` is (n_resamples, classes, n_samples)."""
    n, n_walked, n_samples = own.shape
    n_chunks = -(-n // max(WIDTH // n_walked, 1))
    size = -(-n // n_chunks)
    size += -size % 8 if size > 16 else 0  # whole vectors

    def by_chunk(values: np.ndarray) -> np.ndarray:
        padded = np.zeros((n_chunks * size, values.shape[1], n_samples + 1), values.dtype)
        padded[:n, :, :-1] = values
        return padded.reshape(n_chunks, size, -1, n_samples + 1).transpose(0, 3, 2, 1)

    draws = np.empty((n_chunks, n_samples + 1, 2, n_walked, size))
    draws[:, :, 0], draws[:, :, 1] = by_chunk(counts[:, None]), by_chunk(own)
    return draws.reshape(n_chunks, n_samples + 1, 2, -1), size


@routine
def _place(entries: Array, i: int, end: int, draws: Array) -> tuple[Array, Array, bool]:
    """The draws at a sorted position, and if a value starts there. Past the end there are none."""
    entry = entries[at(i)] if i < end else 2 * len(entries)
    return draws[at(entry >> 1), 0], draws[at(entry >> 1), 1], entry & 1 == 1


@routine
def _step(walk: Walk, draws: float, own: float, is_new: bool) -> Walk:
    """For classes it is all in whole numbers, so no order of summation changes a result."""
    seen, seen_own, below, below_own, lead, spread = walk
    below, below_own = seen if is_new else below, seen_own if is_new else below_own
    lead += own * below - draws * below_own
    spread += below * draws * (seen + draws + seen - below)
    return seen + draws, seen_own + own, below, below_own, lead, spread


@team_kernel
def _rank_shares(
    task: int, slot: int, columns: SortedColumns, chunks: Chunks, out: RankShares, scratch: Array
) -> None:
    """One column, for one chunk. A class's lead is twice its ranks' excess over the mean."""
    chunk, j = task // len(columns.entries), task % len(columns.entries)
    entries, end = columns.entries[j], columns.n_present[j]
    draws, size, state = chunks.draws[chunk], chunks.size, scratch[slot]
    seen, own, below, below_own = state[0], state[1], state[2], state[3]
    lead, spread, width = state[4], state[5], state.shape[1]
    for part in range(6):
        fill(state[part], 0.0, width)
    for i in range(0, end, 4):
        w0, o0, new0 = _place(entries, i, end, draws)
        w1, o1, new1 = _place(entries, i + 1, end, draws)
        w2, o2, new2 = _place(entries, i + 2, end, draws)
        w3, o3, new3 = _place(entries, i + 3, end, draws)
        for u in share(width):
            walk = (seen[u], own[u], below[u], below_own[u], lead[u], spread[u])
            walk = _step(_step(walk, w0[u], o0[u], new0), w1[u], o1[u], new1)
            walk = _step(_step(walk, w2[u], o2[u], new2), w3[u], o3[u], new3)
            seen[u], own[u], below[u], below_own[u], lead[u], spread[u] = walk
    sync()
    first, feature = chunks.start + chunk * size, columns.first + j
    for r in share(min(size, chunks.stop - first)):
        between, last_lead, last_size, u = 0.0, 0.0, seen[r], r
        while u < width:
            between += lead[at(u)] ** 2 / max(own[at(u)], 1.0)
            last_lead, last_size, u = last_lead - lead[at(u)], last_size - own[at(u)], u + size
        between += last_lead**2 / max(last_size, 1.0)
        if chunks.has_target:
            between = lead[r] ** 2 if lead[r] ** 2 > NOISE * spread[r] > 0 else 0.0
        out.count[at(first + r), feature] = seen[r]
        out.share[at(first + r), feature] = between / spread[r] if between > 0 else 0.0
