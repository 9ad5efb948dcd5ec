"""Routines for team kernels that find a rank among keys by counting, without sorting them.

Each pass counts the keys up to a pivot, which vectorises on a CPU and is shared among a GPU's
lanes. Keys are finite, and one that is `ABSENT` takes no part.
"""

import math

from gpufs.backend import Array
from gpufs.backend.kernels import at, finite_routine, routine, share, team_min, team_sum

ABSENT = 1e308
LIMIT = 1e307  # all other keys lie between this and its negative


@routine
def value_at(keys: Array, n_keys: float, place: float) -> float:
    """The key at a rank from 1. A place between two ranks is interpolated."""
    rank = float(math.floor(place))
    least, greatest = _extremes(keys, -LIMIT, LIMIT)
    high = _run_at(keys, n_keys, rank, least, greatest)[1]
    following, value = _extremes(keys, high, high)
    if place > rank and _count_up_to(keys, high) == rank:
        value += (place - rank) * (following - value)
    return value


@routine
def middle(keys: Array, n_keys: float, trim: float) -> tuple[float, float]:
    """Cut the share `trim` from each end. What remains is above one bound, and up to the other.

    Equal keys stay or go together, by their mean rank.
    """
    first = math.floor(n_keys * trim) + 1.0
    last = n_keys + 1 - first
    least, greatest = _extremes(keys, -LIMIT, LIMIT)
    low, high, mean_rank = _run_at(keys, n_keys, first, least, greatest)
    lower = low if mean_rank >= first else high
    low, high, mean_rank = _run_at(keys, n_keys, last, least, greatest)
    upper = high if mean_rank <= last else low
    return lower, upper


@routine
def _run_at(
    keys: Array, n_keys: float, rank: float, least: float, greatest: float
) -> tuple[float, float, float]:
    """Bounds (low, high] that hold just the keys equal to the one at `rank`, and their mean rank.

    Pivots are interpolated between `least` and `greatest`. An end that stays put has its weight
    halved, as in the Illinois method, so that a skewed spread of keys can't stall the search.
    """
    low, high, n_below, n_up_to = -LIMIT, LIMIT, 0.0, n_keys
    shortfall, excess = rank - 0.5, n_keys - rank + 0.5
    moved_high = moved_low = False
    while least < greatest and n_up_to - n_below > 1:
        pivot = least + (greatest - least) * (shortfall / (shortfall + excess))
        pivot = pivot if least <= pivot < greatest else least
        count = _count_up_to(keys, pivot)
        stalled = not n_below < count < n_up_to
        if count >= rank:
            high, greatest, n_up_to, excess = pivot, pivot, count, count - rank + 0.5
            shortfall *= 0.5 if moved_high else 1.0
        else:
            low, least, n_below, shortfall = pivot, pivot, count, rank - 0.5 - count
            excess *= 0.5 if moved_low else 1.0
        moved_high, moved_low = count >= rank, count < rank
        if stalled:
            least, greatest = _extremes(keys, low, high)
    return low, high, (n_below + 1 + n_up_to) / 2


@routine
def _count_up_to(keys: Array, pivot: float) -> float:
    count = 0
    for j in share(len(keys)):
        count += 1 if keys[at(j)] <= pivot else 0
    return team_sum(float(count))


@finite_routine
def _extremes(keys: Array, low: float, high: float) -> tuple[float, float]:
    """The least key above `low`, and the greatest up to `high`."""
    least = negated = ABSENT
    for j in share(len(keys)):
        least = min(least, keys[at(j)] if keys[at(j)] > low else ABSENT)
    for j in share(len(keys)):
        negated = min(negated, -keys[at(j)] if keys[at(j)] <= high else ABSENT)
    return team_min(least), -team_min(negated)
