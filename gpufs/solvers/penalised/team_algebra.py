"""Products, running sums and selections whose work is spread evenly over a team's lanes.

None takes a reduction for each row or column. Each routine waits for the writes before it, and
leaves its own visible to all lanes.
"""

import math

from gpufs.backend import Array
from gpufs.backend.kernels import (
    add_scaled,
    at,
    fill,
    finite_routine,
    large_routine,
    routine,
    share,
    sync,
    team_min,
    team_sum,
)

N_CHUNKS = 32  # of a serial pass: one for each lane of a warp
HALVINGS = 40


@routine
def own_dot(left: Array, right: Array, n: int) -> float:
    """A dot product that one lane works out alone."""
    total = 0.0
    for i in range(n):
        total += left[i] * right[i]
    return total


@routine
def multiply(matrix: Array, vector: Array, size: int, out: Array) -> None:
    """`matrix @ vector`, for the first `size` rows and columns."""
    sync()
    for a in share(size):
        out[a] = own_dot(matrix[a], vector, size)
    sync()


@large_routine
def combine_rows(matrix: Array, vector: Array, n_rows: int, width: int, out: Array) -> None:
    """`vector @ matrix`, for its first rows and columns. Four rows are added at a time."""
    sync()
    fill(out, 0.0, width)
    for a in range(0, n_rows - 3, 4):
        x0, x1, x2, x3 = matrix[a], matrix[a + 1], matrix[a + 2], matrix[a + 3]
        w0, w1, w2, w3 = vector[a], vector[a + 1], vector[a + 2], vector[a + 3]
        for i in share(width):
            out[i] += w0 * x0[i] + w1 * x1[i] + w2 * x2[i] + w3 * x3[i]
    for a in range(n_rows - n_rows % 4, n_rows):
        add_scaled(out, vector[a], matrix[a], width)
    sync()


@large_routine
def accumulate(values: Array, n: int, backwards: bool, totals: Array) -> None:
    """Replace values by their running sums. `totals` is scratch for `N_CHUNKS` numbers."""
    n_chunks = min(N_CHUNKS, int(math.sqrt(n)))
    width = (n + n_chunks - 1) // n_chunks
    sync()
    for chunk in share(n_chunks):
        total = 0.0
        for step in range(chunk * width, min((chunk + 1) * width, n)):
            i = at(n - 1 - step if backwards else step)
            total += values[i]
            values[i] = total
        totals[chunk] = total
    sync()
    for chunk in share(n_chunks):
        before = 0.0
        for earlier in range(chunk):
            before += totals[earlier]
        for step in range(chunk * width, min((chunk + 1) * width, n)):
            values[at(n - 1 - step if backwards else step)] += before
    sync()


@finite_routine
def largest(values: Array) -> float:
    most = -1e300
    for i in share(len(values)):
        most = max(most, values[i])
    return -team_min(-most)


@finite_routine
def largest_size(values: Array) -> float:
    most = 0.0
    for i in share(len(values)):
        most = max(most, abs(values[i]))
    return -team_min(-most)


@routine
def count_above(values: Array, bar: float) -> int:
    n_above = 0
    for i in share(len(values)):
        n_above += 1 if values[i] > bar else 0
    return int(team_sum(n_above))


@large_routine
def bar_for(values: Array, most: int, low: float, high: float) -> float:
    """A bar of at least `low` that nearly `most` of the values exceed. None exceeds `high`.

    More than `most` exceed it only if they tie for the first place.
    """
    if count_above(values, low) <= most:
        return low
    any_above = False
    for _ in range(HALVINGS):
        middle = 0.5 * (low + high)
        n_above = count_above(values, middle)
        if n_above > most:
            low = middle
        elif 4 * n_above >= 3 * most:
            return middle
        else:
            high, any_above = middle, n_above > 0
    return high if any_above else low


@large_routine
def list_above(values: Array, bar: float, out: Array, counts: Array) -> int:
    """Fill `out` with the positions of values above the bar, as far as it has room; count them.

    `counts` is scratch for `N_CHUNKS` integers.
    """
    width = (len(values) + N_CHUNKS - 1) // N_CHUNKS
    sync()
    for chunk in share(N_CHUNKS):
        own, n_above = values[chunk * width : (chunk + 1) * width], 0
        for i in range(len(own)):
            n_above += 1 if own[i] > bar else 0
        counts[chunk] = n_above
    sync()
    for chunk in share(N_CHUNKS):
        own, place = values[chunk * width : (chunk + 1) * width], 0
        for earlier in range(chunk):
            place += counts[earlier]
        end, i = min(place + counts[chunk], len(out)), 0
        while place < end:
            if own[at(i)] > bar:
                out[at(place)] = chunk * width + i
                place += 1
            i += 1
    total = 0
    for chunk in range(N_CHUNKS):
        total += counts[chunk]
    sync()
    return min(total, len(out))
