"""Whether a table holds raw counts, judged by its values alone, and which columns do not."""

import numpy as np

FEWEST_COLUMNS = 30
MOST_ROWS, MOST_COLUMNS = 200, 4000  # of a larger table, so many are looked at, evenly spaced
HIGHEST_LOG = 30  # no logarithm of a count or an intensity is above this


def holds_counts(X: np.ndarray) -> bool:
    """True for counts of reads or molecules, whole or estimated, with a few other columns at most.

    It is false for grades, genotypes, intensities, logarithms, and values per million.
    """
    is_signed = np.any(X < 0, axis=0)
    if X.shape[1] < FEWEST_COLUMNS or is_signed.sum() > _few(X):
        return False
    X = X[_spaced(np.arange(len(X)), MOST_ROWS)]
    totals = np.sum(X, axis=1, where=(X > 0) & ~is_signed)
    if np.all(np.abs(totals / 1e6 - 1) < 0.03):
        return False
    detected = np.flatnonzero(np.any(X > 0, axis=0) & ~is_signed)
    X = X[totals > 0][:, _spaced(detected, MOST_COLUMNS)]
    if len(X) < 2 or X.shape[1] < FEWEST_COLUMNS / 2 or np.nanmax(X) > 2.0**53:
        return False
    if _is_bounded(X) or _lacks_low_values(X) or _is_too_steady(X):
        return False
    if not _is_near_whole(X):
        is_unlogged = bool(np.nanmax(X) > HIGHEST_LOG)
        return is_unlogged and _low_dispersion(X) > 0.5 and _follows_depth(X)
    is_sparse = bool(np.mean(X == 0) > 0.2)
    return _has_long_tail(X) or _follows_depth(X) or (is_sparse and 0.5 < _low_dispersion(X) < 4)


def other_columns(X: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Where a table of counts has something else, such as an age.

    Such a column has negative values, or does not rise with the samples' depth. Divided by the
    depth, it would become a measure of it.
    """
    is_signed = np.any(X < 0, axis=0)
    suspects = np.flatnonzero(~np.any(X <= 0, axis=0) & np.any(X > 0, axis=0))
    counts = np.where(X > 0, X, 0.0)
    weights = ~is_signed / (counts.mean(axis=0) + 5)  # so that no one column sets the depth
    depths = counts @ weights
    rows = np.flatnonzero(depths > 0)
    if not len(suspects) or np.log(depths[rows]).std() < 0.1:
        return np.flatnonzero(is_signed)
    log_depths, values = np.log(depths[rows]), X[np.ix_(rows, suspects)]
    logs = np.log(np.where(np.isnan(values), np.nanmean(values, axis=0), values))
    overall, _ = _slopes(logs, log_depths, np.zeros(len(rows), int))
    within, error = _slopes(logs, log_depths, strata[rows])
    shortfalls = (1 - within) / np.maximum(error, 1e-6)
    usual = max(1.0, 1.5 * np.median(np.abs(shortfalls)))  # real genes stray beyond their errors
    is_flat = (within < 0.3) & (shortfalls > 6 * usual) & (len(rows) >= 20)
    is_fractional = np.any(values % 1 > 0, axis=0)
    if is_fractional.sum() <= _few(X):
        is_flat |= is_fractional
    flat = suspects[is_flat & (overall < 0.3)]
    return np.union1d(np.flatnonzero(is_signed), flat if len(flat) <= _few(X) else flat[:0])


def _few(X: np.ndarray) -> int:
    """The most columns of another kind that a table of counts may have."""
    return int(np.clip(X.shape[1] // 20, 3, 30))


def _spaced(places: np.ndarray, most: int) -> np.ndarray:
    return places[np.linspace(0, len(places) - 1, min(most, len(places))).astype(int)]


def _is_bounded(X: np.ndarray) -> bool:
    """Grades, genotypes and pixels share a highest value. Intensities may be cut off at a floor."""
    highest = np.nanmax(X, axis=0)
    ceiling, floor = np.quantile(highest, 0.95, method="lower"), np.nanmin(X)
    has_ceiling = np.nanmax(X) < 2.5 or np.mean(highest == ceiling) > 1 / 3
    return bool(has_ceiling or (floor >= 10 and np.mean(floor == X) > 0.05))


def _lacks_low_values(X: np.ndarray) -> bool:
    """Intensities are all high, or jump to 0 where nothing was detected. Counts pass through 1."""
    lowest = X[X > 0].min()
    return bool(lowest >= 500 or (lowest >= 10 and np.mean(X == 0) > 0.01))


def _is_too_steady(X: np.ndarray) -> bool:
    """A count's variance is at least its mean, but for chance."""
    n_free = np.maximum(np.count_nonzero(~np.isnan(X), axis=0) - 1, 1)
    ratios = np.nanvar(X, axis=0) * (n_free + 1) / n_free / np.nanmean(X, axis=0)
    spread = np.sqrt(2 / (9 * n_free))  # of a ratio's cube root, by Wilson and Hilferty
    is_steady = np.cbrt(ratios) < 1 - spread**2 - 3 * spread
    return bool(np.median(ratios) < 0.5 or is_steady.mean() > 0.1)


def _is_near_whole(X: np.ndarray) -> bool:
    """Estimated counts lie near whole numbers more often than by chance, at least the low ones."""
    cells = X[X > 0]
    if np.mean(cells % 1 == 0) > 0.8:
        return True
    low = cells[(cells > 0.5) & (cells < 16.5)]
    nearness = np.cos(2 * np.pi * low).sum()  # each adds 1 if whole, and by chance 0 +- 0.7
    least = 0.2 if cells.max() > HIGHEST_LOG else 0.8  # log2(1 + 1) is whole too
    return bool(nearness > max(least * len(low), 3 * np.sqrt(len(low))))


def _has_long_tail(X: np.ndarray) -> bool:
    high, highest = np.quantile(X[X > 0], [0.75, 0.99])
    return bool(highest > 6 * high)


def _follows_depth(X: np.ndarray) -> bool:
    """Nearly all of the better covered columns rise together, and their noise rises with them.

    Scores that share a common factor rise together too, but their noise stays the same.
    """
    means = np.nanmean(X, axis=0)
    shifts = np.nan_to_num(X / means - 1)[:, means >= np.median(means)]
    others = shifts.sum(axis=1, keepdims=True) - shifts
    if np.mean(np.sum(shifts * others, axis=0) > 0) <= 0.9:
        return False
    depths = 1 + shifts.mean(axis=1)
    noise = shifts.var(axis=1)
    rows = (depths > 0) & (noise > 0)
    [slope], _ = _slopes(np.log(noise[rows, None]), np.log(depths[rows]), np.zeros(rows.sum()))
    return bool(slope > 0.5)  # 1 for Poisson counts, and up to 2 for overdispersed ones


def _low_dispersion(X: np.ndarray) -> float:
    """The low columns' variance about their share of the depth, over that of Poisson counts.

    It is 0 for a table without zeros or low columns.
    """
    means, totals = np.nanmean(X, axis=0), np.nansum(X, axis=1)
    is_low = means < 10
    if is_low.sum() < 5 or not np.any(X == 0):
        return 0.0
    expected = np.outer(totals / totals.mean(), means[is_low])
    squares = np.nansum((X[:, is_low] - expected) ** 2, axis=0)
    return float(np.median(squares / expected.sum(axis=0)))


def _slopes(Y: np.ndarray, x: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column on `x` within the strata, and their standard errors. NaN if `x` is level."""
    Y, x = centred_within(Y, strata), centred_within(x[:, None], strata)[:, 0]
    spread = x @ x if x @ x > 1e-12 else np.nan
    slopes = x @ Y / spread
    unexplained = np.maximum(np.sum(Y * Y, axis=0) - slopes**2 * spread, 0)
    n_free = max(len(x) - len(np.unique(strata)) - 1, 1)
    return slopes, np.sqrt(unexplained / n_free / spread)


def centred_within(Y: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Each row, less the mean of the rows of its block."""
    _, places, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(Y[np.argsort(places)], np.cumsum(sizes) - sizes)
    return Y - (sums / sizes[:, None])[places]
