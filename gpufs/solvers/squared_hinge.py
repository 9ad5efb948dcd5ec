"""The L1-penalised squared hinge loss, minimised over a small working set.

Sweeps of coordinate descent decide which weights are nonzero. Conjugate gradients then solve for
those, which on correlated genes takes tens of steps where sweeps alone would take thousands.

`Z[a, i]` is member `a` in row `i`, times the row's label; member 0 is the unpenalised intercept.
`slack` is 1 - w.Z, and the loss is half the sum of `cost` times its positive part squared.
"""

import math
from typing import NamedTuple

from gpufs.backend import Array
from gpufs.backend.kernels import add_scaled, dot, fill, routine, share, store, sync, team_sum

PATIENCE = 1000  # rounds without a smaller breach, after which rounding error is to blame


class Margins(NamedTuple):
    """What the loss knows of the rows. Each array has room for `n_rows` of them or more."""

    n_rows: int
    slack: Array
    cost: Array
    spare: Array  # for any use within a routine


@routine
def loss(slack: Array, cost: Array, n_rows: int) -> float:
    """This lane's part of it."""
    total = 0.0
    for i in share(n_rows):
        total += 0.5 * cost[i] * max(slack[i], 0.0) ** 2
    return total


@routine
def _slope(z: Array, slack: Array, cost: Array, step: float, n_rows: int) -> float:
    """The loss's derivative along `z`, after moving `step` that way."""
    total = 0.0
    for i in share(n_rows):
        moved = slack[i] - step * z[i]
        total -= cost[i] * z[i] * (moved if moved > 0 else 0.0)
    return team_sum(total)


@routine
def _penalty_slope(w: Array, a: int) -> float:
    return 0.0 if a == 0 or w[a] == 0 else math.copysign(1.0, w[a])


@routine
def solve(Z: Array, size: int, margins: Margins, state: Array, tol: float) -> bool:
    """Improve the weights `state[0]` until no optimality condition is breached by over `tol`."""
    n_rows, slack, cost, _ = margins
    w = state[0]
    curvature = 0.0  # bounds every member's, since columns are standardised
    for i in share(n_rows):
        curvature += cost[i]
    curvature = team_sum(curvature)
    least, stale = math.inf, 0
    while stale < PATIENCE:
        breach = 0.0
        for a in range(size):
            slope = _slope(Z[a], slack, cost, 0.0, n_rows) + _penalty_slope(w, a)
            breach = max(breach, abs(slope) - (1 if a and w[a] == 0 else 0))
        if breach <= tol:
            return True
        least, stale = (breach, 0) if breach < least else (least, stale + 1)
        for a in range(size):
            old = w[a]
            new = old - _slope(Z[a], slack, cost, 0.0, n_rows) / curvature
            if a:
                new = math.copysign(max(abs(new) - 1 / curvature, 0.0), new)
            if new != old:
                add_scaled(slack, old - new, Z[a], n_rows)
                store(w, a, new)
        _conjugate_gradients(Z, size, margins, state, tol)
    return False


@routine
def _conjugate_gradients(Z: Array, size: int, margins: Margins, state: Array, tol: float) -> None:
    """Move the nonzero weights without changing their signs. One that reaches 0 stays there."""
    n_rows, slack, cost, change = margins
    w, gradient, direction = state[0], state[1], state[2]
    fill(gradient, 0.0, size)
    fill(direction, 0.0, size)
    sync()
    previous = math.inf  # the last gradient's squared norm; infinity starts afresh
    for _ in range(3 * size + 10):
        norm = overlap = breach = 0.0
        for a in range(size):
            slope = 0.0
            if a == 0 or w[a] != 0:
                slope = _slope(Z[a], slack, cost, 0.0, n_rows) + _penalty_slope(w, a)
            norm, overlap = norm + slope * slope, overlap + slope * gradient[a]
            breach = max(breach, abs(slope))
            store(gradient, a, slope)
        if breach <= 0.5 * tol:
            return
        momentum = max(norm - overlap, 0.0) / previous
        for a in share(size):
            direction[a] = momentum * direction[a] - gradient[a]
        descent = dot(gradient, direction, size)
        if descent >= 0:
            previous = math.inf
            continue

        fill(change, 0.0, n_rows)
        penalty, limit, blocker = 0.0, math.inf, 0
        for a in range(size):
            if direction[a] != 0:
                add_scaled(change, direction[a], Z[a], n_rows)
                rate = _penalty_slope(w, a) * direction[a]
                penalty += rate
                if rate < 0 and abs(w[a]) < -rate * limit:
                    limit, blocker = -abs(w[a]) / rate, a
        curvature = 0.0
        for i in share(n_rows):
            curvature += cost[i] * change[i] ** 2 * (1.0 if slack[i] > 0 else 0.0)
        step = min(-descent / team_sum(curvature), limit)
        for _ in range(50):  # rows that enter the margin on the way make that step too long
            slope = penalty + _slope(change, slack, cost, step, n_rows)
            if slope <= -0.01 * descent:
                break
            step *= descent / (descent - slope)

        add_scaled(slack, -step, change, n_rows)
        add_scaled(w, step, direction, size)
        sync()
        previous = norm
        if step == limit:
            store(w, blocker, 0.0)
            previous = math.inf
