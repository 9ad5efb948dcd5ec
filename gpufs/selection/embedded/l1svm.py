"""A linear SVM with squared hinge loss and an L1 penalty, one class against the rest.

It minimises sum |w| + C sum count max(0, 1 - label (w.z + intercept))^2 on standardised columns.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import share, store, sync, team_kernel, team_sum
from gpufs.core.batch import Batch
from gpufs.core.table import Table
from gpufs.errors import InputError
from gpufs.parameters import check_number
from gpufs.selection.embedded.penalised_fits import in_blocks, standardised_columns
from gpufs.selection.method import Evaluation, Method
from gpufs.solvers.penalised.problems import Problems, one_against_rest
from gpufs.solvers.penalised.stretches import Schedule, Solutions
from gpufs.solvers.penalised.working_set import NotConverged, WorkingSet

EASY_C = 10.0  # a larger C is reached by tenfold steps, each from the solution of the last
N_CANDIDATES = 128  # fewer than along a path, since there is one solution to find


class Solution(NamedTuple):
    weights: Array  # (n_resamples, columns of the design): absolute, summed over classes
    gradients: Array  # the same shape: absolute, the largest over classes
    objective: Array  # (n_resamples,), summed over classes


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
        device, table = batch.device, batch.table.all_columns()
        columns = batch.shared(standardised_columns)
        all_problems = one_against_rest(batch.resamples)
        n_each = len(all_problems.resample) // batch.n_resamples
        n_stages = 1 + max(0, math.ceil(math.log10(self.C / EASY_C)))
        stages = self.C / 10.0 ** np.arange(n_stages)[::-1]
        n_draws = batch.resamples.counts.sum(axis=1, keepdims=True)

        def fit(problems: Problems) -> Solution:
            lasso = 1 / (2 * stages * n_draws[problems.resample])  # the solver's loss is a mean
            solver = WorkingSet(table, columns, problems, N_CANDIDATES)
            solutions = solver.follow(Schedule(lasso, 0 * lasso, self.tol * lasso))
            shape = (len(lasso) // n_each, columns.mean.shape[1])
            out = Solution(device.zeros(shape), device.zeros(shape), device.zeros(shape[:1]))
            fitted = (solver.problems, solutions, solver.state.predictor, solver.gradients)
            device.launch(_sum_classes, shape[0], *fitted, device.put(lasso[:, -1]), out)
            return out

        try:
            return Solution._make(in_blocks(batch, all_problems, n_stages, fit))
        except NotConverged:
            raise InputError(
                f"L1SVM cannot reach tol={self.tol:g} with C={self.C:g} on this table. "
                "Raise tol or lower C."
            ) from None


@team_kernel
def _sum_classes(
    b: int,
    slot: int,
    problems: Problems,
    solutions: Solutions,
    predictor: Array,
    gradients: Array,
    penalty: Array,
    out: Solution,
) -> None:
    """One resample's last solutions, in units where the penalty is 1."""
    n_each, last = len(penalty) // len(out.objective), solutions.n_active.shape[1] - 1
    objective = 0.0
    for p in range(b * n_each, (b + 1) * n_each):
        if problems.n_outputs[p] == 0:
            continue
        n_unpenalised, n_active = problems.n_unpenalised[p], solutions.n_active[p, last]
        variables, weights = solutions.variables[p, last], solutions.weights[p, last]
        for i in share(problems.n_rows[p]):
            slack = max(1 - problems.target[p, i] * predictor[p, i], 0.0)
            objective += 0.5 * problems.weight[p, i] * slack * slack / penalty[p]
        for a in share(n_active):
            if a >= n_unpenalised:
                objective += abs(weights[a])
                out.weights[b, variables[a]] += abs(weights[a])
                gradients[p, variables[a]] = penalty[p]  # its value at the optimum
        sync()
        own, largest, unit = gradients[p], out.gradients[b], 1 / penalty[p]
        for j in share(len(own)):
            largest[j] = max(largest[j], own[j] * unit)
    store(out.objective, b, team_sum(objective))
