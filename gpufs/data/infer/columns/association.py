"""Whether a column about the samples predicts the outcome. These tests screen, and are rough."""

import math

import numpy as np

from gpufs.data.infer.columns.response import Response, ranks, slices
from gpufs.data.infer.columns.sample_column import SampleColumn

_BINS = 4


def column_p_value(column: SampleColumn, response: Response) -> float:
    """Numbers are tested for a trend, and by quartile for any other shape."""
    if column.numbers is None or len(column.levels) <= 2:
        return levels_p_value(column.codes, response)
    known = ~np.isnan(column.numbers)
    own = ranks(column.numbers[known])
    bins = np.full(len(known), -1)
    bins[known] = slices(own, _BINS)
    if response.scores is None:
        trend = _means_p_value(own, response.strata[known])
    else:
        trend = _correlation_p_value(own, response.scores[known])
    return min(trend, levels_p_value(bins, response))


def levels_p_value(codes: np.ndarray, response: Response) -> float:
    """On the samples whose code is not -1. For classes, it is Pearson's test."""
    if response.scores is not None:
        return _means_p_value(response.scores[codes >= 0], codes[codes >= 0])
    table = cross_table(codes, response.strata)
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


def _means_p_value(scores: np.ndarray, codes: np.ndarray) -> float:
    """On ranks, it is Kruskal and Wallis's test."""
    centred = scores - scores.mean()
    sizes = np.bincount(codes)
    present = sizes > 0
    if present.sum() < 2 or np.ptp(scores) == 0:
        return 1.0
    between = np.sum(np.bincount(codes, centred)[present] ** 2 / sizes[present])
    return _chi_square_tail((len(scores) - 1) * between / (centred @ centred), present.sum() - 1)


def _correlation_p_value(first: np.ndarray, second: np.ndarray) -> float:
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 1.0
    return _chi_square_tail((len(first) - 1) * np.corrcoef(first, second)[0, 1] ** 2, 1)


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """By Wilson and Hilferty's cube root, which spares importing SciPy."""
    variance = 2 / (9 * freedom)
    z = ((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance)
    return math.erfc(z / math.sqrt(2)) / 2
