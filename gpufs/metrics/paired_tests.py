"""Two-sided tests of paired differences, such as those between two protocols in each fold.

Differences are rounded first, since 6/7 - 5/7 and 3/7 - 2/7 differ in their last bits and would
not count as tied. Where they are all zero, or there is only one, the p-value is 1.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

DECIMALS = 12
MOST_EXACT = 50


def paired_t(differences: ArrayLike) -> float:
    """Student's test, which takes the pairs to be independent."""
    return _t_test(_rounded(differences), 0.0)


def corrected_t(differences: ArrayLike, n_folds: int) -> float:
    """Nadeau and Bengio's test, for the folds of a repeated cross-validation.

    Training folds overlap, so the variance of the mean is taken to be `1 / n + n_test / n_train`
    times that of one difference. More repeats can't shrink it to nothing.
    """
    return _t_test(_rounded(differences), 1 / (n_folds - 1))


def wilcoxon(differences: ArrayLike) -> float:
    """The signed-rank test. Zeros are dropped, and ties share their ranks.

    It is exact, ties or not, up to `MOST_EXACT` differences, and normal beyond. Accuracies nearly
    always tie, and SciPy's exact test then tries every choice of signs, which is slow.
    """
    rounded = _rounded(differences)
    nonzero = rounded[rounded != 0]
    _, group, n_tied = np.unique(abs(nonzero), return_inverse=True, return_counts=True)
    ranks = (2 * n_tied.cumsum() - n_tied + 1)[group]  # doubled, which makes them whole
    smaller = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    if len(ranks) > MOST_EXACT:
        return float(2 * special.ndtr((2 * smaller - ranks.sum()) / np.linalg.norm(ranks)))
    chance = np.zeros(smaller + 1)  # of each sum of the positive ranks, as the signs fall at random
    chance[0] = 0.5 ** len(ranks)
    for rank in ranks:
        chance[rank:] += chance[:-rank]
    return min(1.0, float(2 * chance.sum()))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjusted so that a level bounds the chance of any false alarm among them all."""
    p = np.asarray(p_values, float)
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _rounded(differences: ArrayLike) -> np.ndarray:
    return np.asarray(differences, float).round(DECIMALS)


def _t_test(differences: np.ndarray, overlap: float) -> float:
    n = len(differences)
    if n < 2 or not differences.any():
        return 1.0
    if np.ptp(differences) == 0:
        return 0.0
    error = np.sqrt(differences.var(ddof=1) * (1 / n + overlap))
    return float(2 * special.stdtr(n - 1, -abs(differences.mean()) / error))
