"""The built-in classifiers, one row and one cell at a time, on plainly repeated rows."""

import numpy as np
from scipy.special import ndtr
from sklearn.svm import SVC


def naive_bayes(train, y, test, categorical, n_classes):
    """(n_test, n_classes) log posteriors, up to a constant."""
    result = np.tile(np.log(np.bincount(y, minlength=n_classes) + 1.0), (len(test), 1))
    for j in range(train.shape[1]):
        values = np.unique(train[~np.isnan(train[:, j]), j])
        if not len(values):
            continue
        h = np.diff(values).mean() if len(values) > 1 else 0.01
        for c in range(n_classes):
            own = train[(y == c) & ~np.isnan(train[:, j]), j]
            rounded = h * np.round(own / h)
            mean, sd = (rounded.mean(), max(rounded.std(), h / 6)) if len(own) else (0, h / 6)
            for t, x in enumerate(test[:, j]):
                if np.isnan(x):
                    continue
                if categorical[j]:
                    likelihood = (np.sum(own == x) + 1) / (len(own) + len(values))
                else:
                    d = h * np.round(x / h) - mean
                    likelihood = (ndtr((d + h / 2) / sd) - ndtr((d - h / 2) / sd)) / h
                result[t, c] += np.log(max(likelihood, 1e-75))
    return result


def _scaled(train, test):
    present = train[~np.isnan(train)]
    if not len(present) or np.ptp(present) == 0:
        return train * 0, test * 0
    return (train - present.min()) / np.ptp(present), (test - present.min()) / np.ptp(present)


def knn_votes(train, y, test, categorical, n_classes, n_neighbors):
    squares = np.zeros((len(test), len(train)))
    for j in range(train.shape[1]):
        a, b = (train[:, j], test[:, j]) if categorical[j] else _scaled(train[:, j], test[:, j])
        for t, i in np.ndindex(squares.shape):
            known = [z for z in (b[t], a[i]) if not np.isnan(z)]
            if categorical[j]:
                gap = float(b[t] != a[i])
            elif len(known) == 2:
                gap = b[t] - a[i]
            else:
                gap = max(known[0], 1 - known[0]) if known else 1.0
            squares[t, i] += gap**2
    reach = np.sort(squares, axis=1)[:, min(n_neighbors, len(train)) - 1, None]
    return (squares <= reach * (1 + 2e-10)) @ np.eye(n_classes)[y]


def svm_columns(train, test, categorical):
    columns = []
    for j in range(train.shape[1]):
        a, b = train[:, j], test[:, j]
        levels, counts = np.unique(a[~np.isnan(a)], return_counts=True)
        if len(levels) < 2:
            columns.append((np.zeros(len(a)), np.zeros(len(b))))
            continue
        filler = levels[counts.argmax()] if categorical[j] else np.nanmean(a)
        a, b = np.where(np.isnan(a), filler, a), np.where(np.isnan(b), filler, b)
        if not categorical[j]:
            columns.append(_scaled(a, b))
        elif len(levels) == 2:  # a level that training never saw lies midway
            columns.append(
                [np.select([x == levels[0], x == levels[1]], [0, 1], 0.5) for x in (a, b)]
            )
        else:
            columns += [(1.0 * (a == level), 1.0 * (b == level)) for level in levels]
    return map(np.column_stack, zip(*columns, strict=True))


def svm_decisions(train, y, test, categorical, n_classes, C):
    train, test = svm_columns(train, test, categorical)
    pairs = []
    for i, j in zip(*np.triu_indices(n_classes, 1), strict=True):
        rows = (y == i) | (y == j)
        model = SVC(kernel="linear", C=C, tol=1e-8).fit(train[rows], y[rows] == j)
        pairs.append(model.decision_function(test))
    return np.column_stack(pairs)
