"""Whether values are logged, and statistics of columns that have missing cells."""

import numpy as np

MOST_CELLS = 40_000  # that are looked at, or copied at a time
MOST_NEGATIVE = 0.01  # the share of cells below 0 that amounts can have, as after a background
LARGEST_LOG = 50.0
SKEWED = 0.8


def log_unit(X: np.ndarray) -> float:
    """For amounts such as counts or intensities, the value above which to log them. Else 0."""
    X = _thinned(X)
    values = X[~np.isnan(X)]
    positive = values[values > 0]
    if not len(positive) or np.mean(values < 0) > MOST_NEGATIVE:
        return 0.0
    low, middle, high = np.quantile(positive, [0.01, 0.5, 0.99])
    if high > LARGEST_LOG and high - middle > 2 * (middle - low):
        return 2.0
    if high > 25 * middle:
        return float(low)
    is_skewed = len(positive) == len(values) and _skewness(X) > SKEWED
    return float(low) / 10 if is_skewed else 0.0


def logged(X: np.ndarray, unit: float) -> np.ndarray:
    """A logarithm that turns linear below `unit`, and so takes any value. A unit of 0 is none."""
    return np.arcsinh(X / unit) if unit else X


def unlogged(X: np.ndarray, unit: float) -> np.ndarray:
    return np.sinh(X) * unit if unit else X


def looks_logged(X: np.ndarray) -> bool:
    """Neither counts, nor intensities, nor proportions."""
    X = _thinned(X)
    values = X[~np.isnan(X)]
    if not len(values) or log_unit(X):
        return False
    if np.mean(values < 0) > MOST_NEGATIVE:
        return True
    return bool(values.max() > 1 and np.any(values % 1))


def means_of(X: np.ndarray) -> np.ndarray:
    """Of each column, and NaN where it has no value."""
    present = ~np.isnan(X)
    n_present = present.sum(axis=0)
    return np.sum(X, axis=0, where=present) / np.where(n_present, n_present, np.nan)


def deviations_of(X: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, and NaN where it has under two values."""
    n_present = np.count_nonzero(~np.isnan(X), axis=0)
    squares = np.nansum((X - means_of(X)) ** 2, axis=0)
    deviations = np.sqrt(squares / np.where(n_present > 1, n_present - 1, np.nan))
    is_constant = np.fmax.reduce(X, axis=0) == np.fmin.reduce(X, axis=0)
    return deviations * ~is_constant


def standardised(X: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """By the columns of `like`, or by its own. A column without spread becomes 0."""
    like = X if like is None else like
    deviations = deviations_of(like)
    return (X - means_of(like)) / np.where(deviations > 0, deviations, np.inf)


def spaced(places: np.ndarray, most: int) -> np.ndarray:
    """Up to so many of them, evenly spread."""
    if len(places) <= most:
        return places
    return places[np.linspace(0, len(places) - 1, most).astype(int)]


def some_cells(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Enough of these rows and columns to show their scale."""
    rows = spaced(rows, 100)
    return X[np.ix_(rows, spaced(columns, MOST_CELLS // len(rows)))]


def _thinned(X: np.ndarray) -> np.ndarray:
    return some_cells(X, np.arange(len(X)), np.arange(X.shape[1]))


def _skewness(X: np.ndarray) -> float:
    """That of the median column."""
    return float(np.median(np.nan_to_num(means_of(standardised(X) ** 3))))
