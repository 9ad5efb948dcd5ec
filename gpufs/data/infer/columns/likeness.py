"""Whether samples that share a level are alike, beyond what their classes explain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

MOST_FEATURES = 2000  # evenly spaced
MOST_CELLS = 1_000_000
MOST_SAMPLES = 200  # in one test
SHUFFLES = 500
LEAST_SCORE = 3.0  # standard deviations above the shuffles
PLAIN = 0.3  # a correlation that needs no such score, which few samples can't reach


@dataclass(frozen=True)
class Likeness:
    alike: bool = False
    correlation: float = 0.0  # of two samples of one level, beyond that of any two
    breadth: float = 0.0  # the share of features that differ by level at about p < 0.05
    outweighs_classes: bool = False  # levels differ more within classes than classes within levels
    is_gradual: bool = False  # samples of neighbouring levels are nearly as alike


class Profiles:
    """The samples, as standardised ranks of some of the features."""

    def __init__(self, X: np.ndarray) -> None:
        self._X = X

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Missing cells rank lowest, since runs differ in what they detect."""
        n_samples, n_features = self._X.shape
        n_used = np.clip(MOST_CELLS // n_samples, 100, MOST_FEATURES)
        some = self._X[:, :: -(-n_features // n_used)]
        ranks = pd.DataFrame(some).rank(na_option="top").to_numpy() - (n_samples + 1) / 2
        spread = ranks.std(axis=0)
        return ranks[:, spread > 0] / spread[spread > 0]

    def likeness(self, codes: np.ndarray, classes: np.ndarray) -> Likeness:
        """`codes` has each sample's level, or -1 to leave it out.

        A sample's overall height, such as its depth, would drown its pattern. So the two are
        tested apart, each against shuffles of the levels within the classes.
        """
        rng = np.random.default_rng(0)
        rows = _some_rows(codes, classes, rng)
        codes, classes = codes[rows], classes[rows]
        of_classes, of_levels = _dummies(classes), _dummies(codes)
        contrasts = _basis(_without(of_levels, _basis(of_classes)))
        freedom = len(rows) - of_classes.shape[1] - contrasts.shape[1]
        if not contrasts.size or freedom < 1 or not self._ranks.size:
            return Likeness()
        ranks = self._ranks[rows]
        height = ranks.mean(axis=1, keepdims=True)
        for tested, values in [(ranks - height, ranks - height), (height, ranks)]:
            residuals = _without(tested, _basis(of_classes))
            products = residuals @ residuals.T
            if _stands_out(products, contrasts, classes, rng, codes if tested is values else None):
                break
        else:
            return Likeness()
        residuals = _without(values, _basis(of_classes))
        products = residuals @ residuals.T
        by_level = np.mean((contrasts.T @ values) ** 2, axis=0)
        noise = np.sum(_without(residuals, contrasts) ** 2, axis=0) / freedom
        class_contrasts = _basis(_without(of_classes, _basis(of_levels)))
        by_class = np.mean((class_contrasts.T @ values) ** 2) if class_contrasts.size else 0.0
        correlation = _correlation(products, codes, step=0)
        return Likeness(
            alike=True,
            correlation=correlation,
            breadth=float(np.mean(by_level > noise * _critical(contrasts.shape[1], freedom, rng))),
            outweighs_classes=bool(by_level.mean() > by_class),
            is_gradual=_correlation(products, codes, step=1) > correlation / 2,
        )


def _stands_out(
    products: np.ndarray,
    contrasts: np.ndarray,
    classes: np.ndarray,
    rng: np.random.Generator,
    codes: np.ndarray | None,
) -> bool:
    """Whether the levels explain more than they do in all but one of the shuffles."""
    projection = (contrasts @ contrasts.T).ravel()
    observed = projection @ products.ravel()
    if observed < 1e-9:
        return False
    by_class, order = np.argsort(classes, kind="stable"), np.empty(len(classes), int)
    shuffled, n_higher = np.empty(SHUFFLES), 0
    for i in range(SHUFFLES):
        order[by_class] = np.lexsort((rng.random(len(classes)), classes))
        shuffled[i] = projection @ products[order].take(order, axis=1).ravel()
        n_higher += shuffled[i] > observed * (1 + 1e-9)
        if n_higher > 1:
            return False
    excess = observed - shuffled.mean()
    if excess < 1e-9 * observed:
        return False
    is_plain = codes is not None and _correlation(products, codes, step=0) > PLAIN
    return is_plain or bool(excess > LEAST_SCORE * shuffled.std())


def _correlation(products: np.ndarray, codes: np.ndarray, step: int) -> float:
    """Of samples whose codes are `step` apart, beyond that of all pairs."""
    pairs = ~np.eye(len(codes), dtype=bool)
    chosen = pairs & (np.abs(codes[:, None] - codes) == step)
    if not chosen.any():
        return 0.0
    return float((products[chosen].mean() - products[pairs].mean()) / products.diagonal().mean())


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


def _dummies(codes: np.ndarray) -> np.ndarray:
    return (codes[:, None] == np.unique(codes)).astype(float)


def _basis(columns: np.ndarray) -> np.ndarray:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > 1e-8]


def _without(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return values - basis @ (basis.T @ values)


def _critical(between: int, within: int, rng: np.random.Generator) -> float:
    """The F ratio that one feature in twenty passes by chance."""
    return float(np.quantile(rng.f(between, within, 20_000), 0.95))
