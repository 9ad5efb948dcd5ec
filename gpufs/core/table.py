"""The table on its device, with the layouts that methods share across all resamples."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import at, share, team_kernel
from gpufs.backend.sorting import number_levels, sort_columns

DISTANCE_TIE = 1e-10  # distances between rows within this relative margin are tied
SQUARABLE = (2.0**-200, 2.0**480)  # magnitudes whose sums of squares stay well within float64


class Table:
    """`X` is float64, samples x features, with NaN for missing cells.

    `n_levels` is 0 for a numeric column. A categorical one holds codes 0 to `n_levels` - 1.
    """

    def __init__(self, device: Device, X: Array, n_levels: np.ndarray | None = None) -> None:
        self.device, self.X = device, X
        self.n_samples, self.n_features = X.shape
        self.n_levels = np.zeros(self.n_features, np.int64) if n_levels is None else n_levels
        self.categorical = self.n_levels > 0
        survey = [device.zeros((self.n_features,)) for _ in range(2)]
        device.launch(_survey, -(-self.n_features // device.span), X, device.span, *survey)
        self.largest, self._n_missing = map(device.get, survey)  # of each column, on the host
        self.has_missing = self._n_missing > 0
        kind = np.where(self.categorical, 2, self.has_missing)
        self.n_plain = int(np.sum(kind == 0))  # numeric, with no missing cell
        self.n_numeric = int(np.sum(kind < 2))
        self.n_indicators = int(self.n_levels.sum())
        self._grouping = np.argsort(kind, kind="stable")
        self._reordered = bool(np.any(np.diff(kind) < 0))

    @classmethod
    def from_host(
        cls, device: Device, X: np.ndarray, categorical: np.ndarray | None = None
    ) -> "Table":
        return cls.encode(device, device.put(X, "float64"), categorical)

    @classmethod
    def encode(cls, device: Device, X: Array, categorical: np.ndarray | None = None) -> "Table":
        """From a float64 device array whose `categorical` columns hold any numbers as levels."""
        if categorical is None or not categorical.any():
            return cls(device, X)
        n_levels = np.zeros(len(categorical), np.int64)
        codes, n_levels[categorical] = number_levels(device, X, np.flatnonzero(categorical))
        return cls(device, codes, n_levels)

    @cached_property
    def grouped(self) -> Array:
        """The columns by kind: plain, numeric with missing cells, categorical.

        The first `n_plain` take a fast path, whatever the others hold.
        """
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

    def ungroup(self, values: Array) -> Array:
        """Put (n, n_features) values for the columns of `grouped` into the table's order."""
        return self.device.xp.take(values, self._ungrouping, axis=1) if self._reordered else values

    @cached_property
    def _ungrouping(self) -> Array:
        return self.device.put(np.argsort(self._grouping))

    @property
    def _grouped_levels(self) -> np.ndarray:
        return self.n_levels[self._grouping[self.n_numeric :]]

    @property
    def first_indicators(self) -> np.ndarray:
        """Where each categorical column starts in `design`."""
        return self.n_numeric + np.cumsum(self._grouped_levels) - self._grouped_levels

    @cached_property
    def design(self) -> Array:
        """`grouped`, with each categorical column spread into indicators, NaN where missing.

        It serves methods that ignore units: a column too large or too small to square is
        multiplied by a power of two, which is exact.
        """
        put = self.device.put
        numeric, factors = self.grouped, self._safe_factors()[self._grouping]
        if np.any(factors != 1):
            numeric = numeric * put(factors)
        if not self.n_indicators:
            return numeric
        owner, level = spread(self._grouped_levels)
        design = self.device.empty((self.n_samples, self.n_numeric + self.n_indicators))
        sources = put(self.n_numeric + owner, "int64"), put(level, "float64")
        self.device.launch(_indicate, self.n_samples, numeric, *sources, design)
        return design

    def _safe_factors(self) -> np.ndarray:
        largest = self.largest
        unsafe = (largest > SQUARABLE[1]) | ((largest < SQUARABLE[0]) & (largest > 0))
        factors = np.ones(self.n_features)
        room = np.floor(np.log2(SQUARABLE[1]) - np.log2(largest[unsafe]))
        factors[unsafe] = 2.0 ** room.clip(max=680)
        if unsafe.any():  # one factor for all keeps the spreads that some methods compare
            sized, common = ~self.categorical & (largest > 0), factors[unsafe].min()
            sizes = np.log2(largest[sized]) + np.log2(common)
            if np.log2(SQUARABLE[0]) <= sizes.min() and sizes.max() <= np.log2(SQUARABLE[1]):
                factors[sized] = common
        return factors

    def merge_levels(self, values: Array, combine: Callable[[Array, Array], Array]) -> Array:
        """Fold non-negative values for the columns of `design` into values for `grouped`."""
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

    @cached_property
    def sorted_rows(self) -> Array:
        """`sort_columns`, for all of them."""
        entries = sort_columns(self.device, self.X, np.arange(self.n_features))
        return self.device.row_per_task(entries)

    @cached_property
    def n_present(self) -> Array:
        """(n_features,) int64: the cells that are not missing."""
        return self.device.put(self.n_samples - self._n_missing, "int64")


def spread(widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For items laid side by side with these widths: each place's item, and its place within."""
    owner = np.repeat(np.arange(len(widths)), widths)
    return owner, np.arange(len(owner)) - (np.cumsum(widths) - widths)[owner]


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
