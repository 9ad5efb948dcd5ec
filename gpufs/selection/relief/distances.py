"""Manhattan distances between a resample's rows, on columns scaled to their range in it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import fill, leader, routine, share, sync, team_kernel, team_sum
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import DenseTable
from gpufs.selection.moments import moments

FLAT = 1e-6  # a column with a smaller range counts as constant
SINGLE = 2.0**-24  # float32's relative rounding error


class Metric(NamedTuple):
    """Each is (n_resamples, n_features), with the columns grouped by kind."""

    scale: Array  # 1 / range; 1 for a categorical column, whose codes differ by 1 or more
    base: Array  # the minimum; for a categorical column, the difference made by a missing cell


class Scaled(NamedTuple):
    """Some of a table's columns, grouped by kind, with their part of its `Metric`."""

    X: Array
    n_plain: int
    n_numeric: int
    scale: Array
    base: Array


class Plain(NamedTuple):
    """The plain columns of a block, in the precision in which their distances are summed."""

    cells: Array
    scale: Array  # (n_resamples, n_plain or more)
    span: int  # columns that are summed in that precision


class Rough(NamedTuple):
    """What distances in float32 need. Each is off by at most its `amount`, plus a `share` of it."""

    scales: list[Array]  # for each block, (n_resamples, its plain columns) float32
    span: int  # columns that are summed in float32
    amount: Array  # (n_resamples,), from rounding the cells
    share: float  # from the arithmetic


class Lists(NamedTuple):
    """For each query, some places in `Batch.rows`."""

    places: Array  # (n_resamples, queries, room) int32, rising
    lengths: Array  # (n_resamples, queries) int64


class Target(NamedTuple):
    """Where a block of columns puts its part of the distances."""

    distances: Array  # (n_resamples, queries, room)
    first_query: int
    adds: bool  # whether earlier blocks have put theirs


def metric(batch: Batch) -> Metric:
    table, device, xp = batch.table, batch.device, batch.device.xp

    def of_block(block: DenseTable) -> Metric:
        shape = (batch.n_resamples, block.n_features)
        ranges = Metric(device.empty(shape), device.empty(shape))
        n_tasks = batch.n_resamples * -(-block.n_features // device.span)
        device.launch(_ranges, n_tasks, block.grouped, batch.drawn, device.span, ranges)
        return ranges

    result = Metric._make(table.join((block, of_block(block)) for block in table.blocks()))
    if table.n_indicators:
        drawn = xp.astype(batch.shared(moments).mean > 0.0, xp.float64)
        n_levels = table.merge_levels(drawn, xp.add)[:, table.n_numeric :]
        result.scale[:, table.n_numeric :] = 1.0
        result.base[:, table.n_numeric :] = 1.0 - 1.0 / xp.maximum(n_levels, 1.0)
    return result


def scaled(block: DenseTable, own: Metric) -> Scaled:
    return Scaled(block.grouped, block.n_plain, block.n_numeric, own.scale, own.base)


def scaled_blocks(batch: Batch) -> Iterator[tuple[DenseTable, Scaled]]:
    for block, own in batch.table.blocks_with(batch.shared(metric)):
        yield block, scaled(block, Metric._make(own))


def roughly(batch: Batch) -> Rough:
    device, span = batch.device, 2 * batch.device.cached_span
    scales, amounts = [], device.zeros((batch.n_resamples,))
    for block, columns in scaled_blocks(batch):
        _, centres = block.single
        scale = device.empty((batch.n_resamples, block.n_plain), "float32")
        device.launch(_rough_scales, batch.n_resamples, columns, centres, scale, amounts)
        scales.append(scale)
    n_terms = -(-min(span, batch.table.n_plain) // device.lanes)
    return Rough(scales, span, amounts, SINGLE * (n_terms + 4))


def distances(batch: Batch, queries: slice, rough: Rough | None = None) -> Array:
    """(n_resamples, queries, most_rows): from these places in `Batch.rows` to all of them.

    `queries` must start at a multiple of `Device.tile`. Entries for padding are undefined.
    """
    device, tile, n_queries = batch.device, batch.device.tile, queries.stop - queries.start
    result = device.empty((batch.n_resamples, n_queries, batch.most_rows))
    n_tasks = batch.n_resamples * -(-n_queries // tile) * -(-batch.most_rows // tile)
    scratch = Scratch((tile * tile,))
    for number, (block, columns) in enumerate(scaled_blocks(batch)):
        if rough:
            cells, _ = block.single
            kernel, plain = _rough_distances, Plain(cells, rough.scales[number], rough.span)
        else:
            kernel, plain = _distances, Plain(columns.X, columns.scale, device.cached_span)
        target = Target(result, queries.start, adds=number > 0)
        device.launch(kernel, n_tasks, columns, plain, batch.drawn, tile, target, scratch)
    return result


def listed_distances(batch: Batch, queries: slice, lists: Lists, into: Array = None) -> Array:
    """(n_resamples, queries, longest list): from each query to the places in its own list.

    Or they replace their entries in the result of `distances`, given as `into`.
    """
    device, result, by_place = batch.device, into, into is not None
    if not by_place:
        longest = int(device.xp.max(lists.lengths))
        result = device.empty((*lists.lengths.shape, max(1, longest)))
    n_tasks = batch.n_resamples * lists.lengths.shape[1]
    for number, (_, columns) in enumerate(scaled_blocks(batch)):
        target = Target(result, queries.start, adds=number > 0)
        device.launch(_listed_distances, n_tasks, columns, batch.rows, lists, by_place, target)
    return result


@team_kernel
def _rough_scales(
    b: int, slot: int, columns: Scaled, centres: Array, rough: Array, amounts: Array
) -> None:
    """A drawn cell lies within one range of the minimum, and two are rounded for a difference."""
    scale, base, out, sizes = columns.scale[b], columns.base[b], rough[b], 0.0
    for j in share(len(centres)):
        out[j] = scale[j]
        sizes += abs(base[j] - centres[j]) * scale[j] + 1
    sizes = team_sum(sizes)
    if leader():
        amounts[b] += 2 * SINGLE * sizes


@team_kernel
def _ranges(task: int, slot: int, X: Array, drawn: Drawn, span: int, out: Metric) -> None:
    rows, starts = drawn.rows, drawn.starts
    n_resamples = rows.shape[0]
    b, lo = task % n_resamples, task // n_resamples * span
    low, high = out.base[b, lo : lo + span], out.scale[b, lo : lo + span]
    last = starts[b, starts.shape[1] - 1] - 1
    fill(low, math.inf, len(low))
    fill(high, -math.inf, len(low))
    for i in range(0, last + 1, 4):
        x0, x1, x2, x3 = _four_rows(X, lo, lo + span, rows[b, : last + 1], i)
        for j in share(len(low)):
            ends = _widened(_widened((low[j], high[j]), x0[j]), x1[j])
            low[j], high[j] = _widened(_widened(ends, x2[j]), x3[j])
    for j in share(len(low)):
        width = high[j] - low[j]
        high[j] = 1 / width if width >= FLAT else 0.0


@routine
def _widened(ends: tuple[float, float], x: float) -> tuple[float, float]:
    """A comparison with NaN is false, which skips a missing cell."""
    return x if x < ends[0] else ends[0], x if x > ends[1] else ends[1]


@routine
def difference(x: float, y: float, scale: float, base: float, categorical: bool) -> float:
    """Between two cells of any column, either of which may be missing."""
    known = abs(x - y) * scale
    z = ((y if math.isnan(x) else x) - base) * scale
    unknown = z if z > 0.5 else 1 - z
    unknown = base if categorical else 1.0 if math.isnan(z) else unknown
    return unknown if math.isnan(known) else known if known < 1 else 1.0


@routine
def _mixed_distance(x: Array, y: Array, scale: Array, base: Array, n_numeric: int) -> float:
    """This lane's part of it, over columns of any kind."""
    total = 0.0
    for j in share(len(x)):
        total += difference(x[j], y[j], scale[j], base[j], j >= n_numeric)
    return total


@team_kernel
def _listed_distances(
    task: int,
    slot: int,
    columns: Scaled,
    all_rows: Array,
    lists: Lists,
    by_place: bool,
    target: Target,
) -> None:
    X, n_plain, n_numeric, scales, bases = columns
    result, first_query, adds = target
    b, q = divmod(task, result.shape[1])
    x, scale, base = X[all_rows[b, first_query + q]], scales[b], bases[b, n_plain:]
    for i in range(lists.lengths[b, q]):
        y = X[all_rows[b, lists.places[b, q, i]]]
        total = _mixed_distance(
            x[n_plain:], y[n_plain:], scale[n_plain:], base, n_numeric - n_plain
        )
        for j in share(n_plain):
            total += abs(x[j] - y[j]) * scale[j]
        total = team_sum(total)
        if leader():
            entry = lists.places[b, q, i] if by_place else i
            result[b, q, entry] = result[b, q, entry] + total if adds else total


@team_kernel
def _distances(
    task: int,
    slot: int,
    columns: Scaled,
    plain: Plain,
    drawn: Drawn,
    tile: int,
    target: Target,
    scratch: Array,
) -> None:
    """One tile, and its mirror image where that lies among the queries too."""
    X, n_plain, n_numeric, scales, bases = columns
    result, first_query, adds = target
    all_rows, starts, n_queries = drawn.rows, drawn.starts, result.shape[1]
    rest, across = divmod(task, (result.shape[2] + tile - 1) // tile)
    b, down = divmod(rest, (n_queries + tile - 1) // tile)
    n_rows = starts[b, starts.shape[1] - 1]
    top, left = first_query + down * tile, across * tile
    if top >= n_rows or left >= n_rows or first_query <= left < top:
        return
    queries = all_rows[b, top : min(top + tile, n_rows)]
    others = all_rows[b, left : min(left + tile, n_rows)]
    sums = scratch[slot]
    fill(sums, 0.0, tile * tile)
    sync()
    for lo in range(0, n_plain, plain.span):
        hi = min(lo + plain.span, n_plain)
        factors = plain.scale[b, lo:hi]
        for q in range(0, len(queries), 4):
            for o in range(q if top == left else 0, len(others), 4):
                from_rows = _four_rows(plain.cells, lo, hi, queries, q)
                to_rows = _four_rows(plain.cells, lo, hi, others, o)
                _add_plain(from_rows, to_rows, factors, sums, q * tile + o, tile)
    if n_plain < X.shape[1]:
        scale, base = scales[b, n_plain:], bases[b, n_plain:]
        for q in range(len(queries)):
            for o in range(q if top == left else 0, len(others)):
                x, y = X[queries[q], n_plain:], X[others[o], n_plain:]
                total = team_sum(_mixed_distance(x, y, scale, base, n_numeric - n_plain))
                if leader():
                    sums[q * tile + o] += total
    sync()
    for cell in share(tile * tile):
        q, o = cell // tile, cell % tile
        if q < len(queries) and o < len(others) and (top != left or q <= o):
            earlier = result[b, top - first_query + q, left + o] if adds else 0.0
            result[b, top - first_query + q, left + o] = distance = earlier + sums[cell]
            if top <= left + o < first_query + n_queries:
                result[b, left - first_query + o, top + q] = distance


_rough_distances = replace(_distances, variant="_rough")

Four = tuple[float, float, float, float]


@routine
def _four_rows(X: Array, lo: int, hi: int, rows: Array, i: int) -> tuple[Array, ...]:
    last = len(rows) - 1
    r0, r1, r2, r3 = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)], rows[min(i + 3, last)]
    return X[r0, lo:hi], X[r1, lo:hi], X[r2, lo:hi], X[r3, lo:hi]


@routine
def _add_gaps(sums: Four, x: float, y: Four, scale: float) -> Four:
    return (
        sums[0] + abs(x - y[0]) * scale,
        sums[1] + abs(x - y[1]) * scale,
        sums[2] + abs(x - y[2]) * scale,
        sums[3] + abs(x - y[3]) * scale,
    )


@routine
def _deposit(sums: Array, cell: int, four: Four) -> None:
    s0, s1, s2, s3 = team_sum(four[0]), team_sum(four[1]), team_sum(four[2]), team_sum(four[3])
    if leader():
        sums[cell] += s0
        sums[cell + 1] += s1
        sums[cell + 2] += s2
        sums[cell + 3] += s3


@routine
def _add_plain(
    queries: tuple[Array, ...],
    others: tuple[Array, ...],
    scale: Array,
    sums: Array,
    corner: int,
    tile: int,
) -> None:
    """Four queries against four rows, so that each cell loaded is used four times."""
    x0, x1, x2, x3 = queries
    y0, y1, y2, y3 = others
    zero = scale[0] - scale[0]  # in the cells' own precision
    s0 = s1 = s2 = s3 = (zero, zero, zero, zero)
    for j in share(len(scale)):
        y = (y0[j], y1[j], y2[j], y3[j])
        s0, s1 = _add_gaps(s0, x0[j], y, scale[j]), _add_gaps(s1, x1[j], y, scale[j])
        s2, s3 = _add_gaps(s2, x2[j], y, scale[j]), _add_gaps(s3, x3[j], y, scale[j])
    _deposit(sums, corner, s0)
    _deposit(sums, corner + tile, s1)
    _deposit(sums, corner + 2 * tile, s2)
    _deposit(sums, corner + 3 * tile, s3)
