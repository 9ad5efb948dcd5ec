import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from gpufs.core.outcome import Classes
from gpufs.metrics import METRICS
from gpufs.metrics.classification import AUC, BalancedAccuracy, confusion_matrix, margins
from gpufs.metrics.effects import Effects
from gpufs.metrics.metric import Predictions

REFERENCES = {
    "accuracy": lambda y, decisions: reference.accuracy_score(y, decisions.argmax(axis=1)),
    "balanced_accuracy": lambda y, decisions: reference.balanced_accuracy_score(
        y, decisions.argmax(axis=1)
    ),
    "auc": lambda y, decisions: np.mean(
        [reference.roc_auc_score(y == c, margins(decisions)[:, c]) for c in set(y)]
    ),
    "brier": lambda y, decisions: reference.brier_score_loss(
        y, softmax(decisions, axis=1), scale_by_half=True
    ),
}


def in_folds(y, decisions, folds):
    """One candidate's predictions, with each fold padded by the first sample."""
    members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    longest = max(map(len, members))
    rows = np.array([np.pad(own, (0, longest - len(own))) for own in members])
    real = np.arange(longest) < np.array([len(own) for own in members])[:, None]
    own = np.asarray(decisions, float)[rows][:, None]
    outcome = Classes.numbered(y, own.shape[-1])
    return Predictions(outcome, rows, real, own.argmax(axis=-1), own, softmax(own, axis=-1))


def random_case(seed):
    rng, n_classes = np.random.default_rng(seed), 2 + seed % 3
    y = rng.integers(n_classes, size=50)
    return y, rng.integers(4, size=(50, n_classes)) + np.eye(n_classes)[y]


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("seed", range(4))
def test_each_equals_scikit_learns_in_one_fold_and_when_one_is_left_out(name, seed):
    y, decisions = random_case(seed)
    for folds in (np.zeros(50), np.arange(50)):
        score = METRICS[name].score_of(in_folds(y, decisions, folds))
        assert score == pytest.approx(REFERENCES[name](y, decisions))


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("seed", range(4))
def test_what_is_kept_of_unequal_folds_adds_up_to_the_score(name, seed):
    metric, (y, decisions) = METRICS[name], random_case(seed)
    predictions = in_folds(y, decisions, np.random.default_rng(seed).integers(4, size=50))
    total = metric.by_fold(metric.credit(predictions)).sum()
    assert metric.from_folds(total, 50) == pytest.approx(metric.score_of(predictions))
    if name != "auc":
        assert metric.score_of(predictions) == pytest.approx(REFERENCES[name](y, decisions))


@pytest.mark.parametrize("name", REFERENCES)
def test_chance_is_the_score_of_knowing_only_the_classes_sizes(name):
    y = np.repeat([0, 1, 2], [10, 25, 15])
    decisions = np.tile(np.log(np.bincount(y)), (50, 1))
    score = METRICS[name].score_of(in_folds(y, decisions, np.zeros(50)))
    assert METRICS[name].chance(Classes.of(y)) == pytest.approx(score)


def test_a_class_without_test_rows_does_not_count():
    predictions = in_folds([0, 0, 2, 2], np.eye(3)[[0, 1, 2, 2]], np.zeros(4))
    assert BalancedAccuracy().score_of(predictions) == 0.75
    assert_array_equal(confusion_matrix(predictions), [[1, 1, 0], [0, 0, 0], [0, 0, 2]])
    assert np.isnan(AUC().score_of(in_folds([0, 0], np.eye(2), np.zeros(2))))


def test_auc_ignores_a_shift_between_folds():
    decisions = [[0, 1], [0, 2], [0, 11], [0, 12]]
    assert AUC().score_of(in_folds([0, 1, 0, 1], decisions, np.array([0, 0, 1, 1]))) == 1


@pytest.mark.parametrize("right", [0, 7, 15])
def test_the_interval_is_clopper_pearson_on_the_effective_size(right):
    expected = binomtest(right, 15).proportion_ci()  # 4 / (1/5 + 1/15) = 15
    assert_allclose(BalancedAccuracy().interval(right / 15, np.array([5, 15])), expected)


def test_a_fraction_of_an_error_does_not_rule_out_a_perfect_classifier():
    assert BalancedAccuracy().interval(0.99, np.array([15, 15]))[1] == 1


def test_a_direction_needs_two_classes_with_values():
    nan = np.nan
    X = np.array([[1, 5, nan, 2], [3, 5, nan, 4], [7, 5, nan, nan], [9, 5, nan, nan]])
    effects = Effects(X, Classes.of(["a", "a", "b", "b"]))
    assert list(effects.higher_in) == ["b", "", "", ""]
    assert list(effects.lower_in) == ["a", "", "", ""]
    assert effects.size[0] == pytest.approx(6 / 2**0.5)
