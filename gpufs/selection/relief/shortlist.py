"""For tall tables: the few rows that can be a query's neighbours, found in 16-bit arithmetic.

Cells are rounded to steps of their column's range, and levels become indicators. Each row carries
a bound on what that can do to a distance, so no neighbour, nor any row tied with one, is lost.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, fill, kernel, routine, share, sync, team_kernel
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import Table
from gpufs.selection.highest import select_best
from gpufs.selection.relief.distances import Lists, Scaled, metric, scaled

TALL = 1000  # rows from which a shortlist pays
STEPS = 1022  # in a column's range
HALF = STEPS // 2
RUN = 64  # columns whose steps can be summed in 16 bits
CHUNK = 512  # rows that lie side by side
QUERIES = 16  # in one task
GLANCE = 64  # rows ruled out at once
MOST_COLUMNS = 2**31 // (2 * STEPS) - 8  # whose distances fit 32 bits


class Rounded(NamedTuple):
    """The places of `Batch.rows`, padded to whole chunks."""

    cells: Array  # (n_resamples, chunks, columns * CHUNK) uint16
    sizes: Array  # (n_resamples, places) int32: a row's summed cells, plus its error
    errors: Array  # (n_resamples, places) int32: the most that a row can misstate a distance by


def rounded_columns(table: Table) -> int:
    return -(-(table.n_numeric + table.n_indicators) // 8) * 8


def pays(batch: Batch, n_neighbors: int) -> bool:
    """Whether a shortlist is quicker than all the exact distances."""
    table = batch.table
    narrow = rounded_columns(table) <= min(
        8 * (table.n_features + 1), batch.most_rows // 2, MOST_COLUMNS
    )
    return narrow and batch.most_rows >= max(TALL, 25 * n_neighbors * batch.n_classes)


def rounded(batch: Batch) -> Rounded:
    """It holds all columns for each resample, which `pays` allows for narrow tables alone."""
    table, device = batch.table.all_columns(), batch.device
    n_resamples, n_chunks = batch.n_resamples, -(-batch.most_rows // CHUNK)
    result = Rounded(
        cells=device.zeros((n_resamples, n_chunks, rounded_columns(table) * CHUNK), "uint16"),
        sizes=device.zeros((n_resamples, n_chunks * CHUNK), "int32"),
        errors=device.zeros((n_resamples, n_chunks * CHUNK), "int32"),
    )
    columns = scaled(table, batch.shared(metric))
    first_indicators = device.put(table.first_indicators)
    n_tasks = n_resamples * batch.most_rows
    device.launch(_round, n_tasks, columns, first_indicators, batch.rows, result)
    return result


def shortlist(batch: Batch, queries: slice, n_neighbors: int) -> Lists:
    """For these places in `Batch.rows`, lists that have room for all the rows."""
    device, rows = batch.device, batch.shared(rounded)
    n_resamples, n_queries = batch.n_resamples, queries.stop - queries.start
    lists = Lists(
        places=device.empty((n_resamples, n_queries, rows.sizes.shape[1]), "int32"),
        lengths=device.zeros((n_resamples, n_queries), "int64"),
    )
    aligned, sums = Scratch((8 * CHUNK,), "uint16"), Scratch((QUERIES * CHUNK,), "uint16")
    n_tasks = n_resamples * -(-n_queries // QUERIES) * rows.cells.shape[1]
    device.launch(_bound, n_tasks, rows, queries.start, lists.places, aligned, sums)
    least = Scratch((64 * (n_neighbors // 8 + 1),), "int32")
    best = Scratch((2, n_neighbors + 1), "int32")  # one more, since a query finds itself
    n_tasks = n_resamples * n_queries
    device.launch(_list, n_tasks, batch.drawn, rows.errors, queries.start, lists, least, best)
    return lists


@kernel
def _round(
    task: int, slot: int, columns: Scaled, first_indicators: Array, rows: Array, out: Rounded
) -> None:
    """One row. A missing level sets no indicator, which is off by half a range at most."""
    b, place = divmod(task, rows.shape[1])
    x, scale, base = columns.X[rows[b, place]], columns.scale[b], columns.base[b]
    cells, own, n_numeric = out.cells[b, place // CHUNK], place % CHUNK, columns.n_numeric
    size, error = 0, 2.0  # to spare, for rounding and for ties
    for j in range(n_numeric):
        if math.isnan(x[j]):  # half a range further from everything than the middle is
            cells[j * CHUNK + own] = HALF
            size += STEPS
        else:
            exact = (x[j] - base[j]) * scale[j] * STEPS
            cells[j * CHUNK + own] = steps = int(exact + 0.5)
            size, error = size + steps, error + abs(exact - steps)
    for j in range(n_numeric, len(x)):
        if math.isnan(x[j]):
            error += HALF
        else:
            cells[(first_indicators[j - n_numeric] + int(x[j])) * CHUNK + own] = HALF
            size += HALF
    out.sizes[b, place], out.errors[b, place] = size + int(error), int(error)


@routine
def _eight(cells: Array, i: int) -> tuple[int, ...]:
    """Place `i` in eight consecutive columns of a chunk."""
    return (
        cells[at(i)],
        cells[at(i + CHUNK)],
        cells[at(i + 2 * CHUNK)],
        cells[at(i + 3 * CHUNK)],
        cells[at(i + 4 * CHUNK)],
        cells[at(i + 5 * CHUNK)],
        cells[at(i + 6 * CHUNK)],
        cells[at(i + 7 * CHUNK)],
    )


@routine
def _overlap(x: tuple[int, ...], y: tuple[int, ...]) -> int:
    low = min(x[0], y[0]) + min(x[1], y[1]) + min(x[2], y[2]) + min(x[3], y[3])
    return low + min(x[4], y[4]) + min(x[5], y[5]) + min(x[6], y[6]) + min(x[7], y[7])


@team_kernel
def _bound(
    task: int,
    slot: int,
    rows: Rounded,
    first_query: int,
    bounds: Array,
    all_aligned: Array,
    all_sums: Array,
) -> None:
    """Upper bounds on the distances from some queries to a chunk, less each query's own size.

    |x - y| is x + y - 2 min(x, y), and a minimum is the cheaper to sum. Eight columns at a time
    are copied to scratch, where vectors do not straddle cache lines.
    """
    cells, sizes = rows.cells, rows.sizes
    n_tiles = (bounds.shape[1] + QUERIES - 1) // QUERIES
    rest, top = task // n_tiles, task % n_tiles * QUERIES  # neighbouring tasks share a chunk
    b, chunk = divmod(rest, cells.shape[1])
    lo, n_queries = chunk * CHUNK, min(QUERIES, bounds.shape[1] - top)
    aligned, sums, size = all_aligned[slot], all_sums[slot], sizes[b, lo : lo + CHUNK]
    for run in range(0, cells.shape[2], RUN * CHUNK):
        fill(sums, 0, QUERIES * CHUNK)
        for start in range(run, min(run + RUN * CHUNK, cells.shape[2]), 8 * CHUNK):
            for i in share(8 * CHUNK):
                aligned[at(i)] = cells[b, chunk, at(start + i)]
            sync()
            for q in range(0, n_queries, 2):  # `first_query` is even, so both share a chunk
                place = first_query + top + q
                own, offset = cells[b, at(place // CHUNK)], start + place % CHUNK
                one, other = _eight(own, offset), _eight(own, offset + 1)
                for i in share(CHUNK):
                    y = _eight(aligned, i)
                    sums[at(q * CHUNK + i)] += _overlap(one, y)
                    sums[at(q * CHUNK + CHUNK + i)] += _overlap(other, y)
            sync()
        for q in range(n_queries):
            out = bounds[b, top + q, lo : lo + CHUNK]
            for i in share(CHUNK):
                overlap = np.int32(sums[at(q * CHUNK + i)])
                out[at(i)] = (out[at(i)] if run else size[at(i)]) - 2 * overlap
        sync()


@routine
def _reach(upper: Array, least: Array, order: Array, held: Array) -> int:
    """A bound that `len(held)` entries of `upper` stay within, or all if there are fewer.

    Taking it from the minima of interleaved groups costs a fraction of an exact selection.
    """
    n_groups = min(len(least), len(upper))
    for i in range(n_groups):
        least[at(i)] = -upper[at(i)]
    for start in range(n_groups, len(upper), len(least)):
        for i in range(min(n_groups, len(upper) - start)):
            least[at(i)] = max(least[at(i)], np.int32(-upper[at(start + i)]))
    return -held[select_best(least[:n_groups], -(2**31), len(held), order, held) - 1]


@kernel
def _list(
    task: int,
    slot: int,
    drawn: Drawn,
    all_errors: Array,
    first_query: int,
    lists: Lists,
    least: Array,
    best: Array,
) -> None:
    """Replace one query's upper bounds by the places whose lower bounds are within reach."""
    bounds, lengths = lists
    weights, starts = drawn.weights, drawn.starts
    b, q = divmod(task, bounds.shape[1])
    query, upper, errors, found = first_query + q, bounds[b, q], all_errors[b], 0
    for c in range(starts.shape[1] - 1):
        lo, hi = starts[b, c], starts[b, c + 1]
        if lo == hi or weights[b, query] == 0:
            continue
        limit = _reach(upper[lo:hi], least[slot], best[slot, 0], best[slot, 1]) + 2 * errors[query]
        for start in range(lo, hi, GLANCE):
            lowest = np.int32(2**31 - 1 if start + GLANCE <= hi else -(2**31))
            for i in range(GLANCE if start + GLANCE <= hi else 0):
                lowest = min(lowest, np.int32(upper[at(start + i)] - 2 * errors[at(start + i)]))
            for i in range(start, min(start + GLANCE, hi) if lowest <= limit else start):
                near = upper[at(i)] - 2 * errors[at(i)] <= limit
                upper[at(found)] = i
                found += near
    lengths[b, q] = found
