"""The order in which features enter an elastic net as its penalty falls, for any outcome.

So the best `k` are the first `k` to enter, and no one penalty has to suit every size.
"""

from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import share, sync, team_kernel
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.table import Table
from gpufs.errors import InputError
from gpufs.parameters import check_share
from gpufs.selection.embedded.penalised_fits import in_blocks, standardised_columns
from gpufs.selection.method import Evaluation, Method
from gpufs.solvers.penalised.problems import Problems, likelihoods
from gpufs.solvers.penalised.stretches import Schedule, Solutions, count_unpenalised
from gpufs.solvers.penalised.working_set import NotConverged, WorkingSet

SHARES = np.geomspace(1, 0.05, 16)  # of the least penalty that keeps every feature out
TOLERANCE = 1e-10  # of the optimality conditions, as a share of the lasso's penalty
LEAST_TOLERANCE = 1e-13
EXPLAINED = 1e-6  # with no gradient above this, the covariates have left nothing but rounding error


@dataclass(frozen=True)
class ElasticNet(Method):
    """A feature scores between the share at which it first has a weight and the share before.

    For a weight of size w, it gets w / (1 + w) of the way there. One that never enters scores 0.
    """

    title = "Elastic net"
    outcomes = (Classes, Numbers, Survival)
    is_slow = True
    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        if check_share("ElasticNet's l1_ratio", self.l1_ratio) == 0:
            raise InputError("ElasticNet's l1_ratio must be above 0, or every feature would enter.")

    def evaluate(self, batch: Batch) -> Evaluation:
        device, xp, table = batch.device, batch.device.xp, batch.table.all_columns()
        columns = batch.shared(standardised_columns)

        def fit(problems: Problems) -> tuple[Array, Array]:
            solver = WorkingSet(table, columns, problems)
            steepest = device.get(xp.max(solver.gradients, axis=1))
            lasso = np.where(steepest > EXPLAINED, steepest, 1.0)[:, None] * SHARES[1:]
            ridge = lasso * (1 / self.l1_ratio - 1)
            tolerance = np.maximum(TOLERANCE * lasso, LEAST_TOLERANCE)
            solutions = solver.follow(Schedule(lasso, ridge, tolerance))
            scores = device.zeros(solver.gradients.shape)
            device.launch(
                _score, len(lasso), solver.problems, solutions, device.put(SHARES), scores
            )
            return scores, solver.gradients

        try:
            found = in_blocks(batch, likelihoods(batch.resamples), len(SHARES), fit)
        except NotConverged:
            raise InputError(
                f"ElasticNet does not converge with l1_ratio={self.l1_ratio:g} on this table. "
                "Lower l1_ratio, or drop a covariate that all but decides the outcome."
            ) from None
        scores, gradients = (table.ungroup(table.merge_levels(a, xp.maximum)) for a in found)
        return Evaluation(scores, gradients)

    def bytes_per_resample(self, table: Table) -> float:
        return 1.3 * super().bytes_per_resample(table)


@team_kernel
def _score(
    b: int, slot: int, problems: Problems, solutions: Solutions, shares: Array, scores: Array
) -> None:
    """A column has a weight for each output, and lanes take the outputs in turn."""
    n_columns, first = scores.shape[1], count_unpenalised(problems, b)
    for step in range(len(shares) - 1):
        variables, weights = solutions.variables[b, step], solutions.weights[b, step]
        low, high = shares[step + 1], shares[step]
        for k in range(problems.n_outputs[b]):
            for a in share(solutions.n_active[b, step]):
                if a >= first and variables[a] // n_columns == k:
                    j, size = variables[a] - k * n_columns, abs(weights[a])
                    scores[b, j] = max(scores[b, j], low + (high - low) * size / (1 + size))
            sync()
