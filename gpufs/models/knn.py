"""Nearest neighbours, on columns scaled to their range in the training rows."""

import math
from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import (
    fill,
    finite_routine,
    leader,
    routine,
    share,
    sync,
    team_kernel,
    team_min,
    team_sum,
)
from gpufs.core.table import DISTANCE_TIE
from gpufs.models.model import Classifier
from gpufs.models.split import Split, marked, previous
from gpufs.parameters import check_whole

FAR = 1e300  # beyond any squared distance
LARGEST_GAP = 1e140


@dataclass(frozen=True)
class KNN(Classifier):
    title = "KNN"
    n_neighbors: int = 1

    def __post_init__(self) -> None:
        check_whole("knn.n_neighbors", self.n_neighbors, 1)

    def evidence(self, split: Split) -> Array:
        """Votes. All rows tied with the last neighbour have one."""
        batch, device, inside = split.batch, split.device, split.subsets.inside
        # Taking a column's terms out again would leave rounding error where rows should tie.
        before = previous(inside)
        afresh = np.any(before & ~inside, axis=2)
        starts, entering = marked(inside & (~before | afresh[:, :, None]))
        votes = split.new_evidence()
        device.launch(
            _vote,
            split.n_resamples * split.n_test,
            *(split.train, split.test, split.low, split.scale, split.has_gaps, split.categorical),
            *(batch.weights, batch.starts, *map(device.put, (afresh, starts, entering))),
            *(int(self.n_neighbors), votes, Scratch((batch.most_rows,))),
        )
        return votes


@routine
def _gap(x: float, y: float, low: float, scale: float, categorical: bool) -> float:
    """Between two cells, either of which may be missing."""
    z = ((y if math.isnan(x) else x) - low) * scale
    unknown = 1.0 if math.isnan(z) else max(z, 1 - z)
    numeric = unknown if math.isnan(x - y) else (x - y) * scale
    return (0.0 if x == y else 1.0) if categorical else numeric


@finite_routine
def _nearest_beyond(distance: Array, n_rows: int, floor: float) -> float:
    least = FAR
    for i in share(n_rows):
        least = min(least, distance[i] if distance[i] > floor else FAR)
    return team_min(least)


@routine
def _rows_within(distance: Array, weights: Array, reach: float) -> float:
    total = 0.0
    for i in share(len(distance)):
        weight = weights[i]
        total += weight if distance[i] <= reach else 0.0
    return team_sum(total)


@team_kernel
def _vote(
    task: int, slot: int, train: Array, test: Array, low: Array, scale: Array, has_gaps: Array,
    categorical: Array, all_weights: Array, starts: Array, afresh: Array, first: Array,
    entering: Array, n_neighbors: int, votes: Array, scratch: Array,
) -> None:  # fmt: skip
    """One test row of one resample, at every size."""
    b, t = task // test.shape[2], task % test.shape[2]
    n_sizes, n_classes = votes.shape[1], votes.shape[3]
    n_rows, weights = starts[b, n_classes], all_weights[b]
    distance = scratch[slot, :n_rows]
    for s in range(n_sizes):
        if s == 0 or afresh[b, s]:
            fill(distance, 0.0, n_rows)
        for entry in range(first[b * n_sizes + s], first[b * n_sizes + s + 1]):
            u = entering[entry]
            column, base, factor, levels = train[b, u], low[b, u], scale[b, u], categorical[b, u]
            x = test[b, u, t]
            if abs(x - base) * factor > LARGEST_GAP:
                x = base + LARGEST_GAP / factor
            if levels or has_gaps[b, u] or math.isnan(x):
                for i in share(n_rows):
                    distance[i] += _gap(x, column[i], base, factor, levels) ** 2
            else:
                for i in share(n_rows):
                    distance[i] += ((x - column[i]) * factor) ** 2
        reach = _nearest_beyond(distance, n_rows, -1.0)
        while n_neighbors > 1 and reach < FAR:
            if _rows_within(distance, weights, reach) >= n_neighbors:
                break
            reach = _nearest_beyond(distance, n_rows, reach)
        reach *= 1 + 2 * DISTANCE_TIE
        sync()
        for c in range(n_classes):
            lo, hi = starts[b, c], starts[b, c + 1]
            count = _rows_within(distance[lo:hi], weights[lo:hi], reach)
            if leader():
                votes[b, s, t, c] = count
