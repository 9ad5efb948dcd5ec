"""ReliefF's shortlist for tall tables loses no neighbour."""

import numpy as np
import pytest
from engine import batch_of
from numpy.testing import assert_allclose
from tables import KINDS, random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.selection.relief import relieff
from gpufs.selection.relief.shortlist import pays, shortlist


def check(monkeypatch, batch, n_neighbors=10):
    scores = {}
    for listed in (False, True):
        monkeypatch.setattr(relieff, "pays", lambda *_, listed=listed: listed)
        scores[listed] = relieff.ReliefF(n_neighbors).evaluate(batch).scores
    assert_allclose(scores[True], scores[False], rtol=0, atol=1e-13)


@pytest.mark.parametrize("kinds", [KINDS, *([kind] for kind in KINDS)])
@pytest.mark.parametrize(("n_samples", "n_features"), [(9, 3), (620, 2), (530, 75), (1100, 17)])
def test_scores_are_those_of_exact_distances(monkeypatch, kinds, n_samples, n_features):
    seed = n_features + len(kinds[0])
    X, y, categorical = random_table(seed, n_samples, n_features, kinds=kinds)
    check(monkeypatch, batch_of(X, y, categorical, random_counts(seed, y, 3)))


@pytest.mark.parametrize("n_neighbors", [1, 7, 8, 100, 5000])
def test_neighbours_blocks_and_threads(monkeypatch, n_neighbors):
    X, y, categorical = random_table(2, 600)
    counts = random_counts(2, y, 3)
    counts[1, y == 0], counts[2, np.flatnonzero(y == 1)[3:]] = 0, 0
    check(monkeypatch, batch_of(X, y, categorical, counts, CpuDevice(2, 10**6)), n_neighbors)


def test_columns_at_the_top_of_their_range_do_not_overflow(monkeypatch):
    X, y, _ = random_table(3, 200, 200, kinds=["numeric"])
    X[0] = -1e6
    check(monkeypatch, batch_of(X, y))


def test_a_tall_table_gets_short_lists():
    batch = batch_of(*random_table(0, 2000, 30, kinds=["numeric"]))
    assert pays(batch, 10)
    _, lengths = shortlist(batch, slice(0, 2000), 10)
    assert 20 <= lengths.min() <= lengths.mean() < 40
