"""ReliefF's float32 distances on wide tables change no neighbour."""

import numpy as np
import pytest
from engine import batch_of
from numpy.testing import assert_allclose
from tables import KINDS, random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.selection.relief import pair_products, relieff
from gpufs.selection.relief.distances import distances, roughly


def check(monkeypatch, batch, n_neighbors=10):
    scores = []
    monkeypatch.setattr(pair_products, "FEWEST_RESAMPLES", 1)
    for wide, product_gain in ((np.inf, 0), (1, 0), (1, np.inf)):
        monkeypatch.setattr(relieff, "WIDE", wide)
        monkeypatch.setattr(batch.device, "product_gain", product_gain)
        scores.append(relieff.ReliefF(n_neighbors).evaluate(batch).scores)
    for rough in scores[1:]:
        assert_allclose(rough, scores[0], rtol=0, atol=1e-13)


@pytest.mark.parametrize("kinds", [KINDS, ["numeric"], ["tied"]])
@pytest.mark.parametrize(("n_samples", "n_features"), [(9, 12), (130, 8), (60, 1300)])
def test_scores_are_those_of_exact_distances(monkeypatch, kinds, n_samples, n_features):
    X, y, categorical = random_table(n_features, n_samples, n_features, kinds=kinds)
    counts = random_counts(0, y, 4)
    counts[1, y == 0] = 0
    for device in (CpuDevice(), CpuDevice(2, 10**5)):
        check(monkeypatch, batch_of(X, y, categorical, counts, device), 3)


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-7, 1e-5])
def test_rows_that_float32_cannot_tell_apart(monkeypatch, jitter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 600)).repeat(8, axis=0) + jitter * rng.normal(size=(64, 600))
    check(monkeypatch, batch_of(X, np.arange(64) % 2), 6)


@pytest.mark.parametrize(
    ("offset", "unit"), [(0, 1), (1e4, 1), (1e9, 1), (0, 1e-5), (0, 1e29), (0, 1e39), (1e60, 1e50)]
)
def test_any_offset_and_unit(monkeypatch, offset, unit):
    X, y, _ = random_table(1, 40, 700, kinds=["numeric"])
    X = offset + unit * X / np.abs(X).max(axis=0)
    batch = batch_of(X, y)
    check(monkeypatch, batch, 4)
    if offset + unit < 1e30:
        bounds = roughly(batch)
        exact, rough = (distances(batch, slice(0, 40), how)[0] for how in (None, bounds))
        assert (np.abs(rough - exact) <= bounds.amount + bounds.share * exact).all()
        assert (rough != exact).any()
        errors = np.abs(pair_products.distances_by_products(batch, bounds)[0] - exact)
        assert (errors <= bounds.amount + pair_products.error_share(bounds) * exact).all()
        assert bounds.amount < 1e-5 * exact.mean()  # or every distance would be taken twice


@pytest.mark.parametrize("row", [0, 19, 20, 39])
def test_a_wild_row_that_is_not_drawn_leaves_the_bound_tight(row):
    X, y, _ = random_table(1, 40, 700, kinds=["numeric"])
    X[row] = 1e12
    assert roughly(batch_of(X, y, counts=1 - np.eye(40)[[row]])).amount < 1e-3
