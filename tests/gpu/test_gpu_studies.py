"""Whole studies and classifiers on the device, against the CPU."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from devices import BUILT_IN, assert_same_study, mixed_data, study, with_outcome
from numpy.testing import assert_allclose, assert_array_equal
from problems import NearestCentroid, Problem
from tables import random_counts, random_counts_table, random_table

import gpufs
from gpufs.backend import choice, get_device
from gpufs.core.batch import Batch
from gpufs.core.outcome import Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import DLDA, KNN, SVM, NaiveBayes, Ridge, predict
from gpufs.models.split import Split
from gpufs.selection import METHODS

pytestmark = pytest.mark.usefixtures("few_halves")


def everything(n_resamples, n_features):
    order = np.tile(np.arange(n_features), (n_resamples, 1))
    return Subsets.nested(order, np.tile([2, n_features], (n_resamples, 1)), np.ones(order.shape))


@pytest.mark.parametrize(
    "keys",
    [
        {"k": "1..6", "bags": [0, 1, 4], "protocols": ["part", "all"], "single_bags": 2},
        {"k": "matched", "bags": [0, 3], "aggregate": "rank", "resample": "subsample"},
        {"k": [3, 18], "bags": [3], "aggregate": "mean", "knn": {"n_neighbors": 3}},
    ],
    ids=["vote", "rank", "mean"],
)
def test_a_study_on_every_kind_of_column(gpu, keys):
    data = mixed_data()
    results = study(data, "auto", **keys)
    assert_same_study(results, study(data, "cpu", **keys))
    assert results.run["hardware"] == gpu.describe()
    assert results.run["ran_on"] == dict.fromkeys([*METHODS, *BUILT_IN], "gpufs on cuda")


def test_the_filters_on_a_microarray(gpu):
    """The solvers promise less than this: they may differ at near ties."""
    filters = [name for name in METHODS if name != "l1svm"]
    keys = {"selectors": filters, "classifiers": ["nb", "knn"], "k": [5, 50], "bags": [0, 3]}
    assert_same_study(study("colon", "cuda", **keys), study("colon", "cpu", **keys))


def test_small_blocks_change_nothing(gpu, monkeypatch):
    open_gpu, data, keys = choice.open_gpu, mixed_data(), {"k": [2, 5], "bags": [0, 2]}
    monkeypatch.setattr(choice, "open_gpu", lambda place, memory: open_gpu(place, 20_000))
    assert_same_study(study(data, "cuda", **keys), study(data, "cpu", **keys))


@pytest.mark.parametrize("n_rows", [255, 256, 257])
def test_knn_finds_the_same_neighbours_around_a_power_of_two(gpu, n_rows):
    X, y, _ = random_table(1, n_rows + 20, 8, n_classes=3, kinds=("numeric", "tied"))
    training = Resamples.of_classes([np.arange(len(y)) < n_rows], y, 3)
    votes = []
    for device in (gpu, get_device("cpu")):
        batch = Batch(Table.from_host(device, X), training)
        split = Split(batch, np.arange(n_rows - 5, len(y))[None], everything(1, 8))
        votes.append(device.get(KNN(n_neighbors=3).answers(split, False).votes))
    assert_array_equal(*votes)
    assert votes[0].sum(axis=3).min() >= 3


def test_a_tied_vote_goes_to_the_nearer_neighbour(gpu):
    X, y = np.arange(10.0)[:, None].repeat(2, axis=1) ** 2, (1 + np.arange(10)) % 2
    training = Resamples.of_classes(np.ones((1, 10), np.int32), y, 2)
    table, rows = Table.from_host(gpu, X), np.arange(10)[None]
    calls = predict(table, training, rows, everything(1, 2), [KNN(2)]).values
    assert_array_equal(calls[0, 0, 0], y)


def test_svms_agree_on_three_classes_of_unequal_weight(gpu):
    y = np.repeat([0, 1, 2], [50, 20, 7])
    X = np.random.default_rng(0).normal(size=(77, 30)) + 0.6 * np.eye(3, 30)[y] * (1 + y[:, None])
    training = Resamples.of_classes(random_counts(0, y) * (1 + y), y, 3)
    rows, subsets, svm = np.tile(np.arange(77), (4, 1)), everything(4, 30), SVM(tol=1e-7)
    decisions, predictions = [], []
    for device in (gpu, get_device("cpu")):
        table = Table.from_host(device, X)
        split = Split(Batch(table, training), rows, subsets)
        decisions.append(device.get(svm.pair_values(split)))
        predictions.append(predict(table, training, rows, subsets, [svm]).values)
    assert_allclose(*decisions, atol=1e-4)
    assert_array_equal(*predictions)
    assert set(predictions[0].ravel()) == {0, 1, 2}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_decisions_agree_and_come_to_the_host(gpu, n_classes):
    problem = Problem(1, n_classes=n_classes)
    models = [NaiveBayes(), KNN(), KNN(3), SVM(tol=1e-7), DLDA(), NearestCentroid()]
    table = Table.from_host(gpu, problem.X, problem.categorical)
    found = predict(table, problem.training, problem.test_rows, problem.subsets, models, True)
    expected = problem.predict(models, with_decisions=True)
    assert_array_equal(found.values, expected.values)
    assert_allclose(found.decisions, expected.decisions, atol=1e-4)


@pytest.mark.parametrize("kind", [Numbers, Survival])
def test_a_study_of_numbers_or_times(gpu, kind):
    data = with_outcome(kind, mixed_data(n_samples=60, n_features=48))
    keys = {"selectors": ["score_test"], "classifiers": [kind.default_model], "bags": [0, 3]}
    keys |= {"k": [1, 2, 5, 6, 40], "protocols": ["part", "all"]}
    results = study(data, "cuda", **keys)
    assert_same_study(results, study(data, "cpu", **keys))
    assert results.run["ran_on"][kind.default_model] == "gpufs on cuda"


def test_ridge_on_far_more_columns_than_rows(gpu):
    rng = np.random.default_rng(0)
    X, counts = rng.normal(size=(12, 60)), rng.integers(0, 3, (2, 12))
    training, rows = Resamples.of(counts, Numbers.of(X[:, 0])), np.tile(np.arange(12), (2, 1))
    found = [
        predict(Table.from_host(device, X), training, rows, everything(2, 60), [Ridge()]).values
        for device in (gpu, get_device("cpu"))
    ]
    assert_allclose(*found, atol=1e-9)


def test_a_scikit_learn_estimator_runs_on_the_host_beside_the_device(gpu):
    from sklearn.tree import DecisionTreeClassifier

    keys = {"selectors": ["fisher"], "classifiers": [DecisionTreeClassifier()], "k": [2, 6]}
    data = mixed_data(kinds=("numeric", "numeric_missing"))
    results = study(data, "cuda", **keys)
    assert_same_study(results, study(data, "cpu", **keys))
    assert results.run["ran_on"]["DecisionTreeClassifier"] == "sklearn on cpu"


def test_results_from_the_device_are_saved_with_its_name(gpu, tmp_path):
    study(mixed_data(), "cuda", selectors=["fisher"], k=3).save(tmp_path / "out")
    run = gpufs.load_results(tmp_path / "out").run
    assert (run["device"], run["hardware"]) == ("cuda", gpu.describe())


def test_a_signature_is_the_same_on_both_devices(gpu):
    keys = {"selectors": ["stable", "moderated_f"], "classifiers": ["dlda"], "k": [2, 5]}
    keys |= {"signature": True, "permutations": 3, "repeats": 2}
    results, expected = (study(mixed_data(), device, **keys) for device in ("cuda", "cpu"))
    assert_same_study(results, expected)
    assert any("signature" in name for name in expected.tables)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(results.tables[name], table, rtol=1e-8)


@pytest.mark.parametrize("kind", [Numbers, Survival])
def test_the_default_signature_of_numbers_or_times_is_the_same_on_both_devices(gpu, kind):
    data = with_outcome(kind, mixed_data(n_samples=36, n_features=12, kinds=("numeric",)))
    data = replace(data, covariates=pd.DataFrame({"age": np.arange(36.0) % 7}))
    keys = {"k": [2, 5], "folds": 3, "repeats": 1, "permutations": 3}
    results, expected = (gpufs.find_signature(data, device=on, **keys) for on in ("cuda", "cpu"))
    assert results.run["device"] == "cuda"
    for name in ("signature", "predictions"):
        pd.testing.assert_frame_equal(results.tables[name], expected.tables[name], rtol=1e-6)
    gains = [own.summary["added_value"]["gain"] for own in (results, expected)]
    assert_allclose(*gains, atol=1e-6)


def test_covariates_and_batches_give_the_same_signature_on_both_devices(gpu):
    age = np.random.default_rng(0).normal(60, 8, 40)
    age[3] = np.nan
    data = replace(mixed_data(), covariates=pd.DataFrame({"age": age}), batch=np.arange(40) // 20)
    keys = {"selectors": ["moderated_f"], "classifiers": ["dlda"], "k": [2, 5]}
    keys |= {"signature": True, "permutations": 3}
    results, expected = (study(data, device, **keys) for device in ("cuda", "cpu"))
    assert "score_within_blocks" in expected.repeats
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(results.tables[name], table, rtol=1e-6)


def test_steps_in_the_folds_give_the_same_signature_and_model_on_both_devices(gpu):
    data = gpufs.Dataset(*random_counts_table(0, n_samples=24, n_features=40))
    keys = {"selectors": ["moderated_f"], "classifiers": ["dlda"], "k": [2, 5], "signature": True}
    keys |= {"transform": ["filter_counts", "tmm", "log2"], "permutations": 3}
    results, expected = (study(data, device, **keys) for device in ("cuda", "cpu"))
    assert_same_study(results, expected)
    pd.testing.assert_frame_equal(results.predictions, expected.predictions, rtol=1e-8)
    pd.testing.assert_frame_equal(results.model.predict(data), expected.model.predict(data))


def test_gaps_are_read_alike_on_both_devices(gpu):
    X, y, _ = random_table(2, 30, 12, n_classes=2, kinds=("numeric", "numeric_missing"))
    X[y == 0, :2] = np.nan
    data = gpufs.Dataset(X, y, batch=np.arange(30) % 2)
    keys = {"selectors": ["moderated_f"], "classifiers": ["dlda"], "k": 4, "signature": True}
    results, expected = (study(data, device, **keys, permutations=3) for device in ("cuda", "cpu"))
    assert_same_study(results, expected)
    assert expected.tables["signature"]["by_presence"].any()
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(results.tables[name], table, rtol=1e-8)
