"""Unpenalised fits of an outcome on a few covariates, for many resamples at once.

These problems are small, so they are solved on the host. A loss has a linear predictor of shape
(n_resamples, n_outputs, n_samples), and a design is (n_resamples, n_columns, n_samples).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

MOST_STEPS = 60
MOST_HALVINGS = 30
SETTLED = 1e-13  # a step that promises to lower the loss by about this is the last
FLAT = 1e-12  # for each draw: a direction with less information than this is not fitted
LOG_RISK_LIMIT = 300.0  # so that the ratio of two risks stays within float64


@dataclass(frozen=True)
class Likelihood(ABC):
    """The first axis of each field runs over the resamples."""

    weights: np.ndarray  # (n_resamples, n_samples): the draws of each sample

    @property
    def n_outputs(self) -> int:
        return 1

    @abstractmethod
    def loss(self, predictor: np.ndarray) -> np.ndarray:
        """(n_resamples,): minus the log-likelihood."""

    @abstractmethod
    def residuals(self, predictor: np.ndarray) -> np.ndarray:
        """Minus the loss's derivative in the predictor, and of the same shape."""

    @abstractmethod
    def curved(self, predictor: np.ndarray, design: np.ndarray) -> np.ndarray:
        """(n_resamples, n_outputs * n_columns, n_outputs, n_samples).

        For each coefficient, how fast the residuals fall as it rises.
        """

    def __getitem__(self, which: np.ndarray) -> Self:
        return replace(self, **{key.name: getattr(self, key.name)[which] for key in fields(self)})


@dataclass(frozen=True)
class Multinomial(Likelihood):
    """The outputs are the log odds of each later class against the first. Two are logistic."""

    members: np.ndarray  # (n_resamples, n_classes, n_samples) bool
    log_present: np.ndarray  # (n_resamples, n_classes, 1): 0, or -inf for a class without draws

    @classmethod
    def of(cls, weights: np.ndarray, members: np.ndarray) -> "Multinomial":
        is_present = np.any(members & (weights[:, None] > 0), axis=2, keepdims=True)
        return cls(weights, members, np.where(is_present, 0.0, -np.inf))

    @property
    def n_outputs(self) -> int:
        return self.members.shape[1] - 1

    def loss(self, predictor: np.ndarray) -> np.ndarray:
        is_own = self.members & (self.weights[:, None] > 0)
        of_own = np.where(is_own, self._log_probabilities(predictor), 0).sum(axis=1)
        return -np.sum(self.weights * of_own, axis=1)

    def residuals(self, predictor: np.ndarray) -> np.ndarray:
        misses = self.members - np.exp(self._log_probabilities(predictor))
        return self.weights[:, None] * misses[:, 1:]

    def curvature(self, predictor: np.ndarray) -> np.ndarray:
        """(n_resamples, n_outputs, n_outputs, n_samples): the loss's second derivatives."""
        chances = np.exp(self._log_probabilities(predictor)[:, 1:])
        weighted = self.weights[:, None] * chances
        return weighted[:, :, None] * (np.eye(self.n_outputs)[:, :, None] - chances[:, None])

    def curved(self, predictor: np.ndarray, design: np.ndarray) -> np.ndarray:
        each = self.curvature(predictor)[:, :, None] * design[:, None, :, None]
        return each.reshape(len(each), -1, *predictor.shape[1:])

    def _log_probabilities(self, predictor: np.ndarray) -> np.ndarray:
        of_first = np.zeros_like(predictor[:, :1])
        logs = np.concatenate([of_first, predictor], axis=1) + self.log_present
        logs -= logs.max(axis=1, keepdims=True)
        return logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))


class RiskSets(NamedTuple):
    """Each is (n_resamples, 1, n_samples), in the order of a `Cox` likelihood."""

    risks: np.ndarray  # a sample's relative risk, times its draws
    running: np.ndarray  # their sum, up to and with the sample
    at_risk: np.ndarray  # and with all that are tied with it
    steps: np.ndarray  # what its own events add to the baseline hazard
    hazards: np.ndarray  # the cumulative baseline hazard at its time


@dataclass(frozen=True)
class Cox(Likelihood):
    """The partial likelihood, with Breslow's rule for ties.

    Each resample's samples come latest first, and those that it does not draw after them all.
    """

    events: np.ndarray  # (n_resamples, n_samples): the draws that end in the event
    first_tied: np.ndarray  # the same shape: see `tied_runs`
    last_tied: np.ndarray

    def risk_sets(self, predictor: np.ndarray) -> RiskSets:
        risks = self.weights[:, None] * np.exp(_limited(predictor))
        running = np.cumsum(risks, axis=2)
        at_risk = self._over_later(risks)
        steps = self.events[:, None] / at_risk
        return RiskSets(risks, running, at_risk, steps, self._over_earlier(steps))

    def loss(self, predictor: np.ndarray) -> np.ndarray:
        surprises = np.log(self.risk_sets(predictor).at_risk) - _limited(predictor)
        return np.sum(self.events * surprises[:, 0], axis=1)

    def residuals(self, predictor: np.ndarray) -> np.ndarray:
        """The martingale residuals, times the draws."""
        sets = self.risk_sets(predictor)
        return self.events[:, None] - sets.risks * sets.hazards

    def curved(self, predictor: np.ndarray, design: np.ndarray) -> np.ndarray:
        sets = self.risk_sets(predictor)
        means = self._over_later(sets.risks * design) / sets.at_risk
        expected = self._over_earlier(sets.steps * means)
        return (sets.risks * (sets.hazards * design - expected))[:, :, None]

    def _over_later(self, values: np.ndarray) -> np.ndarray:
        """For each sample, the sum over those whose time is the same or later."""
        return np.take_along_axis(np.cumsum(values, axis=2), self.last_tied[:, None], axis=2)

    def _over_earlier(self, values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(values[:, :, ::-1], axis=2)[:, :, ::-1]
        return np.take_along_axis(sums, self.first_tied[:, None], axis=2)


def _limited(predictor: np.ndarray) -> np.ndarray:
    return predictor.clip(-LOG_RISK_LIMIT, LOG_RISK_LIMIT)


def tied_runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place in sorted rows, the first and the last place that hold the same value."""
    places = np.arange(ordered.shape[1])
    is_edge = np.ones((len(ordered), len(places) + 1), bool)
    is_edge[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.where(is_edge[:, :-1], places, 0), axis=1)
    ends = np.where(is_edge[:, 1:], places, len(places))
    return first, np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]


class Linearised(NamedTuple):
    """A loss near one predictor, in directions of the coefficients that have unit information."""

    residuals: np.ndarray  # (n_resamples, n_outputs, n_samples)
    curved: np.ndarray  # as `Likelihood.curved`, for each direction
    directions: np.ndarray  # (n_resamples, n_directions, n_coefficients); 0 if not fitted
    slopes: np.ndarray  # (n_resamples, 1, n_directions): how fast the loss falls along each


def linearised(likelihood: Likelihood, design: np.ndarray, predictor: np.ndarray) -> Linearised:
    n_resamples, n_coefficients = len(design), likelihood.n_outputs * design.shape[1]
    residuals, curved = likelihood.residuals(predictor), likelihood.curved(predictor, design)
    columns = design.swapaxes(1, 2)
    information = (curved @ columns[:, None]).reshape(n_resamples, n_coefficients, n_coefficients)
    sizes, vectors = np.linalg.eigh(information)
    is_fitted = sizes > FLAT * likelihood.weights.sum(axis=1, keepdims=True)
    scales = 1 / np.sqrt(np.where(is_fitted, sizes, np.inf))
    directions = scales[:, :, None] * vectors.swapaxes(1, 2)
    gradient = (residuals @ columns).reshape(n_resamples, 1, n_coefficients)
    along = directions @ curved.reshape(n_resamples, n_coefficients, residuals[0].size)
    slopes = gradient @ directions.swapaxes(1, 2)
    return Linearised(residuals, along.reshape(curved.shape), directions, slopes)


def fitted_predictor(likelihood: Likelihood, design: np.ndarray) -> np.ndarray:
    """The linear predictor of greatest likelihood, by Newton's method.

    The design's columns should be of about unit size, and may be redundant. Where a coefficient
    is infinite, as when a covariate separates the classes, it grows until that changes nothing.
    """
    n_resamples, n_columns, n_samples = design.shape
    predictor = np.zeros((n_resamples, likelihood.n_outputs, n_samples))
    if not n_columns:
        return predictor
    losses, active = likelihood.loss(predictor), np.arange(n_resamples)
    for _ in range(MOST_STEPS):
        own, own_design = likelihood[active], design[active]
        local = linearised(own, own_design, predictor[active])
        coefficients = (local.slopes @ local.directions).reshape(len(active), -1, n_columns)
        step, new_losses = _shortened(
            own, predictor[active], coefficients @ own_design, losses[active]
        )
        predictor[active] += step
        losses[active] = new_losses
        gains = np.sum(local.slopes**2, axis=(1, 2))
        active = active[(gains > SETTLED) & step.any(axis=(1, 2))]
        if not len(active):
            break
    return predictor


def _shortened(
    likelihood: Likelihood, predictor: np.ndarray, step: np.ndarray, losses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each step, halved until it raises the loss by no more than rounding error; and the losses."""
    bars = losses + 1e-12 * (1 + losses)
    reached = likelihood.loss(predictor + step)
    for _ in range(MOST_HALVINGS):
        worse = np.flatnonzero(reached > bars)
        if not len(worse):
            break
        step[worse] /= 2
        reached[worse] = likelihood[worse].loss(predictor[worse] + step[worse])
    step[reached > bars] = 0
    return step, np.where(reached > bars, losses, reached)
