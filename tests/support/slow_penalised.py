"""Problems for the elastic net, with its objective and optimality conditions written plainly."""

import numpy as np
from scipy.special import log_softmax


def survival(time, event):
    y = np.empty(len(time), [("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    return y


def random_problem(seed, family, n_samples, n_features):
    """Correlated columns, an outcome that the first two predict, and its strata. Times tie."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n_samples, n_features)) + 0.5 * rng.normal(size=(n_samples, 1))
    X = Z * rng.uniform(0.5, 4, n_features) + rng.normal(0, 3, n_features)
    signal = 1.5 * (Z[:, 0] - Z[:, 1]) + rng.normal(size=n_samples)
    ranks = signal.argsort().argsort()
    classes = ranks * (3 if family == "multinomial" else 2) // n_samples
    if family == "cox":
        event = rng.random(n_samples) < 0.7
        return X, survival((n_samples - 1 - ranks) // 3, event), event
    return X, 2 + signal if family == "gaussian" else classes, classes


def loss_and_residual(family, y, predictor):
    """The mean loss, and minus its gradient. Both arrays are (n_samples, n_outputs)."""
    if family == "gaussian":
        residual = y[:, None] - predictor
        return np.mean(residual**2) / 2, residual / len(y)
    if family == "cox":  # Breslow's: all rows that last until an event's time are at risk for it
        at_risk = y["time"] >= y["time"][y["event"], None]
        logs = log_softmax(np.where(at_risk, predictor[:, 0], -np.inf), axis=1)
        own = logs[np.arange(len(logs)), np.flatnonzero(y["event"])]
        return -own.sum() / len(y), (y["event"] - np.exp(logs).sum(axis=0))[:, None] / len(y)
    observed = y[:, None] == np.unique(y)
    n_outputs = predictor.shape[1]
    logs = log_softmax(np.hstack([0 * predictor, predictor])[:, -observed.shape[1] :], axis=1)
    return -logs[observed].mean(), (observed - np.exp(logs))[:, -n_outputs:] / len(y)


def _parts(family, X, y, coef, intercept, penalty, l1_ratio):
    """glmnet standardises a numeric target too, which divides its ridge by the target's spread."""
    coef = np.atleast_2d(coef).T
    loss, residual = loss_and_residual(family, y, X @ coef + intercept)
    ridge = penalty * (1 - l1_ratio) / (y.std() if family == "gaussian" else 1)
    return loss, residual, coef * X.std(axis=0)[:, None], penalty * l1_ratio, ridge


def objective(*fit):
    loss, _, weights, lasso, ridge = _parts(*fit)
    return loss + lasso * np.abs(weights).sum() + ridge * np.sum(weights**2) / 2


def breach(family, X, y, *fit):
    """The furthest that any optimality condition is from holding."""
    _, residual, weights, lasso, ridge = _parts(family, X, y, *fit)
    varies = np.ptp(X, axis=0) > 0
    Z = (X - X.mean(axis=0))[:, varies] / X.std(axis=0)[varies]
    pull, signs = Z.T @ residual - ridge * weights[varies], np.sign(weights[varies])
    gaps = np.where(signs == 0, np.abs(pull) - lasso, np.abs(pull - lasso * signs))
    sums = residual.sum(axis=0)  # of several classes, the last is minus the sum of the others
    return max(gaps.max(), np.abs(sums[: max(1, len(sums) - 1)]).max())


def elastic_net_weights(Z, y, shares, l1_ratio):
    """For classes, the weights at each share of the first penalty.

    Newton's method moves the nonzero weights, and the one other that most wants to move.
    """
    n_classes = len(set(y))
    n_outputs = n_classes if n_classes > 2 else 1
    design = np.column_stack([np.ones(len(Z)), Z])
    penalised = np.repeat(np.arange(design.shape[1]) > 0, n_outputs)
    observed = (y[:, None] == np.unique(y))[:, -n_outputs:]
    w = np.zeros(len(penalised))
    for lasso in np.abs(Z.T @ observed).max() / len(y) * shares:
        ridge = lasso * (1 / l1_ratio - 1) * penalised
        for _ in range(1000):
            residual = loss_and_residual("classes", y, design @ w.reshape(-1, n_outputs))[1]
            pull = (design.T @ residual).ravel() - ridge * w
            signs = penalised * np.where(w != 0, np.sign(w), np.sign(pull))
            slopes, is_free = pull - lasso * signs, ~penalised | (w != 0)
            wants, unsettled = ~is_free * slopes * signs, np.abs(slopes[is_free]).max()
            if max(unsettled, wants.max()) < 1e-13:
                break
            is_free[wants.argmax()] |= wants.max() > unsettled
            free = np.flatnonzero(is_free)
            columns, outputs = design[:, free // n_outputs], free % n_outputs
            weighted = columns * (observed - len(y) * residual)[:, outputs]
            hessian = columns.T @ weighted * (outputs[:, None] == outputs) - weighted.T @ weighted
            step = np.linalg.solve(hessian / len(y) + np.diag(ridge[free] + 1e-9), slopes[free])
            w[free] += step / max(1, np.abs(step).max())
            w[w * signs < 0] = 0
        else:
            raise AssertionError("The reference did not converge.")
        yield w.reshape(-1, n_outputs)[1:].copy()
