"""Minimises a penalised loss over a pool of variables.

The active variables keep their signs, which makes the objective smooth. Conjugate gradients move
them. One that reaches 0 leaves, and the pool's others enter when they breach their optimality
condition. The preconditioner is the inverse Hessian at a recent point, so for the lasso on squared
error one step is exact. Where a Hessian would cost more than it saves, there is none.
"""

import math
from typing import NamedTuple

from gpufs.backend import Array
from gpufs.backend.kernels import (
    add_scaled,
    at,
    dot,
    fill,
    large_routine,
    leader,
    routine,
    share,
    sync,
    team_min,
    team_sum,
)
from gpufs.solvers.penalised.inverse_factor import append, apply_inverse, remove
from gpufs.solvers.penalised.losses import Loss, curve, differentiate
from gpufs.solvers.penalised.team_algebra import (
    bar_for,
    combine_rows,
    largest,
    largest_size,
    own_dot,
)

MOST_FACTORED = 512  # variables in a Hessian
FEW = 128  # variables, whose Hessian always pays
LEAST_PIVOT = 1e-10  # as a share of the diagonal: a variable that others explain gets this much
ROUNDING = 2.0**-52
ROUGH = 0.01  # of the penalty: a breach at which it is worth looking for further variables
LONGEST_STEP = 4.0  # as the root mean square of the predictor's change
OVERSHOOT = 1.1  # a step is too long if the slope rises by more than this times its first size
ATTEMPTS = 60  # to shorten it
PATIENCE = 2000  # steps for every 16 variables, after which rounding error is to blame


class Penalty(NamedTuple):
    lasso: float  # times the sum of the absolute weights
    ridge: float  # times half the sum of their squares
    tolerance: float  # the largest breach of an optimality condition


class Pool(NamedTuple):
    """The unpenalised variables come first, then the other active ones, then the candidates."""

    n_unpenalised: int
    size: int
    Z: Array  # each variable's standardised cells
    variable: Array  # its number
    output: Array
    weight: Array
    sign: Array  # of an active variable; 0 if it is unpenalised


class Point(NamedTuple):
    """The loss at the current weights. Each array has a column for each row."""

    predictor: Array
    residual: Array
    curvature: Array


class Room(NamedTuple):
    W: Array  # the inverse factor
    factored_at: Array  # the curvature that it is of
    change: Array  # of the predictor
    curved: Array  # the Hessian times that
    gradient: Array  # this and the rest have a place for each variable
    direction: Array
    conditioned: Array  # the last gradient, preconditioned
    column: Array
    spare: Array


class Progress(NamedTuple):
    """What one solution hands on to the next."""

    n_active: int
    n_factored: int  # all the active variables, or none
    debt: int  # steps since the last Hessian, which a fresh one might have spared
    solved: bool


@large_routine
def predict(loss: Loss, pool: Pool, weights: Array, n_active: int, out: Array) -> None:
    if loss.n_outputs == 1:
        combine_rows(pool.Z, weights, n_active, loss.n_rows, out[0])
        return
    sync()
    for k in range(loss.n_outputs):
        fill(out[k], 0.0, loss.n_rows)
    for a in range(n_active):
        add_scaled(out[pool.output[a]], weights[a], pool.Z[a], loss.n_rows)
    sync()


@large_routine
def _correlate(loss: Loss, pool: Pool, values: Array, start: int, stop: int, out: Array) -> None:
    """These variables' products with values of the rows. Lanes share the variables."""
    Z, output, own = pool.Z[start:stop], pool.output[start:stop], out[start:stop]
    sync()
    for a in share(stop - start):
        own[a] = own_dot(Z[a], values[at(output[a])], loss.n_rows)
    sync()


@routine
def _row_dot(loss: Loss, left: Array, right: Array) -> float:
    total = 0.0
    for k in range(loss.n_outputs):
        for i in share(loss.n_rows):
            total += left[k, i] * right[k, i]
    return team_sum(total)


@large_routine
def minimise(
    loss: Loss, penalty: Penalty, pool: Pool, point: Point, room: Room, progress: Progress
) -> Progress:
    """Improve the weights until no condition in the pool is breached by over the tolerance."""
    n_active, n_factored, debt, _ = progress
    rough = max(penalty.tolerance, ROUGH * (penalty.lasso + penalty.ridge))
    goal, previous = rough, math.inf  # an infinite previous norm starts the directions afresh
    is_blocked = False  # an entrant left at once, and would only enter again
    is_jammed = False  # a bent step fell short, and further ones might never bring a weight to 0
    for _ in range(PATIENCE * (1 + pool.size // 16)):
        breach = _gradient(loss, penalty, pool, point, n_active, room.gradient)
        if breach <= goal and not is_blocked:
            n_before = n_active
            n_active = _admit(loss, penalty, pool, point, room, n_active)
            if n_active == n_before and breach <= penalty.tolerance:
                return Progress(n_active, n_factored, debt, True)
            goal = penalty.tolerance
            if n_active > n_before:
                entering = largest_size(room.gradient[n_before:n_active])
                goal = rough if entering > rough else goal
                previous = math.inf
                if not _hessian_pays(loss, n_active):
                    n_factored = 0

        is_due = debt > (4 + n_active // 4 if n_factored else n_active)
        is_wanted = is_due or n_factored > 0 or _hessian_pays(loss, n_active)
        if is_wanted and n_active <= MOST_FACTORED:
            if is_due or n_factored == 0:
                n_factored, debt, previous = 0, 0, math.inf
                _freeze(loss, point, room)
            for a in range(n_factored, n_active):
                _factor_in(loss, penalty, pool, room, a)
            n_factored = n_active

        debt += 1 if previous < math.inf or n_factored == 0 else 0
        previous = _direct(room, n_active, n_factored > 0, previous)
        may_bend = n_factored == 0 and not is_jammed
        step, is_jammed = _move(loss, penalty, pool, point, room, n_active, may_bend)
        n_before = n_active
        n_active = _retire(loss, pool, room, n_active, n_factored > 0, step)
        n_factored = min(n_factored, n_active)
        is_blocked = step == 0 and n_active < n_before
        if n_active < n_before or step == 0:
            previous = math.inf
    return Progress(n_active, n_factored, debt, False)


@routine
def _hessian_pays(loss: Loss, n_active: int) -> bool:
    """With far fewer variables than rows, or far more, conjugate gradients do well unaided."""
    n_cells = loss.n_rows * loss.n_outputs
    return n_active <= FEW or n_cells // 2 <= n_active <= min(3 * n_cells, MOST_FACTORED)


@routine
def _gradient(
    loss: Loss, penalty: Penalty, pool: Pool, point: Point, n_active: int, out: Array
) -> float:
    """The objective's gradient in the active variables. Returns a bound on its size."""
    _correlate(loss, pool, point.residual, 0, n_active, out)
    for a in share(n_active):
        sign = pool.sign[a]
        out[a] = penalty.lasso * sign + penalty.ridge * pool.weight[a] * abs(sign) - out[a]
    return largest_size(out[:n_active]) + ROUNDING * penalty.lasso


@large_routine
def _admit(
    loss: Loss, penalty: Penalty, pool: Pool, point: Point, room: Room, n_active: int
) -> int:
    """Activate the candidates that most breach their conditions. Returns the number now active."""
    pull, sizes = room.gradient, room.spare[n_active : pool.size]
    _correlate(loss, pool, point.residual, n_active, pool.size, pull)
    pulls = pull[n_active : pool.size]
    for a in share(len(sizes)):
        sizes[a] = abs(pulls[a])
    bar, strongest = penalty.lasso + penalty.tolerance, largest(sizes)
    if strongest <= bar:
        return n_active
    most = 4 + n_active // 4 if _hessian_pays(loss, n_active) else n_active
    bar = bar_for(sizes, most, bar, strongest)
    first = n_active
    for a in range(first, pool.size):
        if room.spare[a] > bar and n_active < first + most:
            sign = math.copysign(1.0, pull[a])
            gradient = penalty.lasso * sign - pull[a]
            _swap(loss, pool, a, n_active)
            if leader():
                pool.weight[n_active], pool.sign[n_active] = 0.0, sign
                room.gradient[n_active] = gradient
            n_active += 1
    sync()
    return n_active


@large_routine
def _swap(loss: Loss, pool: Pool, a: int, b: int) -> None:
    sync()
    left, right = pool.Z[a], pool.Z[b]
    for i in share(loss.n_rows):
        left[i], right[i] = right[i], left[i]
    if leader():
        pool.variable[a], pool.variable[b] = pool.variable[b], pool.variable[a]
        pool.output[a], pool.output[b] = pool.output[b], pool.output[a]
        pool.weight[a], pool.weight[b] = pool.weight[b], pool.weight[a]
        pool.sign[a], pool.sign[b] = pool.sign[b], pool.sign[a]
    sync()


@routine
def _freeze(loss: Loss, point: Point, room: Room) -> None:
    for k in range(len(point.curvature)):
        for i in share(loss.n_rows):
            room.factored_at[k, i] = point.curvature[k, i]


@large_routine
def _factor_in(loss: Loss, penalty: Penalty, pool: Pool, room: Room, a: int) -> None:
    """Extend the factor of the variables before `a`."""
    for k in range(loss.n_outputs):
        is_own = 1.0 if k == pool.output[a] else 0.0
        for i in share(loss.n_rows):
            room.change[k, i] = is_own * pool.Z[a, i]
    curve(loss, room.factored_at, room.change, room.curved)
    _correlate(loss, pool, room.curved, 0, a + 1, room.column)
    diagonal = room.column[a] + penalty.ridge * abs(pool.sign[a])
    least = LEAST_PIVOT * (diagonal + penalty.lasso + penalty.tolerance)
    append(room.W, a, room.column, diagonal, least, room.spare)


@large_routine
def _direct(room: Room, n_active: int, is_factored: bool, previous: float) -> float:
    """Choose the next direction, as Polak and Ribière do. Returns the gradient's squared norm."""
    gradient, direction, conditioned = room.gradient, room.direction, room.conditioned
    is_fresh = previous == math.inf
    overlap = 0.0 if is_fresh else dot(gradient, conditioned, n_active)
    if is_factored:
        apply_inverse(room.W, n_active, gradient, room.spare, conditioned)
    else:
        for a in share(n_active):
            conditioned[a] = gradient[a]
    norm = dot(gradient, conditioned, n_active)
    momentum = 0.0 if is_fresh else max(norm - overlap, 0.0) / previous
    if momentum > 0 and momentum * dot(gradient, direction, n_active) < 0.5 * norm:
        for a in share(n_active):
            direction[a] = momentum * direction[a] - conditioned[a]
    else:
        for a in share(n_active):
            direction[a] = -conditioned[a]
    return norm


@large_routine
def _move(
    loss: Loss,
    penalty: Penalty,
    pool: Pool,
    point: Point,
    room: Room,
    n_active: int,
    may_bend: bool,
) -> tuple[float, bool]:
    """Move the predictor to near the lowest point in this direction.

    The step ends where the first weight reaches 0, or is bent so that all the weights that would
    pass 0 end there. Returns its length, and whether it was bent and then had to be shortened.
    """
    direction, change = room.direction, room.change
    predict(loss, pool, direction, n_active, change)
    curve(loss, point.curvature, change, room.curved)
    length, limit = 0.0, math.inf
    for a in share(n_active):
        rate = pool.sign[a] * direction[a]
        length += rate * rate
        if rate < 0:
            limit = min(limit, abs(pool.weight[a]) / -rate)
    length, limit = team_sum(length), team_min(limit)
    extent = 0.0
    for k in range(loss.n_outputs):
        for i in share(loss.n_rows):
            extent += loss.weight[i] * change[k, i] ** 2
    bend = _row_dot(loss, change, room.curved) + penalty.ridge * length
    descent = dot(room.gradient, direction, n_active)
    step = -descent / max(bend, -descent * math.sqrt(team_sum(extent)) / LONGEST_STEP, 1e-300)
    step = step if may_bend else min(step, limit)
    planned, is_bent = step, step > limit
    if is_bent:
        for a in share(n_active):
            if pool.sign[a] * (pool.weight[a] + step * direction[a]) < 0:
                direction[a] = -pool.weight[a] / step
        predict(loss, pool, direction, n_active, change)
        descent = dot(room.gradient, direction, n_active)
        length = dot(direction, direction, n_active) - dot(direction, direction, pool.n_unpenalised)
    if not (descent < 0 and step > 0):
        return 0.0, is_bent

    # The slope is measured as a change from `descent`, which holds the penalty's part.
    pull, taken = _row_dot(loss, change, point.residual), 0.0
    for _ in range(ATTEMPTS):
        for k in range(loss.n_outputs):
            add_scaled(point.predictor[k], step - taken, change[k], loss.n_rows)
        differentiate(loss, point.predictor, point.residual, point.curvature)
        rise = pull - _row_dot(loss, change, point.residual) + step * penalty.ridge * length
        taken = step
        if rise <= -OVERSHOOT * descent:
            break
        step *= max(-descent / rise, 0.1)
    return taken, is_bent and taken < planned


@large_routine
def _retire(
    loss: Loss, pool: Pool, room: Room, n_active: int, is_factored: bool, step: float
) -> int:
    """Move the weights, and return those that reach 0 to the candidates."""
    n_gone = 0
    for a in share(n_active):
        rate, size = pool.sign[a] * room.direction[a], abs(pool.weight[a])
        is_gone = pool.sign[a] != 0 and rate <= 0 and size <= -rate * step * (1 + 1e-12)
        pool.weight[a] += step * room.direction[a]
        room.conditioned[a] = math.inf if is_gone else room.conditioned[a]
        n_gone += 1 if is_gone else 0
    if team_sum(n_gone) == 0:
        return n_active
    for a in range(n_active - 1, -1, -1):
        if room.conditioned[a] == math.inf:
            if is_factored:
                remove(room.W, n_active, a, room.column, room.spare)
            n_active -= 1
            _swap(loss, pool, a, n_active)
    return n_active
