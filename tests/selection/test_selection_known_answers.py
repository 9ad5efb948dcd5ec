"""Small tables whose answers follow from the definitions, and degenerate ones."""

import numpy as np
import pytest
import slow_selection as slow
from engine import batch_of, evaluate, ranking
from numpy.testing import assert_allclose, assert_array_equal
from tables import random_table

from gpufs.errors import InputError
from gpufs.selection import METHODS
from gpufs.selection.entropy.discretise import discretise
from gpufs.selection.relief.relieff import ReliefF

every_method = pytest.mark.parametrize("name", METHODS)
subset_methods = pytest.mark.parametrize("name", ["cfs", "fcbf"])


def column(values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize("shift", [0, -100])
@pytest.mark.parametrize(
    ("name", "expected"),
    [("info_gain", 1), ("gain_ratio", 1), ("chi_square", 8), ("fcbf", 1), ("fisher", 3.2)],
)
def test_a_feature_that_separates_two_equal_classes(name, expected, shift):
    assert_allclose(evaluate(name, column(range(8)) + shift, np.arange(8) // 4).scores, expected)


def test_relieff_weighs_other_classes_by_their_priors():
    y = np.repeat([0, 1, 2], [2, 2, 4])
    assert_allclose(ReliefF(1).evaluate(batch_of(column(y), y)).scores, 17 / 24)


def test_relieff_refuses_no_neighbours():
    with pytest.raises(InputError, match="n_neighbors"):
        ReliefF(0)


def test_relieff_shares_the_last_place_among_equidistant_neighbours():
    X, y = np.array([[0, 0], [1, 0], [0, 1]]), np.array([0, 1, 1])
    assert_allclose(ReliefF(1).evaluate(batch_of(X, y)).scores, [[-1 / 6, -1 / 6]])


def test_the_lowest_of_tied_cuts_wins():
    """The cuts after 11 and 13 rows mirror each other, and leave too little for another."""
    y = np.array([0] * 11 + [1, 0] + [1] * 11)
    assert discretise(batch_of(column(range(24)), y)).cuts.item() == 1 << 11


@subset_methods
def test_one_of_two_copies_of_a_perfect_feature_is_kept(name):
    y = np.arange(40) % 2
    X = np.column_stack([np.random.default_rng(0).normal(size=(40, 20)), y, y])
    assert evaluate(name, X, y).chosen[0, 20:].tolist() == [True, False]


@every_method
@pytest.mark.parametrize("categorical", [False, True])
def test_constant_columns_score_zero(name, categorical):
    result = evaluate(name, np.full((12, 2), 0.1), np.arange(12) % 3, np.full(2, categorical))
    assert_array_equal([result.scores, result.finer], 0)
    assert result.chosen is None or result.chosen.tolist() == [[True, False]]


@every_method
@pytest.mark.parametrize("held_out", [0.3, np.nan])
def test_a_column_constant_in_the_resample_alone_scores_exactly_zero(name, held_out):
    X, y, _ = random_table(1, 41, 19, kinds=["numeric"])
    X[:, ::2] = 1e6 + np.arange(10) / 7
    X[0, ::2] = held_out
    result = evaluate(name, X, y, counts=np.arange(41) % 4)
    assert_array_equal([result.scores[0, ::2], result.finer[0, ::2]], 0)


@pytest.mark.parametrize("values", [(0.1, 0.2, 0.7), (0.7, 0.1, 0.2), (1e6 + 0.1, 1e6, 1e6)])
def test_fisher_ranks_first_a_feature_that_varies_between_classes_alone(values):
    X, y, categorical = random_table(1, kinds=["numeric"])
    X[:, -1] = np.take(values, y)
    result = evaluate("fisher", X, y, categorical)
    assert result.scores[0, -1] == np.inf
    assert ranking(result)[0, 0] == X.shape[1] - 1


@every_method
def test_a_missing_cell_costs_no_other_column_its_row(name):
    X, y, _ = random_table(0, kinds=["numeric"])
    X[:, 0] = 1.0
    complete = evaluate(name, X, y).scores[0, 1:]
    X[5, 0] = np.nan
    scores = evaluate(name, X, y).scores[0, 1:]
    assert_allclose(scores, complete, atol=0.02 if name in ("relieff", "multisurf") else 1e-12)
    assert not np.allclose(scores, evaluate(name, X, y, counts=np.arange(40) != 5).scores[0, 1:])


@pytest.mark.parametrize("columns", [[0, 1], [1, 0]])
def test_tied_scores_go_to_the_better_fisher_score(columns):
    X = np.column_stack([np.arange(8), np.arange(8) + 10 * (np.arange(8) // 4)])[:, columns]
    for name in ("info_gain", "gain_ratio", "chi_square", "cfs", "fcbf"):
        result = evaluate(name, X, np.arange(8) // 4)
        assert result.scores[0, 0] == result.scores[0, 1]
        assert ranking(result)[0, 0] == columns.index(1)
        assert result.chosen is None or result.chosen[0].tolist() == [c == 1 for c in columns]


@pytest.mark.parametrize("name", ["info_gain", "gain_ratio", "chi_square", "cfs", "fcbf"])
def test_when_all_scores_are_zero_the_order_is_fishers(name):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = (np.arange(40)[:, None] + rng.random((40, 30))) * rng.random(30)
    counts = np.arange(40) // 10 != np.arange(4)[:, None]
    result, expected = (evaluate(method, X, y, counts=counts) for method in (name, "fisher"))
    assert not result.scores.any()
    assert_array_equal(ranking(result), ranking(expected))
    if result.chosen is not None:
        assert_array_equal(result.chosen, np.arange(30) == ranking(expected)[:, :1])


@every_method
def test_only_the_last_column_is_informative(name):
    if name == "variance":
        pytest.skip("It does not look at the classes.")
    X, y, categorical = random_table(0, 60, kinds=["constant", "categorical_missing"])
    X = np.column_stack([np.random.default_rng(0).permutation(X), y + np.arange(60) / 100])
    result = evaluate(name, X, y, np.append(categorical, False))
    assert ranking(result)[0, 0] == 18
    assert result.chosen is None or result.chosen[0, 18]


@every_method
def test_two_samples_and_one_feature(name):
    expected = {"fisher": np.inf, "chi_square": 2, "l1svm": 0, "score_test": 2, "variance": 2}
    expected["elastic_net"] = slow.elastic_net(column([3, 5]), np.arange(2), [False])[0]
    expected = (expected | {"stable": 0.5, "moderated_f": np.inf, "multisurf": 0}).get(name, 1)
    assert_allclose(evaluate(name, column([3, 5]), np.arange(2)).scores, expected)
