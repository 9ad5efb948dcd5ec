"""What each feature says of the classes, by its values and by where it was measured.

A feature's gaps are *read* where they follow the classes. They then stand for one low value, as
under a detection limit. Other gaps say nothing, and are left out.
"""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import routine, share, team_kernel
from gpufs.core.batch import Batch
from gpufs.selection.lists.class_means import ClassMeans, class_means
from gpufs.selection.lists.gaps import LEANING, UNRELATED, Gaps, doubt, gaps, is_handful
from gpufs.selection.moments import Moments, moments

BELOW = 5.0  # a gap that is read lies this many standard deviations under the mean
UNUSABLE = -1.0  # the strength of a feature with too few values


class Evidence(NamedTuple):
    """The first three are (n_resamples, n_features)."""

    strength: Array  # n - 1 times the share of variation between the classes, or UNUSABLE
    misjudged: Array  # bool: its gaps are read or are most of it, which methods don't allow for
    stand_ins: Array  # the value of a gap that is read; else NaN
    # (n_resamples * n_classes, columns of the design): the classes' means as a classifier sees
    # them, with gaps filled, in standard deviations within the classes
    profiles: Array
    doubt: Array  # (n_resamples,): see `gaps.doubt`


class Features(NamedTuple):
    """Each is (n_features,)."""

    starts: Array  # in the design
    n_levels: Array
    factors: Array  # by which the design has multiplied them


def evidence(batch: Batch, known_doubt: float | None = None) -> Evidence:
    """For some of a table's columns, give the doubt of the whole table."""
    table, device = batch.table, batch.device
    shape, means = (batch.n_resamples, table.n_features), class_means(batch)
    own_gaps = gaps(batch, means.cells)
    if known_doubt is None:
        doubts = doubt(batch, own_gaps.patterns)
    else:
        doubts = device.put(np.full(batch.n_resamples, known_doubt))
    found = Evidence(
        device.empty(shape), device.empty(shape, "bool"), device.empty(shape), means.mean, doubts
    )
    features = Features(
        device.put(table.design_starts, "int64"),
        device.put(table.n_levels, "int64"),
        device.put(table.safe_factors),
    )
    sums, sizes = batch.shared(moments), batch.class_sizes
    device.launch(_weigh, batch.n_resamples, features, sums, means, sizes, own_gaps, found)
    return found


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
    own_gaps: Gaps,
    out: Evidence,
) -> None:
    """One resample. `out.profiles` is `by_class.mean`, which it overwrites."""
    sizes, patterns = class_sizes[b], own_gaps.patterns[b]
    lo, hi = b * len(sizes), (b + 1) * len(sizes)
    means, cells = out.profiles[lo:hi], by_class.cells[lo:hi]
    n = n_classes = 0.0
    for c in range(len(sizes)):
        n, n_classes = n + sizes[c], n_classes + min(sizes[c], 1)
    for j in share(len(patterns)):
        first = features.starts[j]
        stop, n_measured = first + max(features.n_levels[j], 1), sums.count[b, first]
        between = total = gap = 0.0
        for a in range(first, stop):
            between += sums.between[b, a]
            total += sums.between[b, a] + sums.within[b, a]
        strength = (n_measured - 1) * between / total if between > 0 else 0.0
        strength = UNUSABLE if is_handful(n_measured, n) else strength
        centre = sums.mean[b, first]
        if patterns[j] != UNRELATED:
            low = -BELOW * math.sqrt(total / n_measured) if total > 0 else -max(abs(centre), 1.0)
            filled = _between(means[:, first], cells[:, first], sizes, n, centre, low)
            filled_total = total + low * low * n_measured * (1 - n_measured / n)
            with_gaps = (n - 1) * filled / filled_total * own_gaps.own_part[b, j]
            with_gaps -= out.doubt[b] if patterns[j] == LEANING else 0.0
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
