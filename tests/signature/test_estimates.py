import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest, false_discovery_control
from sklearn.metrics import roc_auc_score

from gpufs.core.resamples import Units
from gpufs.metrics.estimates import accuracy_interval, auc, margins, q_values
from gpufs.signature.candidates import Candidates


@pytest.mark.parametrize("right", [0, 7, 15])
def test_the_interval_is_clopper_pearson_on_half_the_effective_size(right):
    expected = binomtest(right, 15).proportion_ci()  # 4 / (1/10 + 1/30) = 30, halved
    assert_allclose(accuracy_interval(right / 15, np.array([10, 30])), expected)


def test_a_fraction_of_an_error_does_not_rule_out_a_perfect_classifier():
    assert accuracy_interval(0.99, np.array([30, 30]))[1] == 1


def test_auc_equals_scikit_learns_within_one_fold():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(3, size=50), rng.integers(4, size=(50, 3))
    expected = np.mean([roc_auc_score(labels == c, scores[:, c]) for c in range(3)])
    assert auc(scores, labels, np.zeros(50, int)) == pytest.approx(expected)
    assert auc(scores, labels, np.arange(50)) == pytest.approx(expected)  # leave-one-out


def test_auc_ignores_a_shift_between_folds():
    scores = margins(np.array([[0, 1], [0, 2], [0, 11], [0, 12]]))
    assert auc(scores, np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])) == 1


def test_q_values_count_the_features_outside_the_list():
    assert_allclose(
        q_values(np.array([0.004, 0.0001, 0.003, 0.5]), 100), [0.4 / 3, 0.01, 0.4 / 3, 1]
    )


@pytest.mark.parametrize("n_tests", [40, 41, 300])
def test_q_values_are_scipys(n_tests):
    p_values = np.random.default_rng(0).random(40).round(1) ** 4  # with ties, and a 0 and a 1
    padded = np.r_[p_values, np.ones(n_tests - 40)]
    assert_allclose(q_values(p_values, n_tests), false_discovery_control(padded)[:40], rtol=1e-15)


def test_the_choice_is_the_shortest_near_the_best_and_then_the_steadiest():
    candidates = Candidates(
        accuracy=np.array([0.84, 0.86, 0.88, 0.90, 0.85, -np.inf]),
        error=np.array([0.2, 0.2, 0.2, 0.05, 0.2, 0.2]),
        size=np.array([1, 5, 5, 50, 10, 1]),
        steadiness=np.array([1, 0.7, 0.6, 1, 1, 1]),
    )
    assert candidates.choose() == 1


@pytest.mark.parametrize(
    ("labels", "groups", "batches"),
    [
        ([0, 0, 1, 1, 2], None, None),
        ([0, 0, 0, 1, 1, 1], None, [0, 0, 1, 1, 2, 2]),
        ([0, 1, 0, 1, 0, 0, 1], [0, 0, 1, 1, 2, 2, 3], None),
        ([0, 0, 1, 1, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1], None),
        ([0, 0, 1, 1], None, [0, 0, 1, 1]),
    ],
)
def test_labellings_are_counted_as_they_are_drawn(labels, groups, batches):
    units, rng = Units(np.array(labels), groups and np.array(groups)), np.random.default_rng(0)
    for ties in (None, np.zeros(len(labels), int)):
        exchanges = units.exchanges(batches and np.array(batches), ties)
        assert exchanges.count() == len(
            {bytes(units.labels[exchanges.shuffled(rng)]) for _ in range(600)}
        )
