"""Every column's score statistic under a null model, from matrix products with the table.

The products are of columns less a centre that all the resamples share. Where that centre is so far
from a resample's cells that its sums would cancel, they are taken again about one of its own cells.
So are the sums of columns with missing cells, which count as the mean of the resample's others.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import at, fill, routine, share, team_kernel, team_sum
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import DenseTable
from gpufs.selection.moments import ClassSums, sum_class
from gpufs.selection.null_models import NullModel

DOUBTFUL = 1e-3  # a sum of squares that centring cuts to this share has lost too many digits
EXHAUSTED = 1e-9  # a column that the covariates leave less than this share of has nothing to add
NOISE = 1e-20  # a statistic below this is rounding error
TILES = 32  # in the device's memory. On a CPU, a tile's products then stay in the cache
FEWEST_RESAMPLES = 2  # for the products to repay a centred copy of the table


class Statistics(NamedTuple):
    """Each is (n_resamples, columns of the design). All but the first may be left empty."""

    statistic: Array
    score: Array  # U, of the first target and output
    variance: Array  # V, of the first output; 0 for a column with nothing to add
    total: Array  # the sum of squares about the mean
    count: Array  # the draws whose cell is present


class Weights(NamedTuple):
    """Several rows of weights for each resample. A row that all of them share is held once."""

    rows: Array  # (n_distinct, n_samples)
    places: Array  # (n_resamples, n_rows) int64: where each resample's are


class Problem(NamedTuple):
    """A `NullModel` on the device."""

    drawn: Drawn  # as one class, in the order of any walk
    linear: Weights  # of the cells: the draws, the residuals, and then the nuisance
    square: Weights  # of their squares: the draws, and then any curvature
    pulls: Array  # as in `RiskWalk`, or without columns
    gains: Array
    n_draws: Array  # (n_resamples,)
    scale: Array
    n_targets: int
    n_outputs: int


class Tile(NamedTuple):
    """The columns from `start` to `stop` of the design `X`, with any products."""

    X: Array
    n_complete: int  # the design's first columns, which have no missing cell
    start: int
    stop: int
    centres: Array  # one for each of the tile's columns, or none if there are no products
    linear: Array  # the distinct rows of `Problem.linear`, times the centred columns
    square: Array


class Chunk(NamedTuple):
    """One resample's rows for one task's columns."""

    X: Array
    lo: int
    hi: int
    rows: Array  # those that it draws
    pivot: Array  # for each column, what its cells are measured from
    filler: Array  # and what a missing one counts as, on that scale


class Sums(NamedTuple):
    """A task's scratch. The last axis of each runs over its columns."""

    linear: Array  # by the rows of `Problem.linear`
    square: Array  # by those of `Problem.square`. After the first row it becomes V's triangle
    spare: Array


def score_statistics(batch: Batch, null: NullModel, in_detail: bool = True) -> Statistics:
    """Without `in_detail`, only the statistic is filled in."""
    problem = _on_device(batch, null)
    by_block = ((own, _of_block(own, problem, in_detail)) for own in batch.table.blocks())
    found = list(batch.table.join(by_block))
    return Statistics._make(
        found + [batch.device.empty((0, 0))] * (len(Statistics._fields) - len(found))
    )


def _on_device(batch: Batch, null: NullModel) -> Problem:
    device, put, counts = batch.device, batch.device.put, batch.resamples.counts
    n_resamples, n_targets, n_outputs, n_samples = null.residuals.shape
    order = null.walk.order if null.walk else np.argsort(counts == 0, axis=1, kind="stable")
    ends = np.outer(np.count_nonzero(counts, axis=1), [0, 1])
    draws = np.take_along_axis(counts, order, axis=1)
    flat = [part.reshape(n_resamples, -1, n_samples) for part in (null.residuals, null.nuisance)]
    curvature = [] if null.curvature is None else [null.curvature]
    no_walk = np.empty((n_resamples, 0))
    return Problem(
        Drawn(put(order, "int64"), put(draws, "float64"), put(ends, "int64")),
        linear=_distinct(device, np.concatenate([counts[:, None], *flat], axis=1)),
        square=_distinct(device, np.concatenate([counts[:, None], *curvature], axis=1)),
        pulls=put(null.walk.pulls if null.walk else no_walk),
        gains=put(null.walk.gains if null.walk else no_walk),
        n_draws=put(counts.sum(axis=1), "float64"),
        scale=put(null.scale, "float64"),
        n_targets=n_targets,
        n_outputs=n_outputs,
    )


def _distinct(device: Device, weights: np.ndarray) -> Weights:
    """From (n_resamples, n_rows, n_samples)."""
    is_shared = np.all(weights == weights[:1], axis=(0, 2))
    is_held = ~is_shared | (np.arange(len(weights)) == 0)[:, None]
    numbers = np.cumsum(is_held).reshape(is_held.shape) - 1
    places = np.where(is_held, numbers, numbers[0])
    return Weights(device.put(weights[is_held], "float64"), device.put(places, "int64"))


def _of_block(block: DenseTable, problem: Problem, in_detail: bool) -> list[Array]:
    device, X = block.device, block.design
    (n_resamples, n_linear), n_columns = problem.linear.places.shape, X.shape[1]
    n_wanted = len(Statistics._fields) if in_detail else 1
    wanted = [device.empty((n_resamples, n_columns)) for _ in range(n_wanted)]
    out = Statistics._make(wanted + [device.empty((0, 0))] * (len(Statistics._fields) - n_wanted))
    n_complete = block.n_plain if block.has_missing.any() else n_columns
    n_multiplied = n_complete if n_resamples >= FEWEST_RESAMPLES else 0
    n_square = 1 + math.comb(problem.n_outputs + 1, 2)
    scratch = Sums._make(Scratch((n, device.span)) for n in (n_linear, n_square, 5))

    def finish(start: int, stop: int, *products: Array) -> None:
        n_tasks = n_resamples * -(-(stop - start) // device.span)
        device.launch(
            _test, n_tasks, Tile(X, n_complete, start, stop, *products), problem, out, scratch
        )

    def by_products(chunks: slice) -> None:
        start, stop = chunks.start * device.span, min(chunks.stop * device.span, n_multiplied)
        finish(start, stop, *_products(device, X, start, stop, problem))

    n_rows = 2 * block.n_samples + problem.linear.rows.shape[0] + problem.square.rows.shape[0]
    n_chunks, chunk_bytes = -(-n_multiplied // device.span), 8 * n_rows * device.span
    list(device.in_blocks(by_products, n_chunks, TILES * chunk_bytes))
    if n_multiplied < n_columns:
        finish(n_multiplied, n_columns, device.empty((0,)), *[device.empty((0, 0))] * 2)
    return wanted


def _products(
    device: Device, X: Array, start: int, stop: int, problem: Problem
) -> tuple[Array, Array, Array]:
    """The last three fields of a `Tile`."""
    centres = device.empty((stop - start,))
    centred, squared = (device.empty((X.shape[0], stop - start)) for _ in range(2))
    n_tasks = -(-(stop - start) // device.span)
    device.launch(_centre, n_tasks, X, start, device.span, problem.drawn, centres, centred, squared)
    return centres, problem.linear.rows @ centred, problem.square.rows @ squared


@team_kernel
def _centre(
    task: int,
    slot: int,
    X: Array,
    start: int,
    span: int,
    drawn: Drawn,
    all_centres: Array,
    centred: Array,
    squared: Array,
) -> None:
    """A centre is the median of three cells that the first resample draws."""
    lo, last = task * span, drawn.starts[0, 1] - 1
    centres, rows = all_centres[lo : lo + span], drawn.rows[0]
    for j in share(len(centres)):
        column = start + lo + j
        a, b, c = X[rows[0], column], X[rows[last // 2], column], X[rows[last], column]
        centres[j] = max(min(a, b), min(max(a, b), c))
    for i in range(X.shape[0]):
        cells, gaps, squares = X[i, start + lo :], centred[i, lo:], squared[i, lo:]
        for j in share(len(centres)):
            gap = cells[j] - centres[j]
            gaps[j], squares[j] = gap, gap * gap


@team_kernel
def _test(
    task: int, slot: int, tile: Tile, problem: Problem, out: Statistics, scratch: Sums
) -> None:
    """One resample's chunk of columns."""
    drawn, n_resamples, span = problem.drawn, len(problem.scale), scratch.spare.shape[2]
    b, offset = task % n_resamples, task // n_resamples * span  # neighbours share columns
    lo = tile.start + offset
    hi = min(lo + span, tile.stop)
    width = hi - lo
    linear, square, spare = scratch.linear[slot], scratch.square[slot], scratch.spare[slot]
    pivot, filler, count, total, mean = spare[0], spare[1], spare[2], spare[3], spare[4]
    chunk = Chunk(tile.X, lo, hi, drawn.rows[b, : drawn.starts[b, 1]], pivot, filler)

    is_sound = False
    if len(tile.centres):
        _copy(tile.centres[offset:], pivot, width)
        fill(count, problem.n_draws[b], width)
        for row in range(problem.linear.places.shape[1]):
            _copy(tile.linear[problem.linear.places[b, row], offset:], linear[row], width)
        for row in range(problem.square.places.shape[1]):
            _copy(tile.square[problem.square.places[b, row], offset:], square[row], width)
        is_sound = _total(linear[0], square[0], problem.n_draws[b], total, width)
    if not is_sound:
        own = ClassSums(pivot, linear[0], square[0], count)
        sum_class(tile.X, lo, hi, tile.n_complete, drawn, b, 0, own)
        _fill_gaps(own, problem.n_draws[b], filler, width)
        _sum_again(chunk, problem.linear, b, False, linear)
        _sum_again(chunk, problem.square, b, True, square)
        _total(linear[0], square[0], problem.n_draws[b], total, width)

    if problem.pulls.shape[1]:
        _walk(chunk, problem.pulls[b], problem.gains[b], mean, square[1])
    elif problem.square.places.shape[1] == 1:
        _copy(total, square[1], width)
    _take_out_nuisance(linear[1 + problem.n_targets * problem.n_outputs :], problem, square, width)
    _solve(linear[1:], square[1:], total, problem, b, out.statistic[b, lo:hi])
    if len(out.total):
        _copy(linear[1], out.score[b, lo:hi], width)
        _copy(total, out.total[b, lo:hi], width)
        _copy(count, out.count[b, lo:hi], width)
        variance, own_variance = out.variance[b, lo:hi], square[1]
        for j in share(width):
            variance[j] = own_variance[j] if own_variance[j] < math.inf else 0.0


@routine
def _copy(source: Array, target: Array, width: int) -> None:
    for j in share(width):
        target[j] = source[j]


@routine
def _total(sums: Array, squares: Array, n_draws: float, total: Array, width: int) -> bool:
    """Fill in the sums of squares about the mean, and tell whether all can be trusted."""
    n_doubtful, per_draw = 0.0, 1 / n_draws
    for j in share(width):
        total[j] = squares[j] - sums[j] * sums[j] * per_draw
        n_doubtful += 1.0 if total[j] < DOUBTFUL * squares[j] else 0.0
    return team_sum(n_doubtful) == 0


@routine
def _fill_gaps(own: ClassSums, n_draws: float, filler: Array, width: int) -> None:
    """Set each column's filler to its mean, and add the missing cells to its sums as that."""
    for j in share(width):
        filler[j] = own.sums[j] / max(own.cells[j], 1.0)
        added = (n_draws - own.cells[j]) * filler[j]
        own.sums[j] += added
        own.squares[j] += added * filler[j]


@routine
def _cell(value: float, pivot: float, filler: float) -> float:
    return filler if math.isnan(value) else value - pivot


@routine
def _weighted(chunk: Chunk, i: int, weights: Array) -> tuple[Array, float]:
    """The `i`th drawn row, and that sample's weight. Past the end, the weight is 0."""
    row = at(chunk.rows[at(min(i, len(chunk.rows) - 1))])
    return chunk.X[row, chunk.lo : chunk.hi], weights[row] if i < len(chunk.rows) else 0.0


@routine
def _sum_again(chunk: Chunk, weights: Weights, b: int, is_squared: bool, out: Array) -> None:
    """The products of one resample's weights, bar the first row, with cells or their squares."""
    pivot, filler, width = chunk.pivot, chunk.filler, chunk.hi - chunk.lo
    for row in range(1, weights.places.shape[1]):
        own, sums = weights.rows[weights.places[b, row]], out[row]
        fill(sums, 0.0, width)
        for i in range(0, len(chunk.rows), 4):  # four rows a pass
            (x0, w0), (x1, w1) = _weighted(chunk, i, own), _weighted(chunk, i + 1, own)
            (x2, w2), (x3, w3) = _weighted(chunk, i + 2, own), _weighted(chunk, i + 3, own)
            for j in share(width):
                d0, d1 = _cell(x0[j], pivot[j], filler[j]), _cell(x1[j], pivot[j], filler[j])
                d2, d3 = _cell(x2[j], pivot[j], filler[j]), _cell(x3[j], pivot[j], filler[j])
                if is_squared:
                    d0, d1, d2, d3 = d0 * d0, d1 * d1, d2 * d2, d3 * d3
                sums[j] += w0 * d0 + w1 * d1 + w2 * d2 + w3 * d3


@routine
def _visit(chunk: Chunk, i: int, pulls: Array, gains: Array) -> tuple[Array, float, float]:
    cells, pull = _weighted(chunk, i, pulls)
    return cells, pull, _weighted(chunk, i, gains)[1]


@routine
def _walk(chunk: Chunk, pulls: Array, gains: Array, means: Array, information: Array) -> None:
    """See `RiskWalk`."""
    pivot, filler, width = chunk.pivot, chunk.filler, chunk.hi - chunk.lo
    fill(means, 0.0, width)
    fill(information, 0.0, width)
    for i in range(0, len(chunk.rows), 4):  # four rows a pass
        x0, p0, g0 = _visit(chunk, i, pulls, gains)
        x1, p1, g1 = _visit(chunk, i + 1, pulls, gains)
        x2, p2, g2 = _visit(chunk, i + 2, pulls, gains)
        x3, p3, g3 = _visit(chunk, i + 3, pulls, gains)
        for j in share(width):
            centre, gap, state = pivot[j], filler[j], (means[j], information[j])
            state = _stepped(state, _cell(x0[j], centre, gap), p0, g0)
            state = _stepped(state, _cell(x1[j], centre, gap), p1, g1)
            state = _stepped(state, _cell(x2[j], centre, gap), p2, g2)
            means[j], information[j] = _stepped(state, _cell(x3[j], centre, gap), p3, g3)


@routine
def _stepped(
    state: tuple[float, float], value: float, pull: float, gain: float
) -> tuple[float, float]:
    mean, information = state
    gap = value - mean
    return mean + pull * gap, information + gain * gap * gap


@routine
def _in_triangle(row: int, column: int) -> int:
    return row * (row + 1) // 2 + column


@routine
def _take_out_nuisance(nuisance: Array, problem: Problem, square: Array, width: int) -> None:
    for first in range(0, len(nuisance), problem.n_outputs):
        for k in range(problem.n_outputs):
            for m in range(k + 1):
                left, right = nuisance[first + k], nuisance[first + m]
                variance = square[1 + _in_triangle(k, m)]
                for j in share(width):
                    variance[j] -= left[j] * right[j]


@routine
def _solve(U: Array, V: Array, total: Array, problem: Problem, b: int, statistic: Array) -> None:
    """The statistic, by elimination. An output that has no variance left is given infinity."""
    n_outputs, width = problem.n_outputs, len(statistic)
    fill(statistic, 0.0, width)
    for k in range(n_outputs):
        pivot = V[_in_triangle(k, k)]
        for j in share(width):
            pivot[j] = pivot[j] if pivot[j] > EXHAUSTED * total[j] > 0 else math.inf
        for first in range(0, problem.n_targets * n_outputs, n_outputs):
            score = U[first + k]
            for j in share(width):
                statistic[j] += score[j] * (score[j] / pivot[j])
            for m in range(k + 1, n_outputs):
                _eliminate(U[first + m], V[_in_triangle(m, k)], pivot, score, width)
        for m in range(k + 1, n_outputs):
            for n in range(k + 1, m + 1):
                link, other = V[_in_triangle(m, k)], V[_in_triangle(n, k)]
                _eliminate(V[_in_triangle(m, n)], link, pivot, other, width)
    scale = problem.scale[b]
    for j in share(width):
        statistic[j] = scale * statistic[j] if statistic[j] > NOISE else 0.0


@routine
def _eliminate(target: Array, link: Array, pivot: Array, source: Array, width: int) -> None:
    for j in share(width):
        target[j] -= link[j] / pivot[j] * source[j]
