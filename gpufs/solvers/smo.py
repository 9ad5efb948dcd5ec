"""Sequential minimal optimisation for a linear SVM whose columns change between solves.

The dual variables `beta` carry their rows' signs and lie between `lower` and `upper`. `residual`
is each row's label minus w.x. Pairs are chosen by second-order gain (Fan, Chen and Lin 2005).
Rows of the Gram matrix are cached, and brought up to date only when they are used.
"""

from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import (
    add_scaled,
    bits_of,
    fill,
    leader,
    routine,
    share,
    sync,
    team_max_key,
)

ROW_BITS = 2**24 - 1  # a key holds a float's leading bits, and a row's number in these
NO_KEY = -(2**63) + 1
LEAST_CURVATURE = 1e-12
BETA, LOWER, UPPER, RESIDUAL, NORM = range(5)  # the rows of `state`


class Columns(NamedTuple):
    """The rows of `Z` that the SVM now has, and how it came by them."""

    members: Array
    changes: Array  # a column's number as it enters, and its complement as it leaves
    n_changes: int  # that have been made so far


class Cache(NamedTuple):
    """Rows of the Gram matrix, in `n_lines` lines and a spare one."""

    lines: Array
    owners: Array  # the row in each line
    seen: Array  # how many changes each line has seen
    n_lines: int


@routine
def _key(value: float, row: int) -> np.int64:
    """An integer that sorts as the value does, so that an arg-max is a plain maximum."""
    bits = bits_of(value)
    return (bits ^ ((bits >> 63) & (2**63 - 1))) & ~ROW_BITS | row


@routine
def _fetch(Z: Array, n: int, i: int, line: int, columns: Columns, cache: Cache) -> None:
    """Put row `i` of the Gram matrix of the present columns in the cache's `line`."""
    members, changes, n_changes = columns.members, columns.changes, columns.n_changes
    lines, owners, seen = cache.lines, cache.owners, cache.seen
    row, start = lines[line * n : (line + 1) * n], seen[line]
    if owners[line] == i and start == n_changes:
        return
    if owners[line] != i or n_changes - start > len(members):
        fill(row, 0.0, n)
        for m in range(len(members)):
            add_scaled(row, Z[members[m], i], Z[members[m]], n)
    else:
        for m in range(start, n_changes):
            u = max(changes[m], ~changes[m])
            add_scaled(row, Z[u, i] if changes[m] >= 0 else -Z[u, i], Z[u], n)
    sync()
    if leader():
        owners[line], seen[line] = i, n_changes
    sync()


@routine
def solve(Z: Array, n: int, state: Array, columns: Columns, cache: Cache, tol: float) -> float:
    """Improve `state` until no pair breaks optimality by over `tol`, and return the intercept."""
    beta, lower, upper = state[BETA], state[LOWER], state[UPPER]
    residual, norm, n_lines = state[RESIDUAL], state[NORM], cache.n_lines
    rising = NO_KEY
    for t in share(n):
        rising = max(rising, _key(residual[t], t) if beta[t] < upper[t] else NO_KEY)
    while True:
        i = team_max_key(rising) & ROW_BITS
        line = i if i < n_lines else i % n_lines
        _fetch(Z, n, i, line, columns, cache)
        first = cache.lines[line * n : (line + 1) * n]
        top, own_norm = residual[i], norm[i]
        widest = best = NO_KEY
        for t in share(n):
            gap, falls = top - residual[t], beta[t] > lower[t]
            curvature = max(own_norm + norm[t] - 2 * first[t], LEAST_CURVATURE)
            widest = max(widest, _key(gap, t) if falls else NO_KEY)
            best = max(best, _key(gap * abs(gap) / curvature, t) if falls else NO_KEY)
        bottom, j = residual[team_max_key(widest) & ROW_BITS], team_max_key(best) & ROW_BITS
        if not top - bottom > tol:
            return 0.5 * (top + bottom)
        other = j if j < n_lines else j % n_lines
        other = n_lines if other == line else other  # the spare line
        _fetch(Z, n, j, other, columns, cache)
        second = cache.lines[other * n : (other + 1) * n]
        curvature = max(own_norm + norm[j] - 2 * first[j], LEAST_CURVATURE)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((top - residual[j]) / curvature, min(room_i, room_j))
        sync()
        if leader():  # a variable within rounding error of its bound is put on it
            beta[i] = upper[i] if step >= room_i * (1 - 1e-12) else beta[i] + step
            beta[j] = lower[j] if step >= room_j * (1 - 1e-12) else beta[j] - step
        sync()
        rising = NO_KEY
        for t in share(n):
            moved = residual[t] - step * (first[t] - second[t])
            residual[t] = moved
            rising = max(rising, _key(moved, t) if beta[t] < upper[t] else NO_KEY)
