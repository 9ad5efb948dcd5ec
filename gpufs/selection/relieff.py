"""ReliefF, with every row as a query and ties at the last neighbour's place shared equally."""

import math
from dataclasses import dataclass

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, fill, kernel, routine, share, team_kernel
from gpufs.batch import Batch
from gpufs.parameters import check_whole
from gpufs.selection.distances import TILE, difference, distances, listed_distances, metric
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.shortlist import TALL, pays, rounded_columns, shortlist
from gpufs.table import DISTANCE_TIE, Table

NOISE = 1e-14  # scores lie in [-1, 1]; one nearer to 0 than this is rounding error
BYTES_PER_PAIR = 12


@dataclass(frozen=True)
class ReliefF(Method):
    title = "ReliefF"
    n_neighbors: int = 10

    def __post_init__(self) -> None:
        check_whole("ReliefF's n_neighbors", self.n_neighbors, 1)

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
        cells = 2 * table.n_samples * rounded_columns(table) if table.n_samples >= TALL else 0
        return super().bytes_per_resample(table) + 32 * table.n_features + pairs + cells

    def _contribution(self, batch: Batch, queries: slice) -> Array:
        """What these queries add to the scores of the columns of `Table.grouped`."""
        table, device = batch.table, batch.device
        n_neighbors = min(int(self.n_neighbors), batch.most_draws)
        listed = pays(batch, n_neighbors)
        if listed:
            neighbours, n_found = shortlist(batch, queries, n_neighbors)
            pulls = listed_distances(batch, queries, neighbours, n_found)
        else:
            pulls = distances(batch, queries)
            neighbours = device.empty(pulls.shape, "int32")
            n_found = device.zeros(pulls.shape[:2], "int64")
        device.launch(
            _find_neighbours,
            batch.n_resamples * pulls.shape[1],
            *(batch.weights, batch.starts, batch.class_sizes, queries.start, listed),
            *(pulls, neighbours, n_found, Scratch((n_neighbors,))),
        )
        scores = device.empty((batch.n_resamples, table.n_features))
        device.launch(
            _weigh_features,
            batch.n_resamples * -(-table.n_features // device.span),
            *(table.grouped, table.n_plain, table.n_numeric, batch.rows, *batch.shared(metric)),
            *(queries.start, pulls, neighbours, n_found, device.span, scores),
        )
        return scores


@routine
def _reach(
    distance: Array, places: Array, copies: Array, lo: int, hi: int, query: int, nearest: Array
) -> tuple[float, int]:
    """The distance of the last neighbour among `places[lo:hi]`, and how many neighbours there are.

    The length of the scratch array `nearest` is the number wanted.
    """
    wanted, n_held, bar = len(nearest), 0, math.inf
    for i in range(lo, hi):
        d = distance[at(i)]
        if d < bar:
            row = places[at(i)]
            for _ in range(min(int(copies[at(row)]) - (1 if row == query else 0), wanted)):
                if d < bar:
                    n_held = min(n_held + 1, wanted)
                    place = n_held - 1
                    while place > 0 and nearest[at(place - 1)] > d:
                        nearest[at(place)] = nearest[at(place - 1)]
                        place -= 1
                    nearest[at(place)] = d
                    bar = nearest[wanted - 1] if n_held == wanted else bar
    return nearest[n_held - 1] if n_held else 0.0, n_held


@kernel
def _find_neighbours(
    task: int, slot: int, weights: Array, starts: Array, class_sizes: Array, first_query: int,
    listed: bool, pulls: Array, all_neighbours: Array, n_found: Array, scratch: Array,
) -> None:  # fmt: skip
    """Replace one query's distances by its neighbours' weights: negative in its own class.

    The distances are to all places, or if `listed` to the `n_found` places in its `neighbours`.
    """
    b, q = divmod(task, pulls.shape[1])
    query, n_classes = first_query + q, class_sizes.shape[1]
    if query >= starts[b, n_classes]:
        return
    values, neighbours, copies = pulls[b, q], all_neighbours[b, q], weights[b]
    n_draws = own = 0
    for c in range(n_classes):
        n_draws += class_sizes[b, c]
        own = c if starts[b, c] <= query else own
    for i in range(0 if listed else starts[b, n_classes]):
        neighbours[i] = i
    found, hi = 0, starts[b, 0]
    for c in range(n_classes):
        lo, hi = hi, hi if listed else starts[b, c + 1]
        while listed and hi < n_found[b, q] and neighbours[hi] < starts[b, c + 1]:
            hi += 1
        last, n_places = _reach(values, neighbours, copies, lo, hi, query, scratch[slot])
        if n_places == 0:
            continue
        near, far = last * (1 - DISTANCE_TIE), last * (1 + DISTANCE_TIE)
        begin, n_nearer, n_tied = found, 0.0, 0.0
        for i in range(lo, hi):
            d = values[at(i)]
            if d <= far:
                row = neighbours[at(i)]
                draws = copies[at(row)] - (1 if row == query else 0)
                if draws > 0:
                    n_nearer += draws if d < near else 0.0
                    n_tied += 0.0 if d < near else draws
                    values[found], neighbours[found] = draws if d < near else -draws, row
                    found += 1
        prior = -1.0 if c == own else class_sizes[b, c] / (n_draws - class_sizes[b, own])
        pull = prior * copies[query] / (n_draws * n_places)
        for i in range(begin, found):  # tied rows were marked negative
            values[i] *= pull if values[i] > 0 else -pull * (n_places - n_nearer) / n_tied
    n_found[b, q] = found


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
