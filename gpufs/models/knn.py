"""Nearest neighbours, on columns scaled to their range in the training rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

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
from gpufs.core.rows import Rows, State
from gpufs.core.table import DISTANCE_TIE
from gpufs.models.decisions import absent_last, from_neighbours, nearest_of_each
from gpufs.models.model import Answers
from gpufs.models.numbering import Renumbering
from gpufs.models.split import Cells, Draws, Lists, Ranges, Split, marked, previous, range_of
from gpufs.models.states import check_columns, index, part
from gpufs.parameters import check_whole

FAR = 1e300  # beyond any squared distance
LARGEST_GAP = 1e140


class Columns(NamedTuple):
    ranges: Ranges
    categorical: Array  # (n_resamples, n_places)


class Growth(NamedTuple):
    """How each subset is reached from the one before."""

    afresh: Array  # (n_resamples, n_sizes): whether it starts again from no columns
    entering: Lists  # the places that it adds


class Tally(NamedTuple):
    """The arrays are (n_resamples, n_sizes, n_test, n_classes)."""

    votes: Array
    nearest: Array  # the squared distance to each class's nearest row
    with_nearest: int  # 0 if that is not wanted, and its array is a dummy


@dataclass(frozen=True)
class KNN(Renumbering):
    """All rows tied with the last neighbour have a vote.

    The state has the training `rows` with their `classes`, and the `class_sizes`. It marks the
    columns that are `categorical`, and those that are `used`.
    """

    title = "KNN"
    n_neighbors: int = 1

    def __post_init__(self) -> None:
        check_whole("knn.n_neighbors", self.n_neighbors, 1)

    def numbered_fit(self, rows: Rows) -> State:
        return {
            "class_sizes": rows.outcome.stratum_sizes,
            "rows": rows.X,
            "classes": rows.outcome.strata,
            "categorical": rows.n_levels > 0,
            "used": np.ones(rows.X.shape[1], bool),
        }

    def numbered_decision(self, state: State, X: np.ndarray) -> np.ndarray:
        return absent_last(from_neighbours(*self._neighbours(state, X)), state["class_sizes"])

    def numbered_votes(self, state: State, X: np.ndarray) -> np.ndarray:
        return self._neighbours(state, X)[0]

    @property
    def decisions_break_ties(self) -> bool:
        """A single neighbour ties only with rows that are just as near."""
        return self.n_neighbors > 1

    def without(self, state: State, absent: np.ndarray) -> State:
        return state | {"used": np.logical_and(part(state, "used", len(absent)), ~absent)}

    def _neighbours(self, state: State, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's votes, and the squared distance to its nearest row."""
        n_classes, rows = len(part(state, "class_sizes", None)), part(state, "rows", None, None)
        n_rows, n_columns = rows.shape
        check_columns(X, n_columns)
        classes = index(state, "classes", n_rows, range(n_classes))
        categorical = part(state, "categorical", n_columns)
        low, scale = range_of(rows)
        squares = np.zeros((len(X), n_rows))
        for j in np.flatnonzero(part(state, "used", n_columns)):
            if categorical[j]:
                squares += X[:, j, None] != rows[:, j]
            else:
                squares += _numeric_gaps(X[:, j, None], rows[:, j], low[j], scale[j]) ** 2
        last = min(self.n_neighbors, n_rows) - 1
        reach = np.partition(squares, last, axis=1)[:, last, None] * (1 + 2 * DISTANCE_TIE)
        votes = (squares <= reach) @ np.eye(n_classes)[classes]
        return votes, nearest_of_each(squares, classes, n_classes)

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        device, inside = split.device, split.subsets.inside
        # Taking a column's terms out again would leave rounding error where rows should tie.
        before = previous(inside)
        afresh = np.any(before & ~inside, axis=2)
        entering = marked(device, inside & (~before | afresh[:, :, None]))
        votes = device.zeros(split.answer_shape)
        nearest = device.zeros(split.answer_shape if with_decisions else (1, 1, 1, 1))
        device.launch(
            _vote,
            split.n_resamples * split.n_test,
            split.cells,
            Columns(split.ranges, split.categorical),
            split.draws,
            Growth(device.put(afresh), entering),
            int(self.n_neighbors),
            Tally(votes, nearest, int(with_decisions)),
            Scratch((split.batch.most_rows,)),
        )
        if not with_decisions:
            return Answers(votes, None)
        return Answers(votes, from_neighbours(device.get(votes), device.get(nearest)))


def _numeric_gaps(test: np.ndarray, train: np.ndarray, low: float, scale: float) -> np.ndarray:
    """`_gap` on the host, between (n, 1) test cells and a column of training cells."""
    with np.errstate(over="ignore"):
        farthest = LARGEST_GAP / scale if scale else math.inf
        test = np.where(np.abs(test - low) > farthest, low + farthest, test)
    known = (np.where(np.isnan(test), train, test) - low) * scale
    unknown = np.where(np.isnan(known), 1.0, np.maximum(known, 1 - known))
    return np.where(np.isnan(test - train), unknown, (test - train) * scale)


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
    task: int,
    slot: int,
    cells: Cells,
    columns: Columns,
    draws: Draws,
    growth: Growth,
    n_neighbors: int,
    tally: Tally,
    scratch: Array,
) -> None:
    """One test row of one resample, at every size."""
    b, t = task // cells.test.shape[2], task % cells.test.shape[2]
    n_sizes, n_classes = tally.votes.shape[1], tally.votes.shape[3]
    weights, starts = draws.weights[b], draws.starts[b]
    ranges, entering, n_rows = columns.ranges, growth.entering, starts[n_classes]
    distance = scratch[slot, :n_rows]
    for s in range(n_sizes):
        if s == 0 or growth.afresh[b, s]:
            fill(distance, 0.0, n_rows)
        step = b * n_sizes + s
        for entry in range(entering.starts[step], entering.starts[step + 1]):
            u = entering.entries[entry]
            column, x = cells.train[b, u], cells.test[b, u, t]
            base, factor, levels = ranges.low[b, u], ranges.scale[b, u], columns.categorical[b, u]
            if abs(x - base) * factor > LARGEST_GAP:
                x = base + LARGEST_GAP / factor
            if levels or ranges.has_gaps[b, u] or math.isnan(x):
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
            lo, hi = starts[c], starts[c + 1]
            count = _rows_within(distance[lo:hi], weights[lo:hi], reach)
            if leader():
                tally.votes[b, s, t, c] = count
            if tally.with_nearest and hi > lo:
                least = _nearest_beyond(distance[lo:hi], hi - lo, -1.0)
                if leader():
                    tally.nearest[b, s, t, c] = least
