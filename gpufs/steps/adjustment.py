"""Takes the linear effects of the covariates and the batch out of each numeric feature.

A covariate that goes with the outcome would also take a part of the outcome's own effect with it.
Fitting the outcome beside the covariates spares that part, but for a feature that differs by
chance it writes the covariates into the adjusted values, and noise would then predict. So only
features whose difference is beyond doubt are spared.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device, device_of
from gpufs.core.outcome import Outcome
from gpufs.core.spans import centred, spreads_of, whitening

LEVEL = 0.05  # of the test for being spared, over all the features together
EXPLAINED = 1e-12  # a feature with less than this share of its variation left has none
RIDGE = 1e-9  # keeps a fit determined where a feature was measured at too few levels


@dataclass(frozen=True)
class Adjustment:
    """What was learned. `X - (covariates - centre) @ effects` is the adjusted table."""

    centre: np.ndarray  # (n_covariate_columns,): an unknown value counts as this
    effects: np.ndarray  # (n_covariate_columns, n_columns)

    def shifts(self, covariates: np.ndarray) -> np.ndarray:
        return np.nan_to_num(covariates - self.centre) @ self.effects


@dataclass(frozen=True)
class Sparing:
    """What tells the features that keep the outcome's effect whole."""

    outcome: Outcome
    unit_size: float  # samples to a patient, who may be worth no more than one


class _Fit(NamedTuple):
    coefficients: Array  # (n_directions, n_columns)
    explained: Array  # (n_columns,): the sum of squares that they account for


def adjust(
    X: Array,
    numeric: np.ndarray,
    covariates: np.ndarray,
    counts: np.ndarray,
    sparing: Sparing | None = None,
) -> tuple[Adjustment, Array]:
    """Learn from `X.repeat(counts, axis=0)`, and return all the rows of `X` adjusted too."""
    device = device_of(X)
    xp, rows = device.xp, np.flatnonzero(counts)
    weights = counts.astype(float)
    design, centre = centred(covariates, weights)
    to_basis = whitening(design, weights, spreads_of(design, weights))
    basis = (design @ to_basis)[rows]
    training = _Training(device, xp.take(X, device.put(rows), axis=0), weights[rows])
    fit = training.fit(basis)
    coefficients = fit.coefficients
    if sparing:
        coefficients = _spared(training, basis, fit, sparing.outcome.take(rows), sparing.unit_size)
    effects = device.put(to_basis) @ (coefficients * device.put(numeric, "float64"))
    adjusted = X - device.put(design) @ effects
    # Only rounding error is left of a feature that is a function of the covariates.
    exhausted = (training.total - fit.explained < EXPLAINED * training.total) & device.put(numeric)
    if xp.any(exhausted):
        adjusted = xp.where(exhausted & ~xp.isnan(X), training.means, adjusted)
    return Adjustment(centre, device.get(effects)), adjusted


class _Training:
    """The drawn rows, centred, for least squares over the cells that each column has."""

    def __init__(self, device: Device, X: Array, weights: np.ndarray) -> None:
        xp = device.xp
        self.device, self.weights = device, weights
        on_device, missing = device.put(weights), xp.isnan(X)
        self.gappy = np.flatnonzero(device.get(xp.any(missing, axis=0)))
        self.n_present = np.full(X.shape[1], weights.sum())
        if len(self.gappy):
            present = ~xp.take(missing, device.put(self.gappy), axis=1)
            self.present = xp.astype(present, xp.float64)
            self.n_present[self.gappy] = device.get(on_device @ self.present)
            X = xp.where(missing, 0.0, X)
        self.means = on_device @ X / device.put(self.n_present.clip(min=1))
        self.X = xp.where(missing, 0.0, X - self.means) if len(self.gappy) else X - self.means
        self.total = on_device @ (self.X * self.X)

    def fit(self, basis: np.ndarray) -> _Fit:
        """On columns that are centred and orthonormal under the weights, and an intercept."""
        device, xp = self.device, self.device.xp
        products = device.put(basis.T * self.weights) @ self.X
        coefficients = products
        if len(self.gappy) and basis.shape[1]:
            places = np.arange(self.X.shape[1])
            places[self.gappy] = len(places) + np.arange(len(self.gappy))
            both = xp.concat([products, self._solved(basis, products)], axis=1)
            coefficients = xp.take(both, device.put(places), axis=1)
        return _Fit(coefficients, xp.sum(coefficients * products, axis=0))

    def _solved(self, basis: np.ndarray, products: Array) -> Array:
        """The coefficients of the columns with gaps, each of which has equations of its own."""
        device, xp, width = self.device, self.device.xp, basis.shape[1]
        columns, weighted = device.put(basis), device.put(basis.T * self.weights)
        ridge = device.put(RIDGE * np.eye(width))

        def solve(block: slice) -> Array:
            present, own = self.present[:, block].T, self.gappy[block]
            sums = present @ weighted.T
            n_present = device.put(self.n_present[own].clip(min=1))[:, None, None]
            gram = (present[:, None, :] * weighted) @ columns
            gram = gram - sums[:, :, None] * sums[:, None, :] / n_present + ridge
            right = xp.take(products, device.put(own), axis=1).T[:, :, None]
            return xp.linalg.solve(gram, right)[:, :, 0]

        column_bytes = 32 * width * (width + len(basis))
        return xp.concat(list(device.in_blocks(solve, len(self.gappy), column_bytes))).T


def _spared(
    training: _Training, basis: np.ndarray, blind: _Fit, outcome: Outcome, unit_size: float
) -> Array:
    """The covariates' coefficients, fitted beside the outcome where its F test is beyond doubt."""
    from scipy.special import fdtri

    device, weights, width = training.device, training.weights, basis.shape[1]
    indicators, _ = centred(outcome.design, weights)
    lean = (basis.T * weights) @ indicators
    beyond = indicators - basis @ lean
    to_basis = whitening(beyond, weights, np.ones(outcome.n_strata))
    n_added = to_basis.shape[1]
    if not (width and n_added):
        return blind.coefficients
    full = training.fit(np.hstack([basis, beyond @ to_basis]))
    of_outcome = device.put(lean @ to_basis) @ full.coefficients[width:, :]

    freedoms, of_column = np.unique(training.n_present - 1 - width - n_added, return_inverse=True)
    level = LEVEL / len(of_column)
    critical = fdtri(n_added, freedoms / unit_size, 1 - level) * unit_size  # NaN without freedom
    bar = device.put((critical * n_added / freedoms.clip(min=1))[of_column])
    is_sure = full.explained - blind.explained > bar * (training.total - full.explained)
    return device.xp.where(is_sure, full.coefficients[:width, :] - of_outcome, blind.coefficients)
