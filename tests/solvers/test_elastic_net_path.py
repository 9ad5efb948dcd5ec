"""`elastic_net_path` meets the optimality conditions, and keeps the contract of counts."""

import numpy as np
import pandas as pd
import pytest
from devices import plug_in_strict
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from slow_penalised import breach, objective, random_problem, survival
from tables import random_counts

import gpufs
from gpufs.backend import cpu
from gpufs.solvers.penalised import working_set

FAMILIES = ["gaussian", "binomial", "multinomial", "cox"]
every_family = pytest.mark.parametrize("family", FAMILIES)


def fit_of(path, b, i):
    return path.coef(b, i), path.intercept(b, i)


def check_optimal(X, y, family, l1_ratio, counts, lambdas=None, stride=1):
    path = gpufs.elastic_net_path(X, y, family, l1_ratio, lambdas, counts)
    for b, draws in enumerate(counts):
        drawn = family, X.repeat(draws, axis=0), y.repeat(draws)
        for i in range(0, len(path.lambdas), stride):
            penalty = path.lambdas[i]
            allowed = 1.01e-6 * penalty * max(l1_ratio, 1e-3) + 1e-10
            assert breach(*drawn, *fit_of(path, b, i), penalty, l1_ratio) <= allowed
    return path


def assert_same_fits(actual, expected, b=0):
    for i in range(len(expected.lambdas)):
        assert_allclose(actual.coef(b, i), expected.coef(0, i), atol=1e-5)
        assert_allclose(actual.intercept(b, i), expected.intercept(0, i), atol=1e-4)


@every_family
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0.02, 0])
@pytest.mark.parametrize("shape", [(30, 700), (90, 12)], ids=["wide", "tall"])
def test_the_default_path_is_optimal(family, l1_ratio, shape):
    X, y, strata = random_problem(0, family, *shape)
    path = check_optimal(X, y, family, l1_ratio, random_counts(0, strata, 3)[::2], stride=9)
    first, second = (np.any([path.coef(b, i) for b in range(2)]) for i in range(2))
    assert (first, second) == (l1_ratio == 0, True)


@every_family
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_columns_that_a_tiny_pool_misses_are_found_at_every_lambda(family, l1_ratio, monkeypatch):
    """Uneven lambdas bend the path, so that the two ends of a stretch say little of its middle."""
    monkeypatch.setattr(working_set, "N_CANDIDATES", 1)
    for seed in range(4):
        X, y, strata = random_problem(seed, family, 16, 150)
        lambdas = np.exp(np.random.default_rng(seed).uniform(-5, 0, 25))
        check_optimal(X, y, family, l1_ratio, random_counts(seed, strata, 2), lambdas)


@every_family
@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-5])
def test_copies_of_columns_and_constant_ones(family, jitter):
    X, y, _ = random_problem(1, family, 20, 5)
    X = np.tile(X, 60) * (1 + jitter * np.random.default_rng(1).normal(size=(20, 300)))
    X[:, 7] = 3.0
    path = check_optimal(X, y, family, 1, np.ones((1, 20), int), stride=9)
    assert not path.coef(0, -1)[..., 7].any()


@every_family
def test_a_tiny_lambda_without_a_path_to_it_and_a_lambda_of_zero(family):
    X, y, _ = random_problem(2, family, 40, 400)
    check_optimal(X, y, family, 1, np.ones((1, 40), int), [1e-3])
    check_optimal(X[:, 2:5], y, family, 0.5, np.ones((1, 40), int), [0])


@every_family
def test_counts_equal_repeated_rows_whatever_the_others_hold(family):
    X, y, strata = random_problem(3, family, 30, 300)
    X[np.random.default_rng(3).random(X.shape) < 0.02] = np.nan
    counts, lambdas = random_counts(3, strata), [0.4, 0.2, 0.05]
    together = gpufs.elastic_net_path(X, y, family, 0.5, lambdas, counts)
    for b, draws in enumerate(counts):
        rows = X.repeat(draws, axis=0)
        filled = np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)
        alone = gpufs.elastic_net_path(rows, y.repeat(draws), family, 0.5, lambdas)
        assert_same_fits(together, alone, b)
        altered = np.where(draws[:, None] > 0, X, -1e200)
        assert_same_fits(gpufs.elastic_net_path(altered, y, family, 0.5, lambdas, [draws]), alone)
        if family == "gaussian":  # a missing cell counts as the mean
            predicted = filled @ alone.coef(0, 2) + alone.intercept(0, 2)
            assert_allclose(predicted.mean(), y.repeat(draws).mean())


def test_a_resample_that_lacks_a_class_is_fitted_without_it():
    X, y, _ = random_problem(4, "multinomial", 30, 20)
    path = gpufs.elastic_net_path(X, y, "multinomial", 0.5, [0.1], [y != 1, y >= 0])
    coef, intercept = fit_of(path, 0, 0)
    assert (coef[1].any(), intercept[1]) == (False, -np.inf)
    assert breach("multinomial", X[y != 1], y[y != 1], coef[::2], intercept[::2], 0.1, 0.5) < 1e-7
    assert_allclose(path.intercept(1, 0).sum(), 0, atol=1e-12)


@every_family
def test_blocks_and_devices_change_nothing(family, monkeypatch):
    X, y, strata = random_problem(5, family, 20, 250)
    counts = random_counts(5, strata, 3)
    expected = gpufs.elastic_net_path(X, y, family, 0.5, counts=counts)
    monkeypatch.setattr(cpu, "BLOCK_BYTES", 1)
    in_blocks = gpufs.elastic_net_path(X, y, family, 0.5, counts=counts)
    on_device = gpufs.elastic_net_path(
        plug_in_strict(monkeypatch).put(X), y, family, 0.5, None, counts
    )
    for path in (in_blocks, on_device):
        assert_allclose(path.lambdas, expected.lambdas)
        for b in range(3):
            assert_allclose(path.coef(b, 70), expected.coef(b, 70), atol=1e-5)


def test_units_storage_names_of_classes_and_the_order_of_lambdas():
    X, y, _ = random_problem(6, "binomial", 30, 8)
    expected = gpufs.elastic_net_path(X, y, lambdas=[0.1, 0.02])
    names = np.array(["case", "control"])[y]
    for stored in (pd.DataFrame(X), csr_array(X), X.tolist()):
        path = gpufs.elastic_net_path(stored, list(names), lambdas=[0.02, 0.1])
        assert path.classes.tolist() == ["case", "control"]
        assert_array_equal(path.coef(0, 1), expected.coef(0, 0))
    units = 10.0 ** np.linspace(-200, 200, 8)
    path = gpufs.elastic_net_path((X + 1e6) * units, y, lambdas=[0.1, 0.02])
    assert_allclose(path.coef(0, 1) * units, expected.coef(0, 1), atol=1e-5)
    fit = path.coef(0, 1) * units, path.intercept(0, 1)
    least = objective("binomial", X, y, *fit_of(expected, 0, 1), 0.02, 1)
    assert_allclose(objective("binomial", X + 1e6, y, *fit, 0.02, 1), least)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"family": "logistic"}, "Unknown family"),
        ({"l1_ratio": 1.5}, "from 0 to 1"),
        ({"lambdas": [0.1, -1]}, "each 0 or more"),
        ({"lambdas": []}, "list of finite numbers"),
        ({"y": np.arange(12) % 3}, "3 classes"),
        ({"family": "cox"}, "no fields event and time"),
        ({"counts": [np.ones(12), np.arange(12) % 2]}, "Resample 1 draws one class"),
        ({"counts": [np.arange(12) % 2], "family": "gaussian"}, "draws one value"),
        (
            {"y": survival(np.arange(12), np.arange(12) < 1), "family": "cox"}
            | {"counts": [np.arange(12) > 0]},
            "draws no event",
        ),
        ({"X": np.ones((12, 2))}, "No column of X varies"),
        ({"X": pd.DataFrame({"age": range(12), "sex": list("FM" * 6)})}, "Column 1 .* categorical"),
    ],
)
def test_bad_input_is_named(keys, message):
    usual = {"X": np.random.default_rng(0).normal(size=(12, 3)), "y": np.arange(12) % 2}
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.elastic_net_path(**usual | keys)
