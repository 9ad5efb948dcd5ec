import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpufs.core.exchanges import Exchanges
from gpufs.core.outcome import Classes
from gpufs.core.resamples import RESAMPLINGS, Units


def labels_and_groups(seed):
    """Patients with one class and one to three samples, and patients with both classes."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(24), np.r_[rng.integers(1, 4, 18), [2] * 6])
    labels = np.where(groups < 18, groups % 2, np.arange(len(groups)) % 2)
    order = rng.permutation(len(groups))
    return labels[order], groups[order]


@pytest.mark.parametrize("seed", range(5))
def test_folds_test_every_row_once_and_spread_each_class_evenly(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, 47, p=[0.6, 0.3, 0.1])
    tested = Units(labels).folds(10, rng) == 0
    assert_array_equal(tested.sum(axis=0), 1)
    assert np.ptp(tested.sum(axis=1)) <= 1
    assert np.all(np.ptp(tested @ np.eye(3)[labels], axis=0) <= 1)


@pytest.mark.parametrize("resample", RESAMPLINGS)
@pytest.mark.parametrize("seed", range(5))
def test_no_fold_or_bag_splits_a_group_or_draws_a_test_row(seed, resample):
    labels, groups = labels_and_groups(seed)
    units, rng = Units(labels, groups), np.random.default_rng(seed)
    for fold in units.folds(5, rng):
        bags = units.bags(fold > 0, 8, resample, rng)
        assert not bags[:, fold == 0].any()
        for group in range(24):
            assert not np.ptp(np.vstack([fold, bags])[:, groups == group], axis=1).any()


@pytest.mark.parametrize("resample", RESAMPLINGS)
def test_every_bag_holds_even_a_class_of_one(resample):
    labels = np.r_[np.zeros(30, int), 1]
    bags = Units(labels).bags(np.ones(31, bool), 50, resample, np.random.default_rng(0))
    assert_array_equal(bags[:, -1], 1)
    assert_array_equal(bags.sum(axis=1), {"bootstrap": 31, "subsample": 20, "halves": 16}[resample])
    assert (bags.max() > 1) == (resample == "bootstrap")


def test_the_first_ten_of_a_hundred_bags_are_the_ten_bags():
    units, inside = Units(np.arange(20) % 2), np.ones(20, bool)
    few, many = (units.bags(inside, n, "bootstrap", np.random.default_rng(1)) for n in (10, 100))
    assert_array_equal(few, many[:10])


@pytest.mark.parametrize("seed", range(5))
def test_shuffling_respects_groups_and_batches(seed):
    labels, groups = labels_and_groups(seed)
    batches = groups % 3
    exchanges = Exchanges.of(Classes.of(labels), groups, batches)
    shuffled = labels[exchanges.shuffled(np.random.default_rng(seed))]
    assert np.any(shuffled != labels)
    for group in range(24):
        assert len(set(shuffled[groups == group])) == (1 if group < 18 else 2)
    for batch in range(3):
        firsts = [np.argmax(groups == group) for group in range(batch, 18, 3)]
        assert sorted(shuffled[firsts]) == sorted(labels[firsts])
