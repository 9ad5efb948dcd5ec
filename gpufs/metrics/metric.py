"""What a metric is: a score of held-out predictions, made of sums that add up over folds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gpufs.core.outcome import Outcome


@dataclass(frozen=True)
class Predictions:
    """What several candidates predict for the test rows of several folds, padded to one length."""

    outcome: Outcome
    sources: np.ndarray  # (n_folds, n_test): each test row's own row of `outcome`
    real: np.ndarray  # (n_folds, n_test) bool: false for the padding
    values: np.ndarray  # (n_folds, n_candidates, n_test)
    decisions: np.ndarray | None = None  # the same with a last axis of classes: continuous values
    probabilities: np.ndarray | None = None  # likewise
    rows: np.ndarray | None = None  # (n_folds, n_test): the test rows themselves

    @classmethod
    def of_one_model(
        cls,
        outcome: Outcome,
        values: np.ndarray,
        decisions: np.ndarray,
        probabilities: np.ndarray,
    ) -> "Predictions":
        """For all the samples of `outcome`, as one fold and one candidate."""
        sources = np.arange(len(outcome))[None]
        real = np.ones(sources.shape, bool)
        arrays = (values[None, None], decisions[None, None], probabilities[None, None])
        return cls(outcome, sources, real, *arrays)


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

    @abstractmethod
    def credit(self, predictions: Predictions) -> Credit: ...

    @abstractmethod
    def chance(self, stratum_sizes: np.ndarray) -> float:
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

    `n_units` is the number of independent samples in each stratum.
    """

    @abstractmethod
    def standard_error(self, credit: Credit, n_units: np.ndarray) -> np.ndarray:
        """(n_candidates,), from the credit of any number of repeats."""

    @abstractmethod
    def interval(self, score: float, n_units: np.ndarray) -> tuple[float, float]:
        """At 95%, for a fixed model on that many new samples."""
