"""What must not change a result."""

import numpy as np
import pytest
from engine import assert_same, assert_scores, batch_of, evaluate, ranking
from numpy.testing import assert_array_equal
from tables import random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.selection import METHODS
from gpufs.selection.method import Evaluation

pytestmark = pytest.mark.parametrize("name", METHODS)


def cases(n_cases=12):
    for seed in range(n_cases):
        X, y, categorical = random_table(seed, 24 + 9 * seed, 30)
        yield np.random.default_rng(seed), X, y, categorical, random_counts(seed, y)


def part(result, index):
    chosen = None if result.chosen is None else result.chosen[index]
    return Evaluation(result.scores[index], result.finer[index], chosen)


def test_counts_equal_repeated_rows(name):
    for _, X, y, categorical, counts in cases():
        together = evaluate(name, X, y, categorical, counts)
        for b, draws in enumerate(counts):
            alone = evaluate(name, X.repeat(draws, axis=0), y.repeat(draws), categorical)
            assert_same(name, part(together, np.s_[b : b + 1]), alone)


@pytest.mark.parametrize("value", [1e12, -1e200, np.nan, 0.5])
def test_rows_of_count_zero_change_nothing(name, value):
    for _, X, y, categorical, counts in cases(6):
        for draws in counts[1:3]:
            altered = np.where(draws[:, None] > 0, X, value)
            relabelled = np.where(draws > 0, y + 1, 0)  # a class of their own
            actual = evaluate(name, altered, relabelled, categorical, draws)
            expected = evaluate(name, X, y, categorical, draws)
            assert_same(name, actual, expected)
            assert_array_equal(actual.scores == 0, expected.scores == 0)


def test_row_order(name):
    for rng, X, y, categorical, counts in cases():
        rows = rng.permutation(len(y))
        shuffled = evaluate(name, X[rows], y[rows], categorical, counts[:, rows])
        assert_same(name, shuffled, evaluate(name, X, y, categorical, counts))


def test_column_order(name):
    for rng, X, y, categorical, counts in cases():
        columns = rng.permutation(X.shape[1])
        shuffled = evaluate(name, X[:, columns], y, categorical[columns], counts)
        restored = part(shuffled, np.s_[:, np.argsort(columns)])
        assert_same(name, restored, evaluate(name, X, y, categorical, counts))


def test_numbering_of_classes_and_levels(name):
    for rng, X, y, categorical, counts in cases():
        renamed = np.where(categorical, np.sin(X + 1), X), rng.permutation(6)[y]
        actual = evaluate(name, *renamed, categorical, counts)
        assert_same(name, actual, evaluate(name, X, y, categorical, counts))


def test_block_size(name):
    for _, X, y, categorical, counts in cases():
        cramped = CpuDevice(1, memory=1)
        cramped.span, cramped.cached_span = 7, 3
        actual = evaluate(name, X, y, categorical, counts, device=cramped)
        assert_same(name, actual, evaluate(name, X, y, categorical, counts))


def test_threads_change_no_bit(name):
    for _, *case in cases():
        actual, expected = evaluate(name, *case, device=CpuDevice(3)), evaluate(name, *case)
        assert_array_equal(actual.scores, expected.scores)
        assert_array_equal(ranking(actual), ranking(expected))
        assert_array_equal(actual.chosen, expected.chosen)


def test_methods_that_ran_before_on_the_same_batch(name):
    for _, *case in cases(3):
        batch = batch_of(*case)
        for method in METHODS.values():
            method().evaluate(batch)
        assert_same(name, METHODS[name]().evaluate(batch), evaluate(name, *case))


@pytest.mark.parametrize("factor", [1e-300, 1e-160, 1e-20, 1e-3, 1e20, 1e160, 1e300])
def test_units_of_numeric_columns(name, factor):
    if name == "variance":
        pytest.skip("Its scores have units. See test_score_tests.py.")
    for _, X, y, categorical, counts in cases(3):
        rescaled = ~categorical & (np.arange(X.shape[1]) % 2 == 0)
        if name in ("stable", "moderated_f"):  # they compare columns' spreads, so units are shared
            rescaled = ~categorical
        actual = evaluate(name, X * np.where(rescaled, factor, 1), y, categorical, counts)
        if name in ("relieff", "multisurf") and factor < 1e-6:  # so narrow a column is constant
            X = X * np.where(rescaled, 0, 1)
        assert_scores(name, actual.scores, evaluate(name, X, y, categorical, counts).scores)


@pytest.mark.parametrize("offset", [-1e3, 1e9])
def test_origin_of_numeric_columns(name, offset):
    for _, X, y, categorical, counts in cases(3):
        X = np.round(X * 64) / 64  # so that the shift is exact
        actual = evaluate(name, X + offset, y, categorical, counts)
        assert_same(name, actual, evaluate(name, X, y, categorical, counts))


def test_storage_of_the_table(name):
    for _, X, y, categorical, counts in cases(3):
        X = np.nan_to_num(np.round(X))
        expected = evaluate(name, X, y, categorical, counts)
        for stored in (X.astype(int), X.astype(np.float32), np.asfortranarray(X), X.copy()):
            assert_same(name, evaluate(name, stored, y, categorical, counts), expected)
            assert_array_equal(stored, X)
