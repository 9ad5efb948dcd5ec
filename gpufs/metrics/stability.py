"""How much subsets of features agree. Every measure follows from the sizes of their overlaps.

`overlaps` is (..., n_subsets, n_subsets), with the subsets' own sizes on its diagonal. A measure
is NaN where its formula is undefined.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpufs.backend import to_host
from gpufs.errors import InputError
from gpufs.parameters import check_choice


def overlaps_of(masks: np.ndarray) -> np.ndarray:
    """From (..., n_subsets, n_features) booleans."""
    ones: Any = masks.astype(np.float32 if masks.shape[-1] < 2**24 else np.float64, order="C")
    return (ones @ ones.swapaxes(-1, -2)).astype(np.float64)


def _ratio(top: Any, bottom: Any) -> np.ndarray:
    return top / np.where(bottom == 0, np.nan, bottom)


def _sizes(overlaps: np.ndarray) -> np.ndarray:
    return np.diagonal(overlaps, axis1=-2, axis2=-1)


def _pairs(overlaps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's overlap and its two sizes."""
    i, j = np.triu_indices(overlaps.shape[-1], 1)
    return overlaps[..., i, j], overlaps[..., i, i], overlaps[..., j, j]


def pairwise_jaccard(overlaps: np.ndarray) -> np.ndarray:
    sizes = _sizes(overlaps)
    return _ratio(overlaps, sizes[..., :, None] + sizes[..., None, :] - overlaps)


def jaccard(overlaps: np.ndarray, n_features: int) -> np.ndarray:
    i, j = np.triu_indices(overlaps.shape[-1], 1)
    return pairwise_jaccard(overlaps)[..., i, j].mean(axis=-1)


def dice(overlaps: np.ndarray, n_features: int) -> np.ndarray:
    shared, one, other = _pairs(overlaps)
    return _ratio(2 * shared, one + other).mean(axis=-1)


def kuncheva(overlaps: np.ndarray, n_features: int) -> np.ndarray:
    shared, k, other = _pairs(overlaps)
    if np.any(k != other):
        raise InputError(
            "Kuncheva's index needs subsets of one size. Use measure='nogueira', which equals it "
            "there and allows any sizes."
        )
    return _ratio(shared * n_features - k * k, k * (n_features - k)).mean(axis=-1)


def lustgarten(overlaps: np.ndarray, n_features: int) -> np.ndarray:
    shared, one, other = _pairs(overlaps)
    span = np.minimum(one, other) - np.maximum(0, one + other - n_features)
    return _ratio(shared - one * other / n_features, span).mean(axis=-1)


def nogueira(overlaps: np.ndarray, n_features: int) -> np.ndarray:
    m, total = overlaps.shape[-1], _sizes(overlaps).sum(axis=-1)
    variance = (m * total - overlaps.sum(axis=(-2, -1))) / (m * (m - 1))  # summed over features
    return 1 - _ratio(variance, total / m * (1 - total / (m * n_features)))


def cw_rel(overlaps: np.ndarray, n_features: int) -> np.ndarray:
    m, total = overlaps.shape[-1], _sizes(overlaps).sum(axis=-1)
    agreements = overlaps.sum(axis=(-2, -1)) - total
    evenly, left = np.divmod(total, n_features)  # spread over all features, they agree least
    least = evenly * (n_features * (evenly - 1) + 2 * left)
    full, rest = np.divmod(total, m)  # piled on the same features, they agree most
    most = full * m * (m - 1) + rest * (rest - 1)
    return _ratio(agreements - least, most - least)


MEASURES: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    measure.__name__: measure for measure in (nogueira, jaccard, dice, kuncheva, lustgarten, cw_rel)
}


def stability(masks: Any, measure: str = "nogueira") -> float:
    """The agreement among subsets, given as (n_subsets, n_features) booleans.

    `measure` is nogueira, jaccard, dice, kuncheva, lustgarten or cw_rel. The result is NaN where
    the measure is undefined, as nogueira is when every feature is always selected. Subsets from
    overlapping samples, such as folds, agree even on noise: compare with shuffled labels.
    """
    check_choice("stability measure", measure, MEASURES)
    try:
        masks = to_host(masks)
    except ValueError:  # rows of unequal length
        masks = np.empty(0)
    if masks.ndim != 2 or len(masks) < 2 or not masks.size or not np.isin(masks, (0, 1)).all():
        raise InputError(
            "masks must be two or more rows of booleans, one column for each feature, as "
            "select_resamples gives them; not lists of feature numbers."
        )
    return float(MEASURES[measure](overlaps_of(masks), masks.shape[1]))
