"""A table's columns as each resample standardises them, without a standardised copy.

A missing cell counts as the resample's mean. A *variable* is a column for one output of a loss,
and its number is `output * n_columns + column`.
"""

import math
from typing import NamedTuple

from gpufs.backend import Array, Device
from gpufs.backend.kernels import (
    add_scaled,
    at,
    large_routine,
    routine,
    share,
    store,
    sync,
    team_kernel,
    team_sum,
)
from gpufs.core.table import DenseTable
from gpufs.solvers.penalised.problems import VECTOR

FAR = 1e4  # standard deviations from 0, beyond which a product with raw cells loses too many digits
FEW_ROWS = 2
SPANS = 4  # of the device's, in one task of a product


class Columns(NamedTuple):
    """`cells[row * row_stride + column * column_stride]` is a cell of the table's design."""

    cells: Array
    row_stride: int
    column_stride: int
    mean: Array  # (n_resamples, n_columns)
    scale: Array  # the same shape: 1 over the standard deviation, and 0 for a constant
    any_far: Array  # (n_resamples,) int64: whether the mean of any column is `FAR`


def standardise(
    table: DenseTable, mean: Array, count: Array, between: Array, within: Array
) -> Columns:
    """From each resample's means, counts of cells, and two parts of the sums of squares."""
    device, (n_resamples, n_columns) = table.device, mean.shape
    scale, any_far = device.empty(mean.shape), device.empty((n_resamples,), "int64")
    device.launch(_scale, n_resamples, mean, count, between, within, scale, any_far)
    return Columns(device.xp.reshape(table.design, (-1,)), n_columns, 1, mean, scale, any_far)


def by_column(columns: Columns, table: DenseTable) -> Columns:
    """The same, on a transposed copy of the cells, from which columns are quicker to gather."""
    cells = table.device.xp.reshape(table.design.T, (-1,))
    return columns._replace(cells=cells, row_stride=1, column_stride=table.n_samples)


def product(device: Device, weights: Array, matrix: Array) -> Array:
    """`weights @ matrix`. For a few rows of weights, a library would take longer to arrange the
    matrix than to multiply, and could not pass over the samples of weight 0."""
    n_rows, n_columns = weights.shape[0], matrix.shape[1]
    if n_rows > FEW_ROWS or n_columns == 0:
        return weights @ matrix
    out, width = device.zeros((n_rows, n_columns)), SPANS * device.span
    device.launch(_multiply_few, -(-n_columns // width), weights, matrix, width, out)
    return out


@team_kernel
def _multiply_few(task: int, slot: int, weights: Array, X: Array, width: int, out: Array) -> None:
    lo, hi = task * width, min((task + 1) * width, X.shape[1])
    for i in range(len(X)):
        for m in range(len(weights)):
            if weights[m, i] != 0:
                add_scaled(out[m, lo:hi], weights[m, i], X[i, lo:hi], hi - lo)


@team_kernel
def _scale(
    b: int,
    slot: int,
    mean: Array,
    count: Array,
    between: Array,
    within: Array,
    scale: Array,
    any_far: Array,
) -> None:
    n_far = 0
    for j in share(mean.shape[1]):
        squares = between[b, j] + within[b, j]
        scale[b, j] = math.sqrt(count[b, j] / squares) if squares > 0 else 0.0
        n_far += 1 if abs(mean[b, j]) * scale[b, j] > FAR else 0
    store(any_far, b, 1 if team_sum(n_far) > 0 else 0)


@routine
def cell(columns: Columns, row: int, column: int, mean: float, scale: float) -> float:
    value = columns.cells[at(row * columns.row_stride + column * columns.column_stride)]
    return 0.0 if math.isnan(value) else (value - mean) * scale


@large_routine
def gather(
    columns: Columns, resample: int, rows: Array, variables: Array, Z: Array, outputs: Array
) -> None:
    """Give each variable a row of `Z`, with its standardised cells, and a place in `outputs`."""
    mean, scale, n_columns = columns.mean[resample], columns.scale[resample], columns.mean.shape[1]
    sync()
    for a in share(len(variables)):
        outputs[a] = variables[a] // n_columns
    sync()
    if columns.row_stride == 1:
        for a in range(len(variables)):
            column, z = variables[a] - outputs[a] * n_columns, Z[a]
            centre, factor = mean[column], scale[column]
            for i in share(len(rows)):
                z[i] = cell(columns, rows[i], column, centre, factor)
    else:  # a few rows at a time, each of which is read from left to right
        for lo in range(0, len(rows), VECTOR):
            some = rows[lo:]
            for a in share(len(variables)):
                column, z = variables[a] - outputs[a] * n_columns, Z[a, lo:]
                centre, factor = mean[column], scale[column]
                for i in range(VECTOR):
                    z[i] = cell(columns, some[i], column, centre, factor)
    sync()
