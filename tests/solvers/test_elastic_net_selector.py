"""The elastic net as a selector: every outcome, and covariates without a penalty."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from slow_penalised import loss_and_residual, random_problem
from tables import random_counts

import gpufs
from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.selection import METHODS
from gpufs.selection.embedded.penalised_fits import standardised_columns
from gpufs.selectors.inputs import outcome_of
from gpufs.solvers.penalised.problems import likelihoods
from gpufs.solvers.penalised.stretches import Schedule
from gpufs.solvers.penalised.working_set import WorkingSet

every_family = pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox"])


def batch_of(X, y, counts, covariates):
    resamples = Resamples.of(counts, outcome_of(y), None, covariates)
    return Batch(Table.from_host(CpuDevice(1), X), resamples)


@every_family
def test_the_best_are_the_first_to_enter_the_path(family):
    X, y, _ = random_problem(0, family, 50, 300)
    selector = gpufs.ElasticNet(5).fit(X, y)
    first = gpufs.elastic_net_path(X, y, family, 0.5).lambdas[0]
    shares = np.geomspace(1, 0.05, 16)[1:]
    path = gpufs.elastic_net_path(X, y, family, 0.5, first * shares)
    entered = np.zeros(300, bool)
    for i, share in enumerate(shares):
        entered |= np.atleast_2d(path.coef(0, i)).any(axis=0)
        assert (entered == (selector.scores_ > share)).all()
    assert 5 < entered.sum() < 300
    assert selector.support_[:2].any()


@every_family
def test_covariates_have_no_penalty(family):
    X, y, _ = random_problem(1, family, 40, 250)
    covariates = np.column_stack([X[:, 0], np.eye(2)[np.arange(40) % 2]])  # one is redundant
    batch = batch_of(X, y, np.ones((1, 40)), covariates)
    problems = likelihoods(batch.resamples)
    solver = WorkingSet(batch.table, standardised_columns(batch), problems)
    lasso = solver.gradients.max() * np.array([[0.3]])
    [[n_active]], [[variables]], [[weights]] = solver.follow(
        Schedule(lasso, 0 * lasso, 1e-9 * lasso)
    )

    Z, n_each = (X - X.mean(axis=0)) / X.std(axis=0), problems.n_unpenalised[0]
    unpenalised, n_unpenalised = np.zeros((n_each, 40)), solver.n_unpenalised[0]
    unpenalised[:, problems.rows[0]] = problems.unpenalised[0, :n_each]
    coef = np.zeros((problems.n_outputs[0], 250))
    np.put(coef, variables[n_unpenalised:n_active], weights[n_unpenalised:n_active])
    predictor = Z @ coef.T
    own = weights[:n_unpenalised].reshape(-1, n_each)
    predictor[:, : len(own)] += (own @ unpenalised).T
    target = (y - y.mean()) / y.std() if family == "gaussian" else y
    residual = loss_and_residual(family, target, predictor)[1]
    assert_allclose(covariates.T @ residual, 0, atol=1e-8)
    assert_allclose(np.abs(Z.T @ residual).max(), lasso[0, 0])
    assert_allclose((residual.T @ Z)[coef != 0], lasso[0, 0] * np.sign(coef[coef != 0]))


@pytest.mark.parametrize(
    ("name", "family"),
    [("l1svm", "multinomial"), *(("elastic_net", f) for f in ("gaussian", "multinomial", "cox"))],
)
def test_a_covariates_copy_adds_nothing_and_counts_equal_repeated_rows(name, family):
    X, y, strata = random_problem(2, family, 60, 30)
    covariates = np.column_stack([X[:, 0], np.where(np.arange(60) % 9, X[:, 9], np.nan)])
    counts, method = random_counts(2, strata), METHODS[name]()
    assert method.scores(batch_of(X, y, counts, None))[:, 0].all()
    scores = method.scores(batch_of(X, y, counts, covariates))
    assert not scores[:, 0].any()
    assert scores[:, 1].all()
    for own, draws in zip(scores, counts, strict=True):
        rows = np.arange(60).repeat(draws)
        alone = batch_of(X[rows], y[rows], np.ones((1, len(rows))), covariates[rows])
        assert_allclose(own, method.scores(alone)[0], atol=2e-5 if name == "l1svm" else 1e-8)


@every_family
def test_covariates_that_decide_all_or_part_of_the_outcome(family):
    """Their weights then grow without end."""
    X, y, strata = random_problem(3, family, 40, 30)
    method, counts = METHODS["elastic_net"](), random_counts(3, strata)
    deciding = -y["time"] if family == "cox" else y.astype(float)
    scores = method.scores(batch_of(X, y, counts, deciding[:, None]))
    assert scores.any() == (family == "cox")  # tied times leave something to explain
    rare_level = ((strata == 0) & (np.cumsum(strata == 0) < 4)).astype(float)
    assert method.scores(batch_of(X, y, counts, rare_level[:, None])).any(axis=1).all()


def test_resamples_with_nothing_to_fit_score_zero():
    X, y, _ = random_problem(4, "cox", 20, 6)
    scores = gpufs.ElasticNet(2).score_resamples(X, y, [~y["event"], np.ones(20)])
    assert scores.any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("l1_ratio", [0, -0.1, 2, "1", np.nan])
def test_a_wrong_ratio_is_refused(l1_ratio):
    with pytest.raises(gpufs.InputError, match="l1_ratio must be"):
        METHODS["elastic_net"](l1_ratio)
