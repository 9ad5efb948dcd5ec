"""The losses. Each is two routines of the linear predictor: its slope, and its curvature.

A loss is a weighted mean over the rows. A predictor or a residual is (n_outputs, n_rows), with
several outputs for the multinomial loss alone. The residual is minus the loss's gradient.
"""

import math
from typing import NamedTuple

from gpufs.backend import Array
from gpufs.backend.kernels import large_routine, routine, share, sync
from gpufs.solvers.penalised.team_algebra import accumulate, largest

SQUARED, LOGISTIC, MULTINOMIAL, SQUARED_HINGE, COX = range(5)
CURVATURE_ROWS = 3  # that a loss with one output may use
LEAST_EXPONENT = -600.0  # keeps the sum of a risk set from vanishing


class Loss(NamedTuple):
    """One problem's loss. The Cox loss needs its rows in order of falling time."""

    kind: int
    n_outputs: int
    n_rows: int
    weight: Array  # these sum to 1
    target: Array  # a number; 0 or 1; a class; -1 or 1; whether the time ended in the event
    deaths: Array  # Cox: the weight of all the events at a time, held by the last row of that time
    totals: Array  # scratch for `accumulate`


@large_routine
def differentiate(loss: Loss, predictor: Array, residual: Array, curvature: Array) -> None:
    """Write the residual, and in `curvature` what `curve` needs to know of this point."""
    if loss.kind == SQUARED:
        _squared(loss, predictor[0], residual[0], curvature[0])
    elif loss.kind == LOGISTIC:
        _logistic(loss, predictor[0], residual[0], curvature[0])
    elif loss.kind == SQUARED_HINGE:
        _squared_hinge(loss, predictor[0], residual[0], curvature[0])
    elif loss.kind == MULTINOMIAL:
        _multinomial(loss, predictor, residual, curvature)
    else:
        _cox(loss, predictor[0], residual[0], curvature)
    sync()


@large_routine
def curve(loss: Loss, curvature: Array, change: Array, out: Array) -> None:
    """The loss's Hessian times a change of the predictor."""
    if loss.kind == MULTINOMIAL:
        _curve_multinomial(loss, curvature, change, out)
    elif loss.kind == COX:
        _curve_cox(loss, curvature, change[0], out[0])
    else:
        for i in share(loss.n_rows):
            out[0, i] = curvature[0, i] * change[0, i]
    sync()


@routine
def _squared(loss: Loss, predictor: Array, residual: Array, curvature: Array) -> None:
    for i in share(loss.n_rows):
        residual[i] = loss.weight[i] * (loss.target[i] - predictor[i])
        curvature[i] = loss.weight[i]


@routine
def _logistic(loss: Loss, predictor: Array, residual: Array, curvature: Array) -> None:
    for i in share(loss.n_rows):
        sign = 2 * loss.target[i] - 1
        miss = 1 / (1 + math.exp(sign * predictor[i]))
        residual[i] = loss.weight[i] * sign * miss
        curvature[i] = loss.weight[i] * miss * (1 - miss)


@routine
def _squared_hinge(loss: Loss, predictor: Array, residual: Array, curvature: Array) -> None:
    """Half the square of the slack, where that is positive."""
    for i in share(loss.n_rows):
        slack = 1 - loss.target[i] * predictor[i]
        curvature[i] = loss.weight[i] if slack > 0 else 0.0
        residual[i] = curvature[i] * loss.target[i] * slack


@routine
def _multinomial(loss: Loss, predictor: Array, residual: Array, probability: Array) -> None:
    for i in share(loss.n_rows):
        highest, total = predictor[0, i], 0.0
        for k in range(loss.n_outputs):
            highest = max(highest, predictor[k, i])
        for k in range(loss.n_outputs):
            probability[k, i] = math.exp(predictor[k, i] - highest)
            total += probability[k, i]
        for k in range(loss.n_outputs):
            probability[k, i] /= total
            observed = 1.0 if loss.target[i] == k else 0.0
            residual[k, i] = loss.weight[i] * (observed - probability[k, i])


@routine
def _curve_multinomial(loss: Loss, probability: Array, change: Array, out: Array) -> None:
    last = loss.n_outputs - 1
    mean = out[last]  # of the change over the classes, until that row's own turn comes
    for i in share(loss.n_rows):
        mean[i] = 0.0
    for k in range(loss.n_outputs):
        for i in share(loss.n_rows):
            mean[i] += probability[k, i] * change[k, i]
    for k in range(loss.n_outputs):
        for i in share(loss.n_rows):
            out[k, i] = loss.weight[i] * probability[k, i] * (change[k, i] - mean[i])


@routine
def _cox(loss: Loss, predictor: Array, residual: Array, curvature: Array) -> None:
    """The partial likelihood, with Breslow's treatment of tied times."""
    n_rows = loss.n_rows
    risk, at_risk, hazard = curvature[0], curvature[1], curvature[2]
    highest = largest(predictor[:n_rows])
    for i in share(n_rows):
        risk[i] = loss.weight[i] * math.exp(max(predictor[i] - highest, LEAST_EXPONENT))
        at_risk[i] = risk[i]
    accumulate(at_risk, n_rows, False, loss.totals)
    for i in share(n_rows):
        hazard[i] = loss.deaths[i] / at_risk[i]
    accumulate(hazard, n_rows, True, loss.totals)
    for i in share(n_rows):
        residual[i] = loss.weight[i] * loss.target[i] - risk[i] * hazard[i]


@routine
def _curve_cox(loss: Loss, curvature: Array, change: Array, out: Array) -> None:
    n_rows = loss.n_rows
    risk, at_risk, hazard = curvature[0], curvature[1], curvature[2]
    for i in share(n_rows):
        out[i] = risk[i] * change[i]
    accumulate(out, n_rows, False, loss.totals)
    for i in share(n_rows):
        mean_change = out[i] / at_risk[i]  # in the risk set
        out[i] = mean_change * (loss.deaths[i] / at_risk[i])
    accumulate(out, n_rows, True, loss.totals)
    for i in share(n_rows):
        out[i] = risk[i] * (hazard[i] * change[i] - out[i])
