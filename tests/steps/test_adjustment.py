"""Taking covariates out of the features, against least squares on one column at a time."""

import numpy as np
import pytest
from devices import plug_in_strict
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from gpufs.core.outcome import Classes
from gpufs.steps.adjustment import Sparing, adjust


def problem(seed, n_classes=2, gaps=0.0):
    rng = np.random.default_rng(seed)
    y = np.arange(45) % n_classes
    site = np.where(rng.random(45) < 0.3, y, rng.integers(0, 3, 45))
    covariates = np.column_stack([60 + 5 * y + 10 * rng.normal(size=45), np.eye(3)[site]])
    X = rng.normal(size=(45, 30)) + covariates @ rng.normal(0, 0.3, (4, 30))
    X[:, :6] += y[:, None] * np.linspace(0.5, 4, 6)
    X[:, ::2][rng.random((45, 15)) < gaps] = np.nan
    return X, Classes.numbered(y, n_classes), covariates, rng.poisson(2, 45)


def slow(X, outcome, covariates, counts, spares):
    rows = np.repeat(np.arange(len(X)), counts)
    design = (covariates - covariates[rows].mean(axis=0))[:, :-1]
    classes, adjusted, n_spared = np.eye(outcome.n_strata)[outcome.strata], X.copy(), 0
    for j in range(X.shape[1]):
        own = rows[~np.isnan(X[rows, j])]
        blind, [left], *_ = np.linalg.lstsq(np.c_[design, np.ones(len(X))][own], X[own, j])
        full, [least], rank, _ = np.linalg.lstsq(np.c_[design, classes][own], X[own, j])
        freedoms = outcome.n_strata - 1, len(own) - rank
        p = stats.f.sf((left - least) / freedoms[0] / (least / freedoms[1]), *freedoms)
        is_spared = spares and p < 0.05 / X.shape[1]
        adjusted[:, j] -= design @ (full if is_spared else blind)[: design.shape[1]]
        n_spared += is_spared
    return adjusted, n_spared


@pytest.mark.parametrize("spares", [False, True])
@pytest.mark.parametrize(("n_classes", "gaps"), [(2, 0), (3, 0), (2, 0.2), (3, 0.2)])
@pytest.mark.parametrize("seed", range(3))
def test_it_equals_least_squares_on_repeated_rows(seed, n_classes, gaps, spares):
    X, outcome, covariates, counts = problem(seed, n_classes, gaps)
    sparing = Sparing(outcome, 1.0) if spares else None
    learned, adjusted = adjust(X, np.ones(30, bool), covariates, counts, sparing)
    expected, n_spared = slow(X, outcome, covariates, counts, spares)
    assert_allclose(adjusted, expected, atol=1e-6)
    assert_allclose(X - learned.shifts(covariates), adjusted)
    assert (0 < n_spared < 30) == spares


def test_held_out_values_covariates_and_labels_change_nothing_that_is_learned():
    X, outcome, covariates, counts = problem(0, gaps=0.1)
    before, _ = adjust(X, np.ones(30, bool), covariates, counts, Sparing(outcome, 1.0))
    out = counts == 0
    X[out], covariates[out], outcome.codes[out] = 1e6, np.nan, 1 - outcome.codes[out]
    after, _ = adjust(X, np.ones(30, bool), covariates, counts, Sparing(outcome, 1.0))
    assert_array_equal(after.effects, before.effects)
    assert_array_equal(after.centre, before.centre)


def test_categories_constants_and_unknown_covariates_are_left_alone():
    X, _, covariates, counts = problem(1)
    X[:, 1], X[:, 2], X[:, 3], covariates[7] = 0.1, np.nan, X[:, 3] > 0, np.nan
    _, adjusted = adjust(X, np.arange(30) != 3, covariates, counts)
    assert_array_equal(adjusted[:, 1:4], X[:, 1:4])
    assert_array_equal(adjusted[7], X[7])


def test_a_copy_of_a_covariate_becomes_a_constant():
    X, outcome, covariates, counts = problem(2)
    X[:, 9] = 12 * covariates[:, 0]
    _, adjusted = adjust(X, np.ones(30, bool), covariates, counts, Sparing(outcome, 1.0))
    assert np.ptp(adjusted[:, 9]) == 0


def test_it_uses_the_array_api_alone(monkeypatch):
    X, outcome, covariates, counts = problem(0, 3, 0.2)
    X[:, 9] = covariates[:, 0]
    rest = (np.ones(30, bool), covariates, counts, Sparing(outcome, 1.0))
    device = plug_in_strict(monkeypatch)
    assert_allclose(device.get(adjust(device.put(X), *rest)[1]), adjust(X, *rest)[1])
