"""What each feature says of the classes, by its values and by where it was measured.

A feature's gaps are *read* where they follow the classes. They then stand for one low value, as
under a detection limit. Other gaps say nothing, and are left out.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import routine, share, sync, team_kernel, team_sum
from gpufs.core.batch import Batch
from gpufs.core.covariates import Covariates
from gpufs.core.table import DenseTable, Table
from gpufs.selection.lists.class_means import ClassMeans, class_means
from gpufs.selection.moments import Moments, between_shares, moments
from gpufs.steps.adjustment import adjust

HANDFUL = 9  # values or fewer, in under a third of the samples, are too few to go by
DECISIVE = 20.0  # the likelihood-ratio statistic at which even their presence counts
LEVEL = 1.645  # the normal deviate of the 5% at which other features' gaps follow the classes
SPLIT = 0.5  # of the variation in presence, where it all but tells the classes apart
CROWD, CROWD_SHARE = 10, 0.1  # more features than these two together show poorer samples
import os
DOUBT = float(os.environ.get('DOUBT', 0))  # taken from the strength of gaps that only lean, as many do by chance
BELOW = 5.0  # a gap that is read lies this many standard deviations under the mean
UNUSABLE = -1.0  # the strength of a feature with too few values
UNRELATED, LEANING, SPLITTING = 0.0, 1.0, 2.0  # how gaps lie among the classes


class Evidence(NamedTuple):
    """All but the last are (n_resamples, n_features)."""

    strength: Array  # n - 1 times the share of variation between the classes, or UNUSABLE
    misjudged: Array  # bool: its gaps are read or are most of it, which methods don't allow for
    stand_ins: Array  # the value of a gap that is read; else NaN
    # (n_resamples * n_classes, columns of the design): the classes' means as a classifier sees
    # them, with gaps filled, in standard deviations within the classes
    profiles: Array


class Features(NamedTuple):
    """All but the last are (n_features,)."""

    starts: Array  # in the design
    n_levels: Array
    factors: Array  # by which the design has multiplied them
    # (n_resamples, n_features): the share of variation in presence that lies between the classes,
    # beyond the covariates. Without any, it is one column of ones, which limits nothing.
    ceilings: Array


def evidence(batch: Batch, is_whole: bool = True) -> Evidence:
    """`is_whole` is false for some of a table's columns, each of which is then judged alone."""
    table, device = batch.table, batch.device
    shape, means = (batch.n_resamples, table.n_features), class_means(batch)
    found = Evidence(
        device.empty(shape), device.empty(shape, "bool"), device.empty(shape), means.mean
    )
    ceilings = device.put(np.ones((batch.n_resamples, 1)))
    if table.presence is not None:
        ceilings = between_shares(Batch(table.presence, batch.resamples))
    features = Features(
        device.put(table.design_starts, "int64"),
        device.put(table.n_levels, "int64"),
        device.put(table.safe_factors),
        ceilings,
    )
    crowd = CROWD + CROWD_SHARE * table.n_features if is_whole else math.inf
    sums = batch.shared(moments)
    device.launch(_weigh, batch.n_resamples, features, sums, means, batch.class_sizes, crowd, found)
    return found


def adjust_presence(table: Table, covariates: Covariates | None, counts: np.ndarray) -> None:
    """Set `table.presence`, so that gaps which follow a batch or a covariate are not read."""
    if covariates is None or not table.has_missing.any():
        return
    xp = table.device.xp
    present = xp.astype(~xp.isnan(table.all_columns().X), xp.float64)
    _, adjusted = adjust(present, table.has_missing, covariates.values, counts)
    table.presence = DenseTable(table.device, adjusted)


@routine
def _is_handful(n_measured: float, n: float) -> bool:
    return n_measured <= HANDFUL and 3 * n_measured < n


@routine
def _deviance(n_measured: float, n: float) -> float:
    """Of presence among `n` samples that all have the same chance of it."""
    if n_measured <= 0 or n_measured >= n:
        return 0.0
    rate = n_measured / n
    return -2 * (n_measured * math.log(rate) + (n - n_measured) * math.log(1 - rate))


@routine
def _presence_share(cells: Array, sizes: Array, n_measured: float, n: float) -> float:
    """Of the variation in presence, that between the classes. Times `n`, it is Pearson's."""
    rate, between = n_measured / n, 0.0
    for c in range(len(sizes)):
        between += (cells[c] - rate * sizes[c]) ** 2 / max(sizes[c], 1)
    return between / (n_measured * (1 - rate)) + 1e-12  # so that rounding decides no tie


@routine
def _pattern(cells: Array, sizes: Array, n: float, ceiling: float, bar: float) -> float:
    """Pearson's statistic and the likelihood ratio must both pass: each errs on few gaps."""
    n_measured = 0.0
    for c in range(len(sizes)):
        n_measured += cells[c]
    if n_measured == 0:
        return UNRELATED
    explained = _presence_share(cells, sizes, n_measured, n)
    if n * min(explained, ceiling) < bar:
        return UNRELATED
    ratio = _deviance(n_measured, n)
    for c in range(len(sizes)):
        ratio -= _deviance(cells[c], 1.0 * sizes[c])
    if _is_handful(n_measured, n):
        fills_its_classes = explained >= 1 and n_measured >= 3
        return SPLITTING if ratio >= DECISIVE or fills_its_classes else UNRELATED
    if ratio < bar:
        return UNRELATED
    return SPLITTING if explained >= SPLIT else LEANING


@routine
def _between(
    means: Array, cells: Array, sizes: Array, n: float, centre: float, gap: float
) -> float:
    """The sum of squares between the classes, with every gap at `centre + gap`."""
    total = squares = 0.0
    for c in range(len(sizes)):
        own = cells[c] * (means[c] - centre) + (sizes[c] - cells[c]) * gap
        total, squares = total + own, squares + own * own / max(sizes[c], 1)
    return max(squares - total * total / n, 0.0)


@team_kernel
def _weigh(
    b: int,
    slot: int,
    features: Features,
    sums: Moments,
    by_class: ClassMeans,
    class_sizes: Array,
    crowd: float,
    out: Evidence,
) -> None:
    """One resample. `out.profiles` is `by_class.mean`, which it overwrites.

    Where gaps lean to a class all over the table, they tell of its samples' quality. Only those
    that split the classes are then read.
    """
    sizes, ceilings = class_sizes[b], features.ceilings[b]
    lo, hi = b * len(sizes), (b + 1) * len(sizes)
    means, cells, patterns = out.profiles[lo:hi], by_class.cells[lo:hi], out.stand_ins[b]
    n = n_classes = n_leaning = 0.0
    for c in range(len(sizes)):
        n, n_classes = n + sizes[c], n_classes + min(sizes[c], 1)
    spread = 2 / (9 * max(n_classes - 1, 1.0))  # Wilson and Hilferty's cube, for a chi-square
    bar = max(n_classes - 1, 1.0) * (1 - spread + LEVEL * math.sqrt(spread)) ** 3
    for j in share(len(patterns)):
        first = features.starts[j]
        patterns[j] = UNRELATED
        if features.n_levels[j] == 0 and sums.count[b, first] < n:
            ceiling = ceilings[min(j, len(ceilings) - 1)]
            patterns[j] = _pattern(cells[:, first], sizes, n, ceiling, bar)
        n_leaning += 1.0 if patterns[j] == LEANING else 0.0
    needed = SPLITTING if team_sum(n_leaning) > crowd else LEANING
    sync()

    for j in share(len(patterns)):
        first = features.starts[j]
        stop, n_measured = first + max(features.n_levels[j], 1), sums.count[b, first]
        between = total = gap = 0.0
        for a in range(first, stop):
            between += sums.between[b, a]
            total += sums.between[b, a] + sums.within[b, a]
        strength = (n_measured - 1) * between / total if between > 0 else 0.0
        strength = UNUSABLE if _is_handful(n_measured, n) else strength
        centre = sums.mean[b, first]
        if patterns[j] >= needed:
            low = -BELOW * math.sqrt(total / n_measured) if total > 0 else -max(abs(centre), 1.0)
            filled = _between(means[:, first], cells[:, first], sizes, n, centre, low)
            filled_total = total + low * low * n_measured * (1 - n_measured / n)
            explained = _presence_share(cells[:, first], sizes, n_measured, n)
            own_part = min(ceilings[min(j, len(ceilings) - 1)] / explained, 1.0)
            with_gaps = (n - 1) * filled / filled_total * own_part
            with_gaps -= DOUBT if patterns[j] == LEANING else 0.0
            if with_gaps > max(strength, 0.0):
                strength, total, gap = with_gaps, filled_total, low
        out.strength[b, j] = strength
        out.misjudged[b, j] = gap < 0 or 2 * n_measured < n
        out.stand_ins[b, j] = (centre + gap) / features.factors[j] if gap < 0 else math.nan

        if n_measured < n:
            between = 0.0
            for a in range(first, stop):
                between += _between(means[:, a], cells[:, a], sizes, n, sums.mean[b, a], gap)
        variance = (max(total - between, 0.0) + total / n) / (n - n_classes + 1)
        scale = 1 / math.sqrt(variance) if strength > 0 else 0.0
        for a in range(first, stop):
            for c in range(len(sizes)):
                rate = cells[c, a] / max(sizes[c], 1) if n_measured < n else 1.0
                means[c, a] = scale * (rate * (means[c, a] - sums.mean[b, a]) + (1 - rate) * gap)
