"""What a metric is: a score of held-out predictions, made of sums that add up over folds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gpufs.core.outcome import Outcome

TAIL = 0.025  # of an interval, on either side


@dataclass(frozen=True)
class Predictions:
    """What several candidates predict for the test rows of several folds, padded to one length."""

    outcome: Outcome
    sources: np.ndarray  # (n_folds, n_test): each test row's own row of `outcome`
    real: np.ndarray  # (n_folds, n_test) bool: false for the padding
    values: np.ndarray  # (n_folds, n_candidates, n_test): classes, numbers or risks
    decisions: np.ndarray | None = None  # the same with a last axis of classes: continuous values
    probabilities: np.ndarray | None = None  # likewise
    rows: np.ndarray | None = None  # (n_folds, n_test): the test rows themselves

    @classmethod
    def of_one_model(
        cls,
        outcome: Outcome,
        values: np.ndarray,
        decisions: np.ndarray | None = None,
        probabilities: np.ndarray | None = None,
    ) -> "Predictions":
        """For all the samples of `outcome`, as one fold and one candidate."""
        sources = np.arange(len(outcome))[None]
        real = np.ones(sources.shape, bool)
        by_class = [own if own is None else own[None, None] for own in (decisions, probabilities)]
        return cls(outcome, sources, real, values[None, None], *by_class)

    @property
    def inflation(self) -> float:
        """Of a score's variance. Folds share training rows, so half the samples are counted."""
        return 2.0 if len(self.real) > 1 else 1.0

    def units(self, groups: np.ndarray | None) -> np.ndarray:
        """For each real test row, its independent unit from 0: its group, or else its sample."""
        rows = (self.sources if self.rows is None else self.rows)[self.real]
        return np.unique(rows if groups is None else groups[rows], return_inverse=True)[1]

    def sample_variance(self, influence: np.ndarray, groups: np.ndarray | None) -> float:
        """What a score with this `Criterion.influence` owes to the draw of the test samples."""
        by_unit = np.bincount(self.units(groups), influence[self.real])
        n_units = len(by_unit)
        if n_units < 2:
            return math.inf
        return float(self.inflation * (by_unit @ by_unit) * n_units / (n_units - 1))

    def model_variance(self, influence: np.ndarray, groups: np.ndarray | None) -> float:
        """Of the true scores of the folds' models, from what the units of one fold have in common.

        The final model is one more such draw. Repeats take out how hard each unit is to predict.
        """
        units = self.units(groups)
        cells = np.column_stack([np.nonzero(self.real)[0], units])
        cells, place = np.unique(cells, axis=0, return_inverse=True)
        fold, unit = cells.T
        values: np.ndarray = np.bincount(place.ravel(), influence[self.real])
        n_tests = np.bincount(unit)
        if (n_repeats := n_tests.max()) > 1:
            values = values - (np.bincount(unit, values) / n_tests)[unit]
            values *= math.sqrt(n_repeats / (n_repeats - 1))
        by_fold = np.bincount(fold, values)
        return len(self.real) * max(float(by_fold @ by_fold - values @ values), 0.0)


class Gain(NamedTuple):
    """How much higher one score is than another, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Credit:
    """What each candidate earned in each fold, out of what was possible.

    The last axis runs over parts that weigh the same in the score, such as the classes.
    """

    earned: np.ndarray  # (..., n_folds, n_candidates, n_parts)
    possible: np.ndarray  # (..., n_folds, 1, n_parts)

    @classmethod
    def of_folds(cls, parts: Sequence["Credit"], order: np.ndarray) -> "Credit":
        """The parts' folds, one after another and then put in this order."""
        earned = np.concatenate([part.earned for part in parts])
        possible = np.concatenate([part.possible for part in parts])
        return cls(earned[order], possible[order])

    def in_sets(self, n_folds: int) -> "Credit":
        """With a new first axis, over sets of this many consecutive folds."""
        earned = self.earned.reshape(-1, n_folds, *self.earned.shape[1:])
        possible = self.possible.reshape(-1, n_folds, *self.possible.shape[1:])
        return Credit(earned, possible)

    def pooled(self) -> "Credit":
        """Its folds as one."""
        earned = self.earned.sum(axis=-3, keepdims=True)
        return Credit(earned, self.possible.sum(axis=-3, keepdims=True))

    def shares(self) -> np.ndarray:
        """(..., n_folds, n_candidates): each fold's part of the mean of earned over possible.

        A part in which nothing was possible does not count. With no other, the shares are NaN.
        """
        possible = self.possible.sum(axis=-3, keepdims=True)
        n_counted = np.count_nonzero(possible, axis=-1)
        total = np.zeros(self.earned.shape[:-1])
        for part in range(possible.shape[-1]):  # in order, so that no layout changes a bit
            own = possible[..., part]
            total += self.earned[..., part] / np.where(own > 0, own, np.inf)
        return total / np.where(n_counted > 0, n_counted, np.nan)


class Metric(ABC):
    name: ClassVar[str]  # of its column in results
    title: ClassVar[str]
    fold_column: ClassVar[str]  # of `by_fold`, in the table of folds
    higher_is_better: ClassVar[bool] = True

    @abstractmethod
    def credit(self, predictions: Predictions) -> Credit: ...

    @abstractmethod
    def chance(self, outcome: Outcome) -> float:
        """The best score to be expected without any feature."""

    def score(self, credit: Credit) -> np.ndarray:
        """(..., n_candidates), over all the folds together."""
        return credit.pooled().shares()[..., 0, :]

    def score_of(self, predictions: Predictions) -> float:
        """Of a single candidate. It is NaN where the metric is undefined."""
        return self.score(self.credit(predictions)).item()

    def by_fold(self, credit: Credit) -> np.ndarray:
        """(..., n_folds, n_candidates): what results keep of each fold."""
        return credit.shares()

    def from_folds(self, total: Any, n_test: Any) -> Any:
        """The score again, from the sums of `by_fold` and of the test rows over the folds."""
        return total.round(14)  # or the shares of a perfect score may add up to more than 1


class Criterion(Metric):
    """A metric that can decide between candidates: higher is better, and its error is known.

    `n_units` is the number of independent samples in each stratum. `groups` names each sample's
    group. Intervals take the predictions of a single candidate, in any number of repeats.
    """

    samples_per_term: ClassVar[int] = 1  # 2 for a mean over pairs, each of which counts for both

    @abstractmethod
    def standard_error(self, credit: Credit, n_units: np.ndarray) -> np.ndarray:
        """(n_candidates,), from the credit of any number of repeats."""

    @abstractmethod
    def influence(self, predictions: Predictions) -> np.ndarray:
        """(n_folds, n_test): how the score changes with each test row's weight. They sum to 0."""

    @abstractmethod
    def interval_of(
        self, predictions: Predictions, groups: np.ndarray | None = None
    ) -> tuple[float, float]:
        """At 95%, for `score_of(predictions)`."""

    def shortfall(self, predictions: Predictions, groups: np.ndarray | None = None) -> float:
        """How much the final model may outscore the folds' ones, beyond what `margin` allows."""
        return 0.0

    def gain(
        self, predictions: Predictions, baseline: Predictions, groups: np.ndarray | None = None
    ) -> Gain:
        """Of `predictions` over `baseline`, which are for the same test rows in the same folds."""
        assert np.array_equal(predictions.sources, baseline.sources)
        value = self.score_of(predictions) - self.score_of(baseline)
        influence = self.influence(predictions) - self.influence(baseline)
        margin = self.margin(predictions, influence, groups)
        return Gain(value, value - margin, value + margin)

    def variance(
        self, predictions: Predictions, influence: np.ndarray, groups: np.ndarray | None
    ) -> float:
        """Of a score or a gain with this influence, about that of the final model."""
        of_models = predictions.model_variance(influence / self.samples_per_term, groups)
        return predictions.sample_variance(influence, groups) + of_models

    def margin(
        self, predictions: Predictions, influence: np.ndarray, groups: np.ndarray | None
    ) -> float:
        """Half the width of Student's interval for it."""
        from scipy.special import stdtrit

        variance = self.variance(predictions, influence, groups)
        freedom = max(predictions.units(groups).max(), 1)
        return float(stdtrit(freedom, 1 - TAIL)) * math.sqrt(variance)


def binomial_interval(share: float, size: float) -> tuple[float, float]:
    """Clopper and Pearson's, for a size that need not be whole.

    Less than one whole error counts as none, or the interval would just miss a true 100%.
    """
    from scipy.special import betaincinv

    right, wrong = share * size, (1 - share) * size
    low = betaincinv(right, wrong + 1, TAIL) if right >= 1 else 0.0
    high = betaincinv(right + 1, wrong, 1 - TAIL) if wrong >= 1 else 1.0
    return float(low), float(high)
