"""What a model keeps of its training values, to tell another scale and to undo it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from gpufs.signature.cohorts.scales import (
    MOST_CELLS,
    deviations_of,
    log_unit,
    logged,
    means_of,
    some_cells,
    spaced,
    unlogged,
)

N_LANDMARKS = 400  # features from all over the table, which show its scale
N_MARKERS = 40  # features that tell the classes apart, which show a cohort's class mix
MOST_ROWS = 200  # of each class
FEWEST_LEVELS = 5  # a feature with fewer values holds codes or grades, which have no scale
QUANTILE = 0.75  # of the features' gaps, which stands for them all
N_FLIPS = 200


@dataclass(frozen=True)
class Profile:
    """Some features of the training samples, after the steps. The markers come first.

    Attributes
    ----------
    columns : (n_features,) int
        Their places among the columns that the steps give.
    unit : ()
        Amounts are logged with this unit before all that follows. It is 0 for other values.
    sizes : (n_classes,)
    means : (n_classes, n_features)
    spreads : (n_features,)
        Within the classes.
    breadths : (n_classes,)
        Each class's own spread as a share of that, in the median feature.
    weights : (n_markers, n_classes)
        How each marker counts for each class against the rest.
    correlations : (n_markers, n_markers)
        Within the classes.
    chance : (2,)
        The widest `gap` that the training samples show, singly and as means, in standard errors.
    """

    columns: np.ndarray
    unit: np.ndarray
    sizes: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    breadths: np.ndarray
    weights: np.ndarray
    correlations: np.ndarray
    chance: np.ndarray

    @classmethod
    def of(
        cls, X: np.ndarray, classes: np.ndarray, numeric: np.ndarray, listed: np.ndarray
    ) -> "Profile | None":
        """`listed` are the signature's columns. It is None if none of them has a scale."""
        members = [spaced(np.flatnonzero(classes == c), MOST_ROWS) for c in np.unique(classes)]
        sizes = np.array([len(rows) for rows in members])
        classes = np.repeat(np.arange(len(sizes)), sizes)
        rows = np.concatenate(members)
        has_a_scale = [_has_a_scale(block) for block in _blocks(X, rows, np.arange(X.shape[1]))]
        usable = np.flatnonzero(numeric & np.concatenate(has_a_scale))
        if not np.isin(listed, usable).any():
            return None
        unit = log_unit(some_cells(X, rows, usable))
        moments = (_moments(logged(block, unit), classes) for block in _blocks(X, rows, usable))
        means, spreads, freedom = map(np.hstack, zip(*moments, strict=True))

        weights = _weights(means / spreads, sizes, freedom / freedom.max())
        markers = np.flatnonzero(weights.any(axis=1))
        landmarks = spaced(np.arange(len(usable)), N_LANDMARKS)
        others = np.union1d(landmarks, np.flatnonzero(np.isin(usable, listed)))
        kept = np.concatenate([markers, np.setdiff1d(others, markers)])
        residuals = logged(X[np.ix_(rows, usable[kept])], unit)
        residuals -= means[:, kept][classes]
        residuals /= spreads[kept]
        of_markers = np.nan_to_num(residuals[:, : len(markers)])
        return cls(
            columns=usable[kept],
            unit=np.array(unit),
            sizes=sizes,
            means=means[:, kept],
            spreads=spreads[kept],
            breadths=np.array([_breadth(residuals[classes == c]) for c in range(len(sizes))]),
            weights=weights[markers],
            correlations=of_markers.T @ of_markers / max(len(rows) - len(sizes), 1),
            chance=_chance(residuals, sizes[classes], freedom[kept]),
        )

    @property
    def mix(self) -> np.ndarray:
        """Each class's share of the training samples."""
        return self.sizes / self.sizes.sum()

    def deviations(self, mix: np.ndarray) -> np.ndarray:
        """Each feature's standard deviation in a cohort with these shares of the classes."""
        between = mix @ (self.means - mix @ self.means) ** 2
        return np.sqrt(self.spreads**2 + between)

    def distances(self, X: np.ndarray) -> np.ndarray:
        """From each sample to the nearest class, squared. `X` has all the steps' columns."""
        X = logged(X[:, self.columns], float(self.unit))
        by_class = [np.nansum(((X - means) / self.spreads) ** 2, axis=1) for means in self.means]
        return np.min(by_class, axis=0)

    def moved(self, shifts: np.ndarray) -> "Profile":
        """With its means higher by these, of which there is one for each of the steps' columns."""
        unit = float(self.unit)
        return replace(self, means=logged(unlogged(self.means, unit) + shifts[self.columns], unit))

    def among(self, kept: np.ndarray) -> "Profile":
        """Of the features in this mask."""
        markers = kept[: len(self.weights)]
        return Profile(
            self.columns[kept],
            self.unit,
            self.sizes,
            self.means[:, kept],
            self.spreads[kept],
            self.breadths,
            self.weights[markers],
            self.correlations[np.ix_(markers, markers)],
            self.chance,
        )

    def fits(self, n_classes: int, n_columns: int) -> bool:
        """Whether its arrays, as read from a file, suit each other and the model."""
        n_features, n_markers = len(self.columns), len(self.weights)
        shapes = [array.shape for array in vars(self).values()]
        expected = [(n_features,), (), (n_classes,), (n_classes, n_features), (n_features,)]
        expected += [(n_classes,), (n_markers, n_classes), (n_markers, n_markers), (2,)]
        return (
            shapes == expected
            and n_markers <= n_features
            and self.columns.dtype.kind == "i"
            and all(np.isfinite(array).all() for array in vars(self).values())
            and bool(np.all((self.columns >= 0) & (self.columns < n_columns)))
            and bool(np.all(self.spreads > 0) and np.all(self.sizes > 0))
        )


def gap(differences: np.ndarray) -> float:
    """One size for the differences of many features. A few large ones do not move it."""
    sizes = np.abs(differences[~np.isnan(differences)])
    return float(np.quantile(sizes, QUANTILE)) if len(sizes) else 0.0


def _blocks(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
    """A few of these columns at a time, so that the table is never copied whole."""
    width = max(1, MOST_CELLS // len(rows))
    for start in range(0, len(columns), width):
        yield X[np.ix_(rows, columns[start : start + width])]


def _moments(X: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes' means, the spreads within the classes, and their degrees of freedom."""
    means = np.array([means_of(X[classes == c]) for c in np.unique(classes)])
    means = np.where(np.isnan(means), means_of(X), means)
    freedom = np.maximum(np.count_nonzero(~np.isnan(X), axis=0) - len(means), 1)
    spreads = np.sqrt(np.nansum((X - means[classes]) ** 2, axis=0) / freedom)
    return means, np.maximum(spreads, 1e-3 * np.ptp(means, axis=0)), freedom


def _has_a_scale(X: np.ndarray) -> np.ndarray:
    n_levels = 1 + np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0) > 0, axis=0)
    return n_levels >= min(FEWEST_LEVELS, len(X))


def _breadth(residuals: np.ndarray) -> float:
    return float(np.median(np.nan_to_num(deviations_of(residuals), nan=1.0)))


def _weights(means: np.ndarray, sizes: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Each class's clearest contrasts with the rest, shrunk by what chance would give.

    `means` are in deviations, and `measured` is each feature's share of samples with a value.
    """
    n_samples, n_features = sizes.sum(), means.shape[1]
    rest = (sizes @ means - sizes[:, None] * means) / (n_samples - sizes)[:, None]
    contrasts = (means - rest).T
    squares = contrasts**2 * measured[:, None] / (1 / sizes + 1 / (n_samples - sizes))
    by_chance = NormalDist().inv_cdf(0.25 / max(n_features, 10)) ** 2
    weights = contrasts * (1 - by_chance / np.maximum(squares, by_chance))
    n_each = N_MARKERS if len(sizes) == 2 else max(N_MARKERS // len(sizes), 3)
    np.put_along_axis(weights, np.argsort(-squares, axis=0, kind="stable")[n_each:], 0.0, axis=0)
    return weights


def _chance(residuals: np.ndarray, class_sizes: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Each residual is taken as if its sample had been left out. Flipped signs give means."""
    residuals = residuals / np.sqrt(1 - 1 / np.maximum(class_sizes, 2))[:, None]
    singly = max(
        gap(row * np.sqrt(freedom / np.maximum(freedom + 1 - row**2, 1))) for row in residuals
    )
    flips = np.random.default_rng(0).choice([-1.0, 1.0], (N_FLIPS, len(residuals)))
    missing = np.isnan(residuals)
    roots = np.sqrt(np.count_nonzero(~missing, axis=0))
    residuals[missing] = 0
    return np.array([singly, max(gap(signs @ residuals / roots) for signs in flips)])
