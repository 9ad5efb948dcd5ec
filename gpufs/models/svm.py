"""A linear SVM for each pair of classes. Each subset size starts from the one before."""

from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import add_scaled, at, dot, fill, share, sync, team_kernel
from gpufs.models.design import design
from gpufs.models.model import Classifier
from gpufs.models.split import Split, marked, previous
from gpufs.parameters import check_number
from gpufs.solvers.smo import BETA, LOWER, NORM, RESIDUAL, UPPER, solve

CACHE_CELLS = 2**22  # of the Gram matrix, for one pair of classes
PADDING = 8  # rows are padded to a multiple of this, with variables fixed at 0
UNDECIDED = 1e-9  # a decision value this near 0 gives each class half a vote


@dataclass(frozen=True)
class SVM(Classifier):
    title = "SVM"
    C: float = 1.0
    tol: float = 1e-4  # the largest breach of the optimality conditions, beside a margin of 1

    def __post_init__(self) -> None:
        check_number("svm.C", self.C, above=0)
        check_number("svm.tol", self.tol, above=1e-8)

    def evidence(self, split: Split) -> Array:
        """The pairs' votes."""
        device, xp = split.device, split.device.xp
        classes = np.eye(split.batch.n_classes)
        first, second = np.triu_indices(len(classes), 1)
        decisions = self.decisions(split)
        signs = xp.where(xp.abs(decisions) <= UNDECIDED, 0.0, xp.sign(decisions))
        return signs @ device.put(classes[second] - classes[first])

    def decisions(self, split: Split) -> Array:
        """(n_resamples, n_sizes, n_test, n_pairs): positive for a pair's second class.

        Pairs are (0, 1), (0, 2), ..., (1, 2), ...; one that lacks a class in training gives 0.
        """
        batch, device = split.batch, split.device
        train, test, inside = design(split)
        pairs = np.transpose(np.triu_indices(batch.n_classes, 1))
        changed = inside != previous(inside)
        starts, changes = marked(changed)
        changes[:-1] = np.where(inside[changed], changes[:-1], ~changes[:-1])
        distinct = np.sort(batch.resamples.per_class(batch.resamples.counts > 0), axis=1)
        n = -(-int(distinct[:, -2:].sum(axis=1).max()) // PADDING) * PADDING
        result = device.zeros((split.n_resamples, len(pairs), split.n_sizes, split.n_test))
        device.launch(
            _fit_pair,
            split.n_resamples * len(pairs),
            *(train, test, batch.weights, batch.starts, device.put(pairs)),
            *map(device.put, (*marked(inside), starts, changes)),
            *(float(self.C), float(self.tol), result),
            *(Scratch((inside.shape[2], n)), Scratch((5, n))),
            *(Scratch((min(n * n, max(CACHE_CELLS, n)) + n,)), Scratch((2, n + 1), "int64")),
        )
        return device.xp.permute_dims(result, (0, 2, 3, 1))


@team_kernel
def _fit_pair(
    task: int, slot: int, train: Array, test: Array, weights: Array, starts: Array, pairs: Array,
    first_member: Array, all_members: Array, first_change: Array, changes: Array,
    C: float, tol: float, result: Array, all_Z: Array, states: Array, lines: Array, tags: Array,
) -> None:  # fmt: skip
    b, pair = task // len(pairs), task % len(pairs)
    lo, other_lo = starts[b, pairs[pair, 0]], starts[b, pairs[pair, 1]]
    n_first = starts[b, pairs[pair, 0] + 1] - lo
    n_rows = n_first + starts[b, pairs[pair, 1] + 1] - other_lo
    if n_first == 0 or n_first == n_rows:
        return
    n, n_sizes = (n_rows + PADDING - 1) // PADDING * PADDING, result.shape[2]
    n_lines = min(n, max(CACHE_CELLS // n, 1))
    Z, state, cache = all_Z[slot], states[slot], (lines[slot], tags[slot, 0], tags[slot, 1])
    beta, residual, norm = state[BETA], state[RESIDUAL], state[NORM]
    for i in share(n):
        row = at(lo + i if i < n_first else other_lo + min(i, n_rows - 1) - n_first)
        bound = C * weights[b, row] if i < n_rows else 0.0
        state[LOWER, i], state[UPPER, i] = (-bound, 0.0) if i < n_first else (0.0, bound)
        beta[i], residual[i], norm[i] = 0.0, -1.0 if i < n_first else 1.0, 0.0
        for u in range(Z.shape[0]):
            Z[u, i] = train[b, u, row]
    fill(tags[slot, 0], -1, n_lines + 1)
    sync()

    for s in range(n_sizes):
        step = b * n_sizes + s
        for m in range(first_change[step], first_change[step + 1]):
            z, sign = Z[max(changes[m], ~changes[m])], 1.0 if changes[m] >= 0 else -1.0
            add_scaled(residual, -sign * dot(beta, z, n), z, n)
            for i in share(n):
                norm[i] += sign * z[i] * z[i]
        members = all_members[first_member[step] : first_member[step + 1]]
        columns = (members, changes, first_change[step + 1])
        out = result[b, pair, s]
        fill(out, solve(Z, n, state, columns, cache, n_lines, tol), len(out))
        for m in range(len(members)):
            add_scaled(out, dot(beta, Z[members[m]], n), test[b, members[m]], len(out))
