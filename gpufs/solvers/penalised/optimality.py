"""The kernel that checks a stretch's solutions against all columns, and chooses the next pools.

The gradients of the first and the last solution come from the product with the table. A residual
in between lies near the line that joins theirs, and its distance from that line bounds how far any
gradient can stray. So only the few columns that this leaves in doubt are worked out at each step.
"""

import math
from typing import NamedTuple

from gpufs.backend import Array
from gpufs.backend.kernels import (
    add_scaled,
    fill,
    finite_routine,
    leader,
    routine,
    share,
    store,
    sync,
    team_min,
    team_sum,
    wide_team_kernel,
)
from gpufs.solvers.penalised.problems import Problems
from gpufs.solvers.penalised.standardised import FAR, Columns, cell, gather
from gpufs.solvers.penalised.stretches import (
    OPEN,
    SOLVED,
    Schedule,
    Solutions,
    State,
    Stretch,
    count_unpenalised,
)
from gpufs.solvers.penalised.team_algebra import bar_for, largest, list_above, own_dot

FORESIGHT = 0.5  # of a stretch: how far gradients are extrapolated to choose candidates
SKIPPED = -1.0  # below every size of a gradient


class Products(NamedTuple):
    """Of the anchors. Each is (n_tasks, n_anchors, most_outputs, columns)."""

    cells: Array  # with the design, where a missing cell counts as 0
    gaps: Array  # with the indicators of missing cells, for the last columns, which may have any


class Checked(NamedTuple):
    """One problem's stretch."""

    resample: int
    n_outputs: int
    rows: Array
    residuals: Array  # (length, most_outputs, most_rows)


class Workspace(NamedTuple):
    sizes: Array  # (2, most variables)
    doubtful: Array  # (most variables,) int64
    Z: Array  # (a batch of doubtful variables, most_rows)
    outputs: Array  # (that batch,) int64
    counts: Array  # (N_CHUNKS,) int64


class Given(NamedTuple):
    """What a review needs beyond the arguments of `advance`."""

    products: Products
    n_candidates: int  # in the next pool, for each output
    goes_on: bool  # to another schedule; only then does a problem that is done get a new pool
    gradients: Array  # receives the size of each column's largest at the last step
    work: Workspace


@wide_team_kernel
def review(
    task: int,
    slot: int,
    columns: Columns,
    problems: Problems,
    schedule: Schedule,
    state: State,
    stretch: Stretch,
    solutions: Solutions,
    given: Given,
) -> None:
    products, n_candidates, goes_on, gradients, work = given
    p = stretch.problem[task]
    if state.status[p] != OPEN:
        return
    first, n_steps = state.n_steps_done[p], schedule.lasso.shape[1]
    length = min(stretch.residuals.shape[1], n_steps - first)
    n_outputs, n_columns = problems.n_outputs[p], columns.mean.shape[1]
    rows = problems.rows[p, : problems.n_rows[p]]
    own = Checked(problems.resample[p], n_outputs, rows, stretch.residuals[task, :length])
    reach = work.sizes[slot, 0, : n_outputs * n_columns]  # the most, at either anchor
    promise = work.sizes[slot, 1, : n_outputs * n_columns]  # or a little further along the path
    _correct(columns, own, products.cells[task], products.gaps[task])
    scale = columns.scale[own.resample]
    _measure(scale, n_outputs, products.cells[task], reach, promise)

    n_unpenalised = count_unpenalised(problems, p)
    old_pool = state.variables[p, n_unpenalised : state.pool_size[p]]
    for a in share(len(old_pool)):
        reach[old_pool[a]] = SKIPPED
    lowest = math.inf
    for offset in range(length):
        lowest = min(lowest, _allowed(schedule, p, first + offset))
    bar = max(lowest - _straying(own, problems.weight[p]), 0.0)
    doubtful = work.doubtful[slot]
    n_doubtful = list_above(reach, bar, doubtful, work.counts[slot])

    # The first step at which any of them breaches its condition. Those that do go first next time.
    n_good, highest = length, largest(promise)
    Z, outputs = work.Z[slot], work.outputs[slot]
    for lo in range(0, n_doubtful, len(Z)):
        some = doubtful[lo : min(lo + len(Z), n_doubtful)]
        gather(columns, own.resample, rows, some, Z, outputs)
        for a in share(len(some)):
            for offset in range(length):
                size = abs(own_dot(Z[a], own.residuals[offset, outputs[a]], len(rows)))
                if size > _allowed(schedule, p, first + offset):
                    n_good = min(n_good, offset)
                    promise[some[a]] += highest * (length - offset)
                    break
    n_good = int(team_min(n_good))

    is_done = first + n_good == n_steps
    if is_done:
        unit = schedule.lasso[p, n_steps - 1] + schedule.ridge[p, n_steps - 1]
        _keep_sizes(scale, unit, n_outputs, products.cells[task], gradients[p])
        if not goes_on:
            store(state.status, p, SOLVED)
            return
    start = first + min(n_good, length - 1)
    n_active = solutions.n_active[p, start]
    for a in share(n_active):
        state.variables[p, a] = solutions.variables[p, start, a]
        state.weights[p, a] = solutions.weights[p, start, a]
        if a >= n_unpenalised:
            promise[solutions.variables[p, start, a]] = SKIPPED
    sync()
    most = max(n_candidates * n_outputs, n_active, len(rows) // 2)
    bar = bar_for(promise, most, 0.0, highest * (1 + length - n_good))
    candidates = state.variables[p, n_active : n_active + most]
    n_chosen = list_above(promise, bar, candidates, work.counts[slot])
    if leader():
        state.n_steps_done[p], state.status[p] = first + n_good, SOLVED if is_done else OPEN
        state.n_active[p], state.pool_size[p] = n_active, n_active + n_chosen


@routine
def _allowed(schedule: Schedule, p: int, step: int) -> float:
    """The largest gradient of a variable at 0, in units of the step's whole penalty."""
    lasso = schedule.lasso[p, step]
    return (lasso + schedule.tolerance[p, step]) / (lasso + schedule.ridge[p, step])


@routine
def _correct(columns: Columns, own: Checked, cells: Array, gaps: Array) -> None:
    """Make the products those of centred columns whose missing cells hold the mean."""
    mean, scale = columns.mean[own.resample], columns.scale[own.resample]
    n_complete = len(mean) - gaps.shape[2]
    for anchor in range(len(cells)):
        for k in range(own.n_outputs):
            residual, total = own.residuals[anchor * (len(own.residuals) - 1), k], 0.0
            for i in share(len(own.rows)):
                total += residual[i]
            add_scaled(cells[anchor, k], -team_sum(total), mean, len(mean))
            sync()
            gappy, gappy_mean = cells[anchor, k, n_complete:], mean[n_complete:]
            for j in share(len(gappy)):
                gappy[j] += gappy_mean[j] * gaps[anchor, k, j]
            sync()
            for j in share(len(mean) if columns.any_far[own.resample] else 0):
                if abs(mean[j]) * scale[j] > FAR:
                    total = 0.0
                    for i in range(len(own.rows)):
                        total += residual[i] * cell(columns, own.rows[i], j, mean[j], 1.0)
                    cells[anchor, k, j] = total
    sync()


@finite_routine
def _measure(scale: Array, n_outputs: int, cells: Array, reach: Array, promise: Array) -> None:
    n_columns = len(scale)
    for k in range(n_outputs):
        early, late = cells[0, k], cells[len(cells) - 1, k]
        own_reach, own_promise = reach[k * n_columns :], promise[k * n_columns :]
        for j in share(n_columns):
            ahead = late[j] + FORESIGHT * (late[j] - early[j])
            size = max(abs(early[j]), abs(late[j]))
            own_reach[j] = size * scale[j]
            own_promise[j] = max(size, abs(ahead)) * scale[j]
    sync()


@finite_routine
def _keep_sizes(scale: Array, unit: float, n_outputs: int, cells: Array, out: Array) -> None:
    fill(out, 0.0, len(out))
    for k in range(n_outputs):
        late = cells[len(cells) - 1, k]
        for j in share(len(out)):
            out[j] = max(out[j], abs(late[j]) * scale[j] * unit)


@routine
def _straying(own: Checked, weight: Array) -> float:
    """The furthest that a residual lies from the line between the first and the last.

    Under this norm, that bounds its effect on the gradient of any standardised column.
    """
    furthest, last = 0.0, len(own.residuals) - 1
    for k in range(own.n_outputs):
        early, late = own.residuals[0, k], own.residuals[last, k]
        for offset in range(1, last):
            between, way, squares = own.residuals[offset, k], offset / last, 0.0
            for i in share(len(own.rows)):
                gap = between[i] - early[i] - way * (late[i] - early[i])
                squares += gap * gap / max(weight[i], 1e-300)
            furthest = max(furthest, team_sum(squares))
    return math.sqrt(furthest)
