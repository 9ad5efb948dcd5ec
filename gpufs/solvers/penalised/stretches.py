"""The kernel that solves a stretch of each problem's penalties on its pool of variables."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import leader, routine, share, store, wide_team_kernel
from gpufs.solvers.penalised.active_set import (
    Penalty,
    Point,
    Pool,
    Progress,
    Room,
    minimise,
    predict,
)
from gpufs.solvers.penalised.losses import Loss, differentiate
from gpufs.solvers.penalised.problems import Problems
from gpufs.solvers.penalised.standardised import Columns, gather

OPEN, SOLVED, FULL, STUCK = range(4)


class Schedule(NamedTuple):
    """Each is (n_problems, n_steps). See `Penalty`."""

    lasso: Array
    ridge: Array
    tolerance: Array


class State(NamedTuple):
    """How far each problem has come, and its pool for the next stretch."""

    status: Array  # FULL if a solution had no room
    n_steps_done: Array  # those that are proved optimal over all columns
    n_active: Array
    pool_size: Array
    variables: Array  # (n_problems, room) int64, in the order of a `Pool`
    weights: Array  # (n_problems, capacity): where the active ones start from
    predictor: Array  # (n_problems, most_rows): of the first output, at the latest solution


class Solutions(NamedTuple):
    """For each problem and step, the active variables in the order of a `Pool`."""

    n_active: Array  # (n_problems, n_steps) int64
    variables: Array  # (n_problems, n_steps, capacity) int32
    weights: Array  # the same shape, on the standardised columns


class Stretch(NamedTuple):
    """One round's work. Its tasks are the problems that are still open.

    Residuals are in units of their step's whole penalty. The anchors are those of the first and the
    last step, or of the only one, spread over all the table's samples.
    """

    problem: Array  # (n_tasks,) int64
    residuals: Array  # (n_tasks, length, most_outputs, most_rows)
    anchors: Array  # (n_tasks, n_anchors, most_outputs, n_samples), all 0 to begin with


class Workspace(NamedTuple):
    Z: Array  # (room, most_rows)
    labels: Array  # (2, room) int64
    per_variable: Array  # (7, room)
    per_row: Array  # (6, most_outputs or CURVATURE_ROWS, most_rows)
    W: Array
    totals: Array  # (N_CHUNKS,)


@routine
def count_unpenalised(problems: Problems, problem: int) -> int:
    """Classes' predictors matter only by their differences, so the last has no such variable."""
    return problems.n_unpenalised[problem] * max(problems.n_outputs[problem] - 1, 1)


@wide_team_kernel
def advance(
    task: int,
    slot: int,
    columns: Columns,
    problems: Problems,
    schedule: Schedule,
    state: State,
    stretch: Stretch,
    solutions: Solutions,
    work: Workspace,
) -> None:
    p = stretch.problem[task]
    n_rows, n_outputs = problems.n_rows[p], problems.n_outputs[p]
    rows, weight = problems.rows[p, :n_rows], problems.weight[p]
    target, deaths = problems.target[p], problems.deaths[p]
    loss = Loss(problems.loss[p], n_outputs, n_rows, weight, target, deaths, work.totals[slot])
    labels, each, per_row = work.labels[slot], work.per_variable[slot], work.per_row[slot]
    n_unpenalised, size = count_unpenalised(problems, p), state.pool_size[p]
    pool = Pool(n_unpenalised, size, work.Z[slot], labels[0], labels[1], each[0], each[1])
    point = Point(per_row[0], per_row[1], per_row[2])
    W, factored_at, change, curved = work.W[slot], per_row[3], per_row[4], per_row[5]
    room = Room(W, factored_at, change, curved, each[2], each[3], each[4], each[5], each[6])

    _fill_pool(problems, state, p, pool)
    variables = pool.variable[n_unpenalised:size]
    Z, outputs = pool.Z[n_unpenalised:], pool.output[n_unpenalised:]
    gather(columns, problems.resample[p], rows, variables, Z, outputs)
    predict(loss, pool, pool.weight, state.n_active[p], point.predictor)
    differentiate(loss, point.predictor, point.residual, point.curvature)

    none: Any = np.int64(0)  # for a literal, the solver would be compiled a second time
    progress = Progress(state.n_active[p], none, none, size >= 0)
    first = state.n_steps_done[p]
    length = min(stretch.residuals.shape[1], schedule.lasso.shape[1] - first)
    for offset in range(length):
        step = first + offset
        lasso, ridge = schedule.lasso[p, step], schedule.ridge[p, step]
        penalty = Penalty(lasso, ridge, schedule.tolerance[p, step])
        progress = minimise(loss, penalty, pool, point, room, progress)
        n_active = progress.n_active
        if not progress.solved or n_active > solutions.weights.shape[2]:
            store(state.status, p, FULL if progress.solved else STUCK)
            return
        if leader():
            solutions.n_active[p, step] = n_active
        for a in share(n_active):
            solutions.variables[p, step, a] = pool.variable[a]
            solutions.weights[p, step, a] = pool.weight[a]
        for k in range(n_outputs):
            kept, unit = stretch.residuals[task, offset, k], 1 / (lasso + ridge)
            for i in share(n_rows):
                kept[i] = point.residual[k, i] * unit

    for i in share(n_rows):
        state.predictor[p, i] = point.predictor[0, i]
    for anchor in range(stretch.anchors.shape[1]):
        for k in range(n_outputs):
            residual = stretch.residuals[task, anchor * (length - 1), k]
            for i in share(n_rows):
                if weight[i] > 0:
                    stretch.anchors[task, anchor, k, rows[i]] = residual[i]
    store(state.status, p, OPEN)


@routine
def _fill_pool(problems: Problems, state: State, p: int, pool: Pool) -> None:
    """With all but the cells and outputs of the penalised variables."""
    n_each = problems.n_unpenalised[p]
    for a in range(pool.n_unpenalised):
        for i in share(problems.n_rows[p]):
            pool.Z[a, i] = problems.unpenalised[p, a % n_each, i]
    for a in share(pool.n_unpenalised):
        pool.output[a] = a // n_each
    for a in share(pool.size):
        weight = state.weights[p, a] if a < state.n_active[p] else 0.0
        pool.variable[a], pool.weight[a] = state.variables[p, a], weight
        pool.sign[a] = 0.0 if a < pool.n_unpenalised else math.copysign(1.0, weight)
