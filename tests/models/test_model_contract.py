"""What every model promises: the same answers by either path, no leak, and a sound state."""

import subprocess
import sys
from dataclasses import asdict, dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from problems import CLASSIFIERS, NearestCentroid, Problem, rows_of_classes
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from tables import random_table

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.resamples import Resamples
from gpufs.core.rows import Rows, is_storable
from gpufs.core.subsets import Subsets
from gpufs.core.table import DenseTable, Table
from gpufs.models import KNN, MODELS, SVM, Model, predict
from gpufs.models.library import Custom
from gpufs.models.model import likeliest

PARAMETERS = {"svm": {"tol": 2e-8}, "random_forest": {"n_estimators": 3}}
REGISTERED = {name: kind(**PARAMETERS.get(name, {})) for name, kind in CLASSIFIERS.items()}
STORABLE = REGISTERED | {"custom linear": Custom(RidgeClassifier())}
SUPPLIED = STORABLE | {"custom": Custom(SVC(kernel="poly", coef0=1))}
SUPPLIED |= {"knn of 4": KNN(4), "library_knn of 4": MODELS["library_knn"](4)}
EVERY = SUPPLIED | {"a user's": NearestCentroid()}


def each(models):
    return pytest.mark.parametrize("model", models.values(), ids=list(models))


def plain_fits(model, table, training, subsets):
    """Each resample and size, with the state fitted on its repeated rows, and its columns."""
    for b, s in np.ndindex(subsets.inside.shape[:2]):
        columns = subsets.features[b, subsets.inside[b, s]]
        X, n_levels = table.X[:, columns], table.n_levels[columns]
        rows = Rows.drawn(X, training.outcome_of(b), n_levels, training.counts[b])
        yield b, s, model.fit(rows), X


def fitted(model, seed, **shape):
    """A state, and 20 other rows."""
    X, y, categorical = random_table(seed, 60, **shape)
    return model.fit(rows_of_classes(X[:40], y[:40], y.max() + 1, categorical)), X[40:]


@each(EVERY)
@pytest.mark.parametrize("seed", range(3))
def test_the_fused_path_on_counts_equals_a_fit_on_repeated_rows(model, seed):
    problem = Problem(seed, n_resamples=3, n_sizes=3)
    if isinstance(model, MODELS["library_knn"]):  # the library may take any of tied neighbours
        untied = np.random.default_rng(seed).normal(size=len(problem.y))
        problem.X = np.column_stack([problem.X, untied])
        problem.categorical = np.append(problem.categorical, False)
        problem.subsets.features[:, 0] = problem.X.shape[1] - 1
    if seed == 2:  # of four classes, one resample lacks one and another has only two
        problem.training.counts[1, problem.y == 1] = 0
        problem.training.counts[2, problem.y % 2 == 0] = 0
    training = problem.training
    calls, decisions = problem.predict([model], with_decisions=True)
    alone = problem.predict([model])
    assert alone.decisions is None
    assert_array_equal(alone.values, calls)
    assert (calls.dtype, decisions.dtype) == (np.int32, np.float64)
    for b, s, state, X in plain_fits(model, problem.table(), training, problem.subsets):
        test, class_sizes = X[problem.test_rows[b]], training.class_sizes[b]
        assert_array_equal(likeliest(model.votes(state, test), class_sizes), calls[0, b, s])
        compared = (class_sizes > 0) | (not isinstance(model, NearestCentroid))
        plain = model.decision(state, test)
        assert_allclose(plain[:, compared], decisions[0, b, s][:, compared], rtol=1e-7, atol=1e-5)


@each(EVERY)
@pytest.mark.parametrize("seed", range(2))
def test_held_out_rows_change_no_state_and_no_other_rows_decision(model, seed):
    problem = Problem(seed, n_resamples=3, n_sizes=3)
    counts, table, subsets = problem.training.counts, problem.table(), problem.subsets
    counts[:, :7] = 0  # the first four are then changed
    test_rows = np.tile(np.arange(7), (3, 1))
    X, y = table.X.copy(), problem.y.copy()
    X[0] = np.where(table.categorical, table.n_levels, 1e308)
    X[1] = np.where(table.categorical, table.n_levels + 1, -1e12)
    X[2], X[3], y[:7] = np.nan, X[20], (y[:7] + 1) % problem.n_classes
    changed = DenseTable(table.device, X, table.n_levels + 2 * table.categorical)
    relabelled = Resamples.of_classes(counts, y, problem.n_classes)

    before = predict(table, problem.training, test_rows, subsets, [model], True)
    with np.errstate(over="ignore" if isinstance(model, NearestCentroid) else "raise"):
        after = predict(changed, relabelled, test_rows, subsets, [model], True)
    assert_array_equal(after.values[..., 4:], before.values[..., 4:])
    assert_allclose(after.decisions[..., 4:, :], before.decisions[..., 4:, :], 1e-12, 1e-12)
    assert np.isfinite(after.decisions).all() or isinstance(model, NearestCentroid)

    old_fits = plain_fits(model, table, problem.training, subsets)
    new_fits = plain_fits(model, changed, relabelled, subsets)
    for (b, s, old, old_X), (_, _, new, new_X) in zip(old_fits, new_fits, strict=True):
        if is_storable(old):
            assert_equal(new, old)
        plain = model.decision(new, new_X[1:7])
        assert_array_equal(plain[3:], model.decision(old, old_X[4:7]))
        assert_allclose(plain[1], after.decisions[0, b, s, 2], rtol=1e-7, atol=1e-5)


@each(SUPPLIED)
def test_a_row_gets_the_same_finite_answer_alone_as_among_others(model):
    state, X = fitted(model, 1)
    X[0], X[1], X[2], X[3] = 1e308, -1e308, np.nan, 77
    for answer in (model.decision, model.votes):
        with np.errstate(over="raise", invalid="raise"):
            together = answer(state, np.asfortranarray(X))
        assert np.isfinite(together).all()
        assert_array_equal(np.vstack([answer(state, row[None]) for row in X]), together)
        assert answer(state, X[:0]).shape == (0, 3)


@each(SUPPLIED)
@pytest.mark.parametrize("drawn", [(0, 1, 2), (0, 2), (1,)], ids=["all", "two", "one"])
@pytest.mark.parametrize("columns", [[0, 1, 2], [0, 1], []], ids=["varied", "constant", "none"])
def test_decisions_are_finite_and_absent_classes_last(model, drawn, columns):
    y = np.array([0, 0, 1, 1, 1, 2, 2, 2, 2])
    X = np.column_stack([np.full(9, 3.0), np.full(9, np.nan), np.arange(9.0) ** 2])
    training = Resamples.of_classes(np.isin(y, drawn)[None], y, 3)
    subsets = Subsets.nested(np.arange(3)[None], np.array([[len(columns)]]), np.ones((1, 3)))
    table = Table.from_host(CpuDevice(1), X)
    calls, fused = predict(table, training, np.arange(9)[None], subsets, [model], True)
    [(_, _, state, X)] = plain_fits(model, table, training, subsets)
    decisions, present = model.decision(state, X), training.class_sizes[0] > 0
    assert np.isfinite(decisions).all()
    assert_allclose(decisions, fused[0, 0, 0], atol=1e-5)
    assert_array_equal(likeliest(model.votes(state, X), training.class_sizes[0]), calls[0, 0, 0])
    assert np.all(decisions[:, ~present] < decisions[:, present].min(axis=1, keepdims=True))


@each(SUPPLIED)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_decisions_rank_samples_and_overturn_no_vote(model, n_classes):
    if isinstance(model, MODELS["random_forest"]):
        model = MODELS["random_forest"](30)
    y = np.arange(150) % n_classes
    X = np.random.default_rng(0).normal(size=(150, 3)) + 1.5 * np.eye(3)[y]
    state = model.fit(rows_of_classes(X[:60], y[:60], n_classes))
    decisions, votes = model.decision(state, X[60:]), model.votes(state, X[60:])
    margin = decisions[:, 0] - decisions[:, 1:].max(axis=1)
    called = likeliest(votes, np.bincount(y[:60]))
    assert len(set(margin)) > 20
    assert roc_auc_score(y[60:] == 0, margin) > roc_auc_score(y[60:] == 0, called == 0)
    agrees = votes[np.arange(90), decisions.argmax(axis=1)] == votes.max(axis=1)
    if isinstance(model, Custom | MODELS["rbf_svm"] | MODELS["library_knn"]):
        # A library breaks a tied vote in its own way, and gpufs sees only its call.
        second, best = np.sort(decisions)[:, -2:].T
        agrees |= best - second < 2 / 3
    assert agrees.all()


@pytest.mark.parametrize("name", ["dlda", "nb", "knn"])
@pytest.mark.parametrize("seed", range(3))
def test_doing_without_columns_equals_training_without_them(name, seed):
    X, y, categorical = random_table(seed, 60)
    model, n_classes, absent = MODELS[name](), y.max() + 1, np.arange(18) % 3 == seed
    whole = model.fit(rows_of_classes(X[:40], y[:40], n_classes, categorical))
    fewer = model.fit(rows_of_classes(X[:40, ~absent], y[:40], n_classes, categorical[~absent]))
    state, blanked = model.without(whole, absent), np.where(absent, np.nan, X[40:])
    assert_allclose(model.decision(state, blanked), model.decision(fewer, X[40:, ~absent]))
    assert_allclose(model.votes(state, blanked), model.votes(fewer, X[40:, ~absent]))


@each(STORABLE)
def test_a_missing_or_misshapen_array_is_refused(model):
    state, X = fitted(model, 1)
    model = model.stored_as(state)
    assert is_storable(state)
    for name, array in state.items():
        damaged = [{key: state[key] for key in state if key != name}, state | {name: array[None]}]
        for axis in np.flatnonzero(np.array(array.shape) > 1):
            damaged.append(state | {name: array.take([0], axis)})
        for faulty in damaged:
            with pytest.raises(gpufs.InputError, match="The model"):
                model.decision(faulty, X)
    with pytest.raises(gpufs.InputError, match="takes rows of 18 columns"):
        model.decision(state, X[:, :1])


APPLY = """
import sys
import numpy as np
from gpufs.models import MODELS

for name, parameters in {parameters}.items():
    state, model = dict(np.load(name + ".npz")), MODELS[name](**parameters)
    X = np.load("X.npy")
    np.save(name, [model.decision(state, X), model.votes(state, X)])
assert not {{"sklearn", "numba"}} & set(sys.modules)
"""


def test_a_stored_state_is_applied_without_a_compiler_or_scikit_learn(tmp_path):
    expected = {}
    for name, model in REGISTERED.items():
        state, X = fitted(model, 1)
        np.savez(tmp_path / name, **state)
        expected[name] = [model.decision(state, X), model.votes(state, X)]
    np.save(tmp_path / "X", X)
    script = APPLY.format(parameters={name: asdict(model) for name, model in REGISTERED.items()})
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, answers in expected.items():
        assert_array_equal(np.load(tmp_path / f"{name}.npy"), answers)


def test_a_tie_goes_to_the_larger_class_then_to_the_first_and_never_to_an_absent_one():
    votes = np.array([[9, 1, 1, 1], [9, 2, 1, 1], [9, 1 + 1e-12, 0, 1], [np.nan, 0, -1, 1]])
    assert_array_equal(likeliest(votes, np.array([0, 3, 5, 5])), [2, 1, 3, 3])


def test_an_svm_of_two_classes_splits_its_value_between_them():
    X, y, _ = random_table(0, 40, 4, kinds=("numeric",))
    model, unit = SVM(tol=1e-7), (X - X.min(axis=0)) / np.ptp(X, axis=0)
    values = SVC(kernel="linear", tol=1e-8).fit(unit, y).decision_function(unit)
    decisions = model.decision(model.fit(rows_of_classes(X, y, 2)), X)
    assert_allclose(decisions, np.outer(values, [-0.5, 0.5]), atol=1e-3)


def test_a_users_model_runs_in_a_study_once_it_is_registered(monkeypatch):
    monkeypatch.setitem(MODELS, "centroid", NearestCentroid)
    keys = {"selectors": ["fisher"], "k": [12], "folds": 3, "repeats": 1, "device": "cpu"}
    results = gpufs.run_study("srbct", classifiers=["centroid"], centroid={"power": 1}, **keys)
    assert results.accuracy["accuracy"].item() > 0.8


def test_a_users_decision_of_the_wrong_shape_is_refused():
    @dataclass(frozen=True)
    class OneValue(Model):
        def fit(self, rows):
            return {}

        def decision(self, state, X):
            return X[:, :1]

    with pytest.raises(gpufs.InputError, match=r"OneValue gave values of shape \(6, 1\)"):
        Problem(0).predict([OneValue()])
