"""ReliefF, with every row as a query and ties at the last neighbour's place shared equally."""

import math
from dataclasses import dataclass

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel, routine
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import DISTANCE_TIE, Table
from gpufs.parameters import check_whole
from gpufs.selection.relief import pair_products
from gpufs.selection.relief.distances import Lists, distances, listed_distances, roughly
from gpufs.selection.relief.shortlist import TALL, pays, rounded_columns, shortlist
from gpufs.selection.relief.weighing import Neighbours, Relief, count_pairs_once, none_yet

WIDE = 500  # plain columns from which it pays to take most distances in float32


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
            found = Neighbours(listed_distances(batch, queries, lists), lists.places, lists.lengths)
        elif _is_wide(batch.table):
            found = _decisive_distances(batch, queries, n_neighbors)
        else:
            found = none_yet(batch.device, distances(batch, queries))
        n_tasks, nearest = batch.n_resamples * found.pulls.shape[1], Scratch((n_neighbors,))
        drawn, sizes, first = batch.drawn, batch.class_sizes, queries.start
        batch.device.launch(_find_neighbours, n_tasks, drawn, sizes, first, listed, found, nearest)
        if not listed:
            count_pairs_once(batch.device, found, queries.start)
        return found


def _is_wide(table: Table) -> bool:
    """Whether rough distances save time, float32 can hold the cells, and a block their copy."""
    fits = 4 * table.n_samples * table.n_plain <= table.device.memory
    return table.n_plain >= WIDE and fits and table.largest.max() < 1e30


def _decisive_distances(batch: Batch, queries: slice, n_neighbors: int) -> Neighbours:
    """The distances, exact wherever rounding could change a neighbour and rough elsewhere."""
    rough = batch.shared(roughly)
    if queries == slice(0, batch.most_rows) and pair_products.pays(batch):
        pulls = pair_products.distances_by_products(batch, rough)
        rough = rough._replace(share=pair_products.error_share(rough))
    else:
        pulls = distances(batch, queries, rough)
    found = none_yet(batch.device, pulls)
    n_tasks, nearest = batch.n_resamples * found.pulls.shape[1], Scratch((n_neighbors,))
    batch.device.launch(
        _list_doubts, n_tasks, batch.drawn, queries.start, rough.amount, rough.share, found, nearest
    )
    listed_distances(batch, queries, Lists(found.places, found.n_found), into=found.pulls)
    return found


@kernel
def _list_doubts(
    task: int,
    slot: int,
    drawn: Drawn,
    first_query: int,
    amounts: Array,
    relative: float,
    out: Neighbours,
    scratch: Array,
) -> None:
    """One query's rows that are within error of a class's last neighbour, unless that is alone."""
    all_values, lists, lengths = out
    weights, starts = drawn.weights, drawn.starts
    b, q = divmod(task, all_values.shape[1])
    query, n_rows = first_query + q, starts[b, starts.shape[1] - 1]
    if query >= n_rows:
        return
    values, places, found = all_values[b, q], lists[b, q], 0
    for i in range(n_rows):
        places[i] = i
    for c in range(starts.shape[1] - 1):
        lo, hi, begin = starts[b, c], starts[b, c + 1], found
        last = _reach(values, places, weights[b], lo, hi, query, scratch[slot])[0]
        margin = 3 * (amounts[b] + relative * last)  # both may be off, and ties have a margin too
        for i in range(lo, hi):
            places[at(found)] = i
            found += 1 if abs(values[at(i)] - last) <= margin else 0
        found = begin if found == begin + 1 else found
    lengths[b, q] = found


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
    task: int,
    slot: int,
    drawn: Drawn,
    class_sizes: Array,
    first_query: int,
    listed: bool,
    found: Neighbours,
    scratch: Array,
) -> None:
    """Replace one query's distances by its neighbours' weights: negative in its own class.

    The distances are to all places, or if `listed` to the `n_found` places in its `neighbours`.
    """
    pulls, all_neighbours, n_found = found
    weights, starts = drawn.weights, drawn.starts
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
    hi = starts[b, 0]
    for c in range(n_classes):
        lo, hi = hi, hi if listed else starts[b, c + 1]
        while listed and hi < n_found[b, q] and neighbours[hi] < starts[b, c + 1]:
            hi += 1
        last, n_places = _reach(values, neighbours, copies, lo, hi, query, scratch[slot])
        near, far = last * (1 - DISTANCE_TIE), last * (1 + DISTANCE_TIE)
        n_nearer = n_tied = 0.0
        for i in range(lo, hi):
            d, row = values[at(i)], neighbours[at(i)]
            draws = copies[at(row)] - (1 if row == query else 0)
            nearer, tied = draws if d < near else 0.0, draws if (d >= near) & (d <= far) else 0.0
            n_nearer, n_tied, values[at(i)] = n_nearer + nearer, n_tied + tied, nearer - tied
        if n_places == 0:
            continue
        prior = -1.0 if c == own else class_sizes[b, c] / (n_draws - class_sizes[b, own])
        pull = prior * copies[query] / (n_draws * n_places)
        shared = -pull * (n_places - n_nearer) / n_tied
        for i in range(lo, hi):  # tied rows were marked negative
            values[at(i)] *= pull if values[at(i)] > 0 else shared
    n_found[b, q] = hi
