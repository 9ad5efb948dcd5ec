"""Seeded random tables and counts, with the awkward kinds of column mixed in."""

import numpy as np

from gpufs.core.outcome import Classes, Numbers, Survival

KINDS = ("numeric", "tied", "constant", "categorical", "numeric_missing", "categorical_missing")


def random_table(seed, n_samples=40, n_features=18, n_classes=None, kinds=KINDS):
    """`X`, class codes `y` and the `categorical` mask. Classes are 2 to 4 unless given.

    The `kinds` of column come in equal numbers, in random order. Most columns carry some signal.
    """
    rng = np.random.default_rng(seed)
    n_classes = n_classes or 2 + seed % 3
    y = rng.choice(n_classes, n_samples, p=rng.dirichlet(np.full(n_classes, 8.0)))
    y[: 2 * n_classes] = np.arange(2 * n_classes)[:n_samples] % n_classes
    y = rng.permutation(y)
    kind_of = rng.permutation(np.resize(kinds, n_features))
    X = np.column_stack([_column(rng, kind, y, n_classes) for kind in kind_of])
    return X, y, np.char.startswith(kind_of, "categorical")


def random_counts(seed, y, n_resamples=4):
    """(n_resamples, n_samples): the whole table, then folds and bootstraps in turn.

    Every class is drawn at least once.
    """
    rng = np.random.default_rng([seed, 1])
    counts = np.ones((n_resamples, len(y)), np.int32)
    for b in range(1, n_resamples):
        counts[b] = rng.random(len(y)) < 0.8 if b % 2 else rng.poisson(1.0, len(y))
        for label in np.unique(y):
            if not counts[b, y == label].any():
                counts[b, rng.choice(np.flatnonzero(y == label))] = 1
    return counts


def random_outcome(seed, kind, y):
    """An outcome with ties that goes with the classes `y`, and covariates that go with them too.

    The covariates are a number with one unknown value, and an indicator for each of three levels.
    """
    rng = np.random.default_rng([seed, 2])
    age = 60 + 3 * y + 10 * rng.normal(size=len(y))
    lean = y + (age - 60) / 20 + rng.normal(size=len(y))
    age[3] = np.nan
    covariates = np.column_stack([age, np.eye(3)[rng.permutation(len(y)) % 3]])
    if kind == "survival":
        return Survival.of(np.floor(10 * np.exp(-lean / 2)), rng.random(len(y)) < 0.7), covariates
    outcome = Numbers.of(lean.round(1)) if kind == "number" else Classes.numbered(y, y.max() + 1)
    return outcome, covariates


def _column(rng, kind, y, n_classes):
    if kind == "constant":
        return np.full(len(y), rng.normal() * 100)
    signal = rng.choice([0.0, 1.0, 2.0]) * rng.permutation(n_classes)[y] + rng.normal(size=len(y))
    if kind.startswith("categorical"):
        n_levels = rng.integers(2, 6)
        edges = np.quantile(signal, np.sort(rng.random(n_levels - 1)))
        values = rng.permutation(n_levels)[np.searchsorted(edges, signal)].astype(float)
    elif kind == "tied":
        values = np.round(signal)
    else:
        values = signal * 10 ** rng.uniform(-1, 2) + rng.normal() * 10
    if kind.endswith("missing"):
        values[rng.choice(len(y), rng.integers(1, 2 + len(y) // 4), replace=False)] = np.nan
    return values


def random_counts_table(seed, n_samples=40, n_features=150, fold_change=4.0):
    """Read counts at unequal depths, and two classes. The first five genes rise in the second."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % 2
    levels = np.exp(np.random.default_rng(0).normal(3.5, 1.8, n_features))
    levels[:5] = 200
    means = levels * rng.uniform(0.5, 2, (n_samples, 1))
    means[y == 1, :5] *= fold_change
    return rng.poisson(means * rng.gamma(8, 1 / 8, means.shape)).astype(float), y
