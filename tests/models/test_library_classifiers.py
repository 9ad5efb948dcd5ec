"""Library classifiers on scikit-learn, against pipelines fitted on each training fold."""

import json
from typing import ClassVar

import numpy as np
import pytest
from command import gpufs_command
from devices import LIBRARY
from numpy.testing import assert_allclose, assert_array_equal
from problems import rows_of_classes
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import random_counts, random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.resamples import Resamples
from gpufs.core.rows import is_storable
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import MODELS, predict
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
    test_rows = np.tile(rows, (len(counts), 1))
    return predict(table, training, test_rows, subsets, [classifier]).values[0]


class Spy(ClassifierMixin, BaseEstimator):
    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append((X, y))
        return self

    def predict(self, X):
        self.seen.append(X)
        return [0] * len(X)


@pytest.mark.parametrize("name", LIBRARY)
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_stored_arrays_give_the_librarys_own_answers(name, n_classes):
    X, y, _ = random_table(n_classes, 90, 5, n_classes, kinds=("numeric", "numeric_missing"))
    train = np.argsort(y[:60], kind="stable")
    model = MODELS[name](7) if name == "random_forest" else MODELS[name]()
    state = model.fit(rows_of_classes(X[train], y[train], n_classes))
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X[train])
    theirs = clone(EQUIVALENTS[name]).fit(scaler.transform(X[train]), y[train])
    scaled, decisions = scaler.transform(X[60:]), model.decision(state, X[60:])
    assert_array_equal(model.votes(state, X[60:]).argmax(axis=1), theirs.predict(scaled))
    if name == "library_knn":
        assert_array_equal(np.floor(decisions), theirs.predict_proba(scaled))
    elif name == "random_forest":
        assert_allclose(decisions, theirs.predict_proba(scaled))
    elif name == "gaussian_nb":
        assert_allclose(decisions, theirs.predict_joint_log_proba(scaled))
    else:
        ours = decisions[:, 1] - decisions[:, 0] if n_classes == 2 else decisions
        assert_allclose(ours, theirs.decision_function(scaled), atol=1e-7)


class Hesitant(LogisticRegression):
    """Has weights, but does not call by their sign."""

    def predict(self, X):
        return (self.decision_function(X) > 1e-9).astype(int)


@pytest.mark.parametrize(
    ("estimator", "n_classes", "storable"),
    [
        (LogisticRegression(fit_intercept=False), 3, True),
        (RidgeClassifier(), 2, True),
        (LinearDiscriminantAnalysis(), 4, True),
        (SVC(kernel="linear"), 2, True),
        (SVC(kernel="linear"), 3, False),  # a row of weights for each pair, and as many as classes
        (SVC(kernel="linear"), 4, False),
        (SVC(), 2, False),
        (Hesitant(), 2, False),
        (make_pipeline(MinMaxScaler(), LogisticRegression()), 2, False),
    ],
)
def test_only_a_plain_linear_estimator_can_be_stored(estimator, n_classes, storable):
    X, y, _ = random_table(0, 60, 4, n_classes, kinds=("numeric",))
    custom = Custom(estimator)
    state = custom.fit(rows_of_classes(X, y, n_classes))
    reader = custom.stored_as(state)
    assert is_storable(state) == storable
    assert (type(reader) in MODELS.values()) == storable
    expected = make_pipeline(StandardScaler(), clone(estimator)).fit(X, y).predict(X)
    assert_array_equal(reader.votes(state, X).argmax(axis=1), expected)
    assert_array_equal(reader.decision(state, X), custom.decision(state, X))


def own_decisions(estimator, X, y):
    custom = Custom(estimator)
    return custom.decision(custom.fit(rows_of_classes(X, y, y.max() + 1)), X)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda svc: svc,
        make_pipeline,
        lambda svc: GridSearchCV(make_pipeline(svc), {"svc__C": [1]}, cv=2),
        lambda svc: RFE(svc, n_features_to_select=3),
    ],
    ids=["bare", "pipeline", "search", "elimination"],
)
def test_values_for_pairs_become_values_for_classes(n_classes, wrap):
    X, y, _ = random_table(2, 50, 4, n_classes, kinds=("numeric",))
    by_pair = wrap(SVC(kernel="linear", decision_function_shape="ovo"))
    by_class = wrap(SVC(kernel="linear"))
    assert_allclose(own_decisions(by_pair, X, y), own_decisions(by_class, X, y), atol=1e-9)


@pytest.mark.parametrize("estimator", [GaussianNB(), make_pipeline(GaussianNB())])
def test_certain_probabilities_still_rank_samples(estimator):
    y = np.arange(20) % 2
    X = (100 * y + np.linspace(0, 1, 20))[:, None]
    assert set(GaussianNB().fit(X, y).predict_proba(X).ravel()) == {0, 1}
    margins = np.diff(own_decisions(estimator, X, y))[:, 0]
    assert_array_equal(margins.argsort(), X[:, 0].argsort())
    assert len(set(margins)) == 20


def test_an_estimator_without_true_logarithms_gives_its_probabilities():
    X, y, _ = random_table(1, 40, 3, kinds=("numeric",))
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    assert_allclose(own_decisions(tree, X, y), clone(tree).fit(X, y).predict_proba(X))


def test_an_estimator_that_only_calls_says_so():
    X, y, _ = random_table(0, 10, 2, kinds=("numeric",))
    assert_array_equal(own_decisions(Spy(), X, y), [[1, 0]] * 10)
    assert not Custom(Spy()).has_decision_values
    assert Custom(make_pipeline(SVC())).has_decision_values
    assert all(kind().has_decision_values for kind in MODELS.values())


def test_a_stored_tree_that_leads_backwards_is_refused():
    X, y, _ = random_table(0, 30, 3, kinds=("numeric",))
    forest = MODELS["random_forest"](2)
    state = forest.fit(rows_of_classes(X, y, 2))
    state["right"][0] = 0
    with pytest.raises(gpufs.InputError, match="lead backwards"):
        forest.decision(state, X)


@pytest.mark.parametrize("name", LIBRARY)
@pytest.mark.parametrize("seed", [0, 1])
def test_each_equals_a_pipeline_on_the_repeated_training_rows(name, seed):
    X, y, _ = random_table(seed, 50, 6, kinds=("numeric", "numeric", "numeric_missing"))
    by_class = np.argsort(y, kind="stable")  # the order in which a forest is shown the rows
    X, y, sizes = X[by_class], y[by_class], [3, 6]
    counts = random_counts(seed, y, 3)
    classifier = MODELS[name](7) if name == "random_forest" else MODELS[name]()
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
    found = predictions(MODELS[name](), X, y, [[1] * 7, [0, 0, 0, 0, 0, 1, 1]], [1])
    assert_array_equal(found[:, 0], [[1] * 7, [2] * 7])


def test_a_class_missing_from_training_shifts_no_label():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 1, 1, 2, 2])
    found = predictions(MODELS["library_knn"](), X, y, [0, 0, 1, 1, 1, 1], [1])
    assert_array_equal(found[0, 0], [1, 1, 1, 1, 2, 2])


def test_more_neighbours_than_rows_uses_them_all():
    X, y = np.arange(5.0)[:, None], np.array([0, 0, 1, 1, 1])
    assert_array_equal(predictions(MODELS["library_knn"](50), X, y, [1] * 5, [1]), 1)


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
    kind, case = MODELS[name], (X, y, np.arange(60) < 40, [5])
    assert np.any(predictions(kind(**parameters), *case) != predictions(kind(), *case))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"classifiers": [SVC]}, "is not a classifier"),
        ({"classifiers": [Ridge()]}, "Ridge takes a numeric target, not classes"),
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


@pytest.mark.slow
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
