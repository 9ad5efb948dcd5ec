"""The Relief family: a score is the weighted differences between rows and their neighbours."""

from abc import abstractmethod
from typing import NamedTuple

from gpufs.backend import Array
from gpufs.backend.kernels import fill, share, team_kernel
from gpufs.batch import Batch
from gpufs.selection.distances import TILE, difference, distances, metric
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.table import Table

NOISE = 1e-14  # scores lie in [-1, 1]; one nearer to 0 than this is rounding error
BYTES_PER_PAIR = 12


class Neighbours(NamedTuple):
    pulls: Array  # (n_resamples, queries, room): their weights, negative in the query's own class
    places: Array  # the same shape, int32: their places in `Batch.rows`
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
        device, xp = batch.device, batch.device.xp

        def part(tiles: slice) -> Array:
            queries = slice(tiles.start * TILE, min(tiles.stop * TILE, batch.most_rows))
            return self._contribution(batch, queries)

        tile_bytes = batch.n_resamples * TILE * batch.most_rows * BYTES_PER_PAIR
        parts = device.in_blocks(part, -(-batch.most_rows // TILE), tile_bytes)
        scores = sum(parts, start=next(parts))
        scores = xp.where(xp.abs(scores) < NOISE, 0.0, scores)
        return Evaluation(batch.table.ungroup(scores), batch.shared(fisher_scores))

    def least_bytes(self, table: Table) -> float:
        later_queries = max(table.n_samples - TILE, 0)
        return self.bytes_per_resample(table) - BYTES_PER_PAIR * table.n_samples * later_queries

    def bytes_per_resample(self, table: Table) -> float:
        pairs = BYTES_PER_PAIR * table.n_samples**2
        return super().bytes_per_resample(table) + 32 * table.n_features + pairs

    def _contribution(self, batch: Batch, queries: slice) -> Array:
        """What these queries add to the scores of the columns of `Table.grouped`."""
        table, device, found = batch.table, batch.device, self.neighbours(batch, queries)
        scores = device.empty((batch.n_resamples, table.n_features))
        device.launch(
            _weigh_features,
            batch.n_resamples * -(-table.n_features // device.span),
            *(table.grouped, table.n_plain, table.n_numeric, batch.rows, *batch.shared(metric)),
            *(queries.start, *found, device.span, scores),
        )
        return scores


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
