"""ReliefF, with every row as a query and ties at the last neighbour's place shared equally."""

import math
from dataclasses import dataclass

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel, routine
from gpufs.batch import Batch
from gpufs.parameters import check_whole
from gpufs.selection.distances import listed_distances
from gpufs.selection.relief import Neighbours, Relief, all_distances
from gpufs.selection.shortlist import TALL, pays, rounded_columns, shortlist
from gpufs.table import DISTANCE_TIE, Table


@dataclass(frozen=True)
class ReliefF(Relief):
    title = "ReliefF"
    n_neighbors: int = 10

    def __post_init__(self) -> None:
        check_whole("ReliefF's n_neighbors", self.n_neighbors, 1)

    def bytes_per_resample(self, table: Table) -> float:
        cells = 2 * table.n_samples * rounded_columns(table) if table.n_samples >= TALL else 0
        return super().bytes_per_resample(table) + cells

    def neighbours(self, batch: Batch, queries: slice) -> Neighbours:
        n_neighbors = min(int(self.n_neighbors), batch.most_draws)
        listed = pays(batch, n_neighbors)
        if listed:
            lists = shortlist(batch, queries, n_neighbors)
            found = Neighbours(listed_distances(batch, queries, *lists), *lists)
        else:
            found = all_distances(batch, queries)
        batch.device.launch(
            _find_neighbours,
            batch.n_resamples * found.pulls.shape[1],
            *(batch.weights, batch.starts, batch.class_sizes, queries.start, listed),
            *(*found, Scratch((n_neighbors,))),
        )
        return found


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
