"""The outcome's model on the covariates alone, as the weights that a score test takes sums with.

All of it is small and on the host. A sample that a resample does not draw has weight 0 throughout.
"""

from dataclasses import dataclass

import numpy as np

from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.spans import basis_of
from gpufs.solvers.newton import (
    Cox,
    Likelihood,
    Multinomial,
    fitted_predictor,
    linearised,
    tied_runs,
)

EXPLAINED = 1e-16  # a target with less than this share of its variation left has none
PERFECT = 1e-4  # a loss below this means that the covariates leave nothing to explain


@dataclass(frozen=True)
class RiskWalk:
    """Gives a column's information under a Cox model, in one pass and without cancellation.

    Take each sample's gap from the mean of those before it. The mean moves by `pulls` times the
    gap, and the information grows by `gains` times its square. Each is (n_resamples, n_samples).
    """

    order: np.ndarray  # the samples, latest first, and the undrawn after them all
    pulls: np.ndarray
    gains: np.ndarray


@dataclass(frozen=True)
class NullModel:
    """A column `x` has the statistic `scale` times U' V^-1 U, summed over the targets.

    U is `residuals @ x`. V is the column's information, less C C' for each C in `nuisance @ x`.
    That information comes from `curvature` or `walk`, or else is the column's sum of squares.
    """

    residuals: np.ndarray  # (n_resamples, n_targets, n_outputs, n_samples)
    nuisance: np.ndarray  # (n_resamples, n_directions, n_outputs, n_samples)
    scale: np.ndarray  # (n_resamples,)
    curvature: np.ndarray | None = None  # (n_resamples, a lower triangle by rows, n_samples)
    walk: RiskWalk | None = None


def null_model(resamples: Resamples) -> NullModel:
    """Linear for numbers, Cox's for survival, and logistic or multinomial for classes."""
    if isinstance(resamples.outcome, Numbers):
        return linear_model(resamples, as_target(resamples))
    if isinstance(resamples.outcome, Survival):
        return _cox_model(resamples)
    classes = np.arange(max(resamples.n_classes, 2))
    members = resamples.labels[:, None, :] == classes[:, None]
    if resamples.covariates is None:  # all samples have the same chances, so the test is linear
        weights, basis = resamples.counts.astype(float), _bases(resamples)
        residuals = _unit_residuals(members[:, 1:], weights, basis)
        return NullModel(residuals[:, :, None], basis[:, :, None], weights.sum(axis=1))
    return _multinomial_model(resamples, members)


def n_weight_rows(resamples: Resamples) -> int:
    """Roughly how many rows of weights one resample's `null_model` holds."""
    n_outputs = resamples.n_classes if isinstance(resamples.outcome, Classes) else 2
    if resamples.covariates is None:
        return n_outputs + 2
    return (n_outputs - 1) ** 2 * (resamples.covariates.shape[1] + 2) + n_outputs + 2


def linear_model(resamples: Resamples, target: np.ndarray) -> NullModel:
    """For an (n_resamples, n_samples) target. `scale` is the residual degrees of freedom."""
    weights, basis = resamples.counts.astype(float), _bases(resamples)
    residuals = _unit_residuals(target[:, None], weights, basis)
    freedom = weights.sum(axis=1) - 1 - basis.any(axis=2).sum(axis=1)
    return NullModel(residuals[:, :, None], (weights[:, None] * basis)[:, :, None], freedom)


def as_target(resamples: Resamples) -> np.ndarray:
    """(n_resamples, n_samples): the numbers, or for survival the martingale residuals."""
    if isinstance(resamples.outcome, Numbers):
        return resamples.outcome.target[resamples.sources]
    likelihood, design, order = _cox_problem(resamples)
    residuals = likelihood.residuals(fitted_predictor(likelihood, design))
    return _unsorted(residuals, order)[:, 0] / np.maximum(resamples.counts, 1)


def as_ranks(resamples: Resamples) -> np.ndarray:
    """(n_resamples, n_samples): a numeric target's ranks among the draws; ties share their mean."""
    target = as_target(resamples)
    order = np.argsort(target, axis=1)
    first, last = tied_runs(np.take_along_axis(target, order, axis=1))
    draws = np.take_along_axis(resamples.counts, order, axis=1)
    seen = np.cumsum(draws, axis=1)
    below = np.take_along_axis(seen - draws, first, axis=1)
    return _unsorted((below + 1 + np.take_along_axis(seen, last, axis=1)) / 2, order)


def _bases(resamples: Resamples) -> np.ndarray:
    """(n_resamples, the greatest rank, n_samples): each one's `basis_of`, padded with zeros."""
    n_resamples, n_samples = resamples.counts.shape
    if resamples.covariates is None or not resamples.covariates.shape[1]:
        return np.zeros((n_resamples, 0, n_samples))
    bases = np.zeros((n_resamples, resamples.covariates.shape[1], n_samples))
    for b, counts in enumerate(resamples.counts):
        if b and np.array_equal(counts, resamples.counts[b - 1]):
            bases[b] = bases[b - 1]
        else:
            drawn = counts > 0
            basis = basis_of(resamples.covariates[drawn], counts[drawn].astype(float))
            bases[b][: basis.shape[1], drawn] = basis.T
    return bases[:, bases.any(axis=(0, 2))]


def _unit_residuals(targets: np.ndarray, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What the mean, the basis and the targets before it leave of each target, times the weights.

    Each has a sum of squares of 1, or is 0 if nothing is left.
    """
    weights = weights[:, None]
    drawn = np.where(weights > 0, targets, 0.0)
    drawn = np.ldexp(drawn, -np.frexp(np.abs(drawn).max(axis=2, keepdims=True))[1])
    pivots = np.take_along_axis(drawn, weights.argmax(axis=2, keepdims=True), axis=2)
    left = drawn - pivots  # so that a constant is exactly 0
    left -= np.sum(weights * left, axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
    totals = np.sum(weights * left**2, axis=2, keepdims=True)
    for n in range(targets.shape[1]):
        own = left[:, n : n + 1]
        for earlier in (basis, left[:, :n]):
            if earlier.shape[1]:
                own -= ((weights * own) @ earlier.swapaxes(1, 2)) @ earlier
        squares = np.sum(weights * own**2, axis=2, keepdims=True)
        own /= np.sqrt(np.where(squares > EXPLAINED * totals[:, n : n + 1], squares, np.inf))
    return weights * left


def _design(resamples: Resamples) -> np.ndarray:
    """The bases, with each column scaled to unit variance."""
    return _bases(resamples) * np.sqrt(resamples.counts.sum(axis=1))[:, None, None]


def _multinomial_model(resamples: Resamples, members: np.ndarray) -> NullModel:
    likelihood = Multinomial.of(resamples.counts.astype(float), members)
    intercept = np.ones_like(likelihood.weights)[:, None]
    design = np.concatenate([intercept, _design(resamples)], axis=1)
    predictor = fitted_predictor(likelihood, design)
    rows, columns = np.tril_indices(likelihood.n_outputs)
    curvature = likelihood.curvature(predictor)[:, rows, columns]
    residuals, nuisance = _efficient_residuals(likelihood, design, predictor)
    return NullModel(residuals, nuisance, np.ones(len(resamples)), curvature=curvature)


def _cox_problem(resamples: Resamples) -> tuple[Cox, np.ndarray, np.ndarray]:
    """The likelihood, its design, and the order in which both have the samples."""
    outcome, counts = resamples.outcome, resamples.counts
    assert isinstance(outcome, Survival)
    keys = np.where(counts > 0, -outcome.time[resamples.sources], np.inf)
    order = np.argsort(keys, axis=1)
    weights = np.take_along_axis(counts, order, axis=1).astype(float)
    events = weights * outcome.event[np.take_along_axis(resamples.sources, order, axis=1)]
    likelihood = Cox(weights, events, *tied_runs(np.take_along_axis(keys, order, axis=1)))
    return likelihood, np.take_along_axis(_design(resamples), order[:, None], axis=2), order


def _cox_model(resamples: Resamples) -> NullModel:
    likelihood, design, order = _cox_problem(resamples)
    predictor = fitted_predictor(likelihood, design)
    sets = likelihood.risk_sets(predictor)
    risks, running, hazards = sets.risks[:, 0], sets.running[:, 0], sets.hazards[:, 0]
    before = np.pad(running[:, :-1], ((0, 0), (1, 0)))
    pulls, gains = risks / running, risks * hazards * (before / running)
    walk = RiskWalk(order, _unsorted(pulls, order), _unsorted(gains, order))
    residuals, nuisance = _efficient_residuals(likelihood, design, predictor)
    scale = np.ones(len(resamples))
    return NullModel(_unsorted(residuals, order), _unsorted(nuisance, order), scale, walk=walk)


def _efficient_residuals(
    likelihood: Likelihood, design: np.ndarray, predictor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`NullModel.residuals`, cleared of what the fit left undone; and `NullModel.nuisance`."""
    if not design.shape[1]:
        return likelihood.residuals(predictor)[:, None], design[:, :, None]
    local = linearised(likelihood, design, predictor)
    residuals = local.residuals - np.einsum("bd,bdon->bon", local.slopes[:, 0], local.curved)
    residuals[likelihood.loss(predictor) < PERFECT] = 0
    return residuals[:, None], local.curved


def _unsorted(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """With the last axis back in the samples' own order."""
    result = np.empty(values.shape)
    places = np.expand_dims(order, tuple(range(1, values.ndim - 1)))
    np.put_along_axis(result, places, values, axis=-1)
    return result
