"""Each listed feature's Kruskal-Wallis statistic, against all features' on shuffled labels."""

from copy import copy

import numpy as np

from gpufs.backend import Array
from gpufs.backend.sorting import midranks
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import DenseTable, Table
from gpufs.selection.fisher import Fisher
from gpufs.selection.moments import between_shares
from gpufs.study.cross_validation import Outcome
from gpufs.study.plan import Plan

TIE = 1e-9  # relative, between statistics


def significance(plan: Plan, table: Table, features: np.ndarray) -> Outcome:
    device, n_permutations = copy(table.device), plan.settings.permutations
    # Any budget has room for one resample, which the two kinds of block here can share.
    device.memory = max(device.memory, int(Fisher().bytes_per_resample(table)) // 2)
    code = np.min_scalar_type(plan.n_classes)
    shuffled = np.array([plan.labels_of(1 + n).astype(code) for n in range(n_permutations)])
    real = _statistics(_ranked(table, features), plan.labels[None], plan.n_classes)
    [observed] = device.get(real)
    bars = observed * (1 - TIE)

    def among_columns(columns: slice) -> np.ndarray:
        ranked = _ranked(table, np.arange(columns.start, columns.stop))

        def exceeding(block: slice) -> np.ndarray:
            null = _statistics(ranked, shuffled[block], plan.n_classes)
            high = np.sort(device.get(null[null >= float(bars.min())]))
            return len(high) - np.searchsorted(high, bars)

        item_bytes = Fisher().bytes_per_resample(ranked)  # the same sums
        return sum(device.in_blocks(exceeding, n_permutations, item_bytes), 0 * features)

    column_bytes = 48 * table.n_samples * (1 + table.n_indicators / table.n_features)
    counts = sum(device.in_blocks(among_columns, table.n_features, column_bytes))
    p_values = (1 + counts) / (1 + n_permutations * table.n_features)
    return {"statistic": observed, "p_values": np.asarray(p_values)}


def _ranked(table: Table, columns: np.ndarray) -> Table:
    """Every labelling draws all rows, so they share one ranking. Levels stay as they are."""
    device, xp = table.device, table.device.xp
    values = table.columns(columns).X
    ranks = xp.where(device.put(table.categorical[columns]), values, midranks(device, values))
    return DenseTable(device, ranks, table.n_levels[columns])


def _statistics(ranked: Table, labels: np.ndarray, n_classes: int) -> Array:
    """(n_labellings, n_features), from (n_labellings, n_samples) labels."""
    xp, labellings = (
        ranked.device.xp,
        Resamples.of_classes(np.ones(labels.shape), labels, n_classes),
    )
    freedom = xp.clip(xp.astype(ranked.n_present, xp.float64) - 1.0, min=0.0)
    return between_shares(Batch(ranked, labellings)) * freedom
