"""Cox's proportional hazards with a ridge penalty, and Breslow's rule for tied times."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import (
    add_scaled,
    at,
    dot,
    fill,
    leader,
    routine,
    share,
    sync,
    team_kernel,
    team_min,
    team_sum,
)
from gpufs.core.outcome import Survival
from gpufs.models.regression.linear_predictor import AUTO, Coefficients, LinearPredictor, Training
from gpufs.models.split import Lists, marked

PRIOR_SPREAD = math.log(2)  # of the risk: samples one standard deviation apart differ twofold
TOLERANCE = 1e-8  # of the gradient's length, for each event
MOST_STEPS = 5000  # `auto` takes a few dozen
LEAST_LOG = -300.0  # of a hazard over the highest, so that no risk set's total is 0


@dataclass(frozen=True)
class Cox(LinearPredictor):
    """The loss is minus the log partial likelihood. A risk is a log hazard ratio to the mean row.

    `auto` is the normal prior under which unrelated inputs, however many, give the risk a spread of
    `PRIOR_SPREAD`. So a longer list is shrunk more, and more events count for more.
    """

    title = "Ridge Cox model"
    outcomes = (Survival,)

    def solve(self, training: Training) -> Coefficients:
        device, (n_resamples, n_sizes, n_columns) = training.device, training.inside.shape
        penalties = np.count_nonzero(training.inside, axis=2) / PRIOR_SPREAD**2
        if self.penalty != AUTO:
            penalties[:] = self.penalty
        weights = device.zeros(training.inside.shape)
        device.launch(
            _minimise,
            n_resamples * n_sizes,
            training.inputs,
            Timeline(*map(device.put, _timeline(training))),
            marked(device, training.inside),
            device.put(penalties),
            weights,
            Scratch((len(PerRow._fields), training.counts.shape[1])),
            Scratch((4, n_columns + 1)),
        )
        return Coefficients(weights, np.zeros(n_resamples))

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 4 * super().cost(n_samples, n_classes)


class Timeline(NamedTuple):
    """Each is (n_resamples, most_rows), or one resample's row of that."""

    counts: Array
    events: Array  # the counts of the rows that have the event
    order: Array  # the rows, latest first, so that a risk set is all up to some place
    closing: Array  # at the last place of each time, its events; elsewhere 0


class PerRow(NamedTuple):
    """A task's working vectors."""

    risks: Array
    change: Array  # of the risks, along the direction
    hazards: Array  # times the counts
    inverse_totals: Array  # of the hazards in the risk set, by place in time
    residuals: Array  # the events, less those expected


def _timeline(training: Training) -> Timeline:
    time, events = training.values["time"], training.counts * training.values["event"]
    order = np.argsort(-time, axis=1, kind="stable")
    is_last = np.diff(np.take_along_axis(time, order, axis=1), append=-np.inf) != 0
    so_far = is_last * np.take_along_axis(events, order, axis=1).cumsum(axis=1)
    closing = np.diff(np.maximum.accumulate(so_far, axis=1), prepend=0)
    return Timeline(training.counts, events, order, closing)


@team_kernel
def _minimise(
    task: int,
    slot: int,
    inputs: Array,
    timelines: Timeline,
    lists: Lists,
    penalties: Array,
    all_weights: Array,
    row_scratch: Array,
    column_scratch: Array,
) -> None:
    """One subset of one resample, by Polak and Ribière's conjugate gradients."""
    b, s = task // penalties.shape[1], task % penalties.shape[1]
    X, penalty = inputs[b], penalties[b, s]
    columns = lists.entries[lists.starts[task] : lists.starts[task + 1]]
    line = Timeline(
        timelines.counts[b], timelines.events[b], timelines.order[b], timelines.closing[b]
    )
    space, vectors = row_scratch[slot], column_scratch[slot]
    rows = PerRow(space[0], space[1], space[2], space[3], space[4])
    weights, direction, descent, previous = vectors[0], vectors[1], vectors[2], vectors[3]
    n, k = len(line.counts), len(columns)
    fill(rows.risks, 0.0, n)
    for vector in range(4):
        fill(vectors[vector], 0.0, k)
    n_events, last_square = _total(line.events), math.inf
    for _ in range(MOST_STEPS):
        _update_residuals(line, rows)
        for j in range(k):
            product = dot(X[at(columns[j])], rows.residuals, n)
            if leader():
                previous[j], descent[j] = descent[j], product - penalty * weights[j]
        sync()
        square = dot(descent, descent, k)
        if square <= (TOLERANCE * n_events) ** 2:
            break
        momentum = max(square - dot(descent, previous, k), 0.0) / last_square
        for j in share(k):
            direction[j] = descent[j] + momentum * direction[j]
        last_square = square
        sync()
        fill(rows.change, 0.0, n)
        for j in range(k):
            add_scaled(rows.change, direction[j], X[at(columns[j])], n)
        curvature = _curvature(line, rows) + penalty * dot(direction, direction, k)
        step = _safe_step(dot(descent, direction, k) / curvature, rows.change)
        add_scaled(weights, step, direction, k)
        add_scaled(rows.risks, step, rows.change, n)
    for j in share(k):
        all_weights[b, s, columns[j]] = weights[j]
    sync()


@routine
def _total(values: Array) -> float:
    total = 0.0
    for i in share(len(values)):
        total += values[i]
    return team_sum(total)


@routine
def _highest(values: Array, sign: float) -> float:
    """Of the values times the sign."""
    highest = -math.inf
    for i in share(len(values)):
        highest = max(highest, sign * values[i])
    return -team_min(-highest)


@routine
def _update_residuals(line: Timeline, rows: PerRow) -> None:
    """And the hazards, from the risks."""
    n, highest = len(line.counts), _highest(rows.risks, 1.0)
    for i in share(n):
        rows.hazards[i] = line.counts[i] * math.exp(max(rows.risks[i] - highest, LEAST_LOG))
    sync()
    if leader():
        total = baseline = 0.0
        for place in range(n):
            total += rows.hazards[at(line.order[place])]
            rows.inverse_totals[place] = 1 / total if total > 0 else 0.0
        for place in range(n - 1, -1, -1):
            i = at(line.order[at(place)])
            baseline += line.closing[at(place)] * rows.inverse_totals[at(place)]
            rows.residuals[i] = line.events[i] - rows.hazards[i] * baseline
    sync()


@routine
def _curvature(line: Timeline, rows: PerRow) -> float:
    """Of the loss along the direction: the variance of the change in each event's risk set."""
    sync()
    total = running = 0.0
    for i in share(len(line.counts)):
        total += (line.events[i] - rows.residuals[i]) * rows.change[i] ** 2
    if leader():
        for place in range(len(line.counts)):
            row = at(line.order[place])
            running += rows.hazards[row] * rows.change[row]
            total -= line.closing[place] * (running * rows.inverse_totals[place]) ** 2
    return max(team_sum(total), 0.0)


@routine
def _safe_step(newton: float, change: Array) -> float:
    """Newton's step, cut so that the loss must fall.

    Along the way, the curvature grows at most by the exponential of the range of the change.
    """
    reach = abs(newton) * (_highest(change, 1.0) + _highest(change, -1.0))
    return newton * math.log1p(reach) / reach if reach > 0 else newton
