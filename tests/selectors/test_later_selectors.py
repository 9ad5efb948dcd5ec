"""Stable, ModeratedF, MRMR, MultiSURF and StabilitySelection, against outside or slow answers."""

import json
from pathlib import Path

import numpy as np
import pytest
import skrebate
import slow_selection as slow
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from tables import random_counts, random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples, Units
from gpufs.core.table import Table
from gpufs.selection.kruskal_wallis import rank_shares

LIMMA = json.loads((Path(__file__).parents[1] / "reference/limma.json").read_text())
LATER = [gpufs.Stable, gpufs.ModeratedF, gpufs.MRMR, gpufs.MultiSURF]
seeds = pytest.mark.parametrize("seed", range(5))


def scores(kind, X, y, categorical=None, **parameters):
    return kind(1, categorical_features=categorical, **parameters).fit(X, y).scores_


@seeds
def test_rank_shares_give_the_kruskal_wallis_statistic(seed):
    X, y, _ = random_table(seed, kinds=["numeric", "tied", "numeric_missing"])
    counts = random_counts(seed, y)
    found = rank_shares(
        Batch(Table.from_host(CpuDevice(), X), Resamples.of_classes(counts, y, y.max() + 1))
    )
    for b, draws in enumerate(counts):
        rows, labels = X.repeat(draws, axis=0), y.repeat(draws)
        for j, column in enumerate(rows.T):
            parts = [column[(labels == c) & ~np.isnan(column)] for c in set(y)]
            expected = stats.kruskal(*filter(len, parts)).statistic
            assert found.share[b, j] * (found.count[b, j] - 1) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("case", LIMMA["cases"], ids=lambda case: f"prior {case['prior']}")
def test_moderated_f_equals_limmas(case):
    X = np.reshape(case["X"], (len(case["y"]), -1))
    assert_allclose(scores(gpufs.ModeratedF, X, case["y"]), case["F"], rtol=1e-6)


@seeds
def test_mrmr_orders_its_pool_alone(seed):
    table = random_table(seed)
    assert_allclose(scores(gpufs.MRMR, *table, pool=7), slow.mrmr(*table, pool=7))


def test_mrmr_passes_over_a_copy():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 10)) + np.outer(y, [1.0, 0.9] + [0] * 8)
    X = np.column_stack([X, X[:, np.argmax(scores(gpufs.Fisher, X, y))]])
    assert list(gpufs.MRMR(2).fit(X, y).get_support(indices=True)) == [0, 1]
    assert 10 in gpufs.Fisher(2).fit(X, y).get_support(indices=True)


@pytest.mark.parametrize("kind", ["numeric", "categorical"])
@pytest.mark.parametrize("seed", range(3))
def test_multisurf_equals_skrebates(seed, kind):
    X, y, categorical = random_table(seed, kinds=[kind], n_features=12)
    expected = skrebate.MultiSURF().fit(X, y).feature_importances_
    assert_allclose(scores(gpufs.MultiSURF, X, y, categorical), expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
@pytest.mark.parametrize("kind", LATER)
def test_constants_score_zero_and_a_perfect_feature_comes_first(kind):
    y = np.arange(12) % 3
    assert_array_equal(scores(kind, np.full((12, 2), 1e6), y), 0)
    X = np.column_stack([np.random.default_rng(0).random((12, 5)), y])
    assert np.argmax(scores(kind, X, y)) == 5


def test_halves_come_in_complementary_stratified_pairs():
    y = np.repeat([0, 1], [10, 7])
    bags = Units(y).bags(np.ones(17, bool), 20, "halves", np.random.default_rng(0))
    assert (bags[::2] + bags[1::2]).max() == 1
    assert_array_equal(bags @ np.eye(2)[y], [[5, 3]] * 20)
    assert len({bytes(bag) for bag in bags}) > 15


@pytest.mark.parametrize("ranker", [None, gpufs.Fisher(15)])
def test_stability_selection_finds_planted_features_within_its_bound(ranker):
    y, false, found = np.arange(80) % 2, [], []
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(80, 400))
        X[:, :4] += 1.5 * y[:, None]
        fitted = gpufs.StabilitySelection(ranker, pairs=20).fit(X, y)
        assert_array_equal(fitted.get_support(), fitted.scores_ >= 0.75)
        false.append(fitted.get_support()[4:].sum())
        found.append(fitted.get_support()[:4].mean())
    assert fitted.false_selections_ == pytest.approx((15 if ranker else 14) ** 2 / 200)
    assert np.mean(false) <= fitted.false_selections_
    assert np.mean(found) > 0.9


@pytest.mark.parametrize(
    "parameters", [{"threshold": 0.5}, {"threshold": 2}, {"pairs": 0}, {"selector": gpufs.CFS()}]
)
def test_stability_selection_refuses_what_voids_its_bound(parameters):
    with pytest.raises(gpufs.InputError):
        gpufs.StabilitySelection(**parameters).fit(*random_table(0)[:2])
