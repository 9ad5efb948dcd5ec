"""The Relief family: a score is the weighted differences between rows and their neighbours."""

from abc import abstractmethod
from typing import NamedTuple

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import at, fill, kernel, routine, share, team_kernel
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import Table
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.relief.distances import (
    Scaled,
    difference,
    scaled_blocks,
)

NOISE = 1e-14  # scores lie in [-1, 1]; one nearer to 0 than this is rounding error
BYTES_PER_PAIR = 12
SPAN = 128  # columns that are weighed together
PADDING = 8  # between rows of scratch, so that they do not compete for one place in the cache


class Neighbours(NamedTuple):
    pulls: Array  # (n_resamples, queries, room): their weights, negative in the query's own class
    places: Array  # the same shape, int32: their places in `Batch.rows`, rising
    n_found: Array  # (n_resamples, queries) int64


class Workspace(NamedTuple):
    sums: Array  # (span,)
    copy: Array  # (n_samples, span + PADDING) of the plain cells, or without rows if none is made


def none_yet(device: Device, pulls: Array) -> Neighbours:
    """No neighbours, with the distances to all rows standing in for the pulls."""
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
        device.launch(_drop_zeros, batch.n_resamples * found.pulls.shape[1], drawn.rows, found)

        def of_block(block: Table, columns: Scaled) -> Array:
            scores, span = device.empty((batch.n_resamples, block.n_features)), _span(block)
            n_tasks = batch.n_resamples * -(-block.n_features // span)
            n_copied = block.n_samples if device.copies_rows else 0
            work = Workspace(Scratch((span,)), Scratch((n_copied, span + PADDING)))
            device.launch(_weigh_features, n_tasks, columns, drawn, first, found, scores, work)
            return scores

        by_block = ((block, [of_block(block, columns)]) for block, columns in scaled_blocks(batch))
        [scores] = batch.table.join(by_block)
        return scores


def _span(table: Table) -> int:
    """Columns that are weighed together, in whole vectors."""
    return min(SPAN, -(-table.n_features // 8) * 8)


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
def _drop_zeros(task: int, slot: int, rows: Array, found: Neighbours) -> None:
    """The places that are left become rows of the table."""
    all_pulls, all_places, n_found = found
    b, q = divmod(task, all_pulls.shape[1])
    pulls, places, kept = all_pulls[b, q], all_places[b, q], 0
    for i in range(n_found[b, q]):
        pull = pulls[i]
        pulls[at(kept)], places[at(kept)] = pull, rows[b, at(places[i])]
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
    work: Workspace,
) -> None:
    """Sum the weighted differences of every query and neighbour over one chunk of columns."""
    X, n_plain, n_numeric, scales, bases = columns
    pulls, neighbours, n_found = found
    all_rows, starts = drawn.rows, drawn.starts
    n_resamples, span = all_rows.shape[0], work.sums.shape[1]
    b, lo = task % n_resamples, task // n_resamples * span
    hi = min(lo + span, X.shape[1])
    mid = min(max(n_plain, lo), hi)
    rows, sums = all_rows[b, : starts[b, starts.shape[1] - 1]], work.sums[slot]
    cells, first = X, lo
    if mid > lo and work.copy.shape[1]:
        cells, first = work.copy[slot], 0
        for i in range(len(rows)):
            source, target = X[rows[i], lo:mid], cells[rows[i]]
            for j in share(mid - lo):
                target[j] = source[j]
    queries = rows[first_query : first_query + pulls.shape[1]]
    if mid > lo:
        _weigh_plain(cells, first, mid - lo, queries, found, b, sums)
    scale, out = scales[b, lo:mid], scores[b, lo:mid]
    for j in share(mid - lo):
        out[j] = sums[j] * scale[j]
    other, scale, base = scores[b, mid:hi], scales[b, mid:hi], bases[b, mid:hi]
    fill(other, 0.0, hi - mid)
    for q in range(len(queries) if hi > mid else 0):
        x = X[queries[q], mid:hi]
        for i in range(n_found[b, q]):
            y, w = X[neighbours[b, q, i], mid:hi], pulls[b, q, i]
            for j in share(hi - mid):
                other[j] += w * difference(x[j], y[j], scale[j], base[j], j >= n_numeric - mid)


@routine
def _weigh_plain(
    cells: Array, first: int, width: int, queries: Array, found: Neighbours, b: int, sums: Array
) -> None:
    """Of `width` columns from the `first`."""
    pulls, neighbours, n_found = found.pulls[b], found.places[b], found.n_found[b]
    fill(sums, 0.0, width)
    for q in range(len(queries)):
        x, near, pull, n = cells[at(queries[q])], neighbours[q], pulls[q], n_found[q]
        for i in range(0, n, 6):  # six a pass, which still fit the registers
            y0, w0 = _neighbour(cells, near, pull, i, n)
            y1, w1 = _neighbour(cells, near, pull, i + 1, n)
            y2, w2 = _neighbour(cells, near, pull, i + 2, n)
            y3, w3 = _neighbour(cells, near, pull, i + 3, n)
            y4, w4 = _neighbour(cells, near, pull, i + 4, n)
            y5, w5 = _neighbour(cells, near, pull, i + 5, n)
            for own in share(width):
                j = at(first + own)
                v = x[j]
                three = w0 * abs(v - y0[j]) + w1 * abs(v - y1[j]) + w2 * abs(v - y2[j])
                sums[own] += three + w3 * abs(v - y3[j]) + w4 * abs(v - y4[j]) + w5 * abs(v - y5[j])


@routine
def _neighbour(cells: Array, rows: Array, pulls: Array, i: int, n: int) -> tuple[Array, float]:
    """Its cells and its pull. Past the last of the `n`, that is 0."""
    place = at(min(i, n - 1))
    return cells[at(rows[place])], pulls[place] if i < n else 0.0
