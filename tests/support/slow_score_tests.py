"""Score tests from the textbook's derivatives, on a table whose repeated rows are just rows."""

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata
from slow_selection import by_indicators, filled

from gpufs.core.outcome import Numbers, Survival


def cox(outcome, design, coefficients):
    """The score and the information, with Breslow's rule for ties."""
    risks, score, information = np.exp(design @ coefficients), 0, 0
    for i in np.flatnonzero(outcome.event):
        chances = risks * (outcome.time >= outcome.time[i])
        gaps = design - np.average(design, axis=0, weights=chances)
        score, information = score + gaps[i], information + gaps.T * chances @ gaps / chances.sum()
    return score, information


def multinomial(outcome, design, coefficients):
    """The coefficients are those of each column in turn, for each class."""
    members = np.equal.outer(outcome.codes, np.unique(outcome.codes))
    chances = softmax(design @ coefficients.reshape(design.shape[1], -1), axis=1)
    spreads = chances[:, :, None] * (np.eye(members.shape[1]) - chances[:, None, :])
    information = np.einsum("ia,ikl,ib->akbl", design, spreads, design)
    return (design.T @ (members - chances)).ravel(), information.reshape(len(coefficients), -1)


def _null_fit(derivatives, outcome, design, n_outputs):
    coefficients = np.zeros(design.shape[1] * n_outputs)
    for _ in range(30 if coefficients.size else 0):
        score, information = derivatives(outcome, design, coefficients)
        coefficients += np.linalg.pinv(information, 1e-11) @ score
    return coefficients


def _standardised(covariates, n_samples):
    columns = [filled(column) for column in ([] if covariates is None else covariates.T)]
    return np.reshape(
        [column / column.std() for column in columns if column.any()], (-1, n_samples)
    ).T


def _left(values, Z):
    """What the mean and the covariates leave."""
    design = np.column_stack([np.ones(len(Z)), Z])
    return values - design @ np.linalg.lstsq(design, values, 1e-10)[0]


def _correlation(x, y):
    return abs(x @ y) / np.sqrt((x @ x) * (y @ y))


def score_test(X, outcome, categorical, covariates):
    Z = _standardised(covariates, len(X))
    if isinstance(outcome, Numbers):
        freedom = len(X) - np.linalg.matrix_rank(np.column_stack([np.ones(len(X)), Z]))
        target = _left(outcome.target, Z)
        return by_indicators(
            lambda x: freedom * _correlation(_left(x, Z), target) ** 2, X, categorical
        )
    derivatives, n_outputs = cox, 1
    if not isinstance(outcome, Survival):
        derivatives, n_outputs = multinomial, len(set(outcome.codes))
        Z = np.column_stack([np.ones(len(X)), Z])
    coefficients = np.pad(_null_fit(derivatives, outcome, Z, n_outputs), (0, n_outputs))

    def test(x):
        score, information = derivatives(outcome, np.column_stack([Z, x / x.std()]), coefficients)
        return score @ np.linalg.pinv(information, 1e-11) @ score

    return by_indicators(test, X, categorical)


def stable(X, outcome, covariates):
    """Of numeric columns, for numbers or survival."""
    Z = _standardised(covariates, len(X))
    if isinstance(outcome, Numbers):
        target, ranked = outcome.target, rankdata(outcome.target)
    else:
        coefficients = np.pad(_null_fit(cox, outcome, Z, 1), (len(X), 0))
        target = ranked = cox(outcome, np.hstack([np.eye(len(X)), Z]), coefficients)[0][: len(X)]
    strength, spread = np.zeros((2, X.shape[1]))
    for j, column in enumerate(X.T):
        if filled(column).any():
            values, ranks = _left(filled(column), Z), filled(rankdata(column, nan_policy="omit"))
            strength[j] = _correlation(values, _left(target, Z))
            strength[j] += _correlation(ranks, _left(ranked, Z))
            spread[j] = np.sqrt(values @ values / np.sum(~np.isnan(column)))
    return strength / 2 * spread / (spread + np.median(spread[spread > 0]))
