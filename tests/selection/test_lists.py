"""Lists that are arranged by gaps and by class, against slow references and the counts contract."""

import numpy as np
import pytest
from devices import StrictDevice
from engine import batch_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency
from tables import random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.core.covariates import Covariates, Term
from gpufs.core.subsets import Subsets
from gpufs.models import DLDA, KNN, NaiveBayes
from gpufs.models.model import Model
from gpufs.models.split import Split
from gpufs.selection import METHODS
from gpufs.selection.ensemble.bagging import Ensemble, tallies
from gpufs.selection.lists.evidence import BELOW, UNUSABLE, evidence
from gpufs.selection.lists.gaps import DOUBT, adjust_presence


def gappy_table(seed):
    """Of every kind of column, and then some absent from a class, leaning, or hardly measured."""
    X, y, categorical = random_table(seed, n_samples=48, n_features=24)
    rng = np.random.default_rng([seed, 2])
    more = rng.normal(size=(len(y), 12))
    chance = np.repeat([[0.1, 1.0], [0.1, 0.6], [0.6, 0.6], [0.9, 0.9]], 3, axis=0)
    more[rng.random(more.shape) < chance[:, (y == 0).astype(int)].T] = np.nan
    return np.hstack([X, more]), y, np.pad(categorical, (0, 12))


def lists_of(batch, name="stable", k=(3, 12, 36), bags=None, aggregate="vote", arranged=True):
    bags = np.empty((0, *batch.resamples.counts.shape), int) if bags is None else bags
    n_served = batch.n_classes if arranged else 0
    ensemble = Ensemble(METHODS[name](), range(len(bags)), k, aggregate, n_served)
    [(_, tally, sizes)] = tallies(batch.table, batch.resamples, bags, [ensemble])
    return tally.subsets(sizes)


def members(subsets, b=0):
    return [list(subsets.features[b, inside]) for inside in subsets.inside[b]]


def slow_strength(values, y):
    values, y = values[~np.isnan(values)], y[~np.isnan(values)]
    fitted = np.array([values[y == label].mean() for label in y])
    return (len(values) - 1) * fitted.var() / values.var()


@pytest.mark.parametrize("seed", range(6))
def test_evidence_equals_the_plain_statistics_of_filled_columns(seed):
    X, y, categorical = gappy_table(seed)
    found = evidence(batch_of(X, y, categorical), known_doubt=0.0)
    assert np.isnan(found.stand_ins[0, categorical]).all()
    assert not np.isnan(found.stand_ins[0, 24:27]).all()
    for j in np.flatnonzero(~categorical):
        values, stand_in = X[:, j], found.stand_ins[0, j]
        missing = np.isnan(values)
        if not np.isnan(stand_in):
            assert_allclose(stand_in, np.nanmean(values) - BELOW * np.nanstd(values))
            by_class = [np.bincount(y, weights) for weights in (missing, ~missing)]
            assert chi2_contingency(by_class, correction=False).pvalue < 0.055
            expected = slow_strength(np.where(missing, stand_in, values), y)
        elif np.sum(~missing) < 10:
            expected = UNUSABLE
        else:
            expected = slow_strength(values, y) if np.nanmax(values) > np.nanmin(values) else 0
        assert_allclose(found.strength[0, j], expected, atol=1e-9)


@pytest.mark.parametrize("name", ["stable", "fisher"])
@pytest.mark.parametrize("seed", range(6))
def test_a_list_is_that_of_the_repeated_rows(seed, name):
    X, y, categorical = gappy_table(seed)
    counts = random_counts(seed, y)
    together = lists_of(batch_of(X, y, categorical, counts), name)
    for b, draws in enumerate(counts):
        alone = lists_of(batch_of(X.repeat(draws, axis=0), y.repeat(draws), categorical), name)
        assert members(together, b) == members(alone)
        assert_allclose(together.stand_ins[b], alone.stand_ins[0], rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_adjusted_presence_is_that_of_the_repeated_rows(seed):
    X, y, categorical = gappy_table(seed)
    ages = (np.random.default_rng(seed).normal(size=len(y)) + (y == 0))[:, None]
    draws = random_counts(seed, y)[2]
    rows, found = np.arange(len(y)).repeat(draws), []
    for own, counts in ((slice(None), draws), (rows, np.ones_like(rows))):
        batch = batch_of(X[own], y[own], categorical, counts)
        adjust_presence(batch.table, Covariates([Term("age")], ages[own]), counts)
        found.append(evidence(batch).strength)
    assert_allclose(*found, atol=1e-9)
    assert not np.allclose(found[0], evidence(batch_of(X, y, categorical, draws)).strength)


@pytest.mark.parametrize("seed", range(3))
def test_device_threads_and_the_order_of_rows_and_classes_change_no_list(seed):
    X, y, categorical = gappy_table(seed)
    expected = members(lists_of(batch_of(X, y, categorical)))
    for device in (StrictDevice(), CpuDevice(2)):
        assert members(lists_of(batch_of(X, y, categorical, device=device))) == expected
    assert members(lists_of(batch_of(X[::-1], y.max() - y[::-1], categorical))) == expected


@pytest.mark.parametrize(
    ("name", "aggregate"),
    [
        ("stable", "vote"),
        ("stable", "mean"),
        ("stable", "rank"),
        ("l1svm", "vote"),
        ("fcbf", "vote"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_bagged_lists_hold_each_usable_feature_at_most_once(seed, name, aggregate):
    X, y, categorical = gappy_table(seed)
    batch = batch_of(X, y, categorical)
    usable = set(np.flatnonzero(evidence(batch).strength[0] != UNUSABLE))
    assert len(usable) < X.shape[1]
    bags = random_counts(seed, y)[:, None]
    lists = members(lists_of(batch, name, bags=bags, aggregate=aggregate))
    assert all(len(set(own)) == len(own) > 0 and set(own) <= usable for own in lists)
    if name != "fcbf":
        assert [len(own) for own in lists] == [3, 12, len(usable)]


def test_gaps_that_say_nothing_leave_two_classes_the_methods_own_order():
    X, y, _ = random_table(0, n_classes=2, kinds=("numeric",))
    X[np.arange(18), np.arange(18)] = np.nan
    batch = batch_of(X, y)
    assert members(lists_of(batch)) == members(lists_of(batch, arranged=False))


def test_arranging_keeps_the_methods_scores():
    X, y, categorical = gappy_table(1)
    batch = batch_of(X, y, categorical)
    subsets, scores = lists_of(batch, "fisher"), METHODS["fisher"]().scores(batch)
    assert_array_equal(subsets.scores[0], scores[0, subsets.features[0]])


def test_leaning_gaps_are_doubted_unless_a_detection_limit_makes_them():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, 300)) + rng.normal(20, 1.5, 300)
    draws = rng.random(X.shape)
    kinds = {DOUBT: draws < 0.3, 0: X < 19, np.inf: draws < 0.05 + 0.3 * y[:, None]}
    for expected, missing in kinds.items():
        assert evidence(batch_of(np.where(missing, np.nan, X), y)).doubt[0] == expected


@pytest.mark.parametrize("model", [DLDA(), KNN(), NaiveBayes()], ids=lambda model: model.title)
def test_models_see_stand_ins_as_values(model):
    X, y, categorical = gappy_table(1)
    counts, rows = random_counts(1, y)[1], np.arange(len(y))[None]
    batch = batch_of(X, y, categorical, counts)
    subsets = lists_of(batch)
    assert not np.isnan(subsets.stand_ins).all()
    filled = np.where(np.isnan(X), evidence(batch).stand_ins, X)
    plain = Subsets(subsets.features, subsets.inside, subsets.scores)
    expected = model.answers(Split(batch_of(filled, y, categorical, counts), rows, plain), True)
    split = Split(batch, rows, subsets)
    assert_array_equal(model.answers(split, True).decisions, expected.decisions)
    one_by_one = Model.answers(model, split, True).decisions
    assert_array_equal(one_by_one.argmax(axis=-1), expected.decisions.argmax(axis=-1))
