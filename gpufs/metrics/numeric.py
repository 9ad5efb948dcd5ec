"""The metrics for a numeric target."""

from typing import Any

import numpy as np

from gpufs.core.outcome import Outcome
from gpufs.metrics.metric import Credit, Criterion, Metric, Predictions

N_LEARNED = 30  # weights' worth, in choosing a list and fitting it


class R2(Criterion):
    """1 less the squared errors over the squares about the mean of all the samples.

    It is negative for predictions that are worse than that mean.
    """

    name, title, fold_column = "r2", "R²", "r2_share"

    def credit(self, predictions: Predictions) -> Credit:
        errors = _squared_errors(predictions).sum(axis=2)[..., None]
        total = _squares(predictions).sum(axis=1)[:, None, None]
        return Credit(total - errors, total)

    def chance(self, outcome: Outcome) -> float:
        return 0.0

    def standard_error(self, credit: Credit, n_units: np.ndarray) -> np.ndarray:
        """That of the mean square of normal errors, in units of the target's variance."""
        return (1 - self.score(credit)) * np.sqrt(2 / n_units.sum())

    def influence(self, predictions: Predictions) -> np.ndarray:
        errors, squares = _squared_errors(predictions)[:, 0], _squares(predictions)
        with np.errstate(divide="ignore", invalid="ignore"):  # a constant target has no R²
            return (squares * errors.sum() / squares.sum() - errors) / squares.sum()

    def interval_of(
        self, predictions: Predictions, groups: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Each end is on the scale that makes it the wider.

        Below, that is the logarithm of the unexplained share, as a few large errors may be unseen.
        Above, it is R² itself, with the `shortfall` added.
        """
        score = self.score_of(predictions)
        if score == 1:
            return 1.0, 1.0
        margin = self.margin(predictions, self.influence(predictions), groups)
        high = score + margin + self.shortfall(predictions, groups)
        return float(1 - (1 - score) * np.exp(margin / (1 - score))), min(high, 1.0)

    def shortfall(self, predictions: Predictions, groups: np.ndarray | None = None) -> float:
        """Learning d weights from n units adds d / n to the errors, and a fold has fewer units."""
        if len(predictions.real) == 1:
            return 0.0
        held_out = predictions.real.sum(axis=1).mean() / len(predictions.outcome)
        n_units = predictions.units(groups).max() + 1
        excess = N_LEARNED / (n_units * (1 - held_out)) - N_LEARNED / n_units
        return float((1 - self.score_of(predictions)) * min(excess, 1.0))


class RMSE(Metric):
    """The root of the mean squared error, in the target's own units."""

    name, title, fold_column = "rmse", "RMSE", "squared_error"
    higher_is_better = False

    def credit(self, predictions: Predictions) -> Credit:
        errors = _squared_errors(predictions).sum(axis=2)[..., None]
        return Credit(errors, predictions.real.sum(axis=1)[:, None, None])

    def chance(self, outcome: Outcome) -> float:
        return float(outcome.values.std())

    def score(self, credit: Credit) -> np.ndarray:
        return np.sqrt(super().score(credit))

    def by_fold(self, credit: Credit) -> np.ndarray:
        return credit.earned[..., 0]

    def from_folds(self, total: Any, n_test: Any) -> Any:
        return np.sqrt(total / n_test)


def _squared_errors(predictions: Predictions) -> np.ndarray:
    """(n_folds, n_candidates, n_test), with 0 for the padding."""
    errors = predictions.values - predictions.outcome.values[predictions.sources][:, None]
    return np.where(predictions.real[:, None], errors, 0.0) ** 2


def _squares(predictions: Predictions) -> np.ndarray:
    """(n_folds, n_test): about the mean, with 0 for the padding."""
    shifted = predictions.outcome.values - predictions.outcome.values[0]  # a constant is then 0
    return np.where(predictions.real, shifted[predictions.sources] - shifted.mean(), 0.0) ** 2
