"""Whether a column about the samples predicts their classes. These tests screen, and are rough."""

import math

import numpy as np
import pandas as pd

from gpufs.data.infer.columns.sample_column import SampleColumn

_BINS = 4


def column_p_value(column: SampleColumn, classes: np.ndarray) -> float:
    """Numbers are tested for a trend, and by quartile for any other shape."""
    if column.numbers is None or len(column.levels) <= 2:
        return levels_p_value(column.codes, classes)
    known = ~np.isnan(column.numbers)
    ranks = pd.Series(column.numbers[known]).rank(pct=True).to_numpy()
    classes = classes[known]
    bins = np.ceil(ranks * _BINS).astype(int)
    return min(_trend_p_value(ranks, classes), levels_p_value(bins, classes))


def levels_p_value(codes: np.ndarray, classes: np.ndarray) -> float:
    """Pearson's test, on the samples whose code is not -1."""
    table = cross_table(codes, classes)
    if min(table.shape) < 2:
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = np.sum((table - expected) ** 2 / expected)
    return _chi_square_tail(statistic, (table.shape[0] - 1) * (table.shape[1] - 1))


def cross_table(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The counts of each level by class, without empty rows and columns."""
    known = codes >= 0
    table = np.zeros((codes.max(initial=0) + 1, classes.max(initial=0) + 1), int)
    np.add.at(table, (codes[known], classes[known]), 1)
    return table[table.any(axis=1)][:, table.any(axis=0)]


def _trend_p_value(ranks: np.ndarray, classes: np.ndarray) -> float:
    """Kruskal and Wallis's test."""
    centred = ranks - ranks.mean()
    sizes = np.bincount(classes)
    present = sizes > 0
    if present.sum() < 2 or np.ptp(ranks) == 0:
        return 1.0
    between = np.sum(np.bincount(classes, centred)[present] ** 2 / sizes[present])
    return _chi_square_tail((len(ranks) - 1) * between / (centred @ centred), present.sum() - 1)


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """By Wilson and Hilferty's cube root, which spares importing SciPy."""
    variance = 2 / (9 * freedom)
    z = ((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance)
    return math.erfc(z / math.sqrt(2)) / 2
