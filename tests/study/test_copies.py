"""Exact copies of a sample are never split between folds. Rows equal by chance are not copies."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.study.copies import exact_copies

QUICK = {"k": 3, "repeats": 1, "classifiers": "knn"}


def copied(n_originals, n_copies, n_features):
    """Noise, its classes, and each row's original, in a random order of rows."""
    rng = np.random.default_rng([n_originals, n_features])
    original = rng.permutation(np.arange(n_originals).repeat(n_copies))
    return rng.normal(size=(n_originals, n_features)).round(4)[original], original % 2, original


def as_lists(sets):
    return sorted(own.tolist() for own in sets)


@pytest.mark.parametrize("n_features", [1, 2, 5, 29, 400])
@pytest.mark.parametrize(("n_originals", "n_copies"), [(40, 2), (20, 3), (10, 13), (4, 200)])
def test_copies_are_found_however_many_and_however_few_the_features(
    n_originals, n_copies, n_features
):
    X, y, original = copied(n_originals, n_copies, n_features)
    expected = [np.flatnonzero(original == number) for number in range(n_originals)]
    assert as_lists(exact_copies(X, y)) == as_lists(expected)


def test_gaps_match_and_labels_do_not_matter_but_every_cell_does():
    X = np.random.default_rng(0).normal(size=(12, 100))
    X[0, :2] = np.nan, 0.0
    X[1] = X[2] = X[0]
    X[1, 1], X[2, 97] = -0.0, 5.0
    assert as_lists(exact_copies(X, np.arange(12) % 2)) == [[0, 1]]


def test_copies_of_genotypes_are_found():
    X = np.random.default_rng(0).binomial(2, 0.3, (20, 12)).astype(float).repeat(3, axis=0)
    found = exact_copies(X, np.arange(60) // 30)
    assert as_lists(found) == np.arange(60).reshape(20, 3).tolist()


@pytest.mark.parametrize("n_features", [1, 3, 6, 8])
@pytest.mark.parametrize("shared", [0, 1.5, 5])
def test_rows_of_a_few_categories_are_equal_by_chance(n_features, shared):
    rng = np.random.default_rng(0)
    X = shared * rng.normal(size=(400, 1)) + rng.normal(size=(400, n_features)) > 0
    assert not exact_copies(X.astype(float), np.arange(400) % 2)


@pytest.mark.parametrize(("n_features", "blank"), [(1, 0), (100, 0), (100, 1), (100, np.nan)])
def test_samples_in_which_nothing_was_detected_are_not_copies(n_features, blank):
    X = np.random.default_rng(0).lognormal(size=(60, n_features))
    X[10:40] = blank
    assert not exact_copies(X, np.arange(60) // 30)


@pytest.mark.filterwarnings("ignore:.*fewer groups")
@pytest.mark.parametrize("shape", [(20, 3, 5), (14, 15, 60)])
@pytest.mark.parametrize("run", [gpufs.find_signature, gpufs.run_study])
def test_a_study_with_copies_is_the_one_with_their_groups(run, shape):
    X, y, original = copied(*shape)
    with pytest.warns(gpufs.GpufsWarning, match=f"{shape[0]} sets of .* kept together"):
        found = run(gpufs.Dataset(X, y), permutations=19, **QUICK)
    declared = run(gpufs.Dataset(X, y, groups=original), permutations=19, **QUICK)
    for name in ("folds", "repeats"):
        assert_frame_equal(found.tables[name], declared.tables[name])
    assert found.accuracy["accuracy"].max() < 0.9


def test_copies_join_the_declared_groups_that_they_span():
    X = np.random.default_rng(0).normal(size=(40, 4))
    X[2] = X[0]
    groups, y = np.arange(40) // 2, np.arange(40) // 20
    with pytest.warns(gpufs.GpufsWarning, match=r"sample_1 \+ sample_3"):
        found = gpufs.run_study(gpufs.Dataset(X, y, groups=groups), folds=3, **QUICK)
    assert found.run["datasets"][0]["n_units"] == 19


def test_a_class_that_is_copies_of_one_sample_has_no_signature():
    X = np.random.default_rng(0).normal(size=(20, 8))
    X[:10] = X[0]
    with pytest.raises(gpufs.InputError, match="one group once copies are kept together"):
        gpufs.find_signature(gpufs.Dataset(X, np.arange(20) // 10))


@pytest.mark.filterwarnings("ignore:.*kept together")
def test_only_built_in_sets_in_a_papers_experiment_are_split_as_published(tmp_path):
    def n_units(data, **keys):
        results = gpufs.run_study(data, k=1, repeats=1, folds=2, classifiers="nb", **keys)
        return results.run["datasets"][0]["n_units"]

    assert n_units("mfeat_factors", paper="bagging") == 2000
    distinct = np.unique(gpufs.load("mfeat_factors").X, axis=0)
    assert n_units("mfeat_factors") == len(distinct) < 2000
    X, y, _ = copied(20, 3, 5)
    pd.DataFrame(X, columns=list("abcde")).assign(label=y).to_csv(tmp_path / "zoo.csv", index=False)
    assert n_units(tmp_path / "zoo.csv", paper="bagging") == 20
