"""Means and sums of squares of every column in every resample."""

import math
from typing import NamedTuple

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import fill, routine, share, team_kernel
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import DenseTable

NOISE = 1e-24  # a between-class sum this far below the within-class one is rounding error


class Moments(NamedTuple):
    """Each is (n_resamples, columns of the design), over the cells that are present."""

    between: Array
    within: Array
    mean: Array
    count: Array


class ClassSums(NamedTuple):
    """Of one class, for each column of a chunk."""

    pivot: Array  # one of its own cells
    sums: Array  # of the cells less the pivot
    squares: Array  # of the same
    cells: Array  # how many are present


def moments(batch: Batch) -> Moments:
    by_block = ((block, _of_block(batch, block)) for block in batch.table.blocks())
    return Moments._make(batch.table.join(by_block))


def _of_block(batch: Batch, block: DenseTable) -> Moments:
    device, n_columns = batch.device, block.design.shape[1]
    result = Moments._make(device.empty((batch.n_resamples, n_columns)) for _ in Moments._fields)
    n_complete = block.n_plain if block.has_missing.any() else n_columns
    n_tasks = batch.n_resamples * -(-n_columns // device.span)
    scratch = Scratch((5, device.span))
    device.launch(_moments, n_tasks, block.design, n_complete, batch.drawn, result, scratch)
    return result


def sums_of_squares(batch: Batch) -> tuple[Array, Array]:
    """Between and within the classes, with the columns grouped by kind."""
    sums, merge, add = batch.shared(moments), batch.table.merge_levels, batch.device.xp.add
    return merge(sums.between, add), merge(sums.within, add)


def between_shares(batch: Batch) -> Array:
    """The share of each column's sum of squares that lies between the classes; 0 for a constant."""
    between, within = batch.shared(sums_of_squares)
    total = batch.device.xp.where(between > 0.0, between + within, 1.0)
    return batch.table.ungroup(between / total)


@team_kernel
def _moments(
    task: int, slot: int, X: Array, n_complete: int, drawn: Drawn, out: Moments, scratch: Array
) -> None:
    """One resample's chunk of columns.

    Each class is centred on one of its own cells. That keeps the sums of squares from cancelling,
    makes them exactly 0 for a constant, and lets no undrawn row touch them.
    """
    starts = drawn.starts
    n_resamples, span = starts.shape[0], scratch.shape[2]
    b, lo = task % n_resamples, task // n_resamples * span  # neighbouring tasks share columns
    hi = min(lo + span, X.shape[1])
    width = hi - lo
    origin, pivot = scratch[slot, 0], scratch[slot, 1]
    sums, squares, cells = scratch[slot, 2], scratch[slot, 3], scratch[slot, 4]
    own = ClassSums(pivot, sums, squares, cells)
    out_between, out_within = out.between[b, lo:hi], out.within[b, lo:hi]
    out_mean, out_count = out.mean[b, lo:hi], out.count[b, lo:hi]
    for j in share(width):
        origin[j] = out_between[j] = out_within[j] = out_mean[j] = out_count[j] = 0.0
    for c in range(starts.shape[1] - 1):
        if starts[b, c] == starts[b, c + 1]:
            continue
        sum_class(X, lo, hi, n_complete, drawn, b, c, own)
        for j in share(width):
            origin[j] = pivot[j] if out_count[j] == 0 else origin[j]
            pivot[j] -= origin[j]
        for j in share(width):  # merge this class into the classes before it
            shift = sums[j] / max(cells[j], 1.0)
            out_within[j] += max(squares[j] - sums[j] * shift, 0.0)
            pivot[j] += shift
        for j in share(width):
            gap = pivot[j] - out_mean[j]
            weight = cells[j] / max(out_count[j] + cells[j], 1.0)
            out_between[j] += gap * gap * weight * out_count[j]
            out_mean[j] += gap * weight
            out_count[j] += cells[j]
    for j in share(width):
        out_mean[j] += origin[j]
        out_between[j] = out_between[j] if out_between[j] > NOISE * out_within[j] else 0.0


@routine
def sum_class(
    X: Array, lo: int, hi: int, n_complete: int, drawn: Drawn, b: int, c: int, out: ClassSums
) -> None:
    """Of a class that resample `b` draws. The first `n_complete` columns have no missing cell."""
    members = drawn.rows[b, drawn.starts[b, c] : drawn.starts[b, c + 1]]
    draws = drawn.weights[b, drawn.starts[b, c] : drawn.starts[b, c + 1]]
    fill(out.sums, 0.0, hi - lo)
    fill(out.squares, 0.0, hi - lo)
    if hi <= n_complete:
        _sum_complete(X, lo, hi, members, draws, out)
    else:
        _sum_present(X, lo, hi, members, draws, out)


@routine
def _sum_complete(X: Array, lo: int, hi: int, members: Array, draws: Array, out: ClassSums) -> None:
    pivot, sums, squares, cells = out
    first, last = X[members[0], lo:hi], len(members) - 1
    total = draws[0]
    for i in range(1, last + 1, 4):  # four rows a pass, padded with weight 0
        x0, w0 = X[members[i], lo:hi], draws[i]
        x1, w1 = X[members[min(i + 1, last)], lo:hi], draws[i + 1] if i + 1 <= last else 0.0
        x2, w2 = X[members[min(i + 2, last)], lo:hi], draws[i + 2] if i + 2 <= last else 0.0
        x3, w3 = X[members[min(i + 3, last)], lo:hi], draws[i + 3] if i + 3 <= last else 0.0
        total += w0 + w1 + w2 + w3
        for j in share(hi - lo):
            d0, d1, d2, d3 = x0[j] - first[j], x1[j] - first[j], x2[j] - first[j], x3[j] - first[j]
            sums[j] += w0 * d0 + w1 * d1 + w2 * d2 + w3 * d3
            squares[j] += w0 * d0 * d0 + w1 * d1 * d1 + w2 * d2 * d2 + w3 * d3 * d3
    for j in share(hi - lo):
        pivot[j], cells[j] = first[j], total


@routine
def _sum_present(X: Array, lo: int, hi: int, members: Array, draws: Array, out: ClassSums) -> None:
    pivot, sums, squares, cells = out
    fill(pivot, 0.0, hi - lo)
    fill(cells, 0.0, hi - lo)
    for i in range(len(members)):
        x, draw = X[members[i], lo:hi], draws[i]
        for j in share(hi - lo):
            centre, seen, value = pivot[j], cells[j], x[j]
            weight = 0.0 if math.isnan(value) else draw
            value = centre if math.isnan(value) else value
            centre = value if seen == 0 else centre
            d = value - centre
            pivot[j], cells[j] = centre, seen + weight
            sums[j] += weight * d
            squares[j] += weight * d * d
