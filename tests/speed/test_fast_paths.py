"""Each shortcut gives what the plain way does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kruskal
from tables import random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.sorting import number_levels, sort_columns
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import DenseTable
from gpufs.selection.kruskal_wallis import rank_shares


def awkward_columns(n):
    rng = np.random.default_rng(n)
    last_bits = 1 + rng.integers(40, size=n) * 2.0**-52
    extremes = rng.choice([0.0, -0.0, 5e-324, -5e-324, 1.7e308, -1.7e308, np.nan, -np.nan], n)
    gaps = np.where(rng.random(n) < 0.3, np.nan, last_bits)
    usual = rng.normal(size=(6, n)).round(1)
    return np.column_stack([last_bits, -last_bits, extremes, gaps, np.full(n, np.nan), *usual])


@pytest.mark.parametrize("n", [1, 2, 3, 64, 1000])
@pytest.mark.parametrize("memory", [None, 1])
def test_columns_are_sorted_down_to_the_last_bit(n, memory):
    X = awkward_columns(n)
    entries = sort_columns(CpuDevice(1, memory), X, np.arange(X.shape[1]))
    for column, own in zip(X.T, entries, strict=True):
        assert_array_equal(np.sort(own >> 1), np.arange(n))
        ordered = column[own >> 1]
        assert_array_equal(ordered, np.sort(column))
        present = ordered[~np.isnan(ordered)]
        assert_array_equal(own[: len(present)] & 1, present != np.r_[np.nan, present][:-1])


def test_levels_are_numbered_in_order_of_value():
    X, columns = awkward_columns(50), np.array([0, 2, 3, 4, 7])
    expected, expected_levels = X.copy(), []
    for j in columns:
        present = ~np.isnan(X[:, j])
        levels, expected[present, j] = np.unique(X[present, j], return_inverse=True)
        expected_levels.append(max(len(levels), 1))
    codes, n_levels = number_levels(CpuDevice(1), X, columns)
    assert_array_equal(codes, expected)
    assert_array_equal(n_levels, expected_levels)
    assert_array_equal(X, awkward_columns(50))


@pytest.mark.parametrize(("n_resamples", "n_classes"), [(150, 2), (70, 5), (2, 140)])
@pytest.mark.parametrize("memory", [None, 500_000])
def test_rank_shares_across_chunks_of_resamples(n_resamples, n_classes, memory):
    rng, n = np.random.default_rng(0), 6 * n_classes + 9
    X = rng.normal(size=(n, 2)).round(1)
    counts = rng.integers(3, size=(n_resamples, n))
    labels = rng.integers(n_classes, size=counts.shape)
    batch = Batch(
        DenseTable(CpuDevice(2, memory), X), Resamples.of_classes(counts, labels, n_classes)
    )
    found = rank_shares(batch)
    for b, draws in enumerate(counts):
        values, y = X.repeat(draws, axis=0), labels[b].repeat(draws)
        expected = kruskal(*(values[y == c] for c in np.unique(y))).statistic
        assert_allclose(found.share[b] * (found.count[b] - 1), expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("selector", [gpufs.ReliefF, gpufs.MultiSURF])
@pytest.mark.parametrize("block_bytes", [2**27, 1])
def test_merging_mutual_neighbours_changes_no_score(selector, block_bytes, monkeypatch):
    X, y, categorical = random_table(0, 130, 18, 3)
    counts = np.random.default_rng(0).integers(4, size=(3, len(y)))
    monkeypatch.setattr("gpufs.backend.cpu.BLOCK_BYTES", block_bytes)
    model = selector(categorical_features=categorical)
    merged = model.score_resamples(X, y, counts)
    for module in ("relieff", "multisurf"):
        monkeypatch.setattr(f"gpufs.selection.relief.{module}.count_pairs_once", lambda *_: None)
    assert_allclose(model.score_resamples(X, y, counts), merged, rtol=0, atol=1e-14)
