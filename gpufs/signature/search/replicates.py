"""Finds samples that are near copies of each other, which must not be split between folds."""

from collections import Counter

import numpy as np

from gpufs.backend import get_device
from gpufs.backend.sorting import midranks
from gpufs.data import Dataset
from gpufs.study.copies import Copies, exact_copies, joined_groups, sets_of

FEWEST_FEATURES = 30  # with fewer, unrelated samples come close by chance
MOST_FEATURES = 5000  # evenly spaced; more add nothing
MOST_COPIES = 12
GAP = 0.5  # copies' squared distances are under this share of that to the next sample
CLOSE = 0.4  # and under this share of the typical one
AT_ONCE = 100  # rows, or columns


def find_copies(data: Dataset, X: np.ndarray, labels: np.ndarray) -> Copies:
    """`X` holds the dataset's samples, on the scale on which they are to be compared.

    Exact copies count as one sample in the search for near ones.
    """
    exact, alone = exact_copies(data.X, labels), np.arange(len(labels))
    distinct = np.unique(joined_groups(alone, exact), return_index=True)[1]
    ranks = _standard_ranks(X[:, :: -(-X.shape[1] // MOST_FEATURES)], distinct)
    near = [distinct[own] for own in _near_duplicates(ranks, labels[distinct])]
    return Copies(data, sets_of(joined_groups(alone, exact + near)), "near-duplicate")


def _near_duplicates(ranks: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Sets of samples that lie far nearer to each other than to any other sample. They may nest.

    A set that holds most of a class is left out: it can't be told from a distinct class.
    """
    n_samples, depth = len(ranks), min(MOST_COPIES + 1, len(ranks))
    if ranks.shape[1] < FEWEST_FEATURES or n_samples < 4:
        return []
    norms, sizes = np.einsum("ij,ij->i", ranks, ranks), np.bincount(labels)
    close = CLOSE * 2 * norms.mean()
    candidates = _near_another(ranks, norms, close)
    claims: Counter[tuple[int, ...]] = Counter()
    for start in range(0, len(candidates), AT_ONCE):
        rows = candidates[start : start + AT_ONCE]
        squares = norms[rows, None] + norms - 2 * (ranks[rows] @ ranks.T)
        nearest = _least(squares, depth)
        distance = np.take_along_axis(squares, nearest, axis=1)
        distance = np.maximum(distance, 1e-4 * norms.mean())  # exact copies, but for rounding
        bar = np.minimum(GAP * distance[:, 2:], close)
        for row, last in np.argwhere(distance[:, 1:-1] < bar):
            claims[tuple(sorted(nearest[row, : last + 2].tolist()))] += 1
    agreed = [np.array(members) for members, n in claims.items() if n == len(members)]
    return [s for s in agreed if np.all(2 * np.bincount(labels[s], minlength=len(sizes)) <= sizes)]


def _near_another(ranks: np.ndarray, norms: np.ndarray, reach: float) -> np.ndarray:
    """The rows that have another within this squared distance. Each pair is met once."""
    is_near = np.zeros(len(ranks), bool)
    for start in range(0, len(ranks), AT_ONCE):
        rows = slice(start, start + AT_ONCE)
        products = ranks[rows] @ ranks[start:].T
        products -= norms[start:] / 2
        within = products > (norms[rows, None] - reach) / 2
        np.fill_diagonal(within, False)
        is_near[rows] |= within.any(axis=1)
        is_near[start:] |= within.any(axis=0)
    return np.flatnonzero(is_near)


def _least(values: np.ndarray, n: int) -> np.ndarray:
    """The places of each row's `n` least values, in rising order."""
    places = np.argpartition(values, n - 1, axis=1)[:, :n]
    order = np.argsort(np.take_along_axis(values, places, axis=1), axis=1)
    return np.take_along_axis(places, order, axis=1)


def _standard_ranks(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of the columns that vary, with missing cells in the middle. Ranks tame skewed values."""
    device = get_device("cpu", threads=1)
    standard, n_kept = np.empty((len(rows), X.shape[1]), np.float32), 0
    for start in range(0, X.shape[1], AT_ONCE):
        part = X[rows, start : start + AT_ONCE]
        middles = (np.count_nonzero(~np.isnan(part), axis=0) + 1) / 2
        ranks = np.nan_to_num(midranks(device, part) - middles)
        spread = ranks.std(axis=0)
        ranks = ranks[:, spread > 0] / spread[spread > 0]
        standard[:, n_kept : n_kept + ranks.shape[1]] = ranks
        n_kept += ranks.shape[1]
    return standard[:, :n_kept]
