"""Class counts packed into integers, so that one addition counts a row and one look-up scores many.

Small classes share a field of bits, which indexes tables of their rows, their number and their
n ln n terms. Where one field cannot hold all classes, an extra first field counts the rows.
Terms are in fixed point, so that no order of summation changes a result.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import at, routine
from gpufs.core.batch import Batch

SHARED_BITS = 14  # the widest field that classes share; wider tables would not stay in cache
IMPURITY, ROWS, CLASSES = range(3)


class Packing(NamedTuple):
    steps: Array  # (n_resamples, words, n_samples) int64: what each sample adds to the counts
    tables: Array  # (3, fields, 2**width) int64, in the order of the constants above
    fields: Array  # (fields + 1, 3) int64: each field's word, shift and mask, then a word of -1
    classes: Array  # (n_classes, 3) int64: the same for each class
    unit: float  # one nat in fixed point


def n_log_n(most: int) -> np.ndarray:
    n = np.arange(most + 1.0)
    return n * np.log(np.maximum(n, 1))


def pack(batch: Batch) -> Packing:
    resamples, put = batch.resamples, batch.device.put
    groups = _groups(resamples.class_sizes.max(axis=0).tolist())
    alone = len(groups) == 1
    groups = groups if alone else [[batch.most_draws.bit_length()], *groups]
    terms = n_log_n(batch.most_draws)
    unit = 2.0 ** (60 - math.ceil(math.log2(terms[-1] + 2)))
    f = np.rint(terms * unit).astype(np.int64)

    tables = np.zeros((3, len(groups), 2 ** max(map(sum, groups))), np.int64)
    fields, counters = [], []
    word = shift = 0
    for field, widths in enumerate(groups):
        if shift + sum(widths) > 63:
            word, shift = word + 1, 0
        fields.append((word, shift, 2 ** sum(widths) - 1))
        values = np.arange(2 ** sum(widths))
        own = tables[:, field, : len(values)]
        for width in widths:
            counters.append((word, shift, 2**width - 1))
            sizes, values, shift = values & 2**width - 1, values >> width, shift + width
            own += -f.take(sizes, mode="clip"), sizes, sizes > 0
    if alone:
        tables[IMPURITY] += f.take(tables[ROWS], mode="clip")
    else:
        tables[:, 0] *= [[-1], [0], [0]]

    classes = np.array(counters[-batch.n_classes :], np.int64)
    ones = np.where(np.arange(word + 1)[:, None] == classes[:, 0], 1 << classes[:, 1], 0)
    ones[0] += not alone
    steps = (ones[:, resamples.labels] * resamples.counts).swapaxes(0, 1)
    return Packing(put(steps), put(tables), put([*fields, (-1, 0, 0)], "int64"), put(classes), unit)


def _groups(largest_sizes: list[int]) -> list[list[int]]:
    """The bits that each class needs, with consecutive classes gathered into fields."""
    groups: list[list[int]] = []
    for width in (size.bit_length() for size in largest_sizes):
        if not groups or sum(groups[-1]) + width > SHARED_BITS:
            groups.append([])
        groups[-1].append(width)
    return groups


@routine
def accumulate(entries: Array, end: int, steps: Array, running: Array, points: Array) -> int:
    """Count along a sorted column, and return how many distinct values are drawn before `end`.

    `running[:, i]` becomes the counts before position `i`. The drawn values are separated by
    `points`, which start at 0.
    """
    step, counts = steps[0], running[0]
    total = settled = 0
    n_points, points[0] = 1, 0
    for i in range(end):
        entry = entries[at(i)]
        counts[at(i)], points[at(n_points)] = total, i
        before, settled = settled, total if entry & 1 else settled
        n_points += 1 if at(before) < at(settled) else 0
        total += step[at(entry) >> at(1)]
    counts[end], points[n_points] = total, end
    for word in range(1, len(steps)):
        step, counts, other = steps[word], running[word], 0
        for i in range(end):
            counts[at(i)] = other
            other += step[at(entries[at(i)]) >> at(1)]
        counts[end] = other
    return n_points if total != settled else n_points - 1


@routine
def read(running: Array, places: Array, which: int, lo: int, hi: int) -> int:
    """One of `Packing.fields` or `Packing.classes`, counted between two positions."""
    word, shift, mask = at(places[which, 0]), places[which, 1], places[which, 2]
    return running[word, at(hi)] - running[word, at(lo)] >> shift & mask


@routine
def describe(tables: Array, fields: Array, running: Array, lo: int, hi: int) -> tuple[int, ...]:
    """The impurity, the rows and the classes between two positions."""
    impurity = n_rows = n_classes = field = 0
    while fields[at(field), 0] >= 0:  # a counted loop would be unrolled, at a loss
        value = at(read(running, fields, field, lo, hi))
        impurity += tables[IMPURITY, at(field), value]
        n_rows += tables[ROWS, at(field), value]
        n_classes += tables[CLASSES, at(field), value]
        field += 1
    return impurity, n_rows, n_classes
