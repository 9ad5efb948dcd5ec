"""The L1-SVM reaches the optimum, on tables that are hard for a working-set solver too."""

import warnings

import numpy as np
import pytest
import slow_selection as slow
from engine import batch_of
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from tables import random_counts, random_table
from weka import load_case

from gpufs.errors import InputError
from gpufs.selection.embedded.l1svm import L1SVM


def liblinear_objective(X, y, categorical, C):
    """A large intercept scaling all but removes liblinear's penalty on the intercept."""
    Z, total = slow.standardised(X, categorical)[0], 0.0
    svm = LinearSVC(penalty="l1", dual=False, C=C, tol=1e-6, intercept_scaling=100, random_state=0)
    for signs in slow.one_against_rest(y):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(Z, signs)
        total += slow.l1_objective(Z, signs, svm.coef_[0], svm.intercept_[0], C)
    return total


def check(X, y, categorical, counts, C):
    solution = L1SVM(C).solve(batch_of(X, y, categorical, counts))
    for objective, draws in zip(solution.objective, counts, strict=True):
        peer = liblinear_objective(X.repeat(draws, axis=0), y.repeat(draws), categorical, C)
        assert 0 < objective <= peer * (1 + 1e-9)
    assert solution.gradients.max() <= 1 + L1SVM.tol
    return solution


@pytest.mark.parametrize("C", [1e-9, 1e-3, 0.1, 10, 1e3, 1e5])
@pytest.mark.parametrize(("n_samples", "n_features"), [(30, 200), (60, 40), (300, 18)])
def test_at_least_as_good_as_liblinear(C, n_samples, n_features):
    for seed in range(2):
        X, y, categorical = random_table(seed, n_samples, n_features)
        check(X, y, categorical, random_counts(seed, y, 3)[::2], C)


@pytest.mark.parametrize("dataset", ["colon", "srbct", "dermatology", "promoters", "zoo"])
def test_real_tables(dataset):
    _, X, y, categorical = load_case(dataset)
    check(X, y, categorical, random_counts(0, y, 3)[2:], 0.1)


def test_tall_table():
    X, y, categorical = random_table(1, 3000, 24)
    check(X, y, categorical, random_counts(1, y, 2)[1:], 0.1)


@pytest.mark.parametrize("C", [0.01, 1.0])
def test_the_objective_is_that_of_the_optimum(C):
    X, y, categorical = random_table(2)
    objective = L1SVM(C).solve(batch_of(X, y, categorical)).objective
    assert_allclose(objective, slow.l1svm_solution(X, y, categorical, C)[1], rtol=1e-9)


@pytest.mark.parametrize("C", [0.1, 100])
@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-6, 1e-3])
def test_many_copies_of_each_column_share_its_weight(C, jitter):
    X, y, categorical = random_table(3, 14, 6, kinds=["numeric"])
    copies = np.tile(X, 60) * (1 + jitter * np.random.default_rng(3).normal(size=(14, 360)))
    solution = check(copies, y, np.tile(categorical, 60), np.ones((1, 14), int), C)
    if jitter < 1e-6:
        alone = L1SVM(C).solve(batch_of(X, y))
        assert_allclose(solution.weights.reshape(60, 6).sum(axis=0), alone.weights[0], atol=1e-4)


def test_a_penalty_that_removes_everything_leaves_the_gradient_to_rank():
    X, y, _ = random_table(0, kinds=["numeric"])
    result = L1SVM(C=1e-6).evaluate(batch_of(X, y))
    assert not result.scores.any()
    correlation = np.abs(np.corrcoef(X.T, y)[-1, :-1])
    assert np.argsort(result.finer[0]).tolist() == np.argsort(correlation).tolist()


def test_a_tolerance_beyond_reach_is_an_error():
    with pytest.raises(InputError, match="Raise tol"):
        L1SVM(tol=1e-30).evaluate(batch_of(*random_table(0)))


@pytest.mark.parametrize("parameters", [{"C": 0}, {"C": np.inf}, {"C": "1"}, {"tol": -1}])
def test_wrong_parameters_are_refused(parameters):
    with pytest.raises(InputError, match="must be a number above 0"):
        L1SVM(**parameters)
