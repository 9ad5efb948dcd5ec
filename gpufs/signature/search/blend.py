"""A second, small model, on the covariates and on what the features' model says of each sample.

A model whose features were chosen on its training rows is too sure of itself there. So the blend
learns from values that each sample got while it was held out.
"""

from dataclasses import dataclass

import numpy as np

from gpufs.core.outcome import Classes, Outcome
from gpufs.core.rows import Rows, State
from gpufs.metrics.classification import margins
from gpufs.metrics.metric import Predictions
from gpufs.models import MODELS


@dataclass(frozen=True)
class Blend:
    """Its `covariates` and `values` have a row for each sample, and either may have no column."""

    kind: type[Outcome]  # its default model is the blend's
    state: State

    @classmethod
    def fit(cls, outcome: Outcome, covariates: np.ndarray, values: np.ndarray) -> "Blend":
        """Numbers or risks that point the wrong way do so by chance, and get no weight."""
        model, X = MODELS[outcome.default_model](), np.hstack([covariates, values])
        blend = cls(type(outcome), model.fit(Rows(X, outcome, np.zeros(X.shape[1], int))))
        if isinstance(outcome, Classes) or not values.any():
            return blend
        low, high = blend.decision(covariates[[0, 0]], np.array([[values.min()], [values.max()]]))
        return blend if high >= low else cls.fit(outcome, covariates, np.zeros_like(values))

    def decision(self, covariates: np.ndarray, values: np.ndarray) -> np.ndarray:
        """As `Model.decision`."""
        return MODELS[self.kind.default_model]().decision(
            self.state, np.hstack([covariates, values])
        )


def values_of(predictions: Predictions) -> np.ndarray:
    """(n_folds, n_test, n_values): a single candidate's, as a blend takes them."""
    if predictions.decisions is None:
        return predictions.values[:, 0, :, None]
    by_class = margins(predictions.decisions[:, 0])
    return by_class[..., 1:] if by_class.shape[2] == 2 else by_class
