"""Fayyad and Irani's MDL discretisation, and the scores of each column's table against the class.

Cuts are kept as bits over a column's sorted positions (`Table.sorted_rows`): a set bit starts a
bin. A categorical column has one bin for each level drawn.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel, routine
from gpufs.batch import Batch

LN2 = math.log(2)
CUT_TIE = 1e-12  # cuts whose entropies are this close, in bits, are tied
TINY = 1e-6  # a table margin with less n ln n mass than this carries no information
NO_GAIN = 1e-13  # a gain per row below this is rounding error
INFO_GAIN, GAIN_RATIO, CHI_SQUARE, UNCERTAINTY = range(4)


class Bins(NamedTuple):
    cuts: Array  # (n_resamples, n_features, words) uint64
    n_bins: Array  # (n_resamples, n_features) int32; 0 for a column that has no cut
    scores: Array  # (4, n_resamples, n_features), in the order of the constants above


def n_log_n(most: int) -> np.ndarray:
    n = np.arange(most + 1.0)
    return n * np.log(np.maximum(n, 1))


def discretise(batch: Batch, given_cuts: Array | None = None) -> Bins:
    """Cut and score every column. With `given_cuts`, numeric columns are not searched."""
    table, device = batch.table, batch.device
    shape = (batch.n_resamples, table.n_features)
    words = -(-table.n_samples // 64)
    cuts = device.zeros((*shape, words), "uint64") if given_cuts is None else given_cuts
    bins = Bins(cuts, device.zeros(shape, "int32"), device.zeros((4, *shape)))
    # The search adds n ln n terms in fixed point, so that no order of summation changes a cut.
    terms = n_log_n(batch.most_draws)
    unit = 2.0 ** (60 - math.ceil(math.log2(terms[-1] + 2)))
    k = np.arange(batch.n_classes + 1.0).clip(1)
    device.launch(
        _discretise,
        shape[0] * shape[1],
        *(table.sorted_rows, table.n_present, device.put(table.categorical), given_cuts is None),
        *(batch.counts, batch.labels, batch.class_sizes),
        *(device.put(np.rint(terms * unit), "int64"), unit),
        device.put(k * math.log(3) + np.log1p(-2 * 3.0**-k)),
        *bins,
        Scratch((3, batch.n_classes), "int64"),
    )
    return bins


@routine
def xlogx(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@routine
def starts_bin(cuts: Array, position: int) -> bool:
    return (cuts[position >> 6] >> at(position & 63)) & at(1) != 0


@routine
def _set_cut(cuts: Array, position: int) -> None:
    cuts[position >> 6] |= at(1) << at(position & 63)


@routine
def _next_cut(cuts: Array, after: int, end: int) -> int:
    position = after + 1
    while position < end and not starts_bin(cuts, position):
        position += 1 if cuts[position >> 6] else 64 - (position & 63)
    return min(position, end)


@routine
def _count_classes(
    entries: Array, lo: int, hi: int, counts: Array, labels: Array, out: Array
) -> None:
    for c in range(len(out)):
        out[c] = 0
    for i in range(lo, hi):
        row = at(entries[at(i)] >> 1)
        out[at(labels[row])] += counts[row]


@routine
def _impurity(sizes: Array, f: Array) -> tuple[int, int, int]:
    """A segment's rows, its classes, and its rows times its entropy in fixed-point nats."""
    n_rows = n_classes = mass = 0
    for c in range(len(sizes)):
        n_rows += sizes[c]
        n_classes += 1 if sizes[c] > 0 else 0
        mass += f[at(sizes[c])]
    return n_rows, n_classes, f[at(n_rows)] - mass


@routine
def _best_cut(
    entries: Array, lo: int, hi: int, counts: Array, labels: Array,
    sizes: Array, n_rows: int, impurity: int, left: Array, f: Array, tie: int,
) -> tuple[int, int, int]:  # fmt: skip
    """The lowest cut of least impurity: its position (0 if none gains), that, and the candidates."""
    for c in range(len(left)):
        left[c] = 0
    two_classes, size_0, size_1 = len(sizes) == 2, sizes[0], sizes[len(sizes) - 1]
    mass = f[at(n_rows)] - impurity  # of both sides' class counts
    bar, position = impurity - tie, 0
    n_left = left_1 = n_values = 0
    new_value = 1
    for i in range(lo, hi):
        entry = entries[at(i)]
        row = at(entry >> 1)
        draws, c = counts[row], labels[row]
        new_value |= entry & 1
        candidate = new_value if draws > 0 else 0  # the first never gains, and is not counted
        new_value -= candidate
        n_values += candidate
        cost = f[at(n_left)] + f[at(n_rows - n_left)] - mass
        better = (candidate != 0) & (cost < bar)
        bar = cost - tie if better else bar
        position = i if better else position
        n_left += draws
        if two_classes:  # both counts stay in registers
            left_1 += draws * c
            left_0 = n_left - left_1
            mass = f[at(left_0)] + f[at(size_0 - left_0)] + f[at(left_1)] + f[at(size_1 - left_1)]
        else:
            before = left[at(c)]
            right = sizes[at(c)] - before
            mass += f[at(before + draws)] - f[at(before)] + f[at(right - draws)] - f[at(right)]
            left[at(c)] = before + draws
    return position, bar + tie, n_values - 1


@routine
def _accepted_cut(
    entries: Array, lo: int, hi: int, counts: Array, labels: Array,
    sizes: Array, side: Array, f: Array, unit: float, class_cost: Array,
) -> int:  # fmt: skip
    """The position at which MDL cuts a segment with these class sizes, or 0."""
    n_rows, n_classes, impurity = _impurity(sizes, f)
    if n_classes < 2:
        return 0
    tie = np.int64(CUT_TIE * LN2 * unit * n_rows)
    position, cost, n_cuts = _best_cut(
        entries, lo, hi, counts, labels, sizes, n_rows, impurity, side, f, tie
    )
    if position == 0:
        return 0
    surplus = float(impurity - cost) - f[n_cuts] / n_cuts - class_cost[n_classes] * unit
    surplus += n_classes * (impurity / n_rows)
    if surplus <= 2 * (cost / n_rows):  # the two sides' terms, below, come to at least this
        return 0
    _count_classes(entries, lo, position, counts, labels, side)
    for _ in range(2):
        side_rows, side_classes, side_impurity = _impurity(side, f)
        surplus -= side_classes * (side_impurity / side_rows)
        for c in range(len(side)):
            side[c] = sizes[c] - side[c]
    return position if surplus > 0 else 0


@routine
def _cut_levels(entries: Array, end: int, counts: Array, cuts: Array) -> bool:
    """Start a bin at each drawn level after the first, and tell whether there is one."""
    n_levels, new_value = 0, 1
    for i in range(end):
        new_value |= entries[i] & 1
        if new_value and counts[entries[i] >> 1] > 0:
            if n_levels:
                _set_cut(cuts, i)
            n_levels, new_value = n_levels + 1, 0
    return n_levels > 1


@kernel
def _discretise(
    task: int, slot: int, sorted_rows: Array, n_present: Array, categorical: Array, search: bool,
    all_counts: Array, all_labels: Array, class_sizes: Array, f: Array, unit: float,
    class_cost: Array, all_cuts: Array, n_bins: Array, scores: Array, scratch: Array,
) -> None:  # fmt: skip
    """One column of one resample. Bins are settled from left to right, and scored as they are."""
    b, j = divmod(task, sorted_rows.shape[0])
    entries, end, cuts = sorted_rows[j], n_present[j], all_cuts[b, j]
    counts, labels, totals = all_counts[b], all_labels[b], class_sizes[b]
    sizes, side, missing = scratch[slot, 0], scratch[slot, 1], scratch[slot, 2]
    if categorical[j]:
        if not _cut_levels(entries, end, counts, cuts):
            return
        search = False
    _count_classes(entries, end, len(entries), counts, labels, missing)
    n_known = 0
    for c in range(len(totals)):
        sizes[c] = totals[c] - missing[c]
        n_known += sizes[c]
    n_rows, _, impurity = _impurity(totals, f)

    cell_mass = row_mass = chi_square = 0.0
    lo, found = 0, 0
    hi = end if search else _next_cut(cuts, lo, end)
    while lo < end:
        if hi - lo < end:
            _count_classes(entries, lo, hi, counts, labels, sizes)
        position = 0
        if search:
            position = _accepted_cut(
                entries, lo, hi, counts, labels, sizes, side, f, unit, class_cost
            )
        if position:
            _set_cut(cuts, position)
            hi = position
            continue
        if hi - lo == end:
            return
        portion = _impurity(sizes, f)[0] / n_known  # of the rows, missing ones included
        row_mass += xlogx(portion * n_rows)
        for c in range(len(totals)):
            cell, expected = sizes[c] + portion * missing[c], portion * totals[c]
            cell_mass += xlogx(cell) if missing[c] else f[at(sizes[c])] / unit
            if expected >= TINY:
                chi_square += (cell - expected) ** 2 / expected
        found += 1
        lo, hi = hi, _next_cut(cuts, hi, end)

    class_entropy, bin_entropy = impurity / unit, f[at(n_rows)] / unit - row_mass  # times n_rows
    gain = class_entropy - (row_mass - cell_mass)
    n_bins[b, j] = found
    if found and gain > NO_GAIN * n_rows:
        scores[INFO_GAIN, b, j] = gain / (n_rows * LN2)
        scores[CHI_SQUARE, b, j] = chi_square
        if bin_entropy >= TINY:
            scores[GAIN_RATIO, b, j] = gain / bin_entropy
            scores[UNCERTAINTY, b, j] = 2 * gain / (class_entropy + bin_entropy)
