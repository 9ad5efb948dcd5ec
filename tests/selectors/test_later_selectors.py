"""Stable, ModeratedF, MRMR, MultiSURF and StabilitySelection, against outside or slow answers."""

import json
from pathlib import Path

import numpy as np
import pytest
import skrebate
import slow_selection as slow
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from scipy.optimize import brentq
from tables import random_counts, random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.batch import Batch
from gpufs.resampling import Resamples, Units
from gpufs.selection.ranks import rank_shares
from gpufs.table import Table

LIMMA = json.loads((Path(__file__).parents[1] / "reference/limma.json").read_text())
LATER = [gpufs.Stable, gpufs.ModeratedF, gpufs.MRMR, gpufs.MultiSURF]
seeds = pytest.mark.parametrize("seed", range(5))


def scores(kind, X, y, categorical=None, **parameters):
    return kind(1, categorical_features=categorical, **parameters).fit(X, y).scores_


def columns_of(X, categorical, j):
    """(rows with the cell present, that column or its indicators there)."""
    present = ~np.isnan(X[:, j])
    cells = X[present, j][:, None]
    return present, 1.0 * (cells == np.unique(cells)) if categorical[j] else cells


def squares(columns, y):
    within = sum(((columns[y == c] - columns[y == c].mean(0)) ** 2).sum() for c in set(y))
    total = ((columns - columns.mean(0)) ** 2).sum()
    return (total - within, within) if np.ptp(columns, axis=0).any() else (0.0, 0.0)


@seeds
def test_rank_shares_give_the_kruskal_wallis_statistic(seed):
    X, y, _ = random_table(seed, kinds=["numeric", "tied", "numeric_missing"])
    counts = random_counts(seed, y)
    found = rank_shares(
        Batch(Table.from_host(CpuDevice(), X), Resamples.of(counts, y, y.max() + 1))
    )
    for b, draws in enumerate(counts):
        rows, labels = X.repeat(draws, axis=0), y.repeat(draws)
        for j, column in enumerate(rows.T):
            parts = [column[(labels == c) & ~np.isnan(column)] for c in set(y)]
            expected = stats.kruskal(*filter(len, parts)).statistic
            assert found.share[b, j] * (found.count[b, j] - 1) == pytest.approx(expected, abs=1e-9)


@seeds
def test_stable_follows_its_formula(seed):
    X, y, categorical = random_table(seed)
    strength, spread = np.zeros(18), np.zeros(18)
    for j in range(18):
        present, columns = columns_of(X, categorical, j)
        if np.ptp(columns, axis=0).any():
            ranks = columns if categorical[j] else stats.rankdata(columns, axis=0)
            parts = [squares(own, y[present]) for own in (columns, ranks)]
            strength[j] = np.mean([np.sqrt(abs(between) / (between + w)) for between, w in parts])
            spread[j] = 0 if categorical[j] else columns.std()
    weight = np.where(categorical, 0.5, spread / (spread + np.median(spread[spread > 0])))
    assert_allclose(scores(gpufs.Stable, X, y, categorical), strength * weight, atol=1e-7)


@pytest.mark.parametrize("case", LIMMA["cases"], ids=lambda case: f"prior {case['prior']}")
def test_moderated_f_equals_limmas(case):
    X = np.reshape(case["X"], (len(case["y"]), -1))
    assert_allclose(scores(gpufs.ModeratedF, X, case["y"]), case["F"], rtol=1e-6)


@seeds
def test_moderated_f_with_gaps_levels_and_constants(seed):
    X, y, categorical = random_table(seed, n_features=36)
    found, n_classes = scores(gpufs.ModeratedF, X, y, categorical), y.max() + 1
    for kind in (categorical, ~categorical):
        parts = [columns_of(X, categorical, j) for j in np.flatnonzero(kind)]
        between, within = np.transpose([squares(columns, y[rows]) for rows, columns in parts])
        d = np.array([rows.sum() - n_classes for rows, _ in parts])
        variance, half = (within / d)[within > 0], d[within > 0] / 2
        logs = np.log(variance) - special.digamma(half) + np.log(half)
        excess = logs.var(ddof=1) - special.polygamma(1, half).mean()
        posterior = variance.mean()
        if excess > 0:
            h = brentq(lambda h, e=excess: special.polygamma(1, h) - e, 1e-6, 1e9)
            prior = np.exp(logs.mean() + special.digamma(h) - np.log(h))
            posterior = (2 * h * prior + within) / (2 * h + d)
        assert_allclose(found[kind], between / (n_classes - 1) / posterior, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("pool", [7, 500])
@seeds
def test_mrmr_matches_a_greedy_loop(seed, pool):
    X, y, categorical = random_table(seed)
    relevance, grams = slow.fisher(X, y, categorical), {}
    left = [j for j in np.argsort(-relevance, kind="stable")[:pool] if relevance[j] > 1e-12]
    for j in left:
        present, columns = columns_of(X, categorical, j)
        centred = np.zeros((len(y), columns.shape[1]))
        centred[present] = columns - columns.mean(0)
        grams[j] = centred @ centred.T / np.linalg.norm(centred @ centred.T)
    order = [left.pop(0)]
    while left:
        links = [np.mean([abs((grams[j] * grams[i]).sum()) ** 0.5 for i in order]) for j in left]
        order.append(left.pop(np.argmax(relevance[left] / np.maximum(links, 40**-0.5))))
    expected = np.zeros(18)
    expected[order] = 1 / np.arange(1, len(order) + 1)
    assert_allclose(scores(gpufs.MRMR, X, y, categorical, pool=pool), expected)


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


@pytest.mark.parametrize("kind", LATER)
@seeds
def test_undrawn_rows_and_the_order_of_rows_and_columns_do_not_matter(seed, kind):
    X, y, categorical = random_table(seed)
    counts, rng = random_counts(seed, y)[2:3], np.random.default_rng(seed)
    expected = kind(categorical_features=categorical).score_resamples(X, y, counts)
    X[counts[0] == 0] = 1e12
    rows, columns = rng.permutation(40), rng.permutation(18)
    selector = kind(categorical_features=categorical[columns])
    found = selector.score_resamples(X[rows][:, columns], y[rows], counts[:, rows])
    assert_allclose(found, expected[:, columns], rtol=1e-9, atol=1e-13)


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
