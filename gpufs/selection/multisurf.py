"""MultiSURF (Urbanowicz et al. 2018): Relief with each row's own radius, and no parameter."""

import math
from dataclasses import dataclass

from gpufs.backend import Array
from gpufs.backend.kernels import at, kernel
from gpufs.batch import Batch
from gpufs.selection.relief import Neighbours, Relief, all_distances
from gpufs.table import DISTANCE_TIE


@dataclass(frozen=True)
class MultiSURF(Relief):
    """A row's neighbours are nearer than its mean distance less half their standard deviation."""

    title = "MultiSURF"

    def neighbours(self, batch: Batch, queries: slice) -> Neighbours:
        found = all_distances(batch, queries)
        n_tasks = batch.n_resamples * found.pulls.shape[1]
        batch.device.launch(
            _within_radius, n_tasks, batch.weights, batch.starts, queries.start, *found
        )
        return found


@kernel
def _within_radius(
    task: int, slot: int, weights: Array, starts: Array, first_query: int, pulls: Array,
    all_places: Array, n_found: Array,
) -> None:  # fmt: skip
    """Replace one query's distances by its neighbours' weights, as skrebate has them.

    Hits share -1. Misses share 1 with two classes; with more, a class's misses weigh in
    proportion to their number.
    """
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
    found, misses, n_other_classes = 0, 0.0, 0
    for c in range(starts.shape[1] - 1):
        begin, near = found, 0.0
        for i in range(starts[b, c], starts[b, c + 1]):
            draws = copies[i] - (1 if i == query else 0)
            if values[i] < radius and draws > 0:
                values[at(found)], places[at(found)] = draws, i
                found, near = found + 1, near + draws
        own = starts[b, c] <= query < starts[b, c + 1]
        for i in range(begin, found):
            values[i] *= -1 / near if own else near
        misses += 0.0 if own else near
        n_other_classes += 1 if not own and starts[b, c + 1] > starts[b, c] else 0
    for i in range(found):
        values[i] *= copies[query] / (n_others + 1)
        values[i] *= n_other_classes / misses**2 if values[i] > 0 else 1.0
    n_found[b, q] = found
