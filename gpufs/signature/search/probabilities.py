"""Probabilities from any model's decision values: a softmax, as sharp as held-out samples bear."""

import numpy as np

from gpufs.metrics.metric import Predictions

LOG_RANGE = 12.0  # of the sharpness, either side of one over the decision values' usual spread


def probabilities(decisions: np.ndarray, sharpness: float) -> np.ndarray:
    """(..., n_classes), in the order of the decision values."""
    odds = np.exp(sharpness * (decisions - decisions.max(axis=-1, keepdims=True)))
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_sharpness(held_out: Predictions) -> float:
    """The one with the least log loss, with every class weighing the same.

    As in Platt's scaling, a class of n samples is taken to be right with probability
    (n + 1) / (n + 2), so that a few samples that are all called right do not give certainty.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    assert held_out.decisions is not None
    outcome = held_out.outcome
    decisions = held_out.decisions[:, 0][held_out.real]
    truth = outcome.strata[held_out.sources[held_out.real]]
    sizes = outcome.stratum_sizes[truth, None]
    doubt = 1 / (sizes + 2)
    is_true = truth[:, None] == np.arange(outcome.n_strata)
    weights = np.where(is_true, 1 - doubt, doubt / (outcome.n_strata - 1)) / sizes
    spread = float(np.median(np.ptp(decisions, axis=1))) or 1.0

    def loss(log_sharpness: float) -> float:
        scaled = np.exp(log_sharpness) / spread * decisions
        return -float(np.sum(weights * log_softmax(scaled, axis=1)))

    best = minimize_scalar(loss, bounds=(-LOG_RANGE, LOG_RANGE), method="bounded")
    return float(f"{np.exp(best.x) / spread:.3g}")  # further digits would vary with the device
