"""Fayyad and Irani's MDL discretisation, and the scores of each column's table against the class.

Cuts are kept as bits over a column's sorted positions (`Table.sorted_blocks`): a set bit starts a
bin. A categorical column has one bin for each level drawn. The impurity of some rows is their
number times their class entropy, and a cut's cost is the impurity of its two sides.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel, routine
from gpufs.core.batch import Batch
from gpufs.core.table import SortedColumns
from gpufs.selection.entropy.class_counts import (
    IMPURITY,
    Packing,
    accumulate,
    describe,
    n_log_n,
    pack,
    read,
)

LN2 = math.log(2)
CUT_TIE = 1e-12  # cuts whose entropies are this close, in bits, are tied
TINY = 1e-6  # a table margin with less n ln n mass than this carries no information
NO_GAIN = 1e-13  # a gain per row below this is rounding error
LONG = 32  # candidates in a segment, from which it may pay to rule out stretches of them
STRETCH = 0.6  # a stretch's impurity, as a share of the least gain that could be accepted
INFO_GAIN, GAIN_RATIO, CHI_SQUARE, UNCERTAINTY = range(4)


class Bins(NamedTuple):
    cuts: Array  # (n_resamples, n_features, words) uint64
    n_bins: Array  # (n_resamples, n_features) int32; 0 for a column that has no cut
    scores: Array  # (4, n_resamples, n_features), in the order of the constants above


class Penalties(NamedTuple):
    """What MDL charges for a cut, in fixed point."""

    by_cuts: Array  # for choosing among that many
    by_classes: Array  # for a segment that holds that many


class Totals(NamedTuple):
    class_sizes: Array  # (n_resamples, n_classes)
    f: Array  # n ln n, up to the most draws


class Workspace(NamedTuple):
    running: Array  # (words, n_samples + 1) int64: packed counts along the column
    lists: Array  # (3, n_samples + 2) uint32: its points, a stack of ends, and the cuts tried
    sides: Array  # (2, n_samples + 2) int64: their costs, and the upper sides of those


class Trials(NamedTuple):
    """The cuts that are tried in a segment."""

    places: Array  # among the segment's points
    costs: Array
    upper: Array  # the upper side's part of the cost


def discretise(batch: Batch) -> Bins:
    """Cut and score every column."""
    table, device = batch.table, batch.device
    shape = (batch.n_resamples, table.n_features)
    cuts = device.zeros((*shape, -(-table.n_samples // 64)), "uint64")
    bins = Bins(cuts, device.zeros(shape, "int32"), device.zeros((4, *shape)))
    packing, categorical = pack(batch), device.put(table.categorical)
    n_cuts = np.arange(table.n_samples + 1.0).clip(1)
    k = np.arange(batch.n_classes + 1.0).clip(1)
    penalties = Penalties(
        by_cuts=device.put(np.log(n_cuts) * packing.unit),
        by_classes=device.put((k * math.log(3) + np.log1p(-2 * 3.0**-k)) * packing.unit),
    )
    totals = Totals(batch.class_sizes, device.put(n_log_n(batch.most_draws)))
    work = Workspace(
        running=Scratch((packing.steps.shape[1], table.n_samples + 1), "int64"),
        lists=Scratch((3, table.n_samples + 2), "uint32"),
        sides=Scratch((2, table.n_samples + 2), "int64"),
    )
    for columns in table.sorted_blocks():
        n_tasks = batch.n_resamples * columns.entries.shape[0]
        device.launch(
            _discretise, n_tasks, columns, categorical, totals, packing, penalties, bins, work
        )
    return bins


@routine
def xlogx(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@routine
def _try_all(impurity: Array, counts: Array, points: Array, costs: Array) -> int:
    """The least cost of a cut in a segment whose classes share one field. `costs` gets them all."""
    start, end = counts[points[0]], counts[points[at(len(points) - 1)]]
    least = impurity[at(end - start)]
    i, middle = 0, counts[points[1]]
    while middle != end:  # a counted loop would be compiled to slower vector gathers
        costs[at(i)] = cost = impurity[at(middle - start)] + impurity[at(end - middle)]
        least = min(least, cost)
        i += 1
        middle = counts[points[at(i + 1)]]
    return least


@routine
def _try_promising(
    table: Array,
    fields: Array,
    running: Array,
    points: Array,
    bar: int,
    tie: int,
    stride: int,
    trials: Trials,
) -> int:
    """The least cost of a cut, if under `bar`. `trials` gets all the cuts tied with it.

    A first round tries every `stride`-th cut. More rows never lower an impurity, so each cut
    between two of those costs at least the lower side of the one plus the upper side of the other.
    The second round passes over the stretches that this rules out.
    """
    tried, costs, upper = trials
    n_cuts, n_tried = len(points) - 2, 0
    lo, hi = points[0], points[at(n_cuts + 1)]
    while (n_tried - 1) * stride + 1 < n_cuts:
        tried[at(n_tried)] = min(1 + n_tried * stride, n_cuts)
        n_tried += 1
    while True:
        for i in range(n_tried):
            costs[i] = upper[i] = 0
        for field in range(len(table)):
            counts, impurity = running[at(fields[field, 0])], table[field]
            start, shift, mask = counts[lo], fields[field, 1] & 63, fields[field, 2]
            total = at(read(running, fields, field, lo, hi))
            for i in range(n_tried):
                below = at(counts[points[tried[i]]] - start >> shift & mask)
                above = impurity[total - below]
                costs[i] += impurity[below] + above
                upper[i] += above
        for i in range(n_tried):
            bar = min(bar, costs[i])
        if stride == 1:
            return bar
        n_stretches, n_tried, point = n_tried - 1, 0, 1
        for i in range(n_stretches):
            if costs[i] - upper[i] + upper[i + 1] <= bar + tie:
                point = max(point, 1 + i * stride)
                while point <= min(1 + (i + 1) * stride, n_cuts):
                    tried[at(n_tried)] = point
                    n_tried, point = n_tried + 1, point + 1
        stride = 1


@routine
def _accepted_cut(
    packing: Packing,
    penalties: Penalties,
    running: Array,
    points: Array,
    segment: tuple[int, ...],
    trials: Trials,
) -> int:
    """The place in a segment's `points` at which MDL cuts it, or 0.

    A cut is accepted if its two sides' impurity * (1 + classes / rows) stay within a budget. The
    side of higher entropy h holds two classes or more, and exp(h) or more, which bars most cuts.
    """
    tables, fields, unit = packing.tables, packing.fields, packing.unit
    cut_cost, class_cost = penalties
    (impurity, n_rows, n_classes), n_cuts = segment, len(points) - 2
    budget = impurity * (1 + n_classes / n_rows) - cut_cost[at(n_cuts)] - class_cost[at(n_classes)]
    if n_cuts == 0 or budget <= 0:
        return 0
    fewest = 2.0
    if n_classes > 2 and n_cuts > LONG:
        fewest = max(fewest, math.exp(budget / (n_rows + n_classes) / unit))
    tie = np.int64(CUT_TIE * LN2 * unit * n_rows)
    bar = min(np.int64(budget * n_rows / (n_rows + fewest)) + tie, impurity - tie)
    table, costs, best = tables[IMPURITY], trials.costs, 0
    if len(table) == 1:
        least = _try_all(table[0], running[0], points, costs)
    else:
        step = int(STRETCH * (1 - bar / impurity) * n_cuts) if n_cuts > LONG else 1
        step = step if step > 2 else 1
        least = _try_promising(table, fields, running, points, bar, tie, step, trials)
    if least >= bar:
        return 0
    while costs[at(best)] > least + tie:
        best += 1
    best = best + 1 if len(table) == 1 else trials.places[at(best)]
    for lo, hi in ((points[0], points[at(best)]), (points[at(best)], points[at(n_cuts + 1)])):
        impurity, n_rows, n_classes = describe(tables, fields, running, lo, hi)
        budget -= impurity * (1 + n_classes / n_rows)
    return best if budget > 0 else 0


@kernel
def _discretise(
    task: int,
    slot: int,
    columns: SortedColumns,
    categorical: Array,
    all_totals: Totals,
    packing: Packing,
    penalties: Penalties,
    bins: Bins,
    work: Workspace,
) -> None:
    """One column of one resample. Bins are settled from left to right, and scored as they are.

    `ends` is a stack of the points at which the segments still to be searched end.
    """
    b, column = at(task) // at(len(columns.entries)), at(task) % at(len(columns.entries))
    j, end = at(columns.first) + column, columns.n_present[column]
    totals, f, classes = all_totals.class_sizes[b], all_totals.f, packing.classes
    cuts, n_bins, scores = bins
    running, points, ends = work.running[slot], work.lists[slot, 0], work.lists[slot, 1]
    trials = Trials(work.lists[slot, 2], work.sides[slot, 0], work.sides[slot, 1])
    n_values = accumulate(columns.entries[column], end, packing.steps[b], running, points)
    if n_values < 2:
        return
    n_rows = n_known = 0
    cell_mass = row_mass = chi_square = 0.0
    first, last, depth, found = 0, 1 if categorical[j] else n_values, 0, 0
    while first < n_values:
        lo, hi = points[at(first)], points[at(last)]
        segment = describe(packing.tables, packing.fields, running, lo, hi)
        own_points = points[at(first) : at(last + 1)]
        cut = _accepted_cut(packing, penalties, running, own_points, segment, trials)
        if cut:
            ends[at(depth)], last, depth = last, first + cut, depth + 1
            continue
        if last - first == n_values:
            return
        if found:
            cuts[b, j, at(lo >> 6)] |= at(1) << at(lo & 63)
        else:
            for c in range(len(totals)):
                n_rows += totals[c]
                n_known += read(running, classes, c, 0, end)
        portion = segment[1] / n_known  # of the rows, missing ones included
        row_mass += f[at(segment[1])] if n_known == n_rows else xlogx(portion * n_rows)
        for c in range(len(totals)):
            own = read(running, classes, c, lo, hi)
            missing = totals[c] - read(running, classes, c, 0, end)
            cell, expected = own + portion * missing, portion * totals[c]
            cell_mass += xlogx(cell) if missing else f[at(own)]
            if expected >= TINY:
                chi_square += (cell - expected) ** 2 / expected
        found, depth = found + 1, depth - 1
        first, last = last, np.int64(ends[at(depth)]) if depth >= 0 else last + 1

    class_entropy, bin_entropy = f[at(n_rows)], f[at(n_rows)] - row_mass  # times n_rows
    for c in range(len(totals)):
        class_entropy -= f[at(totals[c])]
    gain = class_entropy - (row_mass - cell_mass)
    n_bins[b, j] = found
    if gain > NO_GAIN * n_rows:
        scores[INFO_GAIN, b, j] = gain / (n_rows * LN2)
        scores[CHI_SQUARE, b, j] = chi_square
        if bin_entropy >= TINY:
            scores[GAIN_RATIO, b, j] = gain / bin_entropy
            scores[UNCERTAINTY, b, j] = 2 * gain / (class_entropy + bin_entropy)
