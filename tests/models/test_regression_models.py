"""The models for numbers and for times to an event."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from problems import Problem, noisy_outcome
from scipy.special import softmax
from sklearn import linear_model
from sklearn.svm import SVR

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.outcome import Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.rows import Rows, is_storable
from gpufs.core.subsets import Subsets
from gpufs.core.table import DenseTable, Table
from gpufs.models import Cox, Ridge, predict
from gpufs.models.regression.regressor import CustomRegressor
from gpufs.models.regression.ridge import PENALTIES

STORABLE = {
    "ridge": Ridge(),
    "ridge of 3": Ridge(3),
    "cox": Cox(),
    "cox of 0.1": Cox(0.1),
    "linear": CustomRegressor(linear_model.Ridge()),
}
EVERY = STORABLE | {"custom": CustomRegressor(SVR())}


def each(models):
    return pytest.mark.parametrize("model", models.values(), ids=list(models))


def problem_for(model, seed):
    """With one resample's outcome shuffled."""
    problem, rng = Problem(seed, n_resamples=3, n_sizes=4), np.random.default_rng(seed)
    outcome = noisy_outcome(model.outcomes[0], rng, problem.y - problem.y.mean())
    sources = [np.arange(40), np.arange(40), rng.permutation(40)]
    problem.training = Resamples.of(problem.training.counts, outcome, sources)
    return problem


def plain_fits(model, table, training, subsets):
    for b, s in np.ndindex(subsets.inside.shape[:2]):
        columns = subsets.features[b, subsets.inside[b, s]]
        X, n_levels = table.X[:, columns], table.n_levels[columns]
        yield (
            b,
            s,
            model.fit(Rows.drawn(X, training.outcome_of(b), n_levels, training.counts[b])),
            X,
        )


def numeric_rows(X, outcome):
    return Rows(X, outcome, np.zeros(X.shape[1], int))


def standard(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@each(EVERY)
@pytest.mark.parametrize("seed", range(3))
def test_the_fused_path_on_counts_equals_a_fit_on_repeated_rows(model, seed):
    problem = problem_for(model, seed)
    values, decisions = problem.predict([model], with_decisions=True)
    assert decisions is None
    for b, s, state, X in plain_fits(model, problem.table(), problem.training, problem.subsets):
        assert_allclose(model.decision(state, X[problem.test_rows[b]]), values[0, b, s], atol=1e-4)
    assert_allclose(problem.predict([model], threads=2, memory=1).values, values, atol=1e-4)


@each(EVERY)
def test_held_out_rows_change_no_state_and_no_other_rows_prediction(model):
    problem = problem_for(model, 1)
    counts, table, subsets = problem.training.counts, problem.table(), problem.subsets
    counts[:, :7] = 0
    test_rows, X, sources = np.tile(np.arange(7), (3, 1)), table.X.copy(), np.arange(40)
    X[0] = np.where(table.categorical, table.n_levels, 1e308)
    X[1], X[2], sources[:7] = np.nan, X[6], 20
    changed = DenseTable(table.device, X, table.n_levels + table.categorical)
    training = Resamples.of(counts, problem.training.outcome)
    other = Resamples.of(counts, training.outcome.take(sources))

    before = predict(table, training, test_rows, subsets, [model]).values
    after = predict(changed, other, test_rows, subsets, [model]).values
    assert_allclose(after[..., 3:], before[..., 3:], atol=1e-6)
    assert_array_equal(after[..., 2], after[..., 6])
    old_fits = plain_fits(model, table, training, subsets)
    new_fits = plain_fits(model, changed, other, subsets)
    for (b, s, old, _), (_, _, new, new_X) in zip(old_fits, new_fits, strict=True):
        if is_storable(old):
            assert_equal(new, old)
        alone = np.hstack([model.decision(new, row[None]) for row in new_X[:7]])
        assert_allclose(alone, after[0, b, s], atol=1e-4)


@pytest.mark.parametrize("shape", [(30, 5), (12, 14), (10, 60)], ids=["tall", "square", "wide"])
def test_ridge_is_the_posterior_mean_over_its_penalties(shape):
    rng, (n, k) = np.random.default_rng(0), shape
    X = rng.normal(size=shape)
    outcome, Z = noisy_outcome(Numbers, rng, 7 + X[:, 0]), standard(X)
    centred, logs, fits = outcome.target - outcome.target.mean(), [], []
    for penalty in PENALTIES:
        covariance, share = np.eye(n) + Z @ Z.T / penalty, k / (k + penalty)
        squares = centred @ np.linalg.solve(covariance, centred)
        evidence = -np.linalg.slogdet(covariance)[1] / 2 - (n - 1) / 2 * np.log(squares)
        logs.append(evidence + np.log(share * (1 - share)))
        fits.append(linear_model.Ridge(penalty).fit(Z, outcome.target).predict(Z))
        fixed = Ridge(penalty)
        assert_allclose(fixed.decision(fixed.fit(numeric_rows(X, outcome)), X), fits[-1], 1e-9)
    state = Ridge().fit(numeric_rows(X, outcome))
    assert_allclose(Ridge().decision(state, X), softmax(logs) @ fits, 1e-9)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_ridge_follows_the_targets_units(scale):
    X = np.random.default_rng(0).normal(size=(20, 4))
    target = X[:, 0] + X[:, 1] ** 2
    states = [Ridge().fit(numeric_rows(X, Numbers.of(t))) for t in (target, scale * (target + 1e4))]
    assert_allclose(states[1]["weights"], scale * states[0]["weights"], 1e-7)


@pytest.mark.parametrize("penalty", ["auto", 0.002])
@pytest.mark.parametrize("design", ["plain", "wide", "outlier", "separated", "copies"])
def test_cox_reaches_the_least_penalised_loss(design, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 120 if design == "wide" else 6))
    outcome = noisy_outcome(Survival, rng, X[:, 0])
    if design == "outlier":
        X[outcome.time.argmin(), :3] = 1e4
    elif design == "separated":
        X[:, 0] = outcome.time
    elif design == "copies":
        X = X[:, :1] + 1e-6 * X
    weights, Z = Cox(penalty).fit(numeric_rows(X, outcome))["weights"], standard(X)
    gradient = (X.shape[1] / np.log(2) ** 2 if penalty == "auto" else penalty) * weights
    for i in np.flatnonzero(outcome.event):
        at_risk = Z[outcome.time >= outcome.time[i]]
        gradient += softmax(at_risk @ weights) @ at_risk - Z[i]
    assert np.abs(gradient).max() < 1e-6 < np.abs(weights).max()


@each(EVERY)
@pytest.mark.parametrize("size", [0, 2, 3], ids=["none", "constant", "varied"])
@pytest.mark.parametrize("drawn", [[0], [0, 1, 2]], ids=["one row", "one outcome"])
def test_with_nothing_to_learn_all_rows_get_one_prediction(model, size, drawn):
    X = np.column_stack([np.full(6, 3.0), np.full(6, np.nan), np.arange(6.0)])
    values = np.array([0.1, 0.1, 0.1, 4, 5, 6])
    is_cox = isinstance(model, Cox)
    outcome = Survival.of(values, values > 1) if is_cox else Numbers.of(values)
    training = Resamples.of(np.isin(np.arange(6), drawn)[None], outcome)
    subsets = Subsets.nested(np.arange(3)[None], np.array([[size]]), np.ones((1, 3)))
    table = Table.from_host(CpuDevice(1), X)
    [(_, _, state, X)] = plain_fits(model, table, training, subsets)
    fused = predict(table, training, np.arange(6)[None], subsets, [model]).values[0, 0, 0]
    assert_allclose([fused, model.decision(state, X)], 0 if is_cox else 0.1, atol=1e-12)


def test_a_wild_cell_is_held_to_half_a_range_beyond_the_training_range():
    X = np.linspace(0, 10, 30)[:, None]
    state = Ridge().fit(numeric_rows(X, Numbers.of(X[:, 0])))
    assert_allclose(Ridge().decision(state, np.array([[12], [1e9], [-1e9]])), [12, 15, -5], 1e-2)


@each(STORABLE)
def test_a_state_is_storable_and_a_damaged_one_is_refused(model):
    problem = problem_for(model, 1)
    *_, (_, _, state, X) = plain_fits(model, problem.table(), problem.training, problem.subsets)
    reader = model.stored_as(state)
    assert is_storable(state)
    assert isinstance(reader, Ridge | Cox)
    assert_array_equal(reader.decision(state, X), model.decision(state, X))
    for name, array in state.items():
        lacking = {key: state[key] for key in state if key != name}
        for faulty in (lacking, state | {name: array[None]}):
            with pytest.raises(gpufs.InputError, match="The model"):
                reader.decision(faulty, X)


@pytest.mark.parametrize("kind", [linear_model.Lasso, linear_model.PoissonRegressor, SVR])
def test_a_users_regressor_gives_its_own_answers(kind):
    X = np.random.default_rng(0).normal(size=(30, 3))
    target, model = np.exp(2 * X[:, 0]), CustomRegressor(kind())
    state = model.fit(numeric_rows(X, Numbers.of(target)))
    assert_allclose(model.decision(state, X), kind().fit(standard(X), target).predict(standard(X)))
    assert is_storable(state) == (kind is linear_model.Lasso)


@pytest.mark.parametrize("penalty", [0, -1, "best", None, np.inf])
def test_a_bad_penalty_is_refused(penalty):
    with pytest.raises(gpufs.InputError, match="penalty of Ridge regression"):
        Ridge(penalty)
