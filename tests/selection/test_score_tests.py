"""The methods that take every outcome, with and without covariates."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import slow_score_tests as slow
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2
from tables import random_counts, random_outcome, random_table
from test_selection_portability import TakingTurns

from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.outcome import OUTCOMES, Classes, Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.selection import METHODS
from gpufs.selection.ordering import best_first
from gpufs.selection.score_test import score_tests

RECORDED = json.loads((Path(__file__).parents[1] / "reference" / "score_tests.json").read_text())
every_outcome = pytest.mark.parametrize("kind", OUTCOMES)
adjusted_or_not = pytest.mark.parametrize("adjusted", [False, True], ids=["alone", "adjusted"])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def batch_of(X, resamples, categorical=None, device=None):
    return Batch(Table.from_host(device or CpuDevice(1), X, categorical), resamples)


def scores(X, resamples, categorical=None, name="score_test", device=None):
    return METHODS[name]().scores(batch_of(X, resamples, categorical, device))


def case(seed, kind, adjusted, n_samples=70, **keys):
    """The last resample has a shuffled outcome."""
    X, y, categorical = random_table(seed, n_samples, 12, n_classes=2 + seed % 2, **keys)
    outcome, covariates = random_outcome(seed, kind, y)
    sources = np.tile(np.arange(n_samples), (4, 1))
    sources[-1] = np.random.default_rng(seed).permutation(n_samples)
    counts = random_counts(seed, y)
    return X, Resamples.of(counts, outcome, sources, covariates if adjusted else None), categorical


def repeated(X, resamples):
    """Each resample as plain rows: its table, outcome and covariates."""
    for b, counts in enumerate(resamples.counts):
        rows = np.repeat(np.arange(len(X)), counts)
        covariates = None if resamples.covariates is None else resamples.covariates[rows]
        yield X[rows], resamples.outcome_of(b).take(rows), covariates


def methods_for(outcome):
    return [
        name
        for name in ("score_test", "stable", "moderated_f", "variance")
        if isinstance(outcome, METHODS[name].outcomes)
    ]


@pytest.mark.parametrize("n_copies", [1, 3], ids=["one resample", "by products"])
@pytest.mark.parametrize("recorded", RECORDED["cases"], ids=range(4))
def test_recorded_answers_of_r(recorded, n_copies):
    X = np.array(RECORDED["X"], float).reshape(8, -1).T
    covariates = np.column_stack([RECORDED["age"], np.eye(3)[RECORDED["stage"]]])

    def resamples(outcome):
        counts = [recorded["counts"]] * n_copies
        return Resamples.of(counts, outcome, None, covariates if recorded["adjusted"] else None)

    outcomes = {
        "cox": Survival.of(RECORDED["time"], RECORDED["event"]),
        "logistic": Classes.of(RECORDED["label"]),
        "multinomial": Classes.of(RECORDED["grade"]),
        "linear": Numbers.of(RECORDED["target"]),
    }
    assert len(set(RECORDED["time"])) < 25
    assert 0 in RECORDED["time"]
    for model, outcome in outcomes.items():
        found, expected = score_tests(batch_of(X, resamples(outcome))), np.array(recorded[model])
        p_values = chi2.sf(expected**2, 2 if model == "multinomial" else 1)
        assert_allclose(found.statistic[-1], expected, rtol=1e-8)
        assert_allclose(found.p_values[-1], recorded.get(f"{model}_p", p_values), rtol=1e-8)
        assert_allclose(scores(X, resamples(outcome))[-1], expected**2, rtol=1e-8)
    moderated = scores(X[:, :7], resamples(outcomes["linear"]), name="moderated_f")
    assert_allclose(moderated[-1], recorded["moderated_f"], rtol=1e-7)


@every_outcome
@adjusted_or_not
@pytest.mark.parametrize("seed", range(2))
def test_each_resample_is_the_slow_test_of_its_repeated_rows(seed, kind, adjusted):
    X, resamples, categorical = case(seed, kind, adjusted)
    expected = [slow.score_test(x, y, categorical, z) for x, y, z in repeated(X, resamples)]
    assert_allclose(scores(X, resamples, categorical), expected, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("kind", ["number", "survival"])
@adjusted_or_not
def test_stable_is_the_slow_one(kind, adjusted):
    X, resamples, _ = case(
        2, kind, adjusted, 40, kinds=["numeric", "tied", "constant", "numeric_missing"]
    )
    expected = [slow.stable(*rows) for rows in repeated(X, resamples)]
    assert_allclose(scores(X, resamples, name="stable"), expected, rtol=1e-8, atol=1e-12)


@every_outcome
@adjusted_or_not
def test_counts_equal_repeated_rows(kind, adjusted):
    X, resamples, categorical = case(3, kind, adjusted)
    for name in methods_for(resamples.outcome):
        together = scores(X, resamples, categorical, name)
        for actual, (x, y, z) in zip(together, repeated(X, resamples), strict=True):
            [alone] = scores(x, Resamples.of(np.ones((1, len(x))), y, None, z), categorical, name)
            assert_allclose(actual, alone, rtol=1e-9, atol=1e-12)


@every_outcome
@adjusted_or_not
@pytest.mark.parametrize("value", [50.0, 1e7, -1e200])
def test_rows_that_only_other_resamples_draw_change_nothing(kind, adjusted, value):
    """They set the centre that the products share."""
    X, resamples, categorical = case(4, kind, adjusted)
    resamples = replace(resamples, sources=np.tile(np.arange(70), (4, 1)))
    held_out = resamples.counts[2] == 0
    resamples.counts[0] = held_out
    changed = np.where(held_out[:, None] & ~categorical, value, X)
    outcome, covariates = resamples.outcome, resamples.covariates
    if kind == "number":
        outcome = Numbers.of(np.where(held_out, value, outcome.target))
    elif kind == "survival":
        outcome = Survival.of(
            np.where(held_out, abs(value), outcome.time), outcome.event | held_out
        )
    if adjusted:
        covariates = np.where(held_out[:, None], value, covariates)
    altered = replace(resamples, outcome=outcome, covariates=covariates)
    for name in methods_for(outcome):
        actual = scores(changed, altered, categorical, name)[2]
        expected = scores(X, resamples, categorical, name)[2]
        assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)
        assert_array_equal(actual == 0, expected == 0)


@every_outcome
def test_units_origins_tiles_and_lanes_change_nothing(kind):
    X, resamples, categorical = case(5, kind, True, 44)
    X = np.round(X * 64) / 64
    expected = scores(X, resamples, categorical)
    cramped = CpuDevice(3, memory=1)
    cramped.span = 2
    rescaled = replace(resamples, covariates=resamples.covariates * [1e9, 1e-9, 1, -1])
    if kind == "number":
        rescaled = replace(rescaled, outcome=Numbers.of(resamples.outcome.target * 1e250))
    for actual in (
        scores(X + 1e9, resamples, categorical),
        scores(X * 1e-250, rescaled, categorical),
        scores(X, resamples, categorical, device=cramped),
        scores(X, resamples, categorical, device=TakingTurns([2, 1, 0])),
    ):
        assert_allclose(actual, expected, rtol=1e-8, atol=1e-12)


@every_outcome
def test_a_function_of_the_covariates_scores_zero(kind):
    X, resamples, _ = case(6, kind, True, kinds=["numeric"])
    covariates = np.nan_to_num(resamples.covariates, nan=60)
    X[:, 0], X[:, 1] = covariates @ [0.1, 7, -2, 0] + 5, covariates[:, 2]
    found = score_tests(batch_of(X, replace(resamples, covariates=covariates)))
    assert not found.statistic[:, :2].any()
    assert found.statistic[:, 2:].all()
    assert_array_equal(found.p_values[:, :2], 1)


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_a_site_with_one_class_or_no_event_is_as_if_left_out(kind):
    """Its coefficient is infinite."""
    X, resamples, _ = case(8, kind, True, kinds=["numeric"])
    resamples, outcome = resamples[:3], resamples.outcome
    site = (outcome.codes == 0 if kind == "classes" else ~outcome.event) & (np.arange(70) < 30)
    covariates = np.nan_to_num(resamples.covariates, nan=60)
    with_site = replace(resamples, covariates=np.column_stack([covariates, site]))
    without = replace(resamples, counts=resamples.counts * ~site, covariates=covariates)
    assert_allclose(scores(X, with_site), scores(X, without), rtol=1e-6, atol=1e-7)


def test_nothing_is_left_to_test_when_a_covariate_tells_the_outcome():
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(40, 5)), rng.normal(size=40)
    for outcome in (
        Classes.of(age > 0),
        Classes.of(np.digitize(age, [-0.5, 0.5])),
        Numbers.of(3 * age),
    ):
        assert not scores(X, Resamples.of(np.ones((3, 40)), outcome, None, age[:, None])).any()
    in_order = Survival.of(np.exp(age), np.ones(40))
    found = score_tests(batch_of(X, Resamples.of(np.ones((3, 40)), in_order, None, age[:, None])))
    assert found.p_values.min() > 0.05


@every_outcome
@adjusted_or_not
def test_resamples_with_nothing_to_learn_from_score_zero(kind, adjusted):
    X, resamples, categorical = case(7, kind, adjusted)
    outcome = resamples.outcome
    alike = ~outcome.event if kind == "survival" else outcome.values == outcome.values[0]
    counts = [np.arange(70) == 5, 3 * (np.arange(70) == 6), alike]
    resamples = Resamples.of(counts, outcome, None, resamples.covariates)
    for name in set(methods_for(outcome)) - {"variance"}:
        assert not scores(X, resamples, categorical, name).any()
    assert_array_equal(score_tests(batch_of(X, resamples, categorical)).p_values, 1)


@every_outcome
def test_features_that_echo_a_covariate_raise_few_alarms_and_a_planted_one_leads(kind):
    rng = np.random.default_rng(0)
    age, planted = rng.normal(size=(2, 200))
    X = np.column_stack([planted, age[:, None] + rng.normal(size=(200, 4000))])
    risk = np.exp(age + planted)
    outcome = {
        "classes": Classes.of(np.log(risk) > rng.logistic(size=200)),
        "number": Numbers.of(np.log(risk) + rng.normal(size=200)),
        "survival": Survival.of(rng.exponential(1 / risk), rng.random(200) < 0.7),
    }[kind]
    whole = Resamples.of(np.ones((1, 200)), outcome)
    assert np.mean(score_tests(batch_of(X, whole)).p_values < 0.05) > 0.9
    [statistic], [p_values] = score_tests(batch_of(X, replace(whole, covariates=age[:, None])))
    assert 0.035 < np.mean(p_values < 0.05) < 0.065
    assert p_values.argmin() == statistic.argmax() == 0


@pytest.mark.parametrize("factor", [1e-300, 1e-30, 1e30, 1e100, 1e300])
def test_variances_keep_their_order_in_any_unit(factor):
    X, resamples, _ = case(9, "number", False, kinds=["numeric", "numeric_missing"])
    plain, scaled = (
        METHODS["variance"]().evaluate(batch_of(x, resamples)) for x in (X, X * factor)
    )
    assert_array_equal(
        *(best_first(CpuDevice(1), own.scores, own.finer) for own in (plain, scaled))
    )
    if 1e-150 < factor < 1e150:
        assert_allclose(scaled.scores, plain.scores * factor**2)
