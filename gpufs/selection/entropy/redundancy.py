"""Symmetrical uncertainty between discretised columns, on demand, from sets of bits.

Every draw of a resample is one bit. A column has one set for each bin, and one more for its
missing cells if the table has any, so a cell of a pair's table is a population count.
"""

from typing import Any, NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import at, kernel, popcount, routine
from gpufs.core.batch import Batch
from gpufs.core.table import SortedColumns
from gpufs.selection.entropy.class_counts import n_log_n
from gpufs.selection.entropy.discretise import TINY, Bins, xlogx


class BitSets(NamedTuple):
    bits: Array  # (n_resamples, sets, words + 1) uint64: the set's size, then its bits
    first: Array  # (n_resamples, n_features + 1) int64: each column's first set
    n_bins: Array  # (n_resamples, n_features) int32
    entropy: Array  # (n_resamples, n_features): draws times the entropy of the bins, in nats
    f: Array  # n ln n


def bit_sets(batch: Batch, bins: Bins) -> BitSets:
    table, device, xp = batch.table, batch.device, batch.device.xp
    n_sets = bins.n_bins
    if table.has_missing.any():
        n_sets = xp.where(n_sets > 0, n_sets + device.put(table.has_missing, "int32"), 0)
    first = xp.cumulative_sum(n_sets, axis=1, dtype=xp.int64, include_initial=True)
    shape = (batch.n_resamples, max(1, int(xp.max(first[:, -1]))), 2 + batch.most_draws // 64)
    sets = BitSets(
        device.zeros(shape, "uint64"),
        first,
        bins.n_bins,
        device.zeros(n_sets.shape),
        device.put(n_log_n(batch.most_draws)),
    )
    # The bits of a sample's draws lie side by side, and may run over into later words.
    first_bit = 64 + np.pad(np.cumsum(batch.resamples.counts, axis=1), ((0, 0), (1, 0)))
    offsets = device.put(first_bit, "int64")
    for columns in table.sorted_blocks():
        # Most columns have no cut, and their lanes would wait for the others.
        has_cuts = bins.n_bins[:, columns.first : columns.first + columns.entries.shape[0]] > 0
        [cells] = xp.nonzero(xp.reshape(has_cuts, (-1,)))
        if cells.shape[0]:
            device.launch(_fill_sets, cells.shape[0], cells, columns, bins.cuts, offsets, sets)
    return sets


@routine
def _set_end(cuts: Array, lo: int, n_present: int, n_samples: int) -> int:
    """The sorted position at which the set that starts at `lo` ends."""
    position = lo + 1
    while position < n_present:
        later = cuts[at(position >> 6)] >> at(position & 63)
        if later:
            return position + popcount(~later & later - at(1))
        position = (position | 63) + 1
    return n_present if lo < n_present else n_samples


@routine
def _set_bits(words: Array, bit: int, stop: int) -> None:
    while (bit | 63) < stop:
        words[at(bit >> 6)] |= ~at(0) << at(bit & 63)
        bit = (bit | 63) + 1
    words[at(bit >> 6)] |= (at(1) << at(stop & 63)) - (at(1) << at(bit & 63))


@kernel
def _fill_sets(
    task: int,
    slot: int,
    cells: Array,
    columns: SortedColumns,
    all_cuts: Array,
    first_bit: Array,
    out: BitSets,
) -> None:
    """One column of one resample. Its longest set is what the others leave."""
    b, column = divmod(at(cells[task]), at(len(columns.entries)))
    j = at(columns.first) + column
    bits, first, _, entropy, f = out
    entries, end = columns.entries[column], columns.n_present[column]
    cuts, offsets = all_cuts[b, j], first_bit[b]
    sets, n_draws = bits[b, first[b, j] : first[b, j + at(1)]], offsets[len(entries)] - 64
    lo = longest = start = stop = 0
    for s in range(len(sets)):
        hi = _set_end(cuts, lo, end, len(entries))
        longest, start, stop = (s, lo, hi) if hi - lo > stop - start else (longest, start, stop)
        lo = hi
    rest, mass, lo = sets[longest], f[at(n_draws)], 0
    rest[0] = n_draws
    _set_bits(rest, 64, 64 + n_draws)
    for s in range(len(sets)):
        words, hi = sets[s], _set_end(cuts, lo, end, len(entries))
        if s != longest:
            size = 0
            for i in range(lo, hi):
                row = at(entries[at(i)]) >> at(1)
                size += offsets[row + at(1)] - offsets[row]
                _set_bits(words, offsets[row], offsets[row + at(1)])
            words[0], mass = size, mass - f[at(size)]
            for word in range(len(words)):
                rest[word] -= words[word]
        lo = hi
    entropy[b, j] = mass - f[rest[0]]


@routine
def _size(bits: Array, one: int) -> Any:
    return np.int64(bits[at(one), 0])


@routine
def _overlap(bits: Array, one: int, other: int) -> int:
    count = popcount(bits[at(one), 1] & bits[at(other), 1])
    for word in range(2, bits.shape[1]):
        count += popcount(bits[at(one), at(word)] & bits[at(other), at(word)])
    return count


@routine
def uncertainty(sets: BitSets, n_draws: int, one: int, other: int) -> float:
    """Symmetrical uncertainty of two columns with cuts. `sets` holds one resample's arrays."""
    bits, first, n_bins, entropy, f = sets
    a_lo, b_lo = first[at(one)], first[at(other)]
    a_hi, b_hi = a_lo + n_bins[at(one)], b_lo + n_bins[at(other)]
    a_gaps, b_gaps = first[at(one + 1)] > a_hi, first[at(other + 1)] > b_hi
    margins, mass = entropy[at(one)] + entropy[at(other)], 0.0
    if a_gaps or b_gaps:
        margins, mass = _merged_table(bits, a_lo, a_hi, a_gaps, b_lo, b_hi, b_gaps, n_draws)
    elif a_hi - a_lo + b_hi - b_lo == 4:  # one cell settles the other three
        cell, row, column = _overlap(bits, a_lo, b_lo), _size(bits, a_lo), _size(bits, b_lo)
        mass = f[at(cell)] + f[at(row - cell)] + f[at(column - cell)]
        mass += f[at(n_draws - row - column + cell)]
    else:
        for a in range(a_lo, a_hi):
            for b in range(b_lo, b_hi):
                mass += f[at(_overlap(bits, a, b))]
    return 2 * (margins + mass - f[at(n_draws)]) / margins if margins >= TINY else 0.0


@routine
def _merged_table(
    bits: Array,
    a_lo: int,
    a_hi: int,
    a_gaps: bool,
    b_lo: int,
    b_hi: int,
    b_gaps: bool,
    n_draws: int,
) -> tuple[float, float]:
    """Both margins' entropies, and the cells' n ln n, with missing cells shared out in proportion.

    Where a column has gaps, its set `hi` holds them.
    """
    a_missing = _size(bits, a_hi) if a_gaps else 0
    b_missing = _size(bits, b_hi) if b_gaps else 0
    neither = _overlap(bits, a_hi, b_hi) if a_gaps and b_gaps else 0
    both = n_draws - a_missing - b_missing + neither
    growth = 1 + neither / both if both else 0.0
    corner = 0.0 if both else xlogx(float(neither))  # with no complete row, a cell of their own
    margins, mass = 2 * (xlogx(float(n_draws)) - corner), corner
    for a in range(a_lo, a_hi):
        a_size, a_alone = _size(bits, a), _overlap(bits, a, b_hi) if b_gaps else 0
        a_portion = a_size / (n_draws - a_missing)
        margins -= xlogx((a_size - a_alone) * growth + a_portion * (a_missing - neither) + a_alone)
        for b in range(b_lo, b_hi):
            b_size, b_alone = _size(bits, b), _overlap(bits, a_hi, b) if a_gaps else 0
            b_portion = b_size / (n_draws - b_missing)
            mass += xlogx(_overlap(bits, a, b) * growth + a_portion * b_alone + b_portion * a_alone)
            if a == a_lo:
                margins -= xlogx(
                    (b_size - b_alone) * growth + b_portion * (b_missing - neither) + b_alone
                )
    return margins, mass
