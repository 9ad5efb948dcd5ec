"""Symmetrical uncertainty between discretised columns, on demand, from sets of bits.

Every draw of a resample is one bit. A column has one set for each bin, and one more for its
missing cells if the table has any, so a cell of a pair's table is a population count.
"""

from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import at, kernel, popcount, routine
from gpufs.batch import Batch
from gpufs.selection.discretise import TINY, Bins, n_log_n, starts_bin, xlogx


class BitSets(NamedTuple):
    bits: Array  # (n_resamples, sets, words) uint64
    first: Array  # (n_resamples, n_features + 1) int64: each column's first set
    n_bins: Array  # (n_resamples, n_features) int32
    entropy: Array  # (n_resamples, n_features): draws times the entropy of the bins, in nats
    f: Array  # n ln n


def bit_sets(batch: Batch, bins: Bins) -> BitSets:
    table, device, xp = batch.table, batch.device, batch.device.xp
    n_sets = xp.where(bins.n_bins > 0, bins.n_bins + device.put(table.has_missing, "int32"), 0)
    first = xp.cumulative_sum(n_sets, axis=1, dtype=xp.int64, include_initial=True)
    shape = (batch.n_resamples, max(1, int(xp.max(first[:, -1]))), -(-batch.most_draws // 64))
    sets = BitSets(
        device.zeros(shape, "uint64"),
        first,
        bins.n_bins,
        device.zeros(n_sets.shape),
        device.put(n_log_n(batch.most_draws)),
    )
    # The bits of a sample's draws lie side by side, and may run over into later words.
    first_bit = np.pad(np.cumsum(batch.resamples.counts, axis=1), ((0, 0), (1, 0)))
    device.launch(
        _fill_sets,
        batch.n_resamples * table.n_features,
        *(table.sorted_rows, table.n_present, bins.cuts, device.put(first_bit, "int64"), *sets),
    )
    return sets


@kernel
def _fill_sets(
    task: int, slot: int, sorted_rows: Array, n_present: Array, all_cuts: Array, first_bit: Array,
    bits: Array, first: Array, n_bins: Array, entropy: Array, f: Array,
) -> None:  # fmt: skip
    b, j = divmod(task, sorted_rows.shape[0])
    if n_bins[b, j] == 0:
        return
    entries, end, cuts, offsets = sorted_rows[j], n_present[j], all_cuts[b, j], first_bit[b]
    current = first[b, j]
    for i in range(len(entries)):
        current += 1 if i == end or starts_bin(cuts, i) else 0
        row = entries[i] >> 1
        bit, stop = offsets[at(row)], offsets[at(row + 1)]
        while (bit | 63) < stop - 1:
            bits[b, current, bit >> 6] |= ~at(0) << at(bit & 63)
            bit = (bit | 63) + 1
        run = ~at(0) >> at((64 - (stop - bit)) & 63) if stop > bit else at(0)
        bits[b, at(current), at(min(bit >> 6, bits.shape[2] - 1))] |= run << at(bit & 63)
    mass = f[offsets[len(entries)]]
    for s in range(first[b, j], first[b, j + 1]):
        mass -= f[_overlap(bits[b], s, s)]
    entropy[b, j] = mass


@routine
def _overlap(bits: Array, one: int, other: int) -> int:
    count = popcount(bits[at(one), 0] & bits[at(other), 0])
    for word in range(1, bits.shape[1]):
        count += popcount(bits[at(one), word] & bits[at(other), word])
    return count


@routine
def uncertainty(
    bits: Array, first: Array, n_bins: Array, entropy: Array, f: Array, n_draws: int,
    one: int, other: int,
) -> float:  # fmt: skip
    """Symmetrical uncertainty of two columns with cuts. The arrays are one resample's."""
    a_lo, b_lo = first[at(one)], first[at(other)]
    a_hi, b_hi = a_lo + n_bins[at(one)], b_lo + n_bins[at(other)]
    a_gaps, b_gaps = first[at(one + 1)] > a_hi, first[at(other + 1)] > b_hi
    if a_gaps or b_gaps:
        margins, mass = _merged_table(bits, a_lo, a_hi, a_gaps, b_lo, b_hi, b_gaps, n_draws)
    else:
        margins, mass = entropy[at(one)] + entropy[at(other)], 0.0
        for a in range(a_lo, a_hi):
            for b in range(b_lo, b_hi):
                mass += f[at(_overlap(bits, a, b))]
    return 2 * (margins + mass - f[at(n_draws)]) / margins if margins >= TINY else 0.0


@routine
def _merged_table(
    bits: Array, a_lo: int, a_hi: int, a_gaps: bool, b_lo: int, b_hi: int, b_gaps: bool,
    n_draws: int,
) -> tuple[float, float]:  # fmt: skip
    """Both margins' entropies, and the cells' n ln n, with missing cells shared out in proportion.

    Where a column has gaps, its set `hi` holds them.
    """
    a_missing = _overlap(bits, a_hi, a_hi) if a_gaps else 0
    b_missing = _overlap(bits, b_hi, b_hi) if b_gaps else 0
    neither = _overlap(bits, a_hi, b_hi) if a_gaps and b_gaps else 0
    both = n_draws - a_missing - b_missing + neither
    growth = 1 + neither / both if both else 0.0
    corner = 0.0 if both else xlogx(float(neither))  # with no complete row, a cell of their own
    margins, mass = 2 * (xlogx(float(n_draws)) - corner), corner
    for a in range(a_lo, a_hi):
        a_size, a_alone = _overlap(bits, a, a), _overlap(bits, a, b_hi) if b_gaps else 0
        a_portion = a_size / (n_draws - a_missing)
        margins -= xlogx((a_size - a_alone) * growth + a_portion * (a_missing - neither) + a_alone)
        for b in range(b_lo, b_hi):
            b_size, b_alone = _overlap(bits, b, b), _overlap(bits, a_hi, b) if a_gaps else 0
            b_portion = b_size / (n_draws - b_missing)
            mass += xlogx(_overlap(bits, a, b) * growth + a_portion * b_alone + b_portion * a_alone)
            if a == a_lo:
                margins -= xlogx(
                    (b_size - b_alone) * growth + b_portion * (b_missing - neither) + b_alone
                )
    return margins, mass
