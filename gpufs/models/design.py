"""A split as plain numbers: missing cells filled, levels as indicators, ranges scaled to 0..1."""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import kernel, routine
from gpufs.models.split import Split

ROOT_HALF = math.sqrt(0.5)


class Design(NamedTuple):
    train: Array  # (n_resamples, n_columns, most_rows)
    test: Array  # (n_resamples, n_columns, n_test)
    inside: np.ndarray  # (n_resamples, n_sizes, n_columns) bool, on the host


def design(split: Split) -> Design:
    device, inside = split.device, split.subsets.inside
    widths = np.maximum(split.n_levels, 1)
    ends = np.cumsum(widths, axis=1)
    n_columns = int(ends[:, -1].max())
    if n_columns > split.n_places:
        spread = np.zeros((*inside.shape[:2], n_columns), bool)
        for b, own in enumerate(inside):
            spread[b, :, : ends[b, -1]] = own.repeat(widths[b], axis=1)
        inside = spread
    train = device.zeros((split.n_resamples, n_columns, split.batch.most_rows))
    test = device.zeros((split.n_resamples, n_columns, split.n_test))
    device.launch(
        _encode,
        split.n_resamples * split.n_places,
        *(split.train, split.test, split.batch.weights, split.low, split.scale),
        *(device.put(split.n_levels), device.put(ends - widths), train, test),
        Scratch((int(widths.max()),)),
    )
    return Design(train, test, inside)


@routine
def _scale(cells: Array, filler: float, low: float, scale: float, out: Array) -> None:
    for i in range(len(cells)):
        out[i] = ((filler if math.isnan(cells[i]) else cells[i]) - low) * scale


@routine
def _indicate(cells: Array, mode: int, counts: Array, value: float, out: Array) -> None:
    for i in range(len(cells)):
        level = mode if math.isnan(cells[i]) else int(cells[i])
        out[level, i] = value if counts[level] > 0 else 0.0


@kernel
def _encode(
    task: int, slot: int, all_train: Array, all_test: Array, all_weights: Array, low: Array,
    scale: Array, n_levels: Array, first: Array, train_out: Array,
    test_out: Array, scratch: Array,
) -> None:  # fmt: skip
    """One column of one resample. A missing cell gets the training rows' mean, or their mode."""
    b, u = task // all_train.shape[1], task % all_train.shape[1]
    train, test, weights, start = all_train[b, u], all_test[b, u], all_weights[b], first[b, u]
    if scale[b, u] == 0:
        return
    if n_levels[b, u] == 0:
        total = count = 0.0
        for i in range(len(train)):
            total += 0.0 if math.isnan(train[i]) else weights[i] * train[i]
            count += 0.0 if math.isnan(train[i]) else weights[i]
        _scale(train, total / count, low[b, u], scale[b, u], train_out[b, start])
        _scale(test, total / count, low[b, u], scale[b, u], test_out[b, start])
        return
    counts = scratch[slot]
    for level in range(n_levels[b, u]):
        counts[level] = 0.0
    for i in range(len(train)):
        if not math.isnan(train[i]):
            counts[int(train[i])] += weights[i]
    mode = n_drawn = 0
    for level in range(n_levels[b, u]):
        mode = level if counts[level] > counts[mode] else mode
        n_drawn += 1 if counts[level] > 0 else 0
    value = ROOT_HALF if n_drawn == 2 else 1.0  # two levels then lie 1 apart, as in a 0/1 column
    _indicate(train, mode, counts, value, train_out[b, start:])
    _indicate(test, mode, counts, value, test_out[b, start:])
