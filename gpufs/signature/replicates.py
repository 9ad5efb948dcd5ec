"""Finds samples that are near copies of each other, which must not be split between folds."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpufs.backend import get_device
from gpufs.backend.sorting import midranks
from gpufs.data import Dataset

FEWEST_FEATURES = 30  # with fewer, unrelated samples come close by chance
MOST_FEATURES = 5000  # evenly spaced; more add nothing
MOST_COPIES = 12
GAP = 0.5  # copies' squared distances are under this share of that to the next sample
CLOSE = 0.4  # and under this share of the typical one
AT_ONCE = 100  # rows, or columns


class Copies(NamedTuple):
    numbers: np.ndarray  # for each sample; near-duplicates share one
    groups: np.ndarray | None  # the dataset's, joined where near-duplicates span them
    undeclared: list[list[str]]  # the names in each set that does


def find_copies(data: Dataset, X: np.ndarray, labels: np.ndarray) -> Copies:
    """`X` holds the dataset's samples, on the scale on which they are to be compared."""
    alone, sets = np.arange(len(labels)), near_duplicates(X, labels)
    groups = alone if data.groups is None else data.groups
    spanning = [own for own in sets if len(set(groups[own])) > 1]
    return Copies(
        joined_groups(alone, sets),
        joined_groups(groups, spanning) if spanning else data.groups,
        [list(data.sample_names[own]) for own in spanning],
    )


def near_duplicates(X: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Sets of samples that lie far nearer to each other than to any other sample.

    A set that holds most of a class is left out: it can't be told from a distinct class.
    """
    ranks = _standard_ranks(X[:, :: -(-X.shape[1] // MOST_FEATURES)])
    n_samples, depth = len(ranks), min(MOST_COPIES + 1, len(ranks))
    if ranks.shape[1] < FEWEST_FEATURES or n_samples < 4:
        return []
    norms, sizes = np.einsum("ij,ij->i", ranks, ranks), np.bincount(labels)
    claims: dict[tuple[int, ...], int] = {}
    for start in range(0, n_samples, AT_ONCE):
        rows = slice(start, start + AT_ONCE)
        squares = norms[rows, None] + norms - 2 * (ranks[rows] @ ranks.T)
        squares = np.maximum(squares, 1e-4 * norms.mean())  # exact copies, but for rounding
        nearest = np.argsort(squares, axis=1, kind="stable")[:, :depth]
        distance = np.take_along_axis(squares, nearest, axis=1)
        bar = np.minimum(GAP * distance[:, 2:], CLOSE * 2 * norms.mean())
        for row, last in np.argwhere(distance[:, 1:-1] < bar):
            members = tuple(sorted(nearest[row, : last + 2].tolist()))
            claims[members] = claims.get(members, 0) + 1
    agreed = [np.array(members) for members, n in claims.items() if n == len(members)]
    found = [s for s in agreed if np.all(2 * np.bincount(labels[s], minlength=len(sizes)) <= sizes)]
    joined = joined_groups(np.arange(n_samples), found)
    return [np.flatnonzero(joined == g) for g in np.flatnonzero(np.bincount(joined) > 1)]


def joined_groups(groups: np.ndarray, sets: list[np.ndarray]) -> np.ndarray:
    """A number for each sample, shared by all that a group or a set connects."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    ends = np.concatenate([np.arange(len(groups)), *sets])
    hubs = np.concatenate([first[group], *(np.full(len(s), s[0]) for s in sets)])
    links = coo_array((np.ones(len(ends)), (ends, hubs)), shape=(len(groups),) * 2)
    return connected_components(links, directed=False)[1]


def _standard_ranks(X: np.ndarray) -> np.ndarray:
    """Of the columns that vary, with missing cells in the middle. Ranks tame skewed values."""
    device, standard, n_kept = get_device("cpu", threads=1), np.empty(X.shape, np.float32), 0
    for start in range(0, X.shape[1], AT_ONCE):
        part = X[:, start : start + AT_ONCE]
        middles = (np.count_nonzero(~np.isnan(part), axis=0) + 1) / 2
        ranks = np.nan_to_num(midranks(device, part) - middles)
        spread = ranks.std(axis=0)
        ranks = ranks[:, spread > 0] / spread[spread > 0]
        standard[:, n_kept : n_kept + ranks.shape[1]] = ranks
        n_kept += ranks.shape[1]
    return standard[:, :n_kept]
