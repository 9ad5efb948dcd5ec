"""The least time that a piece of work could take, from its operations and this core's rates."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from speed_common import best_time

N_NEIGHBOURS = 10


class Rates(NamedTuple):
    """Per second, on one thread."""

    arithmetic: float  # float64 multiply-adds in a large matrix product
    bytes: float  # copied, between arrays of a table's size
    lookups: float  # in a table that stays in the first-level cache
    sorted: float  # cells, in rows of 128
    special: float  # calls of erfc

    def __str__(self):
        return (
            f"{self.arithmetic / 1e9:.0f} G multiply-adds, {self.bytes / 1e9:.0f} GB copied, "
            f"{self.lookups / 1e9:.1f} G table look-ups, {self.sorted / 1e6:.0f} M cells sorted "
            f"and {self.special / 1e6:.0f} M calls of erfc a second"
        )


@njit
def _look_up(values, places, rounds):
    total = 0
    for shift in range(rounds):
        rest, i = values[shift % 8 :], 0
        while places[i]:  # a counted loop would be compiled to slower vector gathers
            total += rest[places[i]] ^ rest[places[i + 1]]
            total += rest[places[i + 2]] ^ rest[places[i + 3]]
            i += 4
    return total


@njit
def _tails(values):
    total = 0.0
    for value in values:
        total += math.erfc(value)
    return total


@cache
def rates():
    rng = np.random.default_rng(0)
    square, cells = rng.random((1000, 1000)), rng.random((8192, 128))
    copy, places = cells.copy(), np.pad(rng.integers(1, 1000, 2048, np.uint32), (0, 1))

    def rate(n, work):
        return n / best_time(work, 0.15)[0]

    return Rates(
        rate(1e9, lambda: square @ square),
        rate(cells.nbytes, lambda: np.copyto(copy, cells)),
        rate(2048e4, lambda: _look_up(np.arange(1024), places, 10_000)),
        rate(cells.size, lambda: np.sort(cells, axis=1)),
        rate(cells.size, lambda: _tails(3 * copy.ravel())),
    )


def selection(method, n_features, counts):
    """Seconds for one method on these resamples: its arithmetic, or its bytes if they take longer.

    Only what the definition forces is counted: no second cut, subset search or solver step.
    """
    rate, (n_resamples, n_samples) = rates(), counts.shape
    rows = np.count_nonzero(counts, axis=1).astype(float)
    cells = rows.sum() * n_features
    moving = 8 * n_features * (n_samples + n_resamples) / rate.bytes
    if method == "fisher":  # a sum, and a sum of squares
        work = 2 * cells / rate.arithmetic
    elif method in ("l1svm", "cox"):  # those, and one gradient
        work = 3 * cells / rate.arithmetic
    elif method in ("relieff", "multisurf"):  # differences once, then distances and scores
        pairs = (rows * (rows - 1) / 2).sum() + n_samples**2 / 2
        pairs /= 2 if method == "relieff" else 1  # float32 suffices to find its neighbours
        pairs += 2 * N_NEIGHBOURS * rows.sum()
        work = pairs * n_features / rate.arithmetic
    else:  # one sort, then each row's count and the two sides of its cut
        work = n_samples * n_features / rate.sorted + 3 * cells / rate.lookups
    return max(work, moving)


def classifier(name, k, counts):
    """Seconds for two classes on nested subsets of up to `k` features, in these folds."""
    rate, rows = rates(), np.count_nonzero(counts, axis=1)
    tested = counts.shape[1] - rows
    if name == "nb":  # two tails for each class, column and test row
        return k * (4 * tested.sum() / rate.special + rows.sum() / rate.sorted)
    if name == "knn":  # a difference, a square and a comparison
        return 3 * k * (rows * tested).sum() / rate.arithmetic
    return k * (rows * rows / 2 + rows + tested).sum() / rate.arithmetic  # the Gram matrix
