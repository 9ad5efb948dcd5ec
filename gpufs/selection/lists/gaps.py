"""How each feature's missing cells lie among the classes, and how far to believe it."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import routine, share, team_kernel
from gpufs.core.batch import Batch
from gpufs.core.table import DenseTable, Table
from gpufs.selection.moments import between_shares, moments
from gpufs.steps.adjustment import adjust

if TYPE_CHECKING:
    from gpufs.core.covariates import Covariates  # it needs pandas, which --help does not

HANDFUL = 9  # values or fewer, in under a third of the samples, are too few to go by
DECISIVE = 20.0  # the likelihood-ratio statistic at which even their presence counts
LEVEL = 1.645  # the normal deviate of the 5% at which other features' gaps lean to a class
SPLIT = 0.7  # of the variation in presence, where it all but tells the classes apart
CROWD, CROWD_SHARE = 10, 0.1  # more leaning features than these two together show poorer samples
LIMITED = 0.3  # the correlation of features' means with their presence that shows a detection limit
DOUBT = 4.0  # the strength that gaps which lean by chance add to a feature
UNRELATED, LEANING, SPLITTING = 0, 1, 2


class Gaps(NamedTuple):
    """Each is (n_resamples, n_features)."""

    patterns: Array  # int64: UNRELATED, LEANING or SPLITTING
    own_part: Array  # how much of their tie to the classes is left beyond the covariates, to 1


def adjust_presence(table: Table, covariates: "Covariates | None", counts: np.ndarray) -> None:
    """Set `table.presence`, so that gaps which follow a batch or a covariate are not read."""
    if covariates is None or not table.has_missing.any():
        return
    xp = table.device.xp
    present = xp.astype(~xp.isnan(table.all_columns().X), xp.float64)
    _, adjusted = adjust(present, table.has_missing, covariates.values, counts)
    table.presence = DenseTable(table.device, adjusted)


def gaps(batch: Batch, cells: Array) -> Gaps:
    """`cells` is that of `ClassMeans`. A category's gaps are all unrelated."""
    table, device = batch.table, batch.device
    shape = (batch.n_resamples, table.n_features)
    found = Gaps(device.zeros(shape, "int64"), device.zeros(shape))
    gappy = np.flatnonzero(table.has_missing & ~table.categorical)
    if not len(gappy):
        return found
    if table.presence is None:
        ceilings = device.zeros(shape) + 1.0
    else:
        ceilings = between_shares(Batch(table.presence, batch.resamples))
    places = device.put(np.stack([gappy, table.design_starts[gappy]]), "int64")
    device.launch(_patterns, batch.n_resamples, places, cells, batch.class_sizes, ceilings, found)
    return found


def doubt(batch: Batch, patterns: Array) -> Array:
    """(n_resamples,): what to take from the strength of a feature whose gaps only lean.

    Under a detection limit, gaps are low values, and it is nothing. Where they lean all over the
    table, they tell of the samples' quality, and it is infinite.
    """
    device, xp = batch.device, batch.device.xp
    if not batch.table.has_missing.any():
        return device.zeros((batch.n_resamples,))
    by_chance = DOUBT * xp.astype(~_has_detection_limit(batch), xp.float64)
    n_leaning = xp.count_nonzero(patterns == LEANING, axis=1)
    crowd = int(CROWD + CROWD_SHARE * batch.table.n_features)
    return xp.where(n_leaning > crowd, math.inf, by_chance)


def _has_detection_limit(batch: Batch) -> Array:
    """(n_resamples,) bool: whether the features of higher mean are measured more often."""
    xp, sums, numeric = batch.device.xp, batch.shared(moments), slice(0, batch.table.n_numeric)
    measured = xp.astype(sums.count[:, numeric] > 0, xp.float64)
    n_measured = xp.maximum(xp.sum(measured, axis=1, keepdims=True), 1.0)

    def centred(values: Array) -> Array:
        return measured * (values - xp.sum(measured * values, axis=1, keepdims=True) / n_measured)

    levels = centred(xp.asinh(sums.mean[:, numeric]))  # like a logarithm, for raw intensities
    counts = centred(sums.count[:, numeric])
    spreads = xp.sqrt(xp.sum(levels * levels, axis=1) * xp.sum(counts * counts, axis=1))
    return xp.sum(levels * counts, axis=1) > LIMITED * spreads


@routine
def is_handful(n_measured: float, n: float) -> bool:
    return n_measured <= HANDFUL and 3 * n_measured < n


@routine
def _deviance(n_measured: float, n: float) -> float:
    """Of presence among `n` samples that all have the same chance of it."""
    if n_measured <= 0 or n_measured >= n:
        return 0.0
    rate = n_measured / n
    return -2 * (n_measured * math.log(rate) + (n - n_measured) * math.log(1 - rate))


@routine
def _pattern(cells: Array, sizes: Array, n: float, ceiling: float, bar: float) -> tuple[int, float]:
    """One entry of `Gaps`. `ceiling` is `explained`, once presence is adjusted for the covariates.

    Pearson's statistic and the likelihood ratio must both pass: each errs on few gaps.
    """
    n_measured = between = 0.0
    for c in range(len(sizes)):
        n_measured += cells[c]
    if n_measured == 0 or n_measured == n:
        return UNRELATED, 0.0
    rate = n_measured / n
    for c in range(len(sizes)):
        between += (cells[c] - rate * sizes[c]) ** 2 / max(sizes[c], 1)
    explained = between / (n_measured * (1 - rate)) + 1e-12  # so that rounding decides no tie
    if n * min(explained, ceiling) < bar:
        return UNRELATED, 0.0
    ratio, own_part = _deviance(n_measured, n), min(ceiling / min(explained, 1.0), 1.0)
    for c in range(len(sizes)):
        ratio -= _deviance(cells[c], 1.0 * sizes[c])
    if is_handful(n_measured, n):
        fills_its_classes = explained >= 1 and n_measured >= 3
        return SPLITTING if ratio >= DECISIVE or fills_its_classes else UNRELATED, own_part
    if ratio < bar:
        return UNRELATED, 0.0
    return SPLITTING if explained >= SPLIT else LEANING, own_part


@team_kernel
def _patterns(
    b: int, slot: int, places: Array, cells: Array, class_sizes: Array, ceilings: Array, out: Gaps
) -> None:
    """One resample. `places` has the features' numbers, and then their columns of the design."""
    sizes = class_sizes[b]
    own_cells = cells[b * len(sizes) : (b + 1) * len(sizes)]
    n = n_classes = 0.0
    for c in range(len(sizes)):
        n, n_classes = n + sizes[c], n_classes + min(sizes[c], 1)
    freedom = max(n_classes - 1, 1.0)
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's cube, for a chi-square's quantile
    bar = freedom * (1 - spread + LEVEL * math.sqrt(spread)) ** 3
    for i in share(places.shape[1]):
        j, column = places[0, i], own_cells[:, places[1, i]]
        out.patterns[b, j], out.own_part[b, j] = _pattern(column, sizes, n, ceilings[b, j], bar)
