"""Which of a cohort's samples are known from training."""

import numpy as np
import pandas as pd
import pytest
from signature_sets import frame_of, planted

import gpufs
from gpufs.data.new_samples import Schema, read_new_samples
from gpufs.signature.cohorts.overlap import in_training

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
DISGUISES = {
    "two decimals": lambda X: X.round(2),
    "whole": lambda X: X.round(),
    "shuffled": lambda X: X.sample(frac=1, random_state=0).round(1),
    "standardised": lambda X: (X - X.mean()) / X.std(),
    "unlogged": lambda X: 2 ** (X + 8),
    "fewer features": lambda X: X.iloc[:, 2:].round(2),
}


def known(data, frame, ids=None):
    ids = [f"new {n}" for n in range(len(frame))] if ids is None else ids
    new = read_new_samples(frame.set_axis(ids), Schema.of(data), with_labels=True)
    return in_training(new, data)


@pytest.mark.parametrize("n_features", [12, 300])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_training_samples_are_known_by_their_values(disguise, n_features):
    data = planted(effect=0, sizes=(30, 30), n_features=n_features)
    assert known(data, DISGUISES[disguise](frame_of(data))).all()


@pytest.mark.parametrize("n_copies", [1, 3, 20])
def test_only_the_copies_in_a_cohort_are_known(n_copies):
    data, frame = planted(), frame_of(planted(1))
    frame[:n_copies] = data.X[:n_copies].round(1)
    expected = np.arange(40) < n_copies
    assert list(known(data, frame)) == list(expected)
    assert list(known(data, frame, data.sample_names)) == list(expected)


@pytest.mark.parametrize("pattern", ["{}", "S{:02}", "patient_{}", "100{:03}"])
@pytest.mark.parametrize(("effect", "n_features"), [(0, 4), (4, 4), (0, 200), (4, 200)])
def test_unrelated_cohorts_may_both_count_from_one(pattern, effect, n_features):
    ids = [pattern.format(n) for n in range(1, 41)]
    for seed in range(3):
        data = planted(seed, effect, n_features=n_features, sample_names=ids)
        assert not known(
            data, frame_of(planted(seed + 9, effect, n_features=n_features)), ids
        ).any()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("TCGA-A1-{:04}", "TCGA.A1.{:04}"), ("GSM{}", "gsm{}"), ("MRN4817{:02}", "MRN4817{:02}")],
)
def test_an_id_that_is_no_mere_count_is_enough(ours, theirs):
    data = planted(sample_names=[ours.format(n) for n in range(40)])
    found = known(data, frame_of(planted(1)), [theirs.format(n) for n in range(35, 75)])
    assert list(found) == [True] * 5 + [False] * 35


def test_counted_ids_are_known_where_the_values_bear_them_out():
    data = planted(n_features=30)
    measured_again = frame_of(data) + np.random.default_rng(1).normal(0, 1.2, data.X.shape)
    assert known(data, measured_again, data.sample_names).all()


def test_codes_that_tie_by_chance_are_known_only_as_a_whole_table():
    rng = np.random.default_rng(0)
    own, other = (pd.DataFrame(rng.integers(0, 2, (60, 7))).add_prefix("f") for _ in range(2))
    data = gpufs.Dataset(own, np.arange(60) % 2)
    assert known(data, own[::-1]).all()
    assert not known(data, other).any()
