"""The metrics for classes."""

import math
from typing import Any

import numpy as np

from gpufs.core.outcome import Outcome
from gpufs.core.resamples import Units
from gpufs.metrics.metric import Credit, Criterion, Metric, Predictions, binomial_interval


class Accuracy(Metric):
    """The share of the samples that are called right."""

    name, title, fold_column = "accuracy", "Accuracy", "n_correct"

    def credit(self, predictions: Predictions) -> Credit:
        return _right_among(predictions, predictions.real[:, :, None])

    def chance(self, outcome: Outcome) -> float:
        return self.of_guessing(outcome.stratum_sizes)

    def of_guessing(self, stratum_sizes: np.ndarray) -> float:
        """That of always naming the largest class."""
        return float(stratum_sizes.max() / stratum_sizes.sum())

    def by_fold(self, credit: Credit) -> np.ndarray:
        return credit.earned[..., 0].astype(np.int32)

    def from_folds(self, total: Any, n_test: Any) -> Any:
        return total / n_test

    def beats_chance(self, score: float, stratum_sizes: np.ndarray, n_units: int) -> bool:
        """By two binomial standard errors."""
        chance = self.of_guessing(stratum_sizes)
        return bool(score > chance + 2 * math.sqrt(chance * (1 - chance) / n_units))


class BalancedAccuracy(Criterion):
    """The mean of the classes' own accuracies."""

    name, title, fold_column = "balanced_accuracy", "Balanced accuracy", "balanced_correct"

    def credit(self, predictions: Predictions) -> Credit:
        return _right_among(predictions, _members(predictions))

    def chance(self, outcome: Outcome) -> float:
        return 1 / int(np.count_nonzero(outcome.stratum_sizes))

    def standard_error(self, credit: Credit, n_units: np.ndarray) -> np.ndarray:
        pooled = credit.pooled()
        present = pooled.possible[0, 0] > 0
        recall = pooled.earned[0][:, present] / pooled.possible[0][:, present]
        variances = recall * (1 - recall) / n_units[present]
        return np.sqrt(variances.sum(axis=1)) / present.sum()

    def interval(self, score: float, n_units: np.ndarray) -> tuple[float, float]:
        """For a fixed model: a binomial one, on the effective size of a balanced accuracy."""
        n_units = n_units[n_units > 0]
        return binomial_interval(score, len(n_units) ** 2 / np.sum(1 / n_units))

    def interval_of(
        self, predictions: Predictions, groups: np.ndarray | None = None
    ) -> tuple[float, float]:
        classes = predictions.outcome.strata[predictions.sources[predictions.real]]
        n_units = Units(classes, predictions.units(groups)).per_stratum()
        return self.interval(self.score_of(predictions), n_units / predictions.inflation)

    def influence(self, predictions: Predictions) -> np.ndarray:
        members = _members(predictions)
        members = members[..., members.any(axis=(0, 1))]
        right = predictions.values[:, 0] == predictions.outcome.strata[predictions.sources]
        weights = members / members.sum(axis=(0, 1))
        recalls = np.sum(weights * right[..., None], axis=(0, 1))
        return np.mean(weights * (right[..., None] - recalls), axis=2)


class BalancedWithinBlocks(BalancedAccuracy):
    """Within each block of like samples, every class weighs the same.

    A block weighs as much as it can tell: the harmonic mean of its classes' sizes, and nothing if
    it has one class. So knowing the block alone scores no better than chance.
    """

    def __init__(self, blocks: np.ndarray, outcome: Outcome) -> None:
        sizes = np.zeros((blocks.max() + 1, outcome.n_strata))
        np.add.at(sizes, (blocks, outcome.strata), 1)
        inverse = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        is_mixed = np.count_nonzero(sizes, axis=1, keepdims=True) > 1
        weights = is_mixed * inverse / inverse.sum(axis=1, keepdims=True)
        self.weights = weights[blocks]  # (n_samples, n_classes)

    def credit(self, predictions: Predictions) -> Credit:
        return _right_among(predictions, _members(predictions) * self.weights[predictions.rows])


class AUC(Metric):
    """The mean over classes of one against the rest, on the margins of the decision values.

    Different models' values are not on one scale, so samples are compared only within a fold,
    unless no fold holds both the class and another.
    """

    name, title, fold_column = "auc", "AUC", "auc_share"

    def credit(self, predictions: Predictions) -> Credit:
        assert predictions.decisions is not None
        scores, members = margins(predictions.decisions), _members(predictions)
        others = predictions.real[:, :, None] & ~members
        possible = (members.sum(axis=1) * others.sum(axis=1))[:, None].astype(float)
        n_folds, n_candidates, _, n_classes = scores.shape
        earned = np.zeros((n_folds, n_candidates, n_classes))
        for c in range(n_classes):
            if possible[:, 0, c].any():
                compared = [slice(fold, fold + 1) for fold in range(n_folds)]
            else:
                compared = [slice(0, n_folds)]
                possible[0, 0, c] = members[..., c].sum() * others[..., c].sum()
            for folds in compared:
                for candidate in range(n_candidates):
                    own = scores[folds, candidate, :, c]
                    higher, lower = own[members[folds, :, c]], own[others[folds, :, c]]
                    earned[folds.start, candidate, c] = _pairs_in_order(higher, lower)
        return Credit(earned, possible)

    def chance(self, outcome: Outcome) -> float:
        return 0.5


class Brier(Metric):
    """Half the squared error of the probabilities, summed over the classes.

    With two classes, that is the squared error of either one's probability.
    """

    name, title, fold_column = "brier", "Brier score", "brier_share"
    higher_is_better = False

    def credit(self, predictions: Predictions) -> Credit:
        assert predictions.probabilities is not None
        errors = predictions.probabilities - _members(predictions)[:, None]
        real = predictions.real[:, :, None].astype(float)
        earned = 0.5 * (errors**2).sum(axis=3) @ real
        return Credit(earned, real.sum(axis=1, keepdims=True))

    def chance(self, outcome: Outcome) -> float:
        shares = outcome.stratum_sizes / len(outcome)
        return float(0.5 * (1 - np.sum(shares**2)))


def margins(decisions: np.ndarray) -> np.ndarray:
    """(..., n_classes): each class's decision value over the best of the others'."""
    ordered = np.sort(decisions, axis=-1)
    best, second = ordered[..., -1:], ordered[..., -2:-1]
    return decisions - np.where(decisions == best, second, best)


def confusion_matrix(predictions: Predictions) -> np.ndarray:
    """(n_classes, n_classes) counts for a single candidate, with the true classes in rows."""
    n_classes, real = predictions.outcome.n_strata, predictions.real
    truth = predictions.outcome.strata[predictions.sources[real]]
    cells = n_classes * truth + predictions.values[:, 0][real]
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)


def _members(predictions: Predictions) -> np.ndarray:
    """(n_folds, n_test, n_classes): whether each test row is of each class."""
    outcome = predictions.outcome
    truth = np.where(predictions.real, outcome.strata[predictions.sources], -1)
    return truth[:, :, None] == np.arange(outcome.n_strata)


def _right_among(predictions: Predictions, parts: np.ndarray) -> Credit:
    """The right calls within each of these (n_folds, n_test, n_parts) masks."""
    truth = predictions.outcome.strata[predictions.sources]
    right = predictions.values == truth[:, None]
    return Credit(right.astype(float) @ parts, parts.sum(axis=1, keepdims=True))


def _pairs_in_order(higher: np.ndarray, lower: np.ndarray) -> float:
    """The pairs of one from each in which the first is greater. A tie counts half."""
    lower = np.sort(lower)
    below = np.searchsorted(lower, higher, "left")
    up_to = np.searchsorted(lower, higher, "right")
    return float(below.sum() + up_to.sum()) / 2
