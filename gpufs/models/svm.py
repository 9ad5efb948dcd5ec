"""A linear SVM for each pair of classes. Each subset size starts from the one before."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.kernels import add_scaled, at, dot, fill, leader, share, sync, team_kernel
from gpufs.core.rows import Rows, State
from gpufs.models.decisions import absent_last, from_pairs, linear, pairs_of, sides
from gpufs.models.design import Design, design, inputs, unit_inputs
from gpufs.models.model import Answers
from gpufs.models.numbering import Renumbering
from gpufs.models.split import Cells, Draws, Lists, Split, marked, previous
from gpufs.models.states import part
from gpufs.parameters import check_number
from gpufs.solvers.smo import BETA, LOWER, NORM, RESIDUAL, UPPER, Cache, Columns, solve

CACHE_CELLS = 2**22  # of the Gram matrix, for one pair of classes
PADDING = 8  # rows are padded to a multiple of this, with variables fixed at 0
UNDECIDED = 1e-9  # a decision value this near 0 gives each class half a vote


class Path(NamedTuple):
    """The columns of one subset after another."""

    members: Lists
    changes: Lists  # since the subset before, as the solver's `Columns` has them


class Problem(NamedTuple):
    pairs: Array  # (n_pairs, 2) classes
    C: float
    tol: float


class Solution(NamedTuple):
    values: Array  # (n_resamples, n_pairs, n_sizes, n_test): positive for the second class
    weights: Array  # (n_resamples, n_pairs, n_columns): of the last subset's columns
    with_weights: int  # 0 if they are not wanted, and their array is a dummy


class Workspace(NamedTuple):
    """The solver's arrays, as scratch."""

    Z: Array  # the columns, in the pair's rows
    state: Array
    lines: Array
    tags: Array  # the cache's `owners` and `seen`


@dataclass(frozen=True)
class SVM(Renumbering):
    """A pair that lacks a class in training has the value 0 everywhere.

    Beside the inputs and `class_sizes`, the state has the `weights` and `intercepts` of each pair
    (0, 1), (0, 2), ..., (1, 2), ..., which give a value that is positive for its second class.
    """

    title = "SVM"
    C: float = 1.0
    tol: float = 1e-4  # the largest breach of the optimality conditions, beside a margin of 1

    def __post_init__(self) -> None:
        check_number("svm.C", self.C, above=0)
        check_number("svm.tol", self.tol, above=1e-8)

    def numbered_fit(self, rows: Rows) -> State:
        state, class_sizes = unit_inputs(rows), rows.outcome.stratum_sizes
        by_class = np.argsort(rows.outcome.strata, kind="stable")
        X = inputs(state, rows.X[by_class])
        n_inputs = X.shape[1]
        train = X.T if n_inputs else np.zeros((1, len(X)))  # the solver needs a column
        origin = np.zeros((len(train), 1))  # the value of this test row is the intercept
        whole = Design(Cells(train[None], origin[None]), np.ones((1, 1, len(train)), bool))
        draws = Draws(np.ones((1, len(X))), np.append(0, np.cumsum(class_sizes))[None])
        solution = self._solve(CpuDevice(1), whole, draws, class_sizes[None], with_weights=True)
        return state | {
            "class_sizes": class_sizes,
            "weights": solution.weights[0, :, :n_inputs],
            "intercepts": solution.values[0, :, 0, 0],
        }

    def numbered_decision(self, state: State, X: np.ndarray) -> np.ndarray:
        decisions = from_pairs(_values(state, X), self.numbered_votes(state, X))
        return absent_last(decisions, state["class_sizes"])

    def numbered_votes(self, state: State, X: np.ndarray) -> np.ndarray:
        return _net_wins(CpuDevice(1), _values(state, X), len(state["class_sizes"]))

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        device, values = split.device, self.pair_values(split)
        votes = _net_wins(device, values, split.batch.n_classes)
        if not with_decisions:
            return Answers(votes, None)
        return Answers(votes, from_pairs(device.get(values), device.get(votes)))

    def pair_values(self, split: Split) -> Array:
        """(n_resamples, n_sizes, n_test, n_pairs): positive for a pair's second class."""
        device, resamples = split.device, split.batch.resamples
        n_rows = resamples.per_class(resamples.counts > 0)
        solution = self._solve(device, design(split), split.draws, n_rows, with_weights=False)
        return device.xp.permute_dims(solution.values, (0, 2, 3, 1))

    def _solve(
        self, device: Device, data: Design, draws: Draws, n_rows: np.ndarray, with_weights: bool
    ) -> Solution:
        """`n_rows` is (n_resamples, n_classes), on the host: each class's rows in the design."""
        n_resamples, n_sizes, n_columns = data.inside.shape
        pairs = pairs_of(n_rows.shape[1])
        changes = marked(device, data.inside != previous(data.inside), kept=data.inside)

        largest_pair = int(np.sort(n_rows, axis=1)[:, -2:].sum(axis=1).max())
        n = -(-largest_pair // PADDING) * PADDING
        workspace = Workspace(
            Z=Scratch((n_columns, n)),
            state=Scratch((5, n)),
            lines=Scratch((min(n * n, max(CACHE_CELLS, n)) + n,)),
            tags=Scratch((2, n + 1), "int64"),
        )
        solution = Solution(
            device.zeros((n_resamples, len(pairs), n_sizes, data.cells.test.shape[2])),
            device.zeros((n_resamples, len(pairs), n_columns) if with_weights else (1, 1, 1)),
            int(with_weights),
        )
        device.launch(
            _fit_pair,
            n_resamples * len(pairs),
            data.cells,
            draws,
            Path(marked(device, data.inside), changes),
            Problem(device.put(pairs), float(self.C), float(self.tol)),
            solution,
            workspace,
        )
        return solution


def _values(state: State, X: np.ndarray) -> np.ndarray:
    """(n, n_pairs)."""
    X, n_pairs = inputs(state, X), len(pairs_of(len(part(state, "class_sizes", None))))
    weights = part(state, "weights", n_pairs, X.shape[1])
    return linear(X, weights, part(state, "intercepts", n_pairs))


def _net_wins(device: Device, pair_values: Array, n_classes: int) -> Array:
    """The pairs that each class wins, less those that it loses."""
    xp = device.xp
    wins, losses = pair_values > UNDECIDED, pair_values < -UNDECIDED
    signs = xp.astype(wins, xp.float64) - xp.astype(losses, xp.float64)
    return signs @ device.put(sides(n_classes))


@team_kernel
def _fit_pair(
    task: int,
    slot: int,
    cells: Cells,
    draws: Draws,
    path: Path,
    problem: Problem,
    solution: Solution,
    workspace: Workspace,
) -> None:
    """One pair of classes in one resample, at every size."""
    b, pair = task // len(problem.pairs), task % len(problem.pairs)
    first, second, starts = problem.pairs[pair, 0], problem.pairs[pair, 1], draws.starts[b]
    lo, other_lo = starts[first], starts[second]
    n_first = starts[first + 1] - lo
    n_rows = n_first + starts[second + 1] - other_lo
    if n_first == 0 or n_first == n_rows:
        return
    n, n_sizes = (n_rows + PADDING - 1) // PADDING * PADDING, solution.values.shape[2]
    n_lines = min(n, max(CACHE_CELLS // n, 1))
    Z, state, tags = workspace.Z[slot], workspace.state[slot], workspace.tags[slot]
    cache = Cache(workspace.lines[slot], tags[0], tags[1], n_lines)
    beta, residual, norm = state[BETA], state[RESIDUAL], state[NORM]
    for i in share(n):
        row = at(lo + i if i < n_first else other_lo + min(i, n_rows - 1) - n_first)
        bound = problem.C * draws.weights[b, row] if i < n_rows else 0.0
        state[LOWER, i], state[UPPER, i] = (-bound, 0.0) if i < n_first else (0.0, bound)
        beta[i], residual[i], norm[i] = 0.0, -1.0 if i < n_first else 1.0, 0.0
        for u in range(Z.shape[0]):
            Z[u, i] = cells.train[b, u, row]
    fill(cache.owners, -1, n_lines + 1)
    sync()

    changes, first_change = path.changes.entries, path.changes.starts
    for s in range(n_sizes):
        step = b * n_sizes + s
        for m in range(first_change[step], first_change[step + 1]):
            z, sign = Z[max(changes[m], ~changes[m])], 1.0 if changes[m] >= 0 else -1.0
            add_scaled(residual, -sign * dot(beta, z, n), z, n)
            for i in share(n):
                norm[i] += sign * z[i] * z[i]
        members = path.members.entries[path.members.starts[step] : path.members.starts[step + 1]]
        columns = Columns(members, changes, first_change[step + 1])
        out = solution.values[b, pair, s]
        fill(out, solve(Z, n, state, columns, cache, problem.tol), len(out))
        for m in range(len(members)):
            weight = dot(beta, Z[members[m]], n)
            add_scaled(out, weight, cells.test[b, members[m]], len(out))
            if solution.with_weights and leader():
                solution.weights[b, pair, members[m]] = weight
