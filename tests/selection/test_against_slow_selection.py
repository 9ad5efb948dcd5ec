"""Each row of a result is the slow, obvious method on that resample's repeated rows."""

import numpy as np
import pytest
import slow_selection as slow
from engine import assert_scores, batch_of, evaluate
from numpy.testing import assert_allclose
from tables import random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.selection import METHODS
from gpufs.selection.ordering import best_first, places
from gpufs.selection.relief.relieff import ReliefF

every_method = pytest.mark.parametrize("name", METHODS)


def check(name, X, y, categorical, counts):
    result = evaluate(name, X, y, categorical, counts)
    for b, (draws, labels) in enumerate(zip(counts, np.broadcast_to(y, counts.shape), strict=True)):
        plain = X.repeat(draws, axis=0), labels.repeat(draws), categorical
        assert_scores(name, result.scores[b], slow.SCORES[name](*plain))
        if name in slow.SUBSETS:
            assert np.flatnonzero(result.chosen[b]).tolist() == slow.SUBSETS[name](*plain)


@every_method
@pytest.mark.parametrize(("seed", "n_samples"), list(enumerate([30, 12, 63, 64, 65, 140])))
def test_mixed_tables(name, seed, n_samples):
    X, y, categorical = random_table(seed, n_samples)
    check(name, X, y, categorical, random_counts(seed, y, 3))


@every_method
def test_more_relevant_features_than_the_search_pool(name):
    X, y, categorical = random_table(6, 36, 110, kinds=["numeric", "tied"])
    counts = random_counts(6, y, 3)[2:]
    assert np.count_nonzero(evaluate("cfs", X, y, categorical, counts).scores) > 50
    check(name, X, y, categorical, counts)


@every_method
def test_labels_of_each_resample(name):
    X, y, categorical = random_table(7)
    rng = np.random.default_rng(7)
    labels = np.where(rng.random((3, len(y))) < 0.7, y, rng.integers(0, 3, (3, len(y))))
    check(name, X, labels, categorical, random_counts(7, y, 3))


@every_method
def test_many_classes(name):
    X, y, categorical = random_table(8, 130, 6, n_classes=17)
    check(name, X, y, categorical, random_counts(8, y, 3)[1:])


@every_method
def test_a_sample_drawn_more_often_than_a_word_has_bits(name):
    X, y, categorical = random_table(9, 20, 12)
    counts = random_counts(9, y, 3)[1:]
    counts[0, 3], counts[1, [0, 19]] = 150, 64
    check(name, X, y, categorical, counts)


@every_method
def test_resamples_that_lack_a_class_or_draw_one_row_of_it(name):
    X, y, categorical = random_table(10, 36, 12, n_classes=4)
    counts = np.array([y != 0, y != 3, (y == 1) | (y == 3), y != 2, y == 1, y < 0], int)
    counts[[3, 5], np.argmax(y == 2)] = 1
    check(name, X, y, categorical, counts)


@every_method
@pytest.mark.parametrize("seed", range(3))
def test_mostly_missing_columns(name, seed):
    X, y, categorical = random_table(seed, 60, 12, kinds=["numeric", "categorical"])
    X[np.random.default_rng(seed).random(X.shape) < 0.3] = np.nan
    X[:32, :3] = X[28:, 3:6] = np.nan  # pairs with no complete row
    X[:, [np.flatnonzero(categorical)[-1], np.flatnonzero(~categorical)[-1]]] = np.nan
    check(name, X, y, categorical, random_counts(seed, y, 3)[1:])


@pytest.mark.parametrize("n_classes", [2, 3, 12])
def test_cuts_of_tall_columns(n_classes):
    X, y, categorical = random_table(11, 700, 5, n_classes, ["numeric", "numeric_missing"])
    X[:, 0] = np.round(X[:, 0] / np.nanstd(X[:, 0]) * 30)
    check("gain_ratio", X, y, categorical, random_counts(11, y, 3)[2:])


@pytest.mark.parametrize("n_neighbors", [1, 3, 500])
def test_relieff_with_tied_neighbours(n_neighbors):
    X, y, categorical = random_table(12, 50, 5, kinds=["tied", "categorical_missing"])
    counts = random_counts(12, y)
    scores = ReliefF(n_neighbors).evaluate(batch_of(X, y, categorical, counts)).scores
    for row, draws in zip(scores, counts, strict=True):
        expected = slow.relieff(X.repeat(draws, axis=0), y.repeat(draws), categorical, n_neighbors)
        assert_allclose(row, expected, atol=1e-12)


@pytest.mark.parametrize("name", ["fisher", "relieff", "info_gain"])
def test_tables_wider_than_one_task(name):
    X, y, categorical = random_table(13, 14, 1150, kinds=["numeric"] * 5 + ["categorical_missing"])
    X[3, ::9] = np.nan
    check(name, X, y, categorical, random_counts(13, y, 3)[2:])


@pytest.mark.parametrize("depth", [1, 7, 256, 257, 600, 601, None])
def test_order_is_by_score_then_finer_key_then_position(depth):
    rng = np.random.default_rng(14)
    values = [-np.inf, -2.0, -1e-30, -0.0, 0.0, 1e-60, 1.0, 1 + 1e-12, 1 + 1e-6, np.inf]
    scores, finer = rng.choice(values, (2, 3, 600))
    order = best_first(CpuDevice(1), scores, finer, depth)
    assert order.tolist() == [slow.order(*row)[:depth] for row in zip(scores, finer, strict=True)]
    if depth is None:
        assert (np.take_along_axis(places(CpuDevice(1), order), order, 1) == range(600)).all()
