"""Seeded problems for models, and a model such as a user would write."""

from dataclasses import dataclass

import numpy as np
from tables import random_counts, random_table

from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.rows import Rows
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.metrics.metric import Predictions
from gpufs.models import MODELS, Model, predict
from gpufs.models.model import rows_of
from gpufs.models.split import Split

CLASSIFIERS = {name: kind for name, kind in MODELS.items() if Classes in kind.outcomes}


@dataclass(frozen=True)
class NearestCentroid(Model):
    title = "Nearest centroid"
    power: float = 2.0

    def fit(self, rows):
        members = np.eye(rows.outcome.n_strata)[rows.outcome.strata].T
        known = members @ ~np.isnan(rows.X)
        return {"centroids": members @ np.nan_to_num(rows.X) / np.maximum(known, 1)}

    def decision(self, state, X):
        gaps = np.abs(X[:, None, :] - state["centroids"])
        return -np.nansum(gaps**self.power, axis=2)


class Problem:
    """Resamples of a random table, each with subsets that gain and lose features."""

    def __init__(self, seed, n_resamples=4, n_sizes=5, **shape):
        self.X, self.y, self.categorical = random_table(seed, **shape)
        rng, (n, p) = np.random.default_rng(seed), self.X.shape
        self.n_classes = self.y.max() + 1
        counts = random_counts(seed, self.y, n_resamples)
        self.training = Resamples.of_classes(counts, self.y, self.n_classes)
        self.test_rows = rng.integers(n, size=(n_resamples, 6))
        features = np.array([rng.permutation(p)[:12] for _ in range(n_resamples)])
        inside = rng.random((n_resamples, n_sizes, 12)) < np.linspace(0.2, 0.9, n_sizes)[:, None]
        inside[:, :, 0] = True
        inside[:, 2] |= inside[:, 1]
        self.subsets = Subsets(features, inside, np.ones(features.shape))

    def table(self, **device):
        return Table.from_host(CpuDevice(**device), self.X, self.categorical)

    def split(self):
        return Split(Batch(self.table(), self.training), self.test_rows, self.subsets)

    def cases(self):
        for b, s in np.ndindex(self.subsets.inside.shape[:2]):
            columns = self.subsets.features[b, self.subsets.inside[b, s]]
            X, counts = self.X[:, columns], self.training.counts[b]
            train, y, test = X.repeat(counts, axis=0), self.y.repeat(counts), X[self.test_rows[b]]
            yield (b, s), (train, y, test, self.categorical[columns], self.n_classes)

    def predict(self, models, with_decisions=False, **device):
        table = self.table(**device)
        return predict(table, self.training, self.test_rows, self.subsets, models, with_decisions)


def rows_of_classes(X, y, n_classes, categorical=False):
    """The `categorical` columns must hold codes below 10."""
    n_levels = np.zeros(X.shape[1], int) + 10 * np.asarray(categorical)
    return Rows(X, Classes.numbered(y, n_classes), n_levels)


def in_test_folds(outcome, values, folds):
    """One candidate's predictions, with each sample tested in the fold of that number."""
    rows, real = rows_of(folds == np.unique(folds)[:, None])
    return Predictions(outcome, rows, real, values[rows][:, None], rows=rows)


def noisy_outcome(kind, rng, signal):
    """The signal plus normal noise; or tied, censored times with it as their log hazard."""
    if kind is Numbers:
        return Numbers.of(signal + rng.normal(size=len(signal)))
    due, lost = rng.exponential(np.exp(-signal)), rng.exponential(1.5, len(signal))
    return Survival.of(np.minimum(due, lost).round(1), due < lost)
