import numpy as np
import pytest
import slow_classifiers as slow
import weka
from numpy.testing import assert_allclose, assert_array_equal
from problems import Problem
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import DLDA, KNN, SVM, NaiveBayes, predict
from gpufs.models.split import Split

BUILT_IN = [NaiveBayes(), KNN(), SVM()]


@pytest.mark.parametrize("seed", range(6))
def test_naive_bayes_matches_the_slow_one(seed):
    problem = Problem(seed)
    evidence = NaiveBayes().answers(problem.split(), False).votes
    for place, case in problem.cases():
        expected = slow.naive_bayes(*case)
        likely = expected > -12  # further out, the two normal integrals cancel to a few bits
        assert_allclose(evidence[place][likely], expected[likely], atol=1e-8)
        assert_array_equal(evidence[place].argmax(axis=1), expected.argmax(axis=1))


@pytest.mark.parametrize("n_neighbors", [1, 3, 500])
@pytest.mark.parametrize("seed", range(4))
def test_knn_matches_the_slow_one(seed, n_neighbors):
    problem = Problem(seed)
    votes = KNN(n_neighbors).answers(problem.split(), False).votes
    for place, case in problem.cases():
        assert_array_equal(votes[place], slow.knn_votes(*case, n_neighbors))


@pytest.mark.parametrize("C", [0.1, 1, 20])
@pytest.mark.parametrize("seed", range(4))
def test_svm_matches_libsvm_at_every_size(seed, C):
    problem = Problem(seed)
    decisions = SVM(C, tol=1e-7).pair_values(problem.split())
    for place, case in problem.cases():
        assert_allclose(decisions[place], slow.svm_decisions(*case, C), atol=2e-3)


def test_svm_on_more_rows_than_its_cache_holds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 4))
    y = (X.sum(axis=1) + rng.normal(size=2400) > 0).astype(int)
    subsets = Subsets.nested(np.arange(4)[None], np.array([[2, 4]]), np.ones((1, 4)))
    batch = Batch(Table.from_host(CpuDevice(), X), Resamples.of_classes(np.ones((1, 2400)), y, 2))
    decisions = SVM(tol=1e-6).pair_values(Split(batch, np.arange(50)[None], subsets))
    assert_allclose(decisions[0, 1], slow.svm_decisions(X, y, X[:50], [0] * 4, 2, 1), atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_block_size_and_threads_change_no_prediction(seed):
    problem = Problem(seed)
    small = problem.predict(BUILT_IN, threads=1, memory=1)
    assert_array_equal(small.values, problem.predict(BUILT_IN, threads=3).values)


@pytest.mark.parametrize("seed", range(3))
def test_one_test_row_does_not_affect_another(seed):
    problem = Problem(seed)
    counts = problem.training.counts
    counts[:, :2] = 0
    problem.test_rows[:, 0], problem.test_rows[:, 1:] = 0, problem.test_rows[:, 1:].clip(1)
    before = problem.predict(BUILT_IN).values
    problem.X[0] = 1e12
    assert_array_equal(problem.predict(BUILT_IN).values[..., 1:], before[..., 1:])


def predict_once(X, y, train, test, features, classifiers, categorical=None, n_classes=None):
    training = Resamples.of_classes(
        np.bincount(train, minlength=len(y))[None], y, n_classes or max(y) + 1
    )
    features = np.array([features])
    subsets = Subsets.nested(features, np.array([[features.size]]), np.ones(features.shape))
    table = Table.from_host(CpuDevice(), np.asarray(X, float), categorical)
    return predict(table, training, np.array([test]), subsets, classifiers).values[:, 0, 0]


@pytest.mark.parametrize("larger", [0, 1])
def test_a_tied_vote_goes_to_the_larger_class_whatever_its_name(larger):
    X, y = [[-1], [1], [9], [0]], np.array([1 - larger, larger, larger, 0])
    assert predict_once(X, y, [0, 1, 2], [3], [0], [KNN()]).item() == larger


def test_a_class_absent_from_training_is_never_predicted():
    X, y = [[0], [5], [6], [9], [10]], np.array([0, 1, 1, 2, 2])
    assert_array_equal(predict_once(X, y, [1, 2, 3, 4], [0], [0], BUILT_IN), 1)
    assert_array_equal(predict_once(X, y, [3, 4], [0, 1], [0], BUILT_IN), 2)


def test_constant_columns_give_the_larger_class():
    y = np.array([0, 0, 1, 1, 1, 0])
    assert_array_equal(predict_once(np.ones((6, 2)), y, range(5), [5], [0, 1], BUILT_IN), 1)


def weka_votes(entry, n_classes):
    """Weka's (n_test, n_classes) evidence for naive Bayes, KNN and the SVM."""
    first, second = np.triu_indices(n_classes, 1)
    decisions = np.array(entry["smo"]["decision"], float)
    votes = np.eye(n_classes)[np.where(decisions > 0, second, first)]
    votes = (votes * ~np.isnan(decisions)[:, :, None]).sum(axis=1)
    return np.array([entry["naive_bayes"]["proba"], entry["ibk1_fresh"]["proba"], votes])


# For naive Bayes, KNN and the SVM: the most predictions that may differ from Weka's, and the most
# that may lie outside its best classes. It gives a tied vote to the first, and gpufs to the larger.
WEKA_ALLOWANCES = {
    "arrhythmia": ([0, 0, 2], [0, 0, 0]),
    "colon": ([0, 0, 1], [0, 0, 0]),
    "dermatology": ([0, 0, 1], [0, 0, 0]),
    "promoters": ([0, 0, 1], [0, 0, 0]),
    "splice": ([0, 36, 2], [0, 0, 0]),
    "srbct": ([0, 2, 1], [0, 2, 0]),
    "zoo": ([0, 0, 3], [0, 0, 2]),
}


@pytest.mark.parametrize("name", weka.NAMES)
def test_agreement_with_weka(name):
    reference, X, y, categorical = weka.load_case(name)
    different, outside_its_best = [], []
    for entry in reference["classifiers"]:
        rows = entry["train"], entry["test"], entry["features"]
        ours = predict_once(X, y, *rows, BUILT_IN, categorical)
        theirs = [entry[key]["pred"] for key in ("naive_bayes", "ibk1_fresh", "smo")]
        different.append(ours != theirs)
        votes = weka_votes(entry, y.max() + 1)
        own = np.take_along_axis(votes, ours[:, :, None], axis=2)[:, :, 0]
        outside_its_best.append(own < votes.max(axis=2) - 1e-9)
    counts = [np.hstack(flags).sum(axis=1) for flags in (different, outside_its_best)]
    assert np.all(np.less_equal(counts, WEKA_ALLOWANCES[name])), counts


@pytest.mark.parametrize("name", ["colon", "srbct"])
def test_agreement_with_scikit_learn_over_all_sizes(name):
    data = gpufs.load(name)
    X, y = data.X, np.unique(data.y, return_inverse=True)[1]
    test = np.arange(0, len(y), 4)
    train = np.setdiff1d(np.arange(len(y)), test)
    order = np.argsort(gpufs.Fisher().fit(X[train], y[train]).ranking_)[:100]
    subsets = Subsets.nested(order[None], np.arange(1, 101)[None], np.ones((1, 100)))
    training = Resamples.of_classes(np.bincount(train, minlength=len(y))[None], y, y.max() + 1)
    table = Table.from_host(CpuDevice(), X)
    ours = predict(table, training, test[None], subsets, [KNN(), SVM()]).values[:, 0]
    for own, model in zip(ours, [KNeighborsClassifier(1), SVC(kernel="linear")], strict=True):
        pipeline = make_pipeline(MinMaxScaler(), model)
        theirs = [
            pipeline.fit(X[train][:, order[:k]], y[train]).predict(X[test][:, order[:k]])
            for k in range(1, 101)
        ]
        assert np.mean(own == theirs) >= 0.99


@pytest.mark.parametrize("seed", range(4))
def test_dlda_matches_its_formula(seed):
    problem = Problem(seed, kinds=["numeric", "tied", "constant", "numeric_missing"])
    evidence = DLDA().answers(problem.split(), False).votes
    for place, (train, y, test, categorical, n_classes) in problem.cases():
        train, test = slow.svm_columns(train, test, categorical)
        means = np.array([train[y == c].mean(axis=0) for c in range(n_classes)])
        variance = (((train - means[y]) ** 2).sum(0) + train.var(0)) / (len(y) - n_classes + 1)
        squares = (test.clip(0, 1)[:, None] - means) ** 2 / np.where(variance > 0, variance, 1)
        assert_allclose(evidence[place], -0.5 * squares.sum(axis=2))
