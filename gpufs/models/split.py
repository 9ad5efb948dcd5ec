"""The selected columns of each resample's training and test rows, gathered on the device."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import at, in_step, kernel, team_count, team_kernel
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table

LEAST_RANGE = 1e-300  # a column that spans no more than this is constant


class Cells(NamedTuple):
    train: Array  # (n_resamples, n_columns, most_rows), in the order of `Batch.rows`
    test: Array  # (n_resamples, n_columns, n_test)


class Ranges(NamedTuple):
    """Of the columns in the training rows. Each is (n_resamples, n_places)."""

    low: Array
    scale: Array  # 1 / range, or 0 for a constant column
    has_gaps: Array


class Draws(NamedTuple):
    """The training rows, which come class by class."""

    weights: Array  # (n_resamples, most_rows): how often each is drawn
    starts: Array  # (n_resamples, n_classes + 1): where each class starts, then the end


class Lists(NamedTuple):
    """A list for each resample `b` and size `s`, which begins at `starts[b * n_sizes + s]`."""

    starts: Array
    entries: Array


class Split:
    """Whatever describes a column here is learned from the training rows alone."""

    def __init__(self, batch: Batch, test_rows: np.ndarray, subsets: Subsets) -> None:
        table, device = batch.table, batch.device
        self.batch, self.device, self.subsets = batch, device, subsets
        self.n_resamples, self.n_sizes, self.n_places = subsets.inside.shape
        self.test_rows, self.n_test = test_rows, test_rows.shape[1]
        per_row = (batch.n_classes,) if isinstance(batch.resamples.outcome, Classes) else ()
        self.answer_shape = (self.n_resamples, self.n_sizes, self.n_test, *per_row)
        self.n_levels = table.n_levels[subsets.features]  # on the host; 0 for a numeric column
        self.draws = Draws(batch.weights, batch.starts)

        shape = subsets.features.shape
        train, test = device.empty((*shape, batch.most_rows)), device.empty((*shape, self.n_test))
        self.cells = Cells(train, test)
        self.ranges = Ranges(device.empty(shape), device.empty(shape), device.empty(shape, "bool"))
        X, places = gathered(table, subsets.features)
        device.launch(
            _gather,
            places.size,
            X,
            device.put(places),
            device.put(subsets.gap_values),
            batch.rows,
            device.put(test_rows, "int64"),
            self.cells,
            self.ranges,
        )

    @cached_property
    def categorical(self) -> Array:
        return self.device.put(self.n_levels > 0)


def gathered(table: Table, features: np.ndarray) -> tuple[Array, np.ndarray]:
    """The cells of the distinct `features`, on the device; and each feature's column in them."""
    used = np.zeros(table.n_features, bool)
    used[features] = True
    distinct = np.flatnonzero(used)
    column = np.empty(table.n_features, np.int64)
    column[distinct] = np.arange(len(distinct))
    return table.columns(distinct).X, column[features]


def marked(device: Device, mask: np.ndarray, kept: np.ndarray | None = None) -> Lists:
    """The true places of a (n_resamples, n_sizes, n_places) mask.

    A place that is false in `kept`, a mask of the same shape, is listed as its complement.
    """
    xp, flat = device.xp, (math.prod(mask.shape[:2]), mask.shape[2])
    marks = device.put(mask.reshape(flat))
    signs = marks if kept is None else device.put(kept.reshape(flat))
    starts = xp.cumulative_sum(xp.count_nonzero(marks, axis=1), include_initial=True)
    n_entries = int(np.count_nonzero(mask)) + 1  # a device array may not be empty
    lists = Lists(starts, device.empty((n_entries,), "int64"))
    device.launch(_list_marked, flat[0], marks, signs, lists)
    return lists


@team_kernel
def _list_marked(task: int, slot: int, all_marks: Array, signs: Array, lists: Lists) -> None:
    marks, end = all_marks[task], lists.starts[task]
    for place in in_step(len(marks)):
        is_marked = place < len(marks) and marks[place]
        before, n_more = team_count(is_marked)
        if is_marked:
            lists.entries[at(end + before)] = place if signs[task, place] else ~place
        end += n_more


def previous(inside: np.ndarray) -> np.ndarray:
    """Each size's predecessor, the empty subset coming before the first."""
    return np.concatenate([np.zeros_like(inside[:, :1]), inside[:, :-1]], axis=1)


def range_of(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `low` and `scale` of `Ranges`, for the columns of training rows on the host."""
    low, high = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    with np.errstate(over="ignore", divide="ignore"):
        scale = np.where(high - low > LEAST_RANGE, 1 / (high - low), 0.0)
    return np.nan_to_num(low), scale


@kernel
def _gather(
    task: int,
    slot: int,
    X: Array,
    columns: Array,
    gap_values: Array,
    train_rows: Array,
    test_rows: Array,
    cells: Cells,
    ranges: Ranges,
) -> None:
    b, place = task // columns.shape[1], task % columns.shape[1]
    j, rows, out = at(columns[b, place]), train_rows[b], cells.train[b, place]
    least, most, gaps = math.inf, -math.inf, False
    gap_value = gap_values[b, place]
    for i in range(len(rows)):
        x = X[at(rows[i]), j]
        x = gap_value if math.isnan(x) else x
        out[i] = x
        least, most = x if x < least else least, x if x > most else most
        gaps |= math.isnan(x)
    for t in range(test_rows.shape[1]):
        x = X[at(test_rows[b, t]), j]
        cells.test[b, place, t] = gap_value if math.isnan(x) else x
    ranges.low[b, place] = least if most >= least else 0.0
    ranges.scale[b, place] = 1 / (most - least) if most - least > LEAST_RANGE else 0.0
    ranges.has_gaps[b, place] = gaps
