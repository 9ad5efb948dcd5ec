"""Library classifiers on scikit-learn, against pipelines fitted on each training fold."""

import json
from typing import ClassVar

import numpy as np
import pytest
from command import gpufs_command
from devices import LIBRARY
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from tables import random_counts, random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import CLASSIFIERS, predict
from gpufs.models.library import Custom

EQUIVALENTS = {
    "rbf_svm": SVC(),
    "linear_svc": LinearSVC(max_iter=10_000, random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
    "random_forest": RandomForestClassifier(7, random_state=0),
    "library_knn": KNeighborsClassifier(1),
    "gaussian_nb": GaussianNB(),
}


def predictions(classifier, X, y, counts, sizes, categorical=None):
    """(n_resamples, n_sizes, n_samples), on the leading columns."""
    counts = np.atleast_2d(counts)
    order = np.tile(np.arange(X.shape[1]), (len(counts), 1))
    subsets = Subsets.nested(order, np.tile(sizes, (len(counts), 1)), np.ones(order.shape))
    table, rows = Table.from_host(CpuDevice(1), X, categorical), np.arange(len(y))
    training = Resamples.of_classes(counts, y, y.max() + 1)
    return predict(table, training, np.tile(rows, (len(counts), 1)), subsets, [classifier])[0]


class Spy(ClassifierMixin, BaseEstimator):
    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append((X, y))
        return self

    def predict(self, X):
        self.seen.append(X)
        return [0] * len(X)


@pytest.mark.parametrize("name", LIBRARY)
@pytest.mark.parametrize("seed", [0, 1])
def test_each_equals_a_pipeline_on_the_repeated_training_rows(name, seed):
    X, y, _ = random_table(seed, 50, 6, kinds=("numeric", "numeric", "numeric_missing"))
    by_class = np.argsort(y, kind="stable")  # the order in which a forest is shown the rows
    X, y, sizes = X[by_class], y[by_class], [3, 6]
    counts = random_counts(seed, y, 3)
    classifier = CLASSIFIERS[name](7) if name == "random_forest" else CLASSIFIERS[name]()
    found = predictions(classifier, X, y, counts, sizes)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), EQUIVALENTS[name])
    for b, s in np.ndindex(found.shape[:2]):
        columns = X[:, : sizes[s]]
        pipeline.fit(columns.repeat(counts[b], axis=0), y.repeat(counts[b]))
        assert_array_equal(found[b, s], pipeline.predict(columns))


def test_filling_encoding_and_scaling_are_learned_on_the_training_rows():
    nan = np.nan
    X = np.array([[1, 7, 5], [3, 7, 5], [nan, 8, 5], [2, nan, 5], [1e6, 9, 6], [nan, nan, 0]])
    y, counts = np.array([0, 0, 2, 2, 1, 1]), [1, 1, 1, 1, 0, 0]
    Spy.seen.clear()
    predictions(Custom(Spy()), X, y, counts, [3], np.array([False, True, False]))
    (train, labels), test = Spy.seen
    # The mean is 2 and the mode 7. Level 9 and the constant column are unknown to training.
    plain = np.array([[1, 1, 0], [3, 1, 0], [2, 0, 1], [2, 1, 0], [1e6, 0, 0], [2, 1, 0]])
    expected = StandardScaler().fit(plain[:4]).transform(plain)
    assert_allclose(train, expected[:4], atol=1e-12)
    assert_allclose(test, expected, atol=1e-12)
    assert_array_equal(labels, [0, 0, 1, 1])


@pytest.mark.parametrize("name", LIBRARY)
def test_one_class_or_constant_columns_give_the_largest_class(name):
    X, y = np.column_stack([np.ones(7), np.arange(7.0)]), np.array([0, 0, 1, 1, 1, 2, 2])
    found = predictions(CLASSIFIERS[name](), X, y, [[1] * 7, [0, 0, 0, 0, 0, 1, 1]], [1])
    assert_array_equal(found[:, 0], [[1] * 7, [2] * 7])


def test_a_class_missing_from_training_shifts_no_label():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 1, 1, 2, 2])
    found = predictions(CLASSIFIERS["library_knn"](), X, y, [0, 0, 1, 1, 1, 1], [1])
    assert_array_equal(found[0, 0], [1, 1, 1, 1, 2, 2])


def test_more_neighbours_than_rows_uses_them_all():
    X, y = np.arange(5.0)[:, None], np.array([0, 0, 1, 1, 1])
    assert_array_equal(predictions(CLASSIFIERS["library_knn"](50), X, y, [1] * 5, [1]), 1)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("rbf_svm", {"C": 1e-4}),
        ("rbf_svm", {"gamma": 1e3}),
        ("linear_svc", {"C": 1e-5}),
        ("logistic", {"C": 1e-4}),
        ("random_forest", {"n_estimators": 1}),
        ("library_knn", {"n_neighbors": 15}),
    ],
)
def test_parameters_reach_the_estimator(name, parameters):
    X, y, _ = random_table(1, 60, 5, kinds=("numeric",))
    kind, case = CLASSIFIERS[name], (X, y, np.arange(60) < 40, [5])
    assert np.any(predictions(kind(**parameters), *case) != predictions(kind(), *case))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"classifiers": [SVC]}, "is not a classifier"),
        ({"classifiers": [Ridge()]}, "Ridge is a regressor"),
        ({"logistic": {"C": 0}}, "C of Logistic regression must be a number above 0"),
        ({"rbf_svm": {"gamma": "wide"}}, "rbf_svm.gamma"),
        ({"random_forest": {"n_estimators": 0}}, "n_estimators must be a whole number"),
    ],
)
def test_bad_classifiers_are_refused(keys, complaint):
    with pytest.raises(gpufs.InputError, match=complaint):
        gpufs.run_study("zoo", **keys)


def test_an_estimator_object_is_seeded_recorded_and_left_unfitted():
    forest = make_pipeline(RandomForestClassifier(3))
    keys = {"classifiers": [forest], "k": 4, "folds": 3, "repeats": 1, "device": "cpu"}
    first, second = (gpufs.run_study("dermatology", **keys) for _ in range(2))
    assert first.folds.equals(second.folds)
    assert first.run["ran_on"]["Pipeline"] == "sklearn on cpu"
    assert forest[0].random_state is None
    assert not hasattr(forest[0], "estimators_")


def test_the_cuml_experiment_and_a_hydra_target_run_from_the_command_line(tmp_path):
    done = gpufs_command(
        *("+experiment=cuml", "data=colon", "selectors=[fisher]", "bags=[0]", "folds=2"),
        *("protocols=[part]", "random_forest.n_estimators=5", "device=cpu", "output=a"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    ran_on = json.loads((tmp_path / "a/run.json").read_text())["ran_on"]
    assert ran_on == {"fisher": "gpufs on cpu"} | dict.fromkeys(LIBRARY, "sklearn on cpu")

    done = gpufs_command(
        *("+experiment=cuml", "selectors=[fisher]", "bags=[0]", "protocols=[part]"),
        *("data=zoo", "k=8", "folds=2", "repeats=1", "classifiers=[tree]", "output=b"),
        "+tree={_target_:sklearn.tree.DecisionTreeClassifier,max_depth:4}",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    results = gpufs.load_results(tmp_path / "b")
    assert results.run["settings"]["tree"]["max_depth"] == 4
    assert results.accuracy.set_index("classifier").loc["tree", "accuracy"] > 0.7
