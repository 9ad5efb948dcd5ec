"""The Relief family: a score is the weighted differences between rows and their neighbours."""

from abc import abstractmethod
from typing import NamedTuple

from gpufs.backend import Array, Device
from gpufs.backend.kernels import at, fill, kernel, share, team_kernel
from gpufs.batch import Batch
from gpufs.selection.distances import difference, distances, metric
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.table import Table

NOISE = 1e-14  # scores lie in [-1, 1]; one nearer to 0 than this is rounding error
BYTES_PER_PAIR = 12
WIDE = 0.25  # columns for each row, from which it pays to merge the pulls of mutual neighbours


class Neighbours(NamedTuple):
    pulls: Array  # (n_resamples, queries, room): their weights, negative in the query's own class
    places: Array  # the same shape, int32: their places in `Batch.rows`, rising
    n_found: Array  # (n_resamples, queries) int64


def all_distances(batch: Batch, queries: slice) -> Neighbours:
    """None found yet, with the distances to all rows in `pulls`."""
    pulls, device = distances(batch, queries), batch.device
    return Neighbours(
        pulls, device.empty(pulls.shape, "int32"), device.zeros(pulls.shape[:2], "int64")
    )


class Relief(Method):
    @abstractmethod
    def neighbours(self, batch: Batch, queries: slice) -> Neighbours:
        """Of the rows at these places in `Batch.rows`."""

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
        return self.bytes_per_resample(table) - BYTES_PER_PAIR * table.n_samples * later_queries

    def bytes_per_resample(self, table: Table) -> float:
        pairs = BYTES_PER_PAIR * table.n_samples**2
        return super().bytes_per_resample(table) + 32 * table.n_features + pairs

    def _contribution(self, batch: Batch, queries: slice) -> Array:
        """What these queries add to the scores of the columns of `Table.grouped`."""
        table, device, found = batch.table, batch.device, self.neighbours(batch, queries)
        if table.n_features >= WIDE * batch.most_rows:
            _count_pairs_once(device, found, queries.start)
        scores = device.empty((batch.n_resamples, table.n_features))
        device.launch(
            _weigh_features,
            batch.n_resamples * -(-table.n_features // device.span),
            *(table.grouped, table.n_plain, table.n_numeric, batch.rows, *batch.shared(metric)),
            *(queries.start, *found, device.span, scores),
        )
        return scores


def _count_pairs_once(device: Device, found: Neighbours, first_query: int) -> None:
    """Where two queries are each other's neighbours, the earlier takes over the later's pull."""
    n_tasks = found.pulls.shape[0] * found.pulls.shape[1]
    for dropping in (False, True):
        device.launch(_merge, n_tasks, dropping, first_query, *found)


@kernel
def _merge(
    task: int, slot: int, dropping: bool, first_query: int, all_pulls: Array, all_places: Array,
    n_found: Array,
) -> None:  # fmt: skip
    """One query. A first round moves pulls, each touched by one task; a second drops the zeros."""
    b, q = task // all_pulls.shape[1], task % all_pulls.shape[1]
    pulls, places, query, kept = all_pulls[b, q], all_places[b, q], first_query + q, 0
    if dropping:
        for i in range(n_found[b, q]):
            pulls[at(kept)], places[at(kept)] = pulls[i], places[i]
            kept += 1 if pulls[i] != 0 else 0
        n_found[b, q] = kept
        return
    for i in range(n_found[b, q]):
        other = places[i] - first_query
        if q < other < all_pulls.shape[1] and n_found[b, other] > 0:
            theirs, lo, n = all_places[b, other], 0, n_found[b, other]
            while n > 1:
                lo += n >> 1 if theirs[at(lo + (n >> 1))] <= query else 0
                n -= n >> 1
            if theirs[lo] == query:
                pulls[i] += all_pulls[b, other, lo]
                all_pulls[b, other, lo] = 0.0


@team_kernel
def _weigh_features(
    task: int, slot: int, X: Array, n_plain: int, n_numeric: int, all_rows: Array, scales: Array,
    bases: Array, first_query: int, pulls: Array, neighbours: Array, n_found: Array, span: int,
    scores: Array,
) -> None:  # fmt: skip
    """Sum the weighted differences of every query and neighbour over one chunk of columns."""
    n_resamples = all_rows.shape[0]
    b, lo = task % n_resamples, task // n_resamples * span
    hi = min(lo + span, X.shape[1])
    mid = min(max(n_plain, lo), hi)
    rows, plain, other = all_rows[b], scores[b, lo:mid], scores[b, mid:hi]
    scale, base = scales[b, mid:hi], bases[b, mid:hi]
    fill(plain, 0.0, mid - lo)
    fill(other, 0.0, hi - mid)
    for q in range(pulls.shape[1]):
        pull, near, last = pulls[b, q], neighbours[b, q], n_found[b, q] - 1
        x = X[rows[first_query + q], lo:mid]
        for i in range(0, last + 1 if mid > lo else 0, 4):  # padded with weight 0
            y0, w0 = X[rows[near[i]], lo:mid], pull[i]
            y1, w1 = X[rows[near[min(i + 1, last)]], lo:mid], pull[i + 1] if i + 1 <= last else 0.0
            y2, w2 = X[rows[near[min(i + 2, last)]], lo:mid], pull[i + 2] if i + 2 <= last else 0.0
            y3, w3 = X[rows[near[min(i + 3, last)]], lo:mid], pull[i + 3] if i + 3 <= last else 0.0
            for j in share(mid - lo):
                v = x[j]
                plain[j] += (w0 * abs(v - y0[j]) + w1 * abs(v - y1[j])) + (
                    w2 * abs(v - y2[j]) + w3 * abs(v - y3[j])
                )
        x = X[rows[first_query + q], mid:hi]
        for i in range(last + 1 if hi > mid else 0):
            y, w = X[rows[near[i]], mid:hi], pull[i]
            for j in share(hi - mid):
                other[j] += w * difference(x[j], y[j], scale[j], base[j], j >= n_numeric - mid)
    scale = scales[b, lo:mid]
    for j in share(mid - lo):
        plain[j] *= scale[j]
