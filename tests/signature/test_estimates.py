import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpufs.core.exchanges import Exchanges
from gpufs.core.outcome import Classes
from gpufs.signature.search.candidates import Candidates
from gpufs.signature.search.feature_tests import q_values


def test_q_values_count_the_features_outside_the_list():
    assert_allclose(
        q_values(np.array([0.004, 0.0001, 0.003, 0.5]), 100), [0.4 / 3, 0.01, 0.4 / 3, 1]
    )


@pytest.mark.parametrize("n_tests", [40, 41, 300])
def test_a_q_value_is_the_least_level_at_which_the_step_up_rule_rejects(n_tests):
    p_values = np.random.default_rng(0).random(40).round(1) ** 4  # with ties, and a 0 and a 1
    levels = np.sort(p_values) * n_tests / np.arange(1, 41)
    expected = [min(1, levels[np.sort(p_values) >= p].min()) for p in p_values]
    assert_allclose(q_values(p_values, n_tests), expected, rtol=1e-15)


def test_the_choice_is_the_shortest_near_the_best_and_then_the_steadiest():
    candidates = Candidates(
        score=np.array([0.84, 0.86, 0.88, 0.90, 0.85, -np.inf]),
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
    outcome, rng = Classes.of(labels), np.random.default_rng(0)
    groups, batches = groups and np.array(groups), batches and np.array(batches)
    for ties in (None, np.zeros(len(labels), int)):
        exchanges = Exchanges.of(outcome, groups, batches, ties)
        assert exchanges.count() == len(
            {bytes(outcome.codes[exchanges.shuffled(rng)]) for _ in range(600)}
        )
