"""Routines that find the highest of many 64-bit keys. No key may be below `LOWEST_KEY`."""

from gpufs.backend import Array
from gpufs.backend.kernels import (
    at,
    in_step,
    large_routine,
    routine,
    share,
    sync,
    team_count,
    team_max_key,
    team_sum,
)

LOWEST_KEY = -(2**63) + 1


@routine
def count_from(keys: Array, bar: int) -> int:
    """How many keys reach the bar."""
    n_reaching = 0
    for j in share(len(keys)):
        n_reaching += 1 if keys[j] >= bar else 0
    return int(team_sum(n_reaching))


@large_routine
def bar_for(keys: Array, wanted: int) -> int:
    """A bar that just `wanted` keys reach. If a tie forbids that, it is the tied key."""
    negated_low = high = LOWEST_KEY
    for j in share(len(keys)):
        negated_low, high = max(negated_low, -keys[j]), max(high, keys[j])
    low, high = -team_max_key(negated_low), team_max_key(high)
    while low < high:
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)  # rounded up, without overflow
        n_reaching = count_from(keys, middle)
        if n_reaching == wanted:
            return middle
        if n_reaching > wanted:
            low = middle
        else:
            high = middle - 1
    return low


@routine
def keep_highest(keys: Array, wanted: int, maxima: Array, held: Array, places: Array) -> None:
    """The highest keys go to the start of `held`, and their rising positions to that of `places`.

    The earlier of equal keys wins. `held` may be `keys` itself. `maxima` is scratch, with a length
    from `wanted` to `len(keys)`.
    """
    n_held = _shortlist(keys, _rough_bar(keys, wanted, maxima), held, places)
    bar = bar_for(held[:n_held], wanted)
    room_for_ties, n_kept = wanted - count_from(held[:n_held], bar + 1), 0
    for i in in_step(n_held):
        key, place = held[min(i, n_held - 1)], places[min(i, n_held - 1)]
        ties_before, n_ties = team_count(i < n_held and key == bar)
        is_kept = i < n_held and (key > bar or (key == bar and ties_before < room_for_ties))
        before, n_more = team_count(is_kept)
        if is_kept:
            held[at(n_kept + before)], places[at(n_kept + before)] = key, place
        n_kept, room_for_ties = n_kept + n_more, room_for_ties - n_ties
    sync()


@routine
def _rough_bar(keys: Array, wanted: int, maxima: Array) -> int:
    """One that `wanted` keys reach and seldom many more, from the maxima of interleaved groups."""
    sync()
    for group in share(len(maxima)):
        maxima[group] = keys[group]
    for start in range(len(maxima), len(keys), len(maxima)):
        stretch = keys[start : start + len(maxima)]
        for group in share(len(stretch)):
            maxima[group] = max(maxima[group], stretch[group])
    return bar_for(maxima, wanted)


@routine
def _shortlist(keys: Array, bar: int, held: Array, places: Array) -> int:
    n_held = 0
    for j in in_step(len(keys)):
        key = keys[at(j)] if j < len(keys) else LOWEST_KEY
        is_listed = j < len(keys) and key >= bar
        before, n_more = team_count(is_listed)
        if is_listed:
            held[at(n_held + before)], places[at(n_held + before)] = key, j
        n_held += n_more
    sync()
    return n_held


@routine
def select_best(keys: Array, floor: float, depth: int, order: Array, held: Array) -> int:
    """Fill `order` with up to `depth` positions whose keys exceed `floor`, and count them.

    Higher keys come first, and earlier positions among equals. `held` receives their keys.
    It is for one lane alone, and for a small depth.
    """
    n_held = 0
    for j in range(len(keys)):
        key = keys[j]
        if key > floor:
            n_held = min(n_held + 1, depth)
            place = n_held - 1
            while place > 0 and held[at(place - 1)] < key:
                held[at(place)], order[at(place)] = held[at(place - 1)], order[at(place - 1)]
                place -= 1
            held[at(place)], order[at(place)] = key, j
            if n_held == depth:
                floor = held[depth - 1]
    return n_held
