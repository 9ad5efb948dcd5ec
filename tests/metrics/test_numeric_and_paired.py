"""The metrics for numbers and times, the intervals of all criteria, and degenerate risk groups."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import in_test_folds, noisy_outcome
from sklearn.metrics import r2_score, root_mean_squared_error

from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.metrics import METRICS, criterion_of, metrics_of, within_blocks
from gpufs.metrics.metric import Predictions
from gpufs.metrics.survival_curves import hazard_ratios, kaplan_meier, log_rank

each_kind = pytest.mark.parametrize("kind", [Classes, Numbers, Survival])


def two_models(kind, seed, n_samples):
    """An outcome, a fixed model's predictions of it, and a worse one's."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, n_samples))
    if kind is not Classes:
        return noisy_outcome(kind, rng, first + second), first + second, first
    outcome = Classes.numbered(first + second + rng.normal(size=n_samples) > 0.5, 2)
    return outcome, (first + second > 0.5).astype(int), (first > 0.5).astype(int)


def repeated(outcome, *repeats):
    """Predictions in several repeats, each a pair of values and folds."""
    parts = [in_test_folds(outcome, *repeat) for repeat in repeats]
    names = ("sources", "real", "values", "rows")
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **arrays)


@pytest.mark.parametrize("n_folds", [1, 4, 30])
def test_r2_and_rmse_equal_scikit_learns_in_any_folds(n_folds):
    outcome, values, _ = two_models(Numbers, 0, 30)
    predictions = in_test_folds(outcome, values, np.arange(30) % n_folds)
    for name, reference in {"r2": r2_score, "rmse": root_mean_squared_error}.items():
        metric, expected = METRICS[name], reference(outcome.target, values)
        assert metric.score_of(predictions) == pytest.approx(expected)
        total = metric.by_fold(metric.credit(predictions)).sum()
        assert metric.from_folds(total, 30) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [Numbers, Survival])
def test_a_constant_scores_chance_and_the_truth_better(kind):
    outcome, values, _ = two_models(kind, 0, 60)
    constant = np.full(60, outcome.target.mean() if kind is Numbers else 0)
    for metric in metrics_of(outcome):
        flat, good = (Predictions.of_one_model(outcome, own) for own in (constant, values))
        assert metric.score_of(flat) == pytest.approx(metric.chance(outcome), abs=1e-12)
        assert (metric.score_of(good) > metric.chance(outcome)) == metric.higher_is_better


@pytest.mark.parametrize("kind", [Numbers, Survival])
def test_candidates_and_shuffles_are_scored_as_each_alone(kind):
    outcome, *candidates = two_models(kind, 0, 31)
    sources, folds = np.random.default_rng(0).permutation(31), np.arange(31) % 3
    alone = [in_test_folds(outcome.take(sources), values, folds) for values in candidates]
    values = np.concatenate([own.values for own in alone], axis=1)
    together = replace(alone[0], outcome=outcome, sources=sources[alone[0].rows], values=values)
    for metric in metrics_of(outcome):
        expected = [metric.score_of(own) for own in alone]
        assert_allclose(metric.score(metric.credit(together)), expected)


@pytest.mark.parametrize("kind", [Numbers, Survival])
def test_within_blocks_the_block_scores_chance_and_a_true_feature_more(kind):
    rng, blocks = np.random.default_rng(0), np.arange(200) % 4
    feature = rng.normal(size=200)
    outcome = noisy_outcome(kind, rng, blocks - 2 + feature)
    metric = within_blocks(blocks, outcome)
    assert metric.score_of(Predictions.of_one_model(outcome, blocks)) == pytest.approx(0.5)
    assert metric.score_of(Predictions.of_one_model(outcome, feature)) > 0.7

    values, folds, gaps = feature.round(), np.arange(200) // 70, []
    for i, j in permutations(range(200), 2):
        if folds[i] == folds[j] and (gap := metric.residuals[i] - metric.residuals[j]) > 0:
            gaps.append((gap, (1 + np.sign(values[i] - values[j])) / 2))
    weights, right = np.transpose(gaps)
    expected = np.average(right, weights=weights)
    assert metric.score_of(in_test_folds(outcome, values, folds)) == pytest.approx(expected)


@each_kind
def test_intervals_cover_a_fixed_models_score_and_gain(kind):
    criterion = criterion_of(kind)

    def predictions(seed, n_samples):
        outcome, *models = two_models(kind, seed, n_samples)
        return [Predictions.of_one_model(outcome, values) for values in models]

    score, worse = map(criterion.score_of, predictions(1000, 4000))
    covered, found = [], []
    for seed in range(120):
        better, baseline = predictions(seed, 80)
        (low, high), gain = criterion.interval_of(better), criterion.gain(better, baseline)
        covered.append([low <= score <= high, gain.low <= score - worse <= gain.high])
        found.append(gain.low > 0)
    assert np.mean(covered, axis=0).min() >= 0.9
    assert np.mean(found) > 0.25


@each_kind
def test_repeats_and_copies_in_a_group_narrow_no_interval(kind):
    outcome, *models = two_models(kind, 0, 60)
    criterion, folds, twice = criterion_of(kind), np.arange(60) % 4, np.tile(np.arange(60), 2)
    once = [in_test_folds(outcome, values, folds) for values in models]
    again = [repeated(outcome, (values, folds), (values, folds)) for values in models]
    copied = [in_test_folds(outcome.take(twice), own[twice], folds[twice]) for own in models]
    assert_allclose(criterion.interval_of(copied[0], twice), criterion.interval_of(once[0]))
    assert_allclose(criterion.gain(*copied, twice), criterion.gain(*once))
    influence = [criterion.influence(own[0]) for own in (once, again)]
    variance = once[0].sample_variance(influence[0], None)
    assert again[0].sample_variance(influence[1], None) == pytest.approx(variance)
    assert criterion.gain(once[0], once[0]) == (0, 0, 0)


def test_the_upper_end_of_r2_allows_for_the_rows_that_the_folds_lack():
    outcome, values, _ = two_models(Numbers, 0, 120)
    r2, folds = METRICS["r2"], in_test_folds(outcome, values, np.arange(120) % 5)
    score, margin = r2.score_of(folds), r2.margin(folds, r2.influence(folds), None)
    shortfall = (1 - score) * (30 / 96 - 30 / 120)
    assert r2.interval_of(folds)[1] == pytest.approx(score + margin + shortfall)
    assert r2.shortfall(Predictions.of_one_model(outcome, values)) == 0


def test_the_model_variance_is_that_of_the_folds_true_scores():
    rng, r2 = np.random.default_rng(0), METRICS["r2"]
    target, repeats, true_scores = rng.normal(size=4000), [], []
    for _ in range(10):
        folds, left = rng.permutation(4000) % 5, rng.uniform(0.1, 0.9, 5)
        repeats.append((target + np.sqrt(left[folds]) * rng.normal(size=4000), folds))
        true_scores += list(1 - left)
    predictions = repeated(Numbers.of(target), *repeats)
    variance = predictions.model_variance(r2.influence(predictions), None)
    assert variance == pytest.approx(np.var(true_scores), rel=0.2)


def test_a_few_pairs_in_order_are_no_certainty():
    outcome = Survival.of([1, 2, 3, 4], [1, 1, 0, 0])
    low, high = METRICS["concordance"].interval_of(Predictions.of_one_model(outcome, -outcome.time))
    assert (low < 0.6, high) == (True, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("event", "group", "ratio"),
    [
        ([1, 0, 1, 0], [1, 0, 1, 0], np.inf),
        ([1, 0, 1, 0], [0, 1, 0, 1], 0),
        ([1, 1, 1, 1], [1, 1, 0, 0], np.inf),
        ([0, 0, 0, 0], [0, 1, 0, 1], np.nan),
    ],
)
def test_a_hazard_ratio_without_a_finite_estimate_has_no_interval(event, group, ratio):
    arrays = np.arange(4.0), np.array(event), np.array(group)
    assert_array_equal(hazard_ratios(*arrays), [[1, ratio], [1, np.nan], [1, np.nan]])
    assert 0 < log_rank(*arrays).p_value <= 1


@pytest.mark.filterwarnings("error")
def test_an_empty_group_changes_no_other():
    outcome, risk, _ = two_models(Survival, 0, 40)
    arrays, group = (outcome.time, outcome.event), (risk > 0).astype(int)
    assert_allclose(log_rank(*arrays, 2 * group), log_rank(*arrays, group))
    spaced = np.array(hazard_ratios(*arrays, 2 * group))
    assert_allclose(spaced[:, ::2], hazard_ratios(*arrays, group))
    assert np.isnan(kaplan_meier(outcome.time, np.zeros(40, bool)).median)
