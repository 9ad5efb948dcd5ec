"""Seeded tables of counts, and short ways to run a chain of steps on them."""

from unittest import mock

import numpy as np

from gpufs.core.outcome import Classes
from gpufs.steps.chain import Chain, Columns


def count_table(seed, n_samples=14, n_features=60, missing=0.0, level=2.5):
    """Counts with ties, zeros and unequal depths, and two classes of unequal size."""
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(0, 0.5, n_samples), rng.lognormal(level, 1.5, n_features))
    X = rng.poisson(means * rng.gamma(3, 1 / 3, means.shape)).astype(float)
    X[rng.random(X.shape) < missing] = np.nan
    return X, (np.arange(n_samples) % 3 == 0).astype(int)


def columns_of(X, categorical=()):
    n_levels = np.zeros(X.shape[1], int)
    n_levels[list(categorical)] = 3
    return Columns(np.array([f"g{j}" for j in range(X.shape[1])], dtype=object), n_levels)


def samples_of(X):
    return [f"s{i}" for i in range(X.shape[0])]


def learn(transform, X, y=None, counts=None, categorical=()):
    """The learned chain, and all the rows transformed."""
    n_samples = X.shape[0]
    outcome = Classes.of(np.arange(n_samples) % 2 if y is None else y)
    counts = np.ones(n_samples, int) if counts is None else counts
    columns = columns_of(X, categorical)
    return Chain.parse(transform).learn(X, columns, outcome, counts, samples_of(X))


def apply(learned, X):
    return learned.apply(X, samples_of(X))


def launch_steps(device):
    """Run every kernel of the steps on a device, even a simulated one whose arrays are NumPy's.

    Returns the values on the host.
    """
    X, y = count_table(0, 4, 12, missing=0.1)
    with (
        mock.patch("gpufs.steps.counts.tmm.device_of", return_value=device),
        mock.patch("gpufs.steps.quantile.device_of", return_value=device),
    ):
        return device.get(learn(["tmm", "quantile"], device.put(X), y)[1])


def sequenced(
    seed, sizes=(20, 20), n_genes=200, ratio=3.0, fold=1.0, level=3.5, shape=8.0, estimated=False
):
    """Counts whose second class is sequenced `ratio` times as deeply, and their classes.

    In that class, the first 10 genes are `fold` times as abundant.
    """
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    means = rng.lognormal(level, 1.8, n_genes) * rng.lognormal(0, 0.25, (len(y), 1))
    means[y == 1] *= ratio
    means[y == 1, :10] *= fold
    X = rng.poisson(rng.gamma(shape, means / shape)).astype(float)
    return (X * rng.uniform(0.97, 1.03, X.shape) if estimated else X), y
