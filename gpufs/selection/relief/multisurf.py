"""MultiSURF (Urbanowicz et al. 2018): Relief with each row's own radius, and no parameter."""

import math
from dataclasses import dataclass

from gpufs.backend.kernels import kernel
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import DISTANCE_TIE
from gpufs.selection.relief.distances import distances
from gpufs.selection.relief.weighing import Neighbours, Relief, count_pairs_once, none_yet


@dataclass(frozen=True)
class MultiSURF(Relief):
    """A row's neighbours are nearer than its mean distance less half their standard deviation."""

    title = "MultiSURF"

    def neighbours(self, batch: Batch, queries: slice) -> Neighbours:
        found = none_yet(batch.device, distances(batch, queries))
        n_tasks = batch.n_resamples * found.pulls.shape[1]
        batch.device.launch(_within_radius, n_tasks, batch.drawn, queries.start, found)
        count_pairs_once(batch.device, found, queries.start)
        return found


@kernel
def _within_radius(task: int, slot: int, drawn: Drawn, first_query: int, found: Neighbours) -> None:
    """Replace one query's distances by its neighbours' weights, as skrebate has them.

    Hits share -1. Misses share 1 with two classes; with more, a class's misses weigh in
    proportion to their number.
    """
    pulls, all_places, n_found = found
    weights, starts = drawn.weights, drawn.starts
    b, q = task // pulls.shape[1], task % pulls.shape[1]
    query, n_rows = first_query + q, starts[b, starts.shape[1] - 1]
    if query >= n_rows:
        return
    values, places, copies = pulls[b, q], all_places[b, q], weights[b]
    n_others, total, squares = -1.0, -values[query], 0.0
    for i in range(n_rows):
        n_others, total = n_others + copies[i], total + copies[i] * values[i]
    if n_others == 0:
        return
    mean = total / n_others
    for i in range(n_rows):
        squares += (copies[i] - (1 if i == query else 0)) * (values[i] - mean) ** 2
    radius = (mean - math.sqrt(squares / n_others) / 2) * (1 - DISTANCE_TIE)
    misses, n_other_classes = 0.0, 0
    near_itself = 1.0 if values[query] < radius else 0.0
    for i in range(n_rows):
        draws = copies[i]
        values[i], places[i] = draws if values[i] < radius else 0.0, i
    values[query] -= near_itself
    for c in range(starts.shape[1] - 1):
        members, near = values[starts[b, c] : starts[b, c + 1]], 0.0
        for i in range(len(members)):
            near += members[i]
        own = starts[b, c] <= query < starts[b, c + 1]
        factor = -1 / max(near, 1.0) if own else near
        for i in range(len(members)):
            members[i] *= factor
        misses += 0.0 if own else near
        n_other_classes += 1 if not own and len(members) else 0
    of_query, of_misses = copies[query] / (n_others + 1), n_other_classes / max(misses, 1.0) ** 2
    for i in range(n_rows):
        values[i] *= of_query * of_misses if values[i] > 0 else of_query
    n_found[b, q] = n_rows
