"""Whether samples that share a level are alike, beyond what their classes explain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

MOST_FEATURES = 2000  # evenly spaced
MOST_CELLS = 1_000_000
MOST_SAMPLES = 200  # in one test
LEADING = 10  # features
SHUFFLES_A_COLUMN = 150
FEWEST_SHUFFLES, MOST_SHUFFLES = 300, 5000
LEAST_SCORE = 3.0  # standard deviations above the shuffles
PLAIN = 0.3  # a correlation that needs no such score, which few samples can't reach


@dataclass(frozen=True)
class Likeness:
    alike: bool = False
    correlation: float = 0.0  # of two samples of one level, beyond that of any two
    breadth: float = 0.0  # an estimate of the share of features that differ by level
    outweighs_classes: bool = False  # levels differ more within classes than classes within levels
    is_gradual: bool = False  # samples of neighbouring levels are nearly as alike


@dataclass(frozen=True)
class Profiles:
    """The samples, as standardised ranks of some of the features."""

    X: np.ndarray
    n_columns: int = 1  # that will be tested: the more, the stricter each test

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Missing cells rank lowest, since runs differ in what they detect."""
        n_samples, n_features = self.X.shape
        n_used = np.clip(MOST_CELLS // n_samples, 100, MOST_FEATURES)
        some = self.X[:, :: -(-n_features // n_used)]
        ranks = pd.DataFrame(some).rank(na_option="top").to_numpy() - (n_samples + 1) / 2
        spread = ranks.std(axis=0)
        return ranks[:, spread > 0] / spread[spread > 0]

    def leading(self, classes: np.ndarray) -> "Profiles":
        """Of the few features in which the classes differ most.

        Shuffles within the classes would choose the same ones, so the choice biases no test.
        """
        rows = _some_rows(classes, classes, np.random.default_rng(0))
        values = self.X[rows]
        known = np.isfinite(values)
        means = np.sum(values, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        values = np.where(known, values - means, 0)
        between = np.sum((_basis(_dummies(classes[rows])).T @ values) ** 2, axis=0)
        explained = between / np.maximum(np.sum(values**2, axis=0), np.finfo(float).tiny)
        return Profiles(self.X[:, np.argsort(-explained)[:LEADING]], self.n_columns)

    def likeness(self, codes: np.ndarray, classes: np.ndarray) -> Likeness:
        """`codes` has each sample's level, or -1 to leave it out.

        A sample's overall height, such as its depth, would drown its pattern. So the two are
        tested apart, each against shuffles of the levels within the classes.
        """
        rng = np.random.default_rng(0)
        rows = _some_rows(codes, classes, rng)
        layout = _Layout(codes[rows], classes[rows])
        if not layout.levels.size or layout.freedom < 1 or not self._ranks.size:
            return Likeness()
        ranks = self._ranks[rows]
        height = ranks.mean(axis=1, keepdims=True)
        pattern = ranks - height
        n_shuffles = np.clip(SHUFFLES_A_COLUMN * self.n_columns, FEWEST_SHUFFLES, MOST_SHUFFLES)
        if score := layout.score(pattern, n_shuffles, rng):
            found = layout.described(pattern, rng)
            if score > LEAST_SCORE or found.correlation > PLAIN:
                return found
        if layout.score(height, n_shuffles, rng) > LEAST_SCORE:
            return layout.described(ranks, rng)
        return Likeness()


@dataclass(frozen=True)
class _Layout:
    """Some samples' levels and classes, as in an analysis of variance."""

    codes: np.ndarray
    classes: np.ndarray

    @cached_property
    def levels(self) -> np.ndarray:
        """Orthonormal contrasts between the levels within the classes."""
        return _contrasts(self.codes, self.classes)

    @property
    def freedom(self) -> int:
        return len(self.codes) - len(np.unique(self.classes)) - self.levels.shape[1]

    def score(self, values: np.ndarray, n_shuffles: int, rng: np.random.Generator) -> float:
        """By how many standard deviations the levels explain more than shuffled ones.

        It is 0 as soon as a shuffle explains more, which makes most tests quick.
        """
        residuals = self._residuals(values)
        products = residuals @ residuals.T
        projection = (self.levels @ self.levels.T).ravel()
        observed = projection @ products.ravel()
        if observed < 1e-9:
            return 0.0
        by_class = np.argsort(self.classes, kind="stable")
        order, shuffled = np.empty_like(by_class), np.empty(n_shuffles)
        for i in range(n_shuffles):
            order[by_class] = np.lexsort((rng.random(len(order)), self.classes))
            shuffled[i] = projection @ products[order].take(order, axis=1).ravel()
            if shuffled[i] > observed * (1 + 1e-9):
                return 0.0
        excess = observed - shuffled.mean()
        return float(excess / shuffled.std()) if excess > 1e-9 * observed else 0.0

    def described(self, values: np.ndarray, rng: np.random.Generator) -> Likeness:
        """Of levels that are known to be alike in these values."""
        residuals = self._residuals(values)
        products = residuals @ residuals.T
        by_level = np.mean((self.levels.T @ values) ** 2, axis=0)
        noise = np.sum(_without(residuals, self.levels) ** 2, axis=0) / self.freedom
        median_by_chance = np.median(rng.f(self.levels.shape[1], self.freedom, 20_000))
        classes = _contrasts(self.classes, self.codes)
        by_class = np.mean((classes.T @ values) ** 2) if classes.size else 0.0
        correlation = self._correlation(products, step=0)
        return Likeness(
            alike=True,
            correlation=correlation,
            breadth=float(2 * np.mean(by_level > noise * median_by_chance) - 1),
            outweighs_classes=bool(by_level.mean() > by_class),
            is_gradual=self._correlation(products, step=1) > correlation / 2,
        )

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        return _without(values, _basis(_dummies(self.classes)))

    def _correlation(self, products: np.ndarray, step: int) -> float:
        """Of samples whose codes are `step` apart, beyond that of all pairs."""
        pairs = ~np.eye(len(self.codes), dtype=bool)
        chosen = pairs & (np.abs(self.codes[:, None] - self.codes) == step)
        if not chosen.any():
            return 0.0
        excess = products[chosen].mean() - products[pairs].mean()
        return float(excess / products.diagonal().mean())


def _some_rows(codes: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of a large table, a few samples of each level and class, from as many levels as fit."""
    rows = np.flatnonzero(codes >= 0)
    if len(rows) <= MOST_SAMPLES:
        return rows
    rows = rng.permutation(rows)
    cells = pd.Series(rows).groupby([codes[rows], classes[rows]])
    rows = rows[cells.cumcount().to_numpy() < max(4, MOST_SAMPLES // cells.ngroups)]
    is_single = np.bincount(codes[rows])[codes[rows]] == 1
    turn = rng.permutation(codes.max() + 1)[codes[rows]]
    return rows[np.lexsort((turn, is_single))[:MOST_SAMPLES]]


def _contrasts(codes: np.ndarray, within: np.ndarray) -> np.ndarray:
    return _basis(_without(_dummies(codes), _basis(_dummies(within))))


def _dummies(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.unique(codes)).astype(float)


def _basis(columns: np.ndarray) -> np.ndarray:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > 1e-8]


def _without(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)
