"""Distances from a cohort's samples to the training ones, which a change of scale leaves small."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gpufs.signature.cohorts.scales import deviations_of, log_unit, logged, spaced, standardised

MOST_FEATURES = 500
N_PROBES = 200  # samples that stand for their table
BLOCK = 500  # samples
MANY_FEATURES = 20  # enough to tell a sample's own level
FEWEST_TO_STANDARDISE = 5  # samples
MOST_REPLICATES = 12
NEAR = 0.5  # of the usual squared distance to a nearest neighbour


@dataclass(frozen=True)
class View:
    """Both tables in one form, without missing cells. All distances are squared."""

    training: np.ndarray
    cohort: np.ndarray
    grain: float  # grades and codes often tie by chance, so no distance counts as less than this

    @classmethod
    def of(cls, training: np.ndarray, cohort: np.ndarray) -> "View":
        steps = np.diff(np.sort(training, axis=0), axis=0)
        finest = np.min(steps, axis=0, where=steps > 1e-9, initial=np.inf)
        grain = np.sum(finest[finest < np.inf] ** 2) / 12
        return cls(np.nan_to_num(training), np.nan_to_num(cohort), float(grain) + 1e-9)

    def distances(self, samples: np.ndarray) -> np.ndarray:
        """From each of these rows to each training sample."""
        lengths = np.sum(samples**2, axis=1)[:, None] + self._lengths
        return np.maximum(lengths - 2 * samples @ self.training.T, self.grain)

    def chance_of(self, ratios: np.ndarray) -> np.ndarray:
        """That an unrelated sample's nearest neighbour is so much nearer than its next.

        It is a power of the ratio, which grows with the table's effective number of dimensions.
        """
        return np.minimum(ratios, 1) ** self._power

    def chance_of_copies(self, class_sizes: np.ndarray) -> np.ndarray:
        """For each of the cohort's samples, that one unrelated to training is as near a copy.

        `class_sizes` has that of each training sample. A few replicates may all be near, but to be
        near most of a class is to belong to it.
        """
        n_nearest = min(MOST_REPLICATES + 1, len(self.training))
        limits = np.full(len(self.training), NEAR * np.median(self._neighbours[:, 0]))
        if len(self.cohort) >= FEWEST_TO_STANDARDISE:  # one that all are near says nothing
            probes = self.cohort[spaced(np.arange(len(self.cohort)), N_PROBES)]
            limits = np.minimum(limits, NEAR * np.median(self.distances(probes), axis=0))
        chances = []
        for start in range(0, len(self.cohort), BLOCK):
            distances = self.distances(self.cohort[start : start + BLOCK])
            first = distances.argmin(axis=1)
            ordered = np.sort(distances, axis=1)[:, :n_nearest]
            n_near = np.arange(1, n_nearest)
            ratios = ordered[:, :-1] / ordered[:, 1:]
            # Loose clusters of a few samples are common, so those must stand out far more.
            possible = (ratios < NEAR / 2) & (2 * n_near <= class_sizes[first, None])
            possible[:, 0] = True
            ratio = np.min(ratios, axis=1, where=possible, initial=1)
            is_near = (ratio < NEAR) & (ordered[:, 0] < limits[first])
            chances.append(np.where(is_near, self.chance_of(ratio), 1))
        return np.concatenate(chances)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.sum(self.training**2, axis=1)

    @cached_property
    def _power(self) -> float:
        nearest, following = self._neighbours.T
        usual = max(float(np.median(np.log(following / nearest))), 1e-9)
        return float(np.clip(np.log(2) / usual, 0.5, self.training.shape[1] / 2))

    @cached_property
    def _neighbours(self) -> np.ndarray:
        """(n_probes, 2): from training samples to their two nearest others, copies aside."""
        distances = self.distances(self.training[spaced(np.arange(len(self.training)), N_PROBES)])
        farthest = distances.max()
        distances[distances <= self.grain] = farthest
        return np.sort(distances, axis=1)[:, :2]


def views(training: np.ndarray, cohort: np.ndarray) -> Iterator[View]:
    """As they are; by ranks within each sample; and with each table standardised by itself."""
    unit, own_unit = log_unit(training), log_unit(cohort)
    probes = logged(training[spaced(np.arange(len(training)), N_PROBES)], unit)
    spreads = np.nan_to_num(deviations_of(probes)) * ~np.isnan(cohort).all(axis=0)
    widest = np.argsort(-spreads, kind="stable")[: min(MOST_FEATURES, np.count_nonzero(spreads))]
    if not len(widest):
        return
    training, cohort = training[:, widest], cohort[:, widest]
    has_many = len(widest) >= MANY_FEATURES
    yield _on_one_scale(logged(training, unit), logged(cohort, unit))
    if has_many:
        yield _on_one_scale(_ranks(training), _ranks(cohort))
    if len(cohort) >= FEWEST_TO_STANDARDISE:
        tables = [logged(training, unit), logged(cohort, own_unit)]
        if has_many:
            tables = [_levelled(table) for table in tables]
        yield View.of(*map(standardised, tables))


def _on_one_scale(training: np.ndarray, cohort: np.ndarray) -> View:
    return View.of(standardised(training), standardised(cohort, like=training))


def _ranks(X: np.ndarray) -> np.ndarray:
    return pd.DataFrame(X).rank(axis=1, pct=True).to_numpy()


def _levelled(X: np.ndarray) -> np.ndarray:
    """Less each sample's own level."""
    table = pd.DataFrame(X)
    return X - (table - table.mean()).mean(axis=1).to_numpy()[:, None]
