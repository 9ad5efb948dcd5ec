"""Each column's rows in order of value, from one plain sort of integers.

A key is a value's leading bits, followed by its row. Sorting keys is several times as quick as an
argsort, and the trailing bits seldom change the order.
"""

import math

import numpy as np

from gpufs.backend.device import Array, Device, Scratch
from gpufs.backend.kernels import at, bits_of, kernel, routine

HIGHEST = 2**63 - 1
TOGETHER = 8  # columns in one task, which share a cache line in each row


def sort_columns(device: Device, X: Array, columns: np.ndarray) -> Array:
    """(columns, n_samples) int32: each one's rows by rising value, missing cells last.

    An entry is twice the row, plus 1 if its value differs from the one before.
    """
    n_samples, xp = X.shape[0], device.xp
    row_mask = 2 ** n_samples.bit_length() - 1

    def sort(block: slice) -> Array:
        own, shape = device.put(columns[block], "int64"), (block.stop - block.start, n_samples)
        keys, entries = device.empty(shape, "int64"), device.empty(shape, "int32")
        device.launch(_keys, -(-shape[0] // TOGETHER), X, own, row_mask, keys, entries)
        keys = xp.sort(keys, axis=1, stable=False)
        device.launch(_settle, shape[0], row_mask, keys, entries, Scratch((n_samples,), "int32"))
        return entries

    blocks = list(device.in_blocks(sort, len(columns), 48 * n_samples))
    return blocks[0] if len(blocks) == 1 else xp.concat(blocks, axis=0)


def number_levels(device: Device, X: Array, columns: np.ndarray) -> tuple[Array, np.ndarray]:
    """A copy of `X` with these columns' values numbered from 0, and how many each has."""
    codes, n_levels = device.empty(X.shape), device.empty(columns.shape, "int64")
    codes[...] = X
    entries = sort_columns(device, X, columns)
    device.launch(_number, len(columns), entries, device.put(columns, "int64"), codes, n_levels)
    return codes, device.get(n_levels)


def midranks(device: Device, X: Array) -> Array:
    """Each cell's rank in its column, from 1. Ties share their mean, and a missing cell is NaN."""
    ranks = device.empty(X.shape)
    device.launch(_rank, X.shape[1], sort_columns(device, X, np.arange(X.shape[1])), X, ranks)
    return ranks


@kernel
def _keys(
    task: int, slot: int, X: Array, columns: Array, row_mask: int, keys: Array, trailing: Array
) -> None:
    lo, hi = task * TOGETHER, min((task + 1) * TOGETHER, len(columns))
    for i in range(X.shape[0]):
        row, c = X[i], lo
        while c < hi:
            value = row[at(columns[at(c)])]
            bits = bits_of(value)
            bits = HIGHEST if math.isnan(value) else bits if bits >= 0 else -(bits & HIGHEST)
            keys[at(c), i], trailing[at(c), i] = bits & ~row_mask | i, bits & row_mask
            c += 1


@kernel
def _settle(
    task: int, slot: int, row_mask: int, all_keys: Array, entries: Array, scratch: Array
) -> None:
    """One column. `entries` comes with each row's trailing bits, which go back into its key."""
    keys, out, rows = all_keys[task], entries[task], scratch[slot]
    previous, disordered = -HIGHEST, False
    for i in range(len(keys)):
        rows[i] = row = keys[i] & row_mask
        keys[i] = key = keys[i] - row + out[at(row)]
        previous, disordered = key, disordered | (key < previous)
    if disordered:
        _shell_sort(keys, rows)
    out[0] = 2 * rows[0] + 1
    for i in range(1, len(keys)):
        out[at(i)] = 2 * rows[at(i)] + (1 if keys[at(i)] != keys[at(i - 1)] else 0)


@routine
def _shell_sort(keys: Array, rows: Array) -> None:
    gap = len(keys)
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(gap, len(keys)):
            key, row, place = keys[i], rows[i], i
            while place >= gap and key < keys[place - gap]:
                keys[place], rows[place] = keys[place - gap], rows[place - gap]
                place -= gap
            keys[place], rows[place] = key, row


@kernel
def _number(
    task: int, slot: int, all_entries: Array, columns: Array, codes: Array, n_levels: Array
) -> None:
    j, entries, n = at(columns[task]), all_entries[task], 0
    for i in range(len(entries)):
        row = at(entries[i] >> 1)
        if not math.isnan(codes[row, j]):
            n += entries[i] & 1
            codes[row, j] = n - 1
    n_levels[task] = max(n, 1)


@kernel
def _rank(j: int, slot: int, all_entries: Array, X: Array, ranks: Array) -> None:
    entries, start = all_entries[j], 0
    for end in range(1, len(entries) + 1):
        if end == len(entries) or entries[end] & 1:
            for i in range(start, end):
                row = at(entries[i] >> 1)
                ranks[row, j] = math.nan if math.isnan(X[row, j]) else (start + 1 + end) / 2
            start = end
