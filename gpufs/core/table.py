"""The table on its device: an operator with facts about its columns, and its dense storage."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import at, share, team_kernel
from gpufs.backend.sorting import midranks, number_levels, sort_columns

DISTANCE_TIE = 1e-10  # distances between rows within this relative margin are tied
SQUARABLE = (2.0**-200, 2.0**480)  # magnitudes whose sums of squares stay well within float64


class Survey(NamedTuple):
    """What one pass over the cells tells of each column. Both are on the host."""

    largest: np.ndarray  # its largest absolute value
    n_missing: np.ndarray


class SortedColumns(NamedTuple):
    """A block of a table's columns, as kernels walk them in order of value."""

    entries: Array  # (columns, n_samples) int32, from `sort_columns`
    n_present: Array  # (columns,) int64: the cells that are not missing
    first: int  # the table's number for the first of these columns


class Table(ABC):
    """Samples by features, in any storage. A cell is a finite number, or is missing.

    `n_levels` is 0 for a numeric column. A categorical one holds codes 0 to `n_levels` - 1.
    A storage supplies `matmul`, `columns` and `blocks`, and all else reaches the cells by those.

    Values for each column come in one of three layouts. The table's own order is the first.
    *Grouped* is by kind: plain columns, numeric ones with missing cells, categorical ones. The
    first `n_plain` then take a fast path, whatever the others hold. The *design* is grouped too,
    with each categorical column spread into one indicator for each level.
    """

    def __init__(
        self, device: Device, n_samples: int, n_levels: np.ndarray, survey: Survey
    ) -> None:
        self.device, self.n_samples, self.n_features = device, n_samples, len(n_levels)
        self.n_levels, self.categorical = n_levels, n_levels > 0
        self.largest, self._n_missing = survey
        self.has_missing = self._n_missing > 0
        kind = np.where(self.categorical, 2, self.has_missing)
        self.n_plain = int(np.count_nonzero(kind == 0))  # numeric, with no missing cell
        self.n_numeric = int(np.count_nonzero(kind < 2))
        self.n_indicators = int(self.n_levels.sum())
        self.presence: Table | None = None  # if it is adjusted: 1 for a value, adjusted likewise
        self._grouping = np.argsort(kind, kind="stable")
        self._reordered = bool((kind[1:] < kind[:-1]).any())

    @staticmethod
    def from_host(
        device: Device, X: np.ndarray, categorical: np.ndarray | None = None
    ) -> "DenseTable":
        """From a host array with NaN for missing cells."""
        return Table.encode(device, device.put(X, "float64"), categorical)

    @staticmethod
    def encode(device: Device, X: Array, categorical: np.ndarray | None = None) -> "DenseTable":
        """From a float64 device array whose `categorical` columns hold any numbers as levels."""
        if categorical is None or not categorical.any():
            return DenseTable(device, X)
        n_levels = np.zeros(len(categorical), np.int64)
        codes, n_levels[categorical] = number_levels(device, X, np.flatnonzero(categorical))
        return DenseTable(device, codes, n_levels)

    @abstractmethod
    def matmul(self, weights: Array) -> Array:
        """`result[b, j]` is the sum over samples `i` of `weights[b, i] * X[i, j]`, in float64.

        `weights` is (m, n_samples) on the device, and the result is (m, n_features). A missing
        cell counts as 0, and a categorical one as its code. A sample of weight 0 changes nothing.
        """

    @abstractmethod
    def columns(self, index: np.ndarray) -> "DenseTable":
        """These columns, in this order, with their levels. `index` is on the host.

        The result may share its cells with this table, so they are not to be written.
        """

    @abstractmethod
    def blocks(self) -> Iterator["DenseTable"]:
        """All the columns, in consecutive ranges that fit in memory and are the same each time."""

    def _part(self, index: np.ndarray, X: Array) -> "DenseTable":
        """For `columns` to return, given their cells. It keeps what this table knows of them."""
        survey = Survey(self.largest[index], self._n_missing[index])
        part = DenseTable(self.device, X, self.n_levels[index], survey)
        part.safe_factors = self.safe_factors[index]
        return part

    def all_columns(self) -> "DenseTable":
        """For work that needs the whole table dense at once. A dense table is not copied."""
        return self.columns(np.arange(self.n_features))

    def sorted_blocks(self) -> Iterator[SortedColumns]:
        first = 0
        for block in self.blocks():
            yield SortedColumns(block.sorted_rows, block.n_present, first)
            first += block.n_features

    def join(self, by_block: Iterable[tuple["DenseTable", Sequence[Array]]]) -> Sequence[Array]:
        """From each block in turn with its results, the same results for the whole table.

        A result is (n, columns), grouped or in the design's layout, and it keeps that layout.
        """
        results, kinds = [], []
        for block, own_results in by_block:
            results.append(own_results)
            plain, gappy = slice(0, block.n_plain), slice(block.n_plain, block.n_numeric)
            kinds.append((plain, gappy, slice(block.n_numeric, None)))
        if len(results) == 1:
            return results[0]

        def joined(parts: Sequence[Array]) -> Array:
            pieces = []
            for kind in range(3):
                for part, own in zip(parts, kinds, strict=True):
                    if own[kind].start < part.shape[1]:  # the array API has no slice past the end
                        pieces.append(part[:, own[kind]])
            return self.device.xp.concat(pieces, axis=1)

        return [joined(parts) for parts in zip(*results, strict=True)]

    def blocks_with(
        self, values: Sequence[Array]
    ) -> Iterator[tuple["DenseTable", Sequence[Array]]]:
        """Each block, with its own part of some grouped (n, n_features) values."""
        xp, first = self.device.xp, 0
        for block in self.blocks():
            if block.n_features == self.n_features:
                yield block, values
            else:
                places = xp.take(self._ungrouping, self.device.put(first + block._grouping))
                yield block, [xp.take(array, places, axis=1) for array in values]
            first += block.n_features

    def ungroup(self, values: Array) -> Array:
        """Put grouped (n, n_features) values into the table's order."""
        return self.device.xp.take(values, self._ungrouping, axis=1) if self._reordered else values

    def merge_levels(self, values: Array, combine: Callable[[Array, Array], Array]) -> Array:
        """Fold non-negative values in the design's layout into grouped ones."""
        if not self.n_indicators:
            return values
        xp, put = self.device.xp, self.device.put
        n_levels = self._grouped_levels
        first, last = put(self.first_indicators), put(n_levels - 1)
        fewest = n_levels.min()
        merged = xp.take(values, first, axis=1)
        for level in range(1, int(n_levels.max())):
            own = last >= level
            column = xp.take(values, xp.where(own, first + level, first), axis=1)
            merged = combine(merged, column if level < fewest else xp.where(own, column, 0.0))
        return xp.concat([values[:, : self.n_numeric], merged], axis=1)

    @property
    def first_indicators(self) -> np.ndarray:
        """Where each categorical column starts in the design."""
        return self.n_numeric + np.cumsum(self._grouped_levels) - self._grouped_levels

    @cached_property
    def design_starts(self) -> np.ndarray:
        """Where each column starts in the design, in the table's order."""
        starts = np.empty(self.n_features, np.int64)
        starts[self._grouping] = np.concatenate([np.arange(self.n_numeric), self.first_indicators])
        return starts

    @cached_property
    def n_present(self) -> Array:
        """(n_features,) int64: the cells that are not missing."""
        return self.device.put(self.n_samples - self._n_missing, "int64")

    @cached_property
    def _ungrouping(self) -> Array:
        return self.device.put(np.argsort(self._grouping))

    @property
    def _grouped_levels(self) -> np.ndarray:
        return self.n_levels[self._grouping[self.n_numeric :]]

    @cached_property
    def safe_factors(self) -> np.ndarray:
        """For each column, a power of two that lets it be squared. It is 1 for ordinary tables."""
        largest = self.largest
        unsafe = (largest > SQUARABLE[1]) | ((largest < SQUARABLE[0]) & (largest > 0))
        factors = np.ones(self.n_features)
        if not unsafe.any():
            return factors
        room = np.floor(np.log2(SQUARABLE[1]) - np.log2(largest[unsafe]))
        factors[unsafe] = 2.0 ** room.clip(max=680)
        # One factor for all keeps the spreads that some methods compare.
        sized, common = ~self.categorical & (largest > 0), factors[unsafe].min()
        sizes = np.log2(largest[sized]) + np.log2(common)
        if np.log2(SQUARABLE[0]) <= sizes.min() and sizes.max() <= np.log2(SQUARABLE[1]):
            factors[sized] = common
        return factors


class DenseTable(Table):
    """`X` is a float64 array on the device, samples by features, with NaN for missing cells.

    It keeps the arrangements of its cells that methods share across all resamples.
    """

    def __init__(
        self,
        device: Device,
        X: Array,
        n_levels: np.ndarray | None = None,
        survey: Survey | None = None,
    ) -> None:
        n_samples, n_features = X.shape
        n_levels = np.zeros(n_features, np.int64) if n_levels is None else n_levels
        super().__init__(device, n_samples, n_levels, survey or _surveyed(device, X))
        self.X = X

    def matmul(self, weights: Array) -> Array:
        xp = self.device.xp
        return xp.astype(weights, xp.float64, copy=False) @ self._filled

    def columns(self, index: np.ndarray) -> "DenseTable":
        if len(index) == self.n_features and np.array_equal(index, np.arange(self.n_features)):
            return self
        cells = self.device.xp.take(self.X, self.device.put(index, "int64"), axis=1)
        return self._part(index, cells)

    def blocks(self) -> Iterator["DenseTable"]:
        yield self

    @cached_property
    def grouped(self) -> Array:
        """`X`, with its columns grouped by kind."""
        if not self._reordered:
            return self.X
        return self.device.xp.take(self.X, self.device.put(self._grouping), axis=1)

    @cached_property
    def single(self) -> tuple[Array, Array]:
        """The plain columns of `grouped` less their centres, in float32; and those centres.

        Rows are padded to whole cache lines. A centre is the median of three cells.
        """
        xp, n, last = self.device.xp, self.n_plain, self.n_samples - 1
        a, b, c = (self.grouped[i, :n] for i in (0, last // 2, last))
        centres = xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c))
        cells = self.device.empty((self.n_samples, -(-n // 16) * 16), "float32")
        self.device.launch(_narrow, self.n_samples, self.grouped, centres, cells)
        return cells, centres

    @cached_property
    def design(self) -> Array:
        """`grouped`, with each categorical column spread into indicators, NaN where missing.

        It serves methods that ignore units: a column too large or too small to square is
        multiplied by a power of two, which is exact.
        """
        put = self.device.put
        numeric, factors = self.grouped, self.safe_factors[self._grouping]
        if np.any(factors != 1):
            numeric = numeric * put(factors)
        if not self.n_indicators:
            return numeric
        owner, level = spread(self._grouped_levels)
        design = self.device.empty((self.n_samples, self.n_numeric + self.n_indicators))
        owners, levels = put(self.n_numeric + owner, "int64"), put(level, "float64")
        self.device.launch(_indicate, self.n_samples, numeric, owners, levels, design)
        return design

    @cached_property
    def sorted_rows(self) -> Array:
        """`sort_columns`, for all of them."""
        entries = sort_columns(self.device, self.X, np.arange(self.n_features))
        return self.device.row_per_task(entries)

    @cached_property
    def ranked(self) -> "DenseTable":
        """With the `midranks` of each numeric column, over all the samples, in its place."""
        device, ranks = self.device, self.X
        if self.n_numeric:
            ranks = midranks(device, self.X)
        if self.n_numeric and self.n_indicators:
            ranks = device.xp.where(device.put(self.categorical), self.X, ranks)
        return DenseTable(device, ranks, self.n_levels)

    @cached_property
    def _filled(self) -> Array:
        xp = self.device.xp
        return xp.where(xp.isnan(self.X), 0.0, self.X) if self.has_missing.any() else self.X


def spread(widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For items laid side by side with these widths: each place's item, and its place within."""
    owner = np.repeat(np.arange(len(widths)), widths)
    return owner, np.arange(len(owner)) - (np.cumsum(widths) - widths)[owner]


def _surveyed(device: Device, X: Array) -> Survey:
    n_features = X.shape[1]
    largest, n_missing = device.zeros((n_features,)), device.zeros((n_features,))
    device.launch(_survey, -(-n_features // device.span), X, device.span, largest, n_missing)
    return Survey(device.get(largest), device.get(n_missing))


@team_kernel
def _survey(
    task: int, slot: int, X: Array, span: int, all_largest: Array, all_missing: Array
) -> None:
    """Some columns' largest absolute values, and how many of their cells are missing."""
    lo = task * span
    largest, n_missing = all_largest[lo : lo + span], all_missing[lo : lo + span]
    for i in range(X.shape[0]):
        row = X[i, lo : lo + span]
        for j in share(len(row)):
            size = abs(row[j])
            largest[j] = size if size > largest[j] else largest[j]
            n_missing[j] += 1.0 if math.isnan(size) else 0.0


@team_kernel
def _narrow(i: int, slot: int, X: Array, centres: Array, cells: Array) -> None:
    row, out = X[i], cells[i]
    for j in share(len(centres)):
        out[j] = row[j] - centres[j]


@team_kernel
def _indicate(i: int, slot: int, X: Array, owners: Array, levels: Array, design: Array) -> None:
    """One row: its numeric cells, then for each indicator whether its owner has its level."""
    n_numeric = design.shape[1] - len(owners)
    row, out = X[i], design[i]
    for j in share(n_numeric):
        out[j] = row[j]
    for j in share(len(owners)):
        code = row[at(owners[j])]
        out[at(n_numeric + j)] = code if math.isnan(code) else 1.0 if code == levels[j] else 0.0
