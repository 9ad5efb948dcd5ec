"""Weka's recorded answers on seven public tables."""

from functools import cache

import numpy as np
import pytest
import slow_selection as slow
from engine import batch_of
from numpy.testing import assert_allclose
from weka import NAMES, load_case

from gpufs.selection import METHODS
from gpufs.selection.entropy.subset_search import POOL, candidates, search

STATISTICS = {
    "info_gain": "info_gain",
    "gain_ratio": "gain_ratio",
    "chi_square": "chi_squared",
    "fcbf": "symmetrical_uncertainty",
}
TIED = {"dermatology", "promoters", "splice", "zoo"}  # where ReliefF's last neighbours tie

pytestmark = pytest.mark.parametrize("dataset", NAMES)


@cache
def weka_batch(dataset):
    """One resample for each of Weka's cases."""
    reference, X, y, categorical = load_case(dataset)
    counts = [np.bincount(case["rows"], minlength=len(y)) for case in reference["cases"]]
    return reference["cases"], batch_of(X, y, categorical, counts)


def binned_by_weka(dataset):
    """Each case, with a batch in which Weka's bins are the levels of categorical columns."""
    reference, X, y, _ = load_case(dataset)
    for case in reference["cases"]:
        bins = [
            x if cuts is None else np.where(np.isnan(x), x, np.searchsorted(cuts, x))
            for x, cuts in zip(X.T, case["cuts"], strict=True)
        ]
        counts = np.bincount(case["rows"], minlength=len(y))
        yield case, batch_of(np.column_stack(bins), y, np.ones(len(bins), bool), counts)


def weka_sort(keys):
    """The order, rising, in which Weka's unstable quicksort leaves `keys`."""
    index = list(range(len(keys)))

    def swap(i, j):
        index[i], index[j] = index[j], index[i]

    def settle(*pairs):
        for i, j in pairs:
            if keys[index[i]] > keys[index[j]]:
                swap(i, j)

    stack = [(0, len(keys) - 1)]
    while stack:
        lo, hi = stack.pop()
        mid = (lo + hi) // 2
        if hi > lo:
            settle((lo, mid), (lo, hi), (mid, hi))
        if hi - lo > 2:
            swap(mid, hi - 1)
            pivot, up, down = keys[index[hi - 1]], lo, hi - 1
            while True:
                up = next(i for i in range(up + 1, hi) if keys[index[i]] >= pivot)
                down = next(i for i in range(down - 1, lo - 1, -1) if keys[index[i]] <= pivot)
                if up >= down:
                    break
                swap(up, down)
            swap(up, hi - 1)
            stack += [(lo, up - 1), (up + 1, hi)]
    return index


def first_slots(distance, places):
    """Weka's neighbours: a strictly nearer row takes the lowest slot among the farthest."""
    slots = list(range(places))
    for row in range(places, len(distance)):
        farthest = np.argmax(distance[slots])
        if distance[row] < distance[slots[farthest]]:
            slots[farthest] = row
    return np.isin(np.arange(len(distance)), slots)


def chosen_in_order(batch, order, pool=None):
    found = candidates(batch)._replace(order=np.array([order]))
    return np.flatnonzero(search(batch, found, pool and np.array([pool]))).tolist()


@pytest.mark.parametrize("name", STATISTICS)
def test_entropy_scores(dataset, name):
    cases, batch = weka_batch(dataset)
    expected = [case["scores"][STATISTICS[name]] for case in cases]
    assert_allclose(METHODS[name]().evaluate(batch).scores, expected, rtol=0, atol=1e-9)


def test_relieff_scores(dataset):
    """Where neighbours tie, the slow reference links the two: only its tie rule is exchanged."""
    cases, batch = weka_batch(dataset)
    _, X, y, categorical = load_case(dataset)
    for case, scores in zip(cases, METHODS["relieff"]().evaluate(batch).scores, strict=True):
        expected, plain = case["scores"]["relieff"], (X[case["rows"]], y[case["rows"]], categorical)
        assert_allclose(scores, expected, rtol=0, atol=0.023 if dataset in TIED else 1e-9)
        if dataset in TIED and len(y) < 1000:
            assert_allclose(slow.relieff(*plain, weigh=first_slots), expected, rtol=0, atol=1e-9)
            assert_allclose(slow.relieff(*plain), scores, rtol=0, atol=1e-12)


def test_cfs_subsets(dataset):
    for case, batch in binned_by_weka(dataset):
        relevance = np.float32(case["scores"]["symmetrical_uncertainty"])
        pool = weka_sort([*-relevance, np.inf])[:-1][:POOL]
        chosen = chosen_in_order(batch, np.argsort(-relevance, stable=True), pool)
        assert chosen == case["subsets"]["cfs_lfs"]["selected"]


def test_fcbf_subsets(dataset):
    for case, batch in binned_by_weka(dataset):
        chosen = chosen_in_order(batch, case["rankings"]["symmetrical_uncertainty"])
        assert chosen == sorted(case["subsets"]["fcbf"]["selected"])
