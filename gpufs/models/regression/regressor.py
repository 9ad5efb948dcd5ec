"""A user's own regressor as a model for a numeric target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufs.backend import Device, libraries
from gpufs.backend.cpu import CpuDevice
from gpufs.core.outcome import Numbers
from gpufs.core.rows import Rows, State, is_storable
from gpufs.errors import InputError
from gpufs.models.design import WILDEST, inputs, standard_inputs
from gpufs.models.library import Custom, fresh_copy
from gpufs.models.model import Model
from gpufs.models.regression.ridge import Ridge


def model_of(estimator: Any) -> Model:
    """A regressor, if scikit-learn's tags say so, and else a classifier."""
    from sklearn.base import is_regressor

    has_tags = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    return CustomRegressor(estimator) if has_tags and is_regressor(estimator) else Custom(estimator)


@dataclass(frozen=True)
class CustomRegressor(Model):
    """It sees the `standard_inputs` of the training rows. With none, the mean is predicted.

    A linear one of scikit-learn's own has the state of `Ridge`. Any other is kept whole in the
    state, as `estimator`, and can't be stored.
    """

    outcomes = (Numbers,)
    model: Any

    def fit(self, rows: Rows) -> State:
        state = standard_inputs(rows)
        X, target = inputs(state, rows.X), rows.outcome.values
        if not X.size:
            return state | _linear_state(np.zeros(0), target.mean())
        estimator = fresh_copy(self.model, CpuDevice(1))
        estimator.fit(X, target)
        return state | (_as_linear(estimator, X) or {"estimator": estimator})

    def decision(self, state: State, X: np.ndarray) -> np.ndarray:
        if "estimator" not in state:
            return Ridge().decision(state, X)
        X = inputs(state, X)
        return _predictions(state["estimator"], X) if len(X) else np.zeros(0)

    def stored_as(self, state: State) -> Model:
        return Ridge() if is_storable(state) else self

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 2e6 + 5 * super().cost(n_samples, n_classes)

    def runs_on(self, device: Device) -> str:
        return libraries.runs_on(self.model)


def _predictions(estimator: Any, X: np.ndarray) -> np.ndarray:
    values = np.asarray(estimator.predict(X), float)
    if values.size != len(X):
        raise InputError(f"{type(estimator).__name__} must predict one number for each sample.")
    return values.ravel()


def _linear_state(weights: np.ndarray, intercept: Any) -> State:
    high = np.full(len(weights), WILDEST)
    return {"weights": weights, "intercept": np.ravel(intercept), "low": -high, "high": high}


def _as_linear(estimator: Any, X: np.ndarray) -> State | None:
    """The weights, if they give the estimator's own answers in the training rows and beyond."""
    if libraries.library_of(estimator) != "sklearn":
        return None
    weights, intercept = getattr(estimator, "coef_", None), getattr(estimator, "intercept_", None)
    if not isinstance(weights, np.ndarray) or weights.size != X.shape[1] or intercept is None:
        return None
    probes = np.vstack([X, -3 * X])
    ours, theirs = probes @ weights.ravel() + intercept, _predictions(estimator, probes)
    is_same = np.allclose(ours, theirs, rtol=1e-12, atol=1e-9 * np.ptp(ours))
    return _linear_state(weights.ravel(), intercept) if is_same else None
