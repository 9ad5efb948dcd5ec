"""The metrics that ask whether predictions put pairs of samples in the right order.

Different models' risks are not on one scale, so samples are compared only within a fold.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpufs.core.outcome import Outcome, Survival
from gpufs.metrics.metric import Credit, Criterion, Metric, Predictions, binomial_interval
from gpufs.metrics.survival_curves import RiskSets

TRIALS_PER_EVENT = 3  # by chance, a concordance varies at least as much as a share of so many


class _Pairs(NamedTuple):
    """Those of one test row in each fold with all the rows that leave the study after it."""

    first: np.ndarray  # (n_folds, 1): its place among the test rows
    later: np.ndarray  # (n_folds, n_later): theirs
    weights: np.ndarray  # (n_folds, n_later): 0 where the order of the events is unknown
    signs: np.ndarray  # (n_folds, n_candidates, n_later): 1 if the first has the higher risk


class Concordance(Criterion):
    """Harrell's: the share of pairs in which the sample with the higher risk has the event first.

    Equal risks count half. Two events at one time are no pair, and a sample that is censored at
    the time of an event outlives it.
    """

    name, title, fold_column = "concordance", "Concordance", "concordance_share"
    samples_per_term = 2

    def weights(self, outcome: Survival) -> np.ndarray:
        """(n_samples,): of the pairs in which each sample is the earlier."""
        return outcome.event.astype(float)

    def credit(self, predictions: Predictions) -> Credit:
        net = np.zeros((*predictions.values.shape[:2], 1))
        possible = np.zeros((len(net), 1, 1))
        for pairs in self._pairs(predictions):
            counted = pairs.weights > 0
            weight = pairs.weights.max(axis=1)[:, None]  # whole counts add up alike in any block
            net[..., 0] += weight * (pairs.signs * counted[:, None]).sum(axis=2, dtype=np.int32)
            possible[..., 0] += weight * counted.sum(axis=1, keepdims=True)
        return Credit((possible + net) / 2, possible)

    def chance(self, outcome: Outcome) -> float:
        return 0.5

    def standard_error(self, credit: Credit, n_units: np.ndarray) -> np.ndarray:
        score, n_events = self.score(credit), n_units[2:].sum()  # the last two strata
        return np.sqrt(score * (1 - score) / (TRIALS_PER_EVENT * max(n_events, 1)))

    def influence(self, predictions: Predictions) -> np.ndarray:
        earned, possible = np.zeros((2, *predictions.real.shape))
        folds = np.arange(len(earned))[:, None]
        for pairs in self._pairs(predictions):
            right = pairs.weights * (1 + pairs.signs[:, 0]) / 2
            for sums, terms in ((earned, right), (possible, pairs.weights)):
                sums[folds, pairs.first] += terms.sum(axis=1, keepdims=True)
                sums[folds, pairs.later] += terms
        total = possible.sum() or np.nan  # each pair is in it twice
        return 2 * (earned - possible * earned.sum() / total) / total

    def interval_of(
        self, predictions: Predictions, groups: np.ndarray | None = None
    ) -> tuple[float, float]:
        """A binomial one, on the size that gives the concordance's own variance.

        The events limit that size, since a few pairs that are all right show no variance.
        """
        score = self.score_of(predictions)
        variance = self.variance(predictions, self.influence(predictions), groups)
        event = _survival(predictions).event[predictions.sources[predictions.real]]
        n_events = len(np.unique(predictions.units(groups)[event]))
        size = TRIALS_PER_EVENT * n_events / predictions.inflation
        if variance > 0:
            size = min(size, score * (1 - score) / variance)
        return binomial_interval(score, size)

    def _pairs(self, predictions: Predictions) -> Iterator[_Pairs]:
        outcome, real = _survival(predictions), predictions.real
        turns = 2 * np.unique(outcome.time, return_inverse=True)[1] + ~outcome.event
        turns = np.where(real, turns[predictions.sources], -1)
        order = np.argsort(turns, axis=1, kind="stable")
        turns = np.take_along_axis(turns, order, axis=1)
        weights = np.take_along_axis(real * self.weights(outcome)[predictions.sources], order, 1)
        risks = np.take_along_axis(predictions.values, order[:, None], axis=2)
        for place in np.flatnonzero(weights[:, :-1].any(axis=0)):
            first, later = slice(place, place + 1), slice(place + 1, None)
            is_known = turns[:, later] > turns[:, first]
            own, others = risks[..., first], risks[..., later]
            signs = (own > others).view(np.int8) - (own < others).view(np.int8)
            yield _Pairs(order[:, first], order[:, later], weights[:, first] * is_known, signs)


class UnoConcordance(Concordance):
    """Harrell's, with each pair weighted to undo the censoring that came before its first event."""

    name, title, fold_column = "uno_concordance", "Uno's concordance", "uno_concordance_share"

    def weights(self, outcome: Survival) -> np.ndarray:
        sets = RiskSets.of(outcome.time, outcome.event)
        return outcome.event / sets.uncensored_before()[sets.places] ** 2


class ConcordanceWithinBlocks(Metric):
    """Whether the predictions put in order what blocks of like samples leave unexplained.

    That residual is a target less its block's mean, or an event less the hazard that its block ran
    until then. A pair weighs as much as its residuals differ. Pairs of any two blocks count, since
    a fold holds few of one block.
    """

    name, title = "concordance_within_blocks", "Concordance within blocks"

    def __init__(self, blocks: np.ndarray, outcome: Outcome) -> None:
        self.residuals = np.zeros(len(outcome))
        for block in np.unique(blocks):
            rows = np.flatnonzero(blocks == block)
            own = outcome.take(rows).design[:, 0]
            shifted = own - own[0]  # a constant is then exactly 0
            self.residuals[rows] = shifted - shifted.mean()

    def credit(self, predictions: Predictions) -> Credit:
        real = predictions.real[:, None]
        residuals = self.residuals[predictions.sources][:, None]
        net = (residuals * _net_ranks(predictions.values, real)).sum(axis=2, keepdims=True)
        possible = (residuals * _net_ranks(residuals, real)).sum(axis=2, keepdims=True)
        return Credit((possible + net) / 2, possible)

    def chance(self, outcome: Outcome) -> float:
        return 0.5


def _survival(predictions: Predictions) -> Survival:
    assert isinstance(predictions.outcome, Survival)
    return predictions.outcome


def _net_ranks(values: np.ndarray, real: np.ndarray) -> np.ndarray:
    """How many real values on the last axis are lower, less how many are higher; 0 for padding."""
    values = np.where(real, values, np.inf)
    lower = np.argsort(np.argsort(values, kind="stable"))
    higher = np.argsort(np.argsort(-values, kind="stable"))  # equal values come in the same order
    return np.where(real, lower - higher + np.sum(~real, axis=-1, keepdims=True), 0)
