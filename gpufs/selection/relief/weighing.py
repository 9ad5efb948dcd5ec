"""The Relief family: a score is the weighted differences between rows and their neighbours."""

from abc import abstractmethod
from typing import NamedTuple

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import at, fill, kernel, routine, share, team_kernel, weighted_row
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import Table
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.relief.distances import (
    Rough,
    Scaled,
    difference,
    distances,
    scaled_blocks,
)

NOISE = 1e-14  # scores lie in [-1, 1]; one nearer to 0 than this is rounding error
BYTES_PER_PAIR = 12
PADDING = 8  # between rows of scratch, so that they do not compete for one place in the cache


class Neighbours(NamedTuple):
    pulls: Array  # (n_resamples, queries, room): their weights, negative in the query's own class
    places: Array  # the same shape, int32: their places in `Batch.rows`, rising
    n_found: Array  # (n_resamples, queries) int64


def all_distances(batch: Batch, queries: slice, rough: Rough | None = None) -> Neighbours:
    """None found yet, with the distances to all rows in `pulls`."""
    pulls, device = distances(batch, queries, rough), batch.device
    return Neighbours(
        pulls, device.empty(pulls.shape, "int32"), device.zeros(pulls.shape[:2], "int64")
    )


class Relief(Method):
    @abstractmethod
    def neighbours(self, batch: Batch, queries: slice) -> Neighbours:
        """Of the rows at these places in `Batch.rows`. Any entry may have a pull of 0."""

    def evaluate(self, batch: Batch) -> Evaluation:
        return Evaluation(self.scores(batch), batch.shared(fisher_scores))

    def scores(self, batch: Batch) -> Array:
        device, xp, tile = batch.device, batch.device.xp, batch.device.tile

        def part(tiles: slice) -> Array:
            queries = slice(tiles.start * tile, min(tiles.stop * tile, batch.most_rows))
            return self._contribution(batch, queries)

        tile_bytes = batch.n_resamples * tile * batch.most_rows * BYTES_PER_PAIR
        parts = device.in_blocks(part, -(-batch.most_rows // tile), tile_bytes)
        scores = sum(parts, start=next(parts))
        return batch.table.ungroup(xp.where(xp.abs(scores) < NOISE, 0.0, scores))

    def least_bytes(self, table: Table) -> float:
        later_queries = max(table.n_samples - table.device.tile, 0)
        spared = BYTES_PER_PAIR * later_queries - 8 * (_span(table) + PADDING)
        return self.bytes_per_resample(table) - spared * table.n_samples

    def bytes_per_resample(self, table: Table) -> float:
        pairs = BYTES_PER_PAIR * table.n_samples**2
        return super().bytes_per_resample(table) + 32 * table.n_features + pairs

    def _contribution(self, batch: Batch, queries: slice) -> Array:
        """What these queries add to the scores, with the columns grouped by kind."""
        device, found = batch.device, self.neighbours(batch, queries)
        drawn, first = batch.drawn, queries.start
        device.launch(_drop_zeros, batch.n_resamples * found.pulls.shape[1], found)

        def of_block(block: Table, columns: Scaled) -> Array:
            scores, span = device.empty((batch.n_resamples, block.n_features)), _span(block)
            n_tasks = batch.n_resamples * -(-block.n_features // span)
            scratch = Scratch((batch.most_rows + 1, span + PADDING))
            device.launch(_weigh_features, n_tasks, columns, drawn, first, found, scores, scratch)
            return scores

        by_block = ((block, [of_block(block, columns)]) for block, columns in scaled_blocks(batch))
        [scores] = batch.table.join(by_block)
        return scores


def _span(table: Table) -> int:
    """Columns that are weighed together, in whole vectors."""
    return min(table.device.span // 4, -(-table.n_features // 8) * 8)


def count_pairs_once(device: Device, found: Neighbours, first_query: int) -> None:
    """Of two queries, the earlier takes over the later's pull on it. Lists must hold all rows."""
    n_tasks = found.pulls.shape[0] * found.pulls.shape[1]
    device.launch(_merge, n_tasks, first_query, found.pulls, found.n_found)


@kernel
def _merge(task: int, slot: int, first_query: int, all_pulls: Array, n_found: Array) -> None:
    b, q = divmod(task, all_pulls.shape[1])
    pulls, query = all_pulls[b], at(first_query + q)
    for other in range(q + 1, min(len(pulls), n_found[b, q] - first_query)):
        pulls[q, at(first_query + other)] += pulls[at(other), query]
        pulls[at(other), query] = 0.0


@kernel
def _drop_zeros(task: int, slot: int, found: Neighbours) -> None:
    all_pulls, all_places, n_found = found
    b, q = divmod(task, all_pulls.shape[1])
    pulls, places, kept = all_pulls[b, q], all_places[b, q], 0
    for i in range(n_found[b, q]):
        pull = pulls[i]
        pulls[at(kept)], places[at(kept)] = pull, places[i]
        kept += 1 if pull != 0 else 0
    n_found[b, q] = kept


@team_kernel
def _weigh_features(
    task: int,
    slot: int,
    columns: Scaled,
    drawn: Drawn,
    first_query: int,
    found: Neighbours,
    scores: Array,
    scratch: Array,
) -> None:
    """Sum the weighted differences of every query and neighbour over one chunk of columns.

    Its plain cells are read many times, so they are first copied side by side.
    """
    X, n_plain, n_numeric, scales, bases = columns
    pulls, neighbours, n_found = found
    all_rows, starts = drawn.rows, drawn.starts
    n_resamples, span = all_rows.shape[0], scratch.shape[2] - PADDING
    b, lo = task % n_resamples, task // n_resamples * span
    hi = min(lo + span, X.shape[1])
    mid = min(max(n_plain, lo), hi)
    rows, cells, sums = all_rows[b], scratch[slot], scratch[slot, all_rows.shape[1]]
    if mid > lo:
        for i in range(starts[b, starts.shape[1] - 1]):
            source, target = X[rows[i], lo:mid], cells[i]
            for j in share(mid - lo):
                target[j] = source[j]
        _weigh_plain(cells, mid - lo, first_query, found, b, sums)
    scale, out = scales[b, lo:mid], scores[b, lo:mid]
    for j in share(mid - lo):
        out[j] = sums[j] * scale[j]
    other, scale, base = scores[b, mid:hi], scales[b, mid:hi], bases[b, mid:hi]
    fill(other, 0.0, hi - mid)
    for q in range(pulls.shape[1] if hi > mid else 0):
        x = X[rows[first_query + q], mid:hi]
        for i in range(n_found[b, q]):
            y, w = X[rows[neighbours[b, q, i]], mid:hi], pulls[b, q, i]
            for j in share(hi - mid):
                other[j] += w * difference(x[j], y[j], scale[j], base[j], j >= n_numeric - mid)


@routine
def _weigh_plain(
    cells: Array, width: int, first_query: int, found: Neighbours, b: int, sums: Array
) -> None:
    pulls, neighbours, n_found = found.pulls[b], found.places[b], found.n_found[b]
    fill(sums, 0.0, width)
    for q in range(len(n_found)):
        x, near, pull = cells[first_query + q], neighbours[q, : n_found[q]], pulls[q]
        for i in range(0, len(near), 6):  # six a pass, which still fit the registers
            y0, w0 = weighted_row(cells, near, pull, i)
            y1, w1 = weighted_row(cells, near, pull, i + 1)
            y2, w2 = weighted_row(cells, near, pull, i + 2)
            y3, w3 = weighted_row(cells, near, pull, i + 3)
            y4, w4 = weighted_row(cells, near, pull, i + 4)
            y5, w5 = weighted_row(cells, near, pull, i + 5)
            for j in share(width):
                v = x[j]
                three = w0 * abs(v - y0[j]) + w1 * abs(v - y1[j]) + w2 * abs(v - y2[j])
                sums[j] += three + w3 * abs(v - y3[j]) + w4 * abs(v - y4[j]) + w5 * abs(v - y5[j])
