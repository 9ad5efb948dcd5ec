"""Columns as plain numbers: missing cells filled, levels as indicators, and ranges scaled.

`design` makes them for a whole split on its device. For one fit on the host, `unit_inputs` or
`standard_inputs` learns them and `inputs` applies them. An input is a numeric column or one
level's indicator, and there is none for a column that is constant in training. The state is:

- `fill`, for each column: the mean or the commonest level, which stands in for a missing cell;
- `column` and `level`, for each input: its source, and the code that it indicates or else -1;
- `centre` and `scale`, for each input: it is (value - centre) * scale.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import kernel, routine
from gpufs.core.rows import Rows, State
from gpufs.models.split import Cells, Draws, Ranges, Split, range_of
from gpufs.models.states import check_columns, index, part

ROOT_HALF = math.sqrt(0.5)  # indicators of this size put two levels 1 apart, as in a 0/1 column
WILDEST = 1e30  # an input is held to this size, so that whatever is computed from it is finite
NUMERIC = -1  # the `level` of an input that is no indicator
OF_EACH_INPUT = ("column", "level", "centre", "scale")


def unit_inputs(rows: Rows) -> State:
    """Inputs that lie between 0 and 1 in the training rows."""
    low, scale = range_of(rows.X)
    fill = np.zeros(len(low))
    found = []
    for j in np.flatnonzero(scale):
        cells = rows.X[~np.isnan(rows.X[:, j]), j]
        if rows.n_levels[j]:
            levels, counts = np.unique(cells, return_counts=True)
            fill[j] = levels[counts.argmax()]
            size = ROOT_HALF if len(levels) == 2 else 1.0
            found += [(j, level, 0.0, size) for level in levels]
        else:
            fill[j] = cells.mean()
            found.append((j, NUMERIC, low[j], scale[j]))
    columns, levels, centres, scales = np.array(found, float).reshape(-1, 4).T
    return {
        "fill": fill,
        "column": columns.astype(np.int64),
        "level": levels.astype(np.int64),
        "centre": centres,
        "scale": scales,
    }


def standard_inputs(rows: Rows) -> State:
    """Inputs with mean 0 and variance 1 in the training rows."""
    state = unit_inputs(rows)
    unit = inputs(state, rows.X)
    centre = state["centre"] + unit.mean(axis=0) / state["scale"]
    return state | {"centre": centre, "scale": state["scale"] / unit.std(axis=0)}


def inputs(state: State, X: np.ndarray) -> np.ndarray:
    """(n, n_inputs). A level that training lacked has no indicator."""
    fill = part(state, "fill", None)
    check_columns(X, len(fill))
    column = index(state, "column", None, range(len(fill)))
    level, centre, scale = (part(state, name, len(column)) for name in OF_EACH_INPUT[1:])
    cells = np.where(np.isnan(X), fill, X)[:, column]
    values = np.where(level == NUMERIC, cells, cells == level)
    with np.errstate(over="ignore"):
        scaled = (values - centre) * scale
    return np.ascontiguousarray(scaled.clip(-WILDEST, WILDEST))


class Design(NamedTuple):
    cells: Cells
    inside: np.ndarray  # (n_resamples, n_sizes, n_columns) bool, on the host


class Layout(NamedTuple):
    """Each is (n_resamples, n_places)."""

    n_levels: Array
    first: Array  # where the place's columns start in the design


def design(split: Split) -> Design:
    """The `unit_inputs` of every resample, with columns of zeros where it has none."""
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
    encoded = Cells(train, test)
    device.launch(
        _encode,
        split.n_resamples * split.n_places,
        split.cells,
        split.draws.weights,
        split.ranges,
        Layout(device.put(split.n_levels), device.put(ends - widths)),
        encoded,
        Scratch((int(widths.max()),)),
    )
    return Design(encoded, inside)


def standard_design(split: Split, reach: float = math.inf) -> Design:
    """The `standard_inputs` of every resample. Only columns that vary are inside a subset.

    Test values are held to within `reach` training ranges of that range.
    """
    device = split.device
    cells, inside = design(split)
    varies = device.zeros(cells.train.shape[:2], "bool")
    device.launch(_standardise, math.prod(varies.shape), cells, split.draws, reach, varies)
    return Design(cells, inside & device.get(varies)[:, None])


@kernel
def _standardise(
    task: int, slot: int, cells: Cells, draws: Draws, reach: float, varies: Array
) -> None:
    b, u = task // varies.shape[1], task % varies.shape[1]
    train, test, weights = cells.train[b, u], cells.test[b, u], draws.weights[b]
    n_rows = draws.starts[b, draws.starts.shape[1] - 1]  # padding would change the rounding
    count = total = squares = 0.0
    for i in range(n_rows):
        count, total = count + weights[i], total + weights[i] * train[i]
    mean = total / count
    for i in range(n_rows):
        squares += weights[i] * (train[i] - mean) ** 2
    if squares == 0:
        return
    varies[b, u], scale = True, math.sqrt(count / squares)
    for i in range(len(train)):
        train[i] = (train[i] - mean) * scale
    for t in range(len(test)):
        test[t] = (min(max(test[t], -reach), 1 + reach) - mean) * scale


@routine
def _scale(cells: Array, filler: float, low: float, scale: float, out: Array) -> None:
    for i in range(len(cells)):
        out[i] = ((filler if math.isnan(cells[i]) else cells[i]) - low) * scale


@routine
def _tame(values: Array) -> None:
    for i in range(len(values)):
        values[i] = min(max(values[i], -WILDEST), WILDEST)


@routine
def _indicate(cells: Array, mode: int, counts: Array, value: float, out: Array) -> None:
    for i in range(len(cells)):
        level = mode if math.isnan(cells[i]) else int(cells[i])
        out[level, i] = value if counts[level] > 0 else 0.0


@kernel
def _encode(
    task: int,
    slot: int,
    cells: Cells,
    all_weights: Array,
    ranges: Ranges,
    layout: Layout,
    encoded: Cells,
    scratch: Array,
) -> None:
    """One column of one resample. A missing cell gets the training rows' mean, or their mode."""
    b, u = task // cells.train.shape[1], task % cells.train.shape[1]
    train, test, weights = cells.train[b, u], cells.test[b, u], all_weights[b]
    low, scale = ranges.low[b, u], ranges.scale[b, u]
    n_levels, start = layout.n_levels[b, u], layout.first[b, u]
    if scale == 0:
        return
    if n_levels == 0:
        total = count = 0.0
        for i in range(len(train)):
            total += 0.0 if math.isnan(train[i]) else weights[i] * train[i]
            count += 0.0 if math.isnan(train[i]) else weights[i]
        _scale(train, total / count, low, scale, encoded.train[b, start])
        _scale(test, total / count, low, scale, encoded.test[b, start])
        _tame(encoded.test[b, start])
        return
    counts = scratch[slot]
    for level in range(n_levels):
        counts[level] = 0.0
    for i in range(len(train)):
        if not math.isnan(train[i]):
            counts[int(train[i])] += weights[i]
    mode = n_drawn = 0
    for level in range(n_levels):
        mode = level if counts[level] > counts[mode] else mode
        n_drawn += 1 if counts[level] > 0 else 0
    value = ROOT_HALF if n_drawn == 2 else 1.0
    _indicate(train, mode, counts, value, encoded.train[b, start:])
    _indicate(test, mode, counts, value, encoded.test[b, start:])
