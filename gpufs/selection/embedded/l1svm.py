"""A linear SVM with squared hinge loss and an L1 penalty, one class against the rest.

It minimises sum |w| + C sum count max(0, 1 - label (w.z + intercept))^2 on standardised columns.
A working set holds the nonzero weights and the columns that most want to become so. One pass over
the table then finds the next columns to add, until none breaks the optimality conditions.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import (
    fill,
    leader,
    routine,
    share,
    store,
    sync,
    team_kernel,
    team_sum,
    weighted_row,
)
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import Table
from gpufs.errors import InputError
from gpufs.parameters import check_number
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.moments import Moments, moments
from gpufs.selection.ordering import select_best
from gpufs.solvers.squared_hinge import Margins, loss, solve

GROWTH = 16  # columns added at a time, or as many as are nonzero
EASY_C = 10.0  # a larger C is reached by tenfold steps, each from the solution of the last
CHUNK = 1024  # columns whose gradients stay in the first-level cache
SOLVED, FULL, STUCK = range(3)


class Solution(NamedTuple):
    weights: Array  # (n_resamples, columns of the design): absolute, summed over classes
    gradients: Array  # the same shape: absolute, the largest over classes
    objective: Array  # (n_resamples,), summed over classes
    status: Array  # (n_resamples,) int64: SOLVED, FULL or STUCK


class Problem(NamedTuple):
    X: Array  # the design
    complete: bool  # whether no cell is missing
    C: float
    tol: float


class Workspace(NamedTuple):
    """For a working set with `room` for that many columns."""

    Z: Array  # (room + 1, most_rows): the members, standardised and signed by the label
    members: Array  # (room + 2,) int64: their columns
    per_member: Array  # (4, room + 1)
    per_row: Array  # (4, most_rows)
    per_column: Array  # (2, columns of the design)
    support: Array  # (most_rows,) int64: the rows inside the margin


@dataclass(frozen=True)
class L1SVM(Method):
    title = "L1-SVM"
    serves_each_class = True
    C: float = 0.1
    tol: float = 1e-6  # the largest breach of the optimality conditions, beside a penalty of 1

    def __post_init__(self) -> None:
        check_number("L1SVM's C", self.C, above=0)
        check_number("L1SVM's tol", self.tol, above=0)

    def evaluate(self, batch: Batch) -> Evaluation:
        table, xp = batch.table, batch.device.xp
        solution = self.solve(batch)
        return Evaluation(
            table.ungroup(table.merge_levels(solution.weights, xp.add)),
            table.ungroup(table.merge_levels(solution.gradients, xp.maximum)),
        )

    def bytes_per_resample(self, table: Table) -> float:
        return 1.3 * super().bytes_per_resample(table)

    def solve(self, batch: Batch) -> Solution:
        device, xp, table = batch.device, batch.device.xp, batch.table
        design = table.all_columns().design  # each pass of the kernel goes over all of it
        problem = Problem(design, not table.has_missing.any(), float(self.C), float(self.tol))
        sums, n_rows, n_columns = batch.shared(moments), batch.most_rows, design.shape[1]
        room = 2 * n_rows + GROWTH  # enough, unless many columns are copies of each other
        while True:
            room = min(room, n_columns)
            solution = Solution(
                weights=device.zeros((batch.n_resamples, n_columns)),
                gradients=device.zeros((batch.n_resamples, n_columns)),
                objective=device.zeros((batch.n_resamples,)),
                status=device.zeros((batch.n_resamples,), "int64"),
            )
            work = Workspace(
                Z=Scratch((room + 1, n_rows)),
                members=Scratch((room + 2,), "int64"),
                per_member=Scratch((4, room + 1)),
                per_row=Scratch((4, n_rows)),
                per_column=Scratch((2, n_columns)),
                support=Scratch((n_rows,), "int64"),
            )
            device.launch(_fit, batch.n_resamples, problem, batch.drawn, sums, solution, work)
            worst = int(xp.max(solution.status))
            if worst == SOLVED:
                return solution
            if worst == STUCK:
                raise InputError(
                    f"L1SVM cannot reach tol={self.tol:g} with C={self.C:g} on this table. "
                    "Raise tol or lower C."
                )
            room *= 4


@team_kernel
def _fit(
    b: int, slot: int, problem: Problem, drawn: Drawn, sums: Moments, out: Solution, work: Workspace
) -> None:
    """One resample. Member 0 of the working set is the intercept."""
    X, complete, C, tol = problem
    weights, gradients, objective, status = out
    rows, counts, starts = drawn.rows[b], drawn.weights, drawn.starts
    n_classes = starts.shape[1] - 1
    n_rows, n_columns = starts[b, n_classes], X.shape[1]
    mean, between = sums.mean[b], sums.between[b]
    Z, members, per_member = work.Z[slot], work.members[slot], work.per_member[slot]
    w, held = per_member[0], per_member[3]
    slack, cost = work.per_row[slot, 0], work.per_row[slot, 1]
    margins = Margins(n_rows, slack, cost, work.per_row[slot, 2])
    gradient, scale = work.per_column[slot, 0], work.per_column[slot, 1]
    for j in share(n_columns):
        squares = between[j] + sums.within[b, j]
        scale[j] = math.sqrt(sums.count[b, j] / squares) if squares > 0 else 0.0
    n_drawn = 0
    for c in range(n_classes):
        n_drawn += 1 if starts[b, c + 1] > starts[b, c] else 0

    for c in range(n_classes if n_drawn > 1 else 0):
        if starts[b, c + 1] == starts[b, c]:
            continue
        for i in share(n_rows):
            Z[0, i] = 1.0 if starts[b, c] <= i < starts[b, c + 1] else -1.0
            slack[i] = 1.0
        store(w, 0, 0.0)
        size: Any = np.int64(1)  # for a literal, the solver would be compiled a second time
        accuracy, stage, known = tol, min(C, EASY_C), complete and n_drawn == 2
        while True:
            for i in share(n_rows):
                cost[i] = 2 * stage * counts[b, i]
            if not solve(Z, size, margins, per_member, accuracy):
                store(status, b, STUCK)
                return
            size = _drop_zeros(Z, members, w, size, n_rows)
            if known:
                _gradient_at_zero(between, scale, Z[0], cost, n_rows, stage, gradient)
            else:
                _gradient(X, rows, mean, scale, Z[0], margins, work.support[slot], gradient)
            known = False
            if leader():
                for a in range(1, size):
                    gradient[members[a]] = 1.0  # its value at the optimum
                depth = min(max(GROWTH, size), n_columns - size + 1)
                if size + depth > Z.shape[0]:
                    status[b] = FULL
                else:
                    members[0] = (
                        select_best(gradient, 1 + tol, depth, members[size:], held) if depth else 0
                    )
            sync()
            if status[b] == FULL:
                return
            n_new = members[0]
            if n_new == 0 and accuracy <= tol:
                if stage == C:
                    break
                stage = min(10 * stage, C)
            accuracy = max(tol, 0.05 * min(held[0] - 1, 1.0)) if n_new else tol
            for a in range(size, size + n_new):
                j = members[a]
                store(w, a, 0.0)
                for i in share(n_rows):
                    z = (X[rows[i], j] - mean[j]) * scale[j]
                    Z[a, i] = 0.0 if math.isnan(z) else z * Z[0, i]
            size += n_new

        total = team_sum(loss(slack, cost, n_rows))
        for j in share(n_columns):
            gradients[b, j] = max(gradients[b, j], gradient[j])
        if leader():
            for a in range(1, size):
                weights[b, members[a]] += abs(w[a])
                total += abs(w[a])
            objective[b] += total
        sync()
        if n_drawn == 2:  # the second class would give the same problem, mirrored
            break


@routine
def _drop_zeros(Z: Array, members: Array, w: Array, size: int, n_rows: int) -> int:
    for a in range(size - 1, 0, -1):
        if w[a] == 0:
            size -= 1
            for i in share(n_rows):
                Z[a, i] = Z[size, i]
            store(members, a, members[size])
            store(w, a, w[size])
    return size


@routine
def _gradient_at_zero(
    between: Array, scale: Array, label: Array, cost: Array, n_rows: int, C: float, out: Array
) -> None:
    """With two classes, no missing cell and no weight yet, it follows from the class means."""
    total = own = 0.0
    for i in share(n_rows):
        total, own = total + cost[i], own + (cost[i] if label[i] > 0 else 0.0)
    total, own = team_sum(total), team_sum(own)
    factor = 8 * C * own * (total - own) / total
    for j in share(len(out)):
        out[j] = math.sqrt(factor * between[j]) * scale[j]
    sync()


@routine
def _centred(x: float, mean: float) -> float:
    return 0.0 if math.isnan(x) else x - mean


@routine
def _gradient(
    X: Array,
    rows: Array,
    mean: Array,
    scale: Array,
    label: Array,
    margins: Margins,
    support: Array,
    out: Array,
) -> None:
    """The size of the loss's gradient in every column. Only rows inside the margin add to it."""
    n_rows, slack, cost, pull = margins
    sync()
    last = -1
    for i in range(n_rows):
        if slack[i] > 0:
            last += 1
            if leader():
                support[last], pull[last] = rows[i], label[i] * cost[i] * slack[i]
    sync()
    inside = support[: last + 1]
    for lo in range(0, len(out), CHUNK):
        hi = min(lo + CHUNK, len(out))
        sums, means, scales = out[lo:hi], mean[lo:hi], scale[lo:hi]
        fill(sums, 0.0, hi - lo)
        for i in range(0, last + 1, 4):
            x0, w0 = weighted_row(X, inside, pull, i)
            x1, w1 = weighted_row(X, inside, pull, i + 1)
            x2, w2 = weighted_row(X, inside, pull, i + 2)
            x3, w3 = weighted_row(X, inside, pull, i + 3)
            x0, x1, x2, x3 = x0[lo:hi], x1[lo:hi], x2[lo:hi], x3[lo:hi]
            for j in share(hi - lo):
                m = means[j]
                two = w0 * _centred(x0[j], m) + w1 * _centred(x1[j], m)
                sums[j] += two + w2 * _centred(x2[j], m) + w3 * _centred(x3[j], m)
        for j in share(hi - lo):
            sums[j] = abs(sums[j]) * scales[j]
    sync()
