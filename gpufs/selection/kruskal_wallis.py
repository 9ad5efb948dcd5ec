"""How much of each column's variation in rank lies between the classes."""

from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, fill, routine, share, sync, team_kernel
from gpufs.core.batch import Batch
from gpufs.selection.moments import between_shares

WIDTH = 128  # pairs of a class and a resample that go along a column together

# All draws so far, and the class's own; both as they were before the present value; the class's
# wins less its losses against all draws; and four times the ranks' sum of squares about their mean.
Walk = tuple[float, float, float, float, float, float]


class RankShares(NamedTuple):
    """Each is (n_resamples, n_features). A categorical column has its share over indicators."""

    share: Array  # from 0 to 1; times `count` - 1, the Kruskal-Wallis statistic
    count: Array  # the draws whose cell is present


def rank_shares(batch: Batch) -> RankShares:
    table, device, xp = batch.table, batch.device, batch.device.xp
    result = RankShares(*(device.zeros((batch.n_resamples, table.n_features)) for _ in range(2)))
    n_walked = max(batch.n_classes - 1, 1)  # the last class is what the others leave

    def walk(block: slice) -> None:
        resamples, n = batch.resamples[block], block.stop - block.start
        n_chunks = -(-n // max(WIDTH // n_walked, 1))
        size = -(-n // n_chunks)
        size += -size % 8 if size > 16 else 0  # whole vectors

        def by_chunk(values: np.ndarray) -> np.ndarray:
            padded = np.zeros((n_chunks * size, table.n_samples + 1), values.dtype)
            padded[:n, :-1] = values
            return padded.reshape(n_chunks, size, -1, 1).transpose(0, 2, 3, 1)

        draws = np.empty((n_chunks, table.n_samples + 1, 2, n_walked, size))
        draws[:, :, 0] = by_chunk(resamples.counts)
        draws[:, :, 1] = draws[:, :, 0] * (by_chunk(resamples.labels) == np.c_[:n_walked])
        device.launch(
            _rank_shares,
            n_chunks * table.n_features,
            *(table.sorted_rows, table.n_present, device.put(draws.reshape(*draws.shape[:3], -1))),
            *(block.start, block.stop, size, *result, Scratch((6, n_walked * size))),
        )

    list(device.in_blocks(walk, batch.n_resamples, 128 * table.n_samples * n_walked))
    if not table.n_indicators:
        return result
    of_levels = between_shares(batch)
    return result._replace(share=xp.where(device.put(table.categorical), of_levels, result.share))


@routine
def _place(entries: Array, i: int, end: int, draws: Array) -> tuple[Array, Array, bool]:
    """The draws at a sorted position, and if a value starts there. Past the end there are none."""
    entry = entries[at(i)] if i < end else 2 * len(entries)
    return draws[at(entry >> 1), 0], draws[at(entry >> 1), 1], entry & 1 == 1


@routine
def _step(walk: Walk, draws: float, own: float, is_new: bool) -> Walk:
    """All of it is in whole numbers, so no order of summation changes a result."""
    seen, seen_own, below, below_own, lead, spread = walk
    below, below_own = seen if is_new else below, seen_own if is_new else below_own
    lead += own * below - draws * below_own
    spread += below * draws * (seen + draws + seen - below)
    return seen + draws, seen_own + own, below, below_own, lead, spread


@team_kernel
def _rank_shares(
    task: int, slot: int, sorted_rows: Array, n_present: Array, all_draws: Array, start: int,
    stop: int, size: int, shares: Array, count: Array, scratch: Array,
) -> None:  # fmt: skip
    """One column, for `size` resamples. A class's lead is twice its ranks' excess over the mean."""
    chunk, j = task // len(sorted_rows), task % len(sorted_rows)
    entries, end, draws, state = sorted_rows[j], n_present[j], all_draws[chunk], scratch[slot]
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
    first = start + chunk * size
    for r in share(min(size, stop - first)):
        between, last_lead, last_size, u = 0.0, 0.0, seen[r], r
        while u < width:
            between += lead[at(u)] ** 2 / max(own[at(u)], 1.0)
            last_lead, last_size, u = last_lead - lead[at(u)], last_size - own[at(u)], u + size
        between += last_lead**2 / max(last_size, 1.0)
        count[at(first + r), j] = seen[r]
        shares[at(first + r), j] = between / spread[r] if between > 0 else 0.0
