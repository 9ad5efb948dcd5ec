"""The moderated F statistic of Smyth (2004), as limma computes it for classes or for a number.

Each column's residual variance is shrunk toward a prior that is fitted to the logarithms of
all of them. Numeric and categorical columns have a prior each.
"""

import math
from dataclasses import dataclass

from gpufs.backend import Array
from gpufs.backend.kernels import kernel, routine, share, team_kernel, team_sum
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers
from gpufs.selection.associations import Association, association
from gpufs.selection.fisher import fisher_scores
from gpufs.selection.method import Evaluation, Method

SERIES_FROM = 20.0  # where the asymptotic series below are exact in float64
MOST_PRIOR = 1e15  # degrees of freedom that stand for infinity


@dataclass(frozen=True)
class ModeratedF(Method):
    title = "Moderated F"
    outcomes = (Classes, Numbers)
    always_arranged = True

    def evaluate(self, batch: Batch) -> Evaluation:
        table, device = batch.table, batch.device
        sums = batch.shared(association)
        by_freedom = device.zeros((2, batch.most_draws + 1))
        device.launch(_tabulate, batch.most_draws, by_freedom)
        scores = device.empty(sums.count.shape)
        device.launch(_moderate, 2 * batch.n_resamples, sums, table.n_numeric, by_freedom, scores)
        return Evaluation(table.ungroup(scores), batch.shared(fisher_scores))


@routine
def _log_moments(freedom: float) -> tuple[float, float]:
    """The mean and variance of ln(chi-square / its degrees of freedom): digamma and trigamma."""
    x = freedom / 2
    mean, variance = -math.log(x), 0.0
    while x < SERIES_FROM:
        mean, variance, x = mean - 1 / x, variance + 1 / (x * x), x + 1
    r = 1 / (x * x)
    mean += math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))
    variance += (1 + 0.5 / x + r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r / 30)))) / x
    return mean, variance


@kernel
def _tabulate(task: int, slot: int, by_freedom: Array) -> None:
    by_freedom[0, task + 1], by_freedom[1, task + 1] = _log_moments(task + 1.0)


@routine
def _freedom_for(variance: float) -> float:
    """The degrees of freedom with this variance of the logarithm, which is nearly 2 / them."""
    freedom = 1 + 2 / variance
    for _ in range(200):
        ratio = _log_moments(freedom)[1] / variance
        freedom *= ratio ** (2 / 3)  # it falls as a power between -1 and -2
        if abs(ratio - 1) < 1e-14:
            break
    return freedom


@team_kernel
def _moderate(
    task: int, slot: int, sums: Association, n_numeric: int, by_freedom: Array, all_scores: Array
) -> None:
    """One kind of column in one resample. Columns without variance say nothing of the prior."""
    b = task // 2
    lo, hi = (0, n_numeric) if task % 2 == 0 else (n_numeric, all_scores.shape[1])
    between, within = sums.between[b, lo:hi], sums.within[b, lo:hi]
    counts, scores = sums.count[b, lo:hi], all_scores[b, lo:hi]
    n_fitted, n_tested = sums.n_fitted[b], sums.n_tested[b]
    n = logs = expected = variances = squares = 0.0
    for j in share(hi - lo):
        freedom = int(counts[j]) - n_fitted
        if freedom > 0 and within[j] > 0:
            scores[j] = math.log(within[j] / freedom) - by_freedom[0, freedom]
            n, logs, expected = n + 1, logs + scores[j], expected + by_freedom[1, freedom]
            variances += within[j] / freedom
    n = team_sum(n)
    mean = team_sum(logs) / max(n, 1.0)
    for j in share(hi - lo):
        squares += (scores[j] - mean) ** 2 if counts[j] > n_fitted and within[j] > 0 else 0.0
    excess = team_sum(squares) / max(n - 1, 1.0) - team_sum(expected) / max(n, 1.0)
    prior_freedom, prior = MOST_PRIOR, team_sum(variances) / max(n, 1.0)
    if excess > 2 / MOST_PRIOR:
        prior_freedom = _freedom_for(excess)
        prior = math.exp(mean + _log_moments(prior_freedom)[0])
    for j in share(hi - lo):
        weight = prior_freedom / (prior_freedom + max(counts[j] - n_fitted, 0.0))
        variance = weight * (prior + within[j] / prior_freedom)
        signal = between[j] / n_tested
        scores[j] = signal / variance if variance > 0 else math.inf if signal > 0 else 0.0
