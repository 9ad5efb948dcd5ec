"""Solves many penalised problems on one table, each along its own falling penalties.

Every round has three parts.

1. Each open problem solves a stretch of its penalties on a small pool of variables (`stretches`).
2. One matrix product gives the gradients of all those problems in all columns.
3. Each problem keeps the solutions that no column improves, and renews its pool (`optimality`).
"""

from functools import cached_property

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.core.table import DenseTable
from gpufs.solvers.penalised import optimality, stretches
from gpufs.solvers.penalised.active_set import MOST_FACTORED
from gpufs.solvers.penalised.losses import CURVATURE_ROWS
from gpufs.solvers.penalised.optimality import Given, Products, review
from gpufs.solvers.penalised.problems import VECTOR, Problems
from gpufs.solvers.penalised.standardised import Columns, by_column, product
from gpufs.solvers.penalised.stretches import (
    FULL,
    SOLVED,
    STUCK,
    Schedule,
    Solutions,
    State,
    Stretch,
    advance,
)
from gpufs.solvers.penalised.team_algebra import N_CHUNKS

STRETCH = 15  # steps that one round tries
N_CANDIDATES = 192  # in a pool, for each output; or as many as are active, or half the rows
N_DOUBTFUL = 32  # variables that are checked at a time
PROHIBITIVE = 16.0  # a penalty far above any gradient of a mean loss in a standardised column
NULL_TOLERANCE = 1e-11  # of the fit without a penalised variable
TRANSPOSING = 8  # visits to each column, from which a transposed copy of the table pays
MOST_SETBACKS = 1000  # rounds beyond one for each step


class NotConverged(ArithmeticError):
    """Rounding error keeps a problem from its tolerance."""


class WorkingSet:
    """Fits the unpenalised variables when it is made. `follow` then goes on from there.

    `gradients` is (n_problems, n_columns) on the device: the size of the loss's gradient in each
    column at the latest solution, the largest over the outputs.
    """

    def __init__(
        self, table: DenseTable, columns: Columns, problems: Problems, n_candidates: int = 0
    ) -> None:
        self.table, self.device, self.columns = table, table.device, columns
        device = self.device
        self.n_candidates = n_candidates or N_CANDIDATES
        self.problems = Problems._make(map(device.put, problems))
        self._fitted = np.flatnonzero(problems.n_outputs)
        self.n_problems, self._most_rows = problems.rows.shape
        self._most_outputs = max(1, int(problems.n_outputs.max()))
        self._n_columns = columns.mean.shape[1]
        self.n_unpenalised = problems.n_unpenalised * np.maximum(problems.n_outputs - 1, 1)
        most_unpenalised = int(self.n_unpenalised.max())
        self._most_variables = most_unpenalised + self._most_outputs * self._n_columns
        self._capacity = min(most_unpenalised + first_capacity(problems), self._most_variables)
        self.state = State(
            status=device.zeros((self.n_problems,), "int64"),
            n_steps_done=device.zeros((self.n_problems,), "int64"),
            n_active=device.put(self.n_unpenalised.copy()),
            pool_size=device.put(self.n_unpenalised.copy()),
            variables=device.zeros((self.n_problems, self._room), "int64"),
            weights=device.zeros((self.n_problems, self._capacity)),
            predictor=device.zeros(problems.rows.shape),
        )
        self.gradients = device.zeros((self.n_problems, self._n_columns))
        ones = np.ones((self.n_problems, 1))
        self.follow(Schedule(PROHIBITIVE * ones, 0 * ones, NULL_TOLERANCE * ones), goes_on=True)

    def follow(self, schedule: Schedule, goes_on: bool = False) -> Solutions:
        """The solutions at these penalties, which are on the host and should fall.

        It is the solver's last work, unless it `goes_on`.
        """
        device, n_steps = self.device, schedule.lasso.shape[1]
        schedule = Schedule._make(map(device.put, schedule))
        shape = (self.n_problems, n_steps, self._capacity)
        solutions = Solutions(
            device.zeros(shape[:2], "int64"), device.zeros(shape, "int32"), device.zeros(shape)
        )
        self.state = self.state._replace(n_steps_done=device.zeros((self.n_problems,), "int64"))
        still_open = self._fitted
        n_gathered = len(still_open) * self.n_candidates * (2 + n_steps // STRETCH)
        if (
            self.columns.row_stride > 1
            and not goes_on
            and n_gathered > TRANSPOSING * self._n_columns
        ):
            self.columns = by_column(self.columns, self.table)
        for _ in range(n_steps + MOST_SETBACKS):
            if not len(still_open):
                return solutions
            self._round(still_open, schedule, solutions, goes_on)
            status = device.get(self.state.status)[still_open]
            if STUCK in status:
                break
            if FULL in status:
                solutions = self._enlarged(solutions)
            still_open = still_open[status != SOLVED]
        raise NotConverged

    def _round(
        self, still_open: np.ndarray, schedule: Schedule, solutions: Solutions, goes_on: bool
    ) -> None:
        device, n_tasks = self.device, len(still_open)
        length = min(STRETCH, schedule.lasso.shape[1])
        n_outputs, n_rows, room = self._most_outputs, self._most_rows, self._room
        stretch = Stretch(
            problem=device.put(still_open),
            residuals=device.empty((n_tasks, length, n_outputs, n_rows)),
            anchors=device.zeros((n_tasks, min(length, 2), n_outputs, self.table.n_samples)),
        )
        shared = (self.columns, self.problems, schedule, self.state, stretch, solutions)
        width = min(room, MOST_FACTORED)
        solving = stretches.Workspace(
            Z=Scratch((room, n_rows)),
            labels=Scratch((2, room), "int64"),
            per_variable=Scratch((7, _padded(room))),
            per_row=Scratch((6, max(n_outputs, CURVATURE_ROWS), n_rows)),
            W=Scratch((width, _padded(width))),
            totals=Scratch((N_CHUNKS,)),
        )
        device.launch(advance, n_tasks, *shared, solving)
        checking = optimality.Workspace(
            sizes=Scratch((2, _padded(self._most_variables))),
            doubtful=Scratch((self._most_variables,), "int64"),
            Z=Scratch((N_DOUBTFUL, n_rows)),
            outputs=Scratch((N_DOUBTFUL,), "int64"),
            counts=Scratch((N_CHUNKS,), "int64"),
        )
        products = self._products(stretch.anchors)
        given = Given(products, self.n_candidates, goes_on, self.gradients, checking)
        device.launch(review, n_tasks, *shared, given)

    def _products(self, anchors: Array) -> Products:
        xp = self.device.xp
        flat = xp.reshape(anchors, (-1, anchors.shape[-1]))
        return Products._make(
            xp.reshape(product(self.device, flat, matrix), (*anchors.shape[:-1], matrix.shape[1]))
            for matrix in self._filled_and_gaps
        )

    @cached_property
    def _filled_and_gaps(self) -> tuple[Array, Array]:
        table, xp = self.table, self.device.xp
        if not table.has_missing.any():
            return table.design, self.device.empty((table.n_samples, 0))
        is_missing = xp.isnan(table.design)
        gaps = xp.astype(is_missing[:, table.n_plain :], xp.float64)
        return xp.where(is_missing, 0.0, table.design), gaps

    @property
    def _room(self) -> int:
        """For variables in a pool."""
        n_candidates = max(self.n_candidates * self._most_outputs, self._capacity)
        return min(self._capacity + n_candidates, self._most_variables)

    def _enlarged(self, solutions: Solutions) -> Solutions:
        """The same solutions with room for more active variables. The state grows too."""
        self._capacity = min(4 * self._capacity, self._most_variables)
        self.state = self.state._replace(
            variables=self._widened(self.state.variables, self._room),
            weights=self._widened(self.state.weights, self._capacity),
        )
        return solutions._replace(
            variables=self._widened(solutions.variables, self._capacity),
            weights=self._widened(solutions.weights, self._capacity),
        )

    def _widened(self, array: Array, width: int) -> Array:
        xp = self.device.xp
        wider = xp.zeros((*array.shape[:-1], width), dtype=array.dtype, device=self.device.place)
        wider[..., : array.shape[-1]] = array
        return wider


def first_capacity(problems: Problems) -> int:
    """For active variables. A lasso has no more than there are rows, for each output."""
    return max(1, int(problems.n_outputs.max())) * (problems.rows.shape[1] + 16)


def _padded(width: int) -> int:
    """An odd number of cache lines, so that the rows of an array fall in different sets."""
    return (-(-width // VECTOR) | 1) * VECTOR


def bytes_per_problem(problems: Problems, n_columns: int, n_steps: int) -> float:
    """Roughly, for its products, its gradients and its solutions."""
    n_outputs = max(1, int(problems.n_outputs.max()))
    n_products = min(n_steps, 2) * n_outputs
    capacity = min(first_capacity(problems), n_outputs * n_columns)
    return 8 * n_columns * (n_products + 2) + 12 * (n_steps + 3) * capacity
