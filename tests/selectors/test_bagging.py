import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tables import random_counts, random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples, Units
from gpufs.core.table import Table
from gpufs.selection import METHODS
from gpufs.selection.ensemble.bagging import Ensemble, tallies

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")


def best_first(*keys):
    """Positions by falling keys, the first key first, and then by position."""
    return sorted(range(len(keys[0])), key=lambda j: [-np.float32(key[j]) for key in keys])


def slow_ensemble(table, y, bags, method, aggregate, k):
    found = [
        method.evaluate(Batch(table, Resamples.of_classes(bag[None], y, y.max() + 1)))
        for bag in bags
    ]
    scores, finer = sum(e.scores[0] for e in found), sum(e.finer[0] for e in found)
    if method.chooses_size:
        chosen = np.array([e.chosen[0] for e in found])
        size = int(np.ceil(np.median(chosen.sum(axis=1))))
        return best_first(chosen.sum(axis=0), scores, finer)[:size]
    places = np.argsort([best_first(e.scores[0], e.finer[0]) for e in found], axis=1)
    standing = {"vote": (places < k).sum(axis=0), "rank": -places.sum(axis=0), "mean": scores}
    return best_first(standing[aggregate], scores, finer)[:k]


@pytest.mark.parametrize("memory", [1, None])
@pytest.mark.parametrize("aggregate", ["vote", "mean", "rank"])
@pytest.mark.parametrize("seed", range(3))
def test_ensembles_match_the_slow_count(seed, aggregate, memory):
    X, y, categorical = random_table(seed, n_features=30)
    table = Table.from_host(CpuDevice(memory=memory), X, categorical)
    counts, rng = random_counts(seed, y, 3), np.random.default_rng(seed)
    bags = np.stack([Units(y).bags(row > 0, 6, "bootstrap", rng) for row in counts], axis=1)
    sizes = (1, 2, 5, 6, 17, 30)
    ensembles = [
        Ensemble(METHODS[name](), own, sizes, aggregate)
        for name in ("fisher", "info_gain", "l1svm", "cfs")
        for own in (range(0), range(1), range(4), range(6), range(2, 3))
    ]
    finished = list(tallies(table, Resamples.of_classes(counts, y, y.max() + 1), bags, ensembles))
    assert {ensemble for ensemble, _, _ in finished} == set(ensembles)
    for ensemble, tally, own_sizes in finished:
        subsets = tally.subsets(own_sizes)
        for b in range(3):
            own = bags[list(ensemble.bags), b] if ensemble.bags else counts[b, None]
            for s in range(subsets.n_sizes):
                expected = slow_ensemble(table, y, own, ensemble.method, aggregate, sizes[s])
                assert set(subsets.features[b, subsets.inside[b, s]]) == set(expected)
            assert list(subsets.features[b, : len(expected)]) == expected


@pytest.mark.parametrize("aggregate", ["vote", "mean", "rank"])
@pytest.mark.parametrize("plain", [gpufs.ReliefF(4), gpufs.FCBF(), gpufs.Fisher("matched")])
def test_bagged_counts_equal_repeated_rows(plain, aggregate):
    X, y, _ = random_table(1, kinds=["numeric", "numeric_missing"])
    counts, bagged = random_counts(1, y), gpufs.Bagging(plain, bags=5, aggregate=aggregate)
    scores, masks = bagged.score_resamples(X, y, counts), bagged.select_resamples(X, y, counts)
    for b, draws in enumerate(counts):
        bagged.fit(X.repeat(draws, axis=0), y.repeat(draws))
        assert_allclose(scores[b], bagged.scores_, atol=1e-12)
        assert_array_equal(masks[b], bagged.get_support())
        assert_array_equal(bagged.ranking_ <= masks[b].sum(), masks[b])


def test_no_bags_is_the_plain_selector():
    X, y, _ = random_table(0)
    plain, bagged = gpufs.InfoGain(5), gpufs.Bagging(gpufs.InfoGain(5), bags=0)
    assert_array_equal(bagged.fit(X, y).ranking_, plain.fit(X, y).ranking_)


def test_vote_shares_add_up_to_k_and_follow_the_seed():
    X, y, _ = random_table(0, kinds=["numeric"], n_features=60)
    one, same, other = (
        gpufs.Bagging(gpufs.Fisher(7), bags=20, random_state=seed).fit(X, y).scores_
        for seed in (1, 1, 2)
    )
    assert one.sum() == pytest.approx(7)
    assert_array_equal(one, same)
    assert np.any(one != other)


def test_groups_are_drawn_whole():
    X, y, _ = random_table(0, kinds=["numeric"])
    bagged = gpufs.Bagging(gpufs.Fisher(3), bags=10, aggregate="mean")
    once = bagged.fit(X, y).scores_
    twice = bagged.fit(X.repeat(2, axis=0), y.repeat(2), groups=np.arange(len(y)).repeat(2))
    assert_allclose(twice.scores_, once)


@pytest.mark.parametrize(
    ("bagged", "message"),
    [
        (gpufs.Bagging("fisher"), "plain gpufs selector"),
        (gpufs.Bagging(gpufs.Fisher(), bags=-1), "bags must be"),
        (gpufs.Bagging(gpufs.Fisher(), aggregate="votes"), "Did you mean 'vote'"),
        (gpufs.Bagging(gpufs.Fisher(), resample="boot"), "Did you mean 'bootstrap'"),
    ],
)
def test_bad_parameters(bagged, message):
    with pytest.raises(gpufs.InputError, match=message):
        bagged.fit(*random_table(0)[:2])
