"""How much of each column's variation goes with the outcome, whatever its kind."""

from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes
from gpufs.selection.moments import moments, sums_of_squares
from gpufs.selection.null_models import NullModel, as_target, linear_model
from gpufs.selection.products import EXHAUSTED, score_statistics


class Association(NamedTuple):
    """Each column's least-squares fit on the outcome. Columns are grouped by kind."""

    between: Array  # (n_resamples, n_features): the sum of squares that the outcome explains
    within: Array  # and the one that is left
    count: Array  # the draws whose cell is present
    n_fitted: Array  # (n_resamples,) int64: the fit's coefficients, with the mean
    n_tested: Array  # and those of the outcome among them


def target_model(batch: Batch) -> NullModel:
    """Of a numeric target, or of martingale residuals, on any covariates."""
    return linear_model(batch.resamples, as_target(batch.resamples))


def association(batch: Batch) -> Association:
    """On the classes. Or, beside any covariates, on a numeric target or martingale residuals."""
    table, resamples, device, xp = batch.table, batch.resamples, batch.device, batch.device.xp
    if isinstance(resamples.outcome, Classes):
        between, within = batch.shared(sums_of_squares)
        count = batch.shared(moments).count
        n_fitted = np.count_nonzero(resamples.class_sizes, axis=1)
        n_tested = np.maximum(n_fitted - 1, 1)
    else:
        null = batch.shared(target_model)
        found = score_statistics(batch, null)
        explained = xp.where(found.statistic > 0.0, found.score * found.score, 0.0)
        left = found.variance - explained
        left = xp.where(left > EXHAUSTED * found.total, left, 0.0)
        between, within = table.merge_levels(explained, xp.add), table.merge_levels(left, xp.add)
        count = found.count
        n_fitted = resamples.counts.sum(axis=1) - null.scale + 1
        n_tested = np.ones(len(resamples))
    sizes = device.put(n_fitted, "int64"), device.put(n_tested, "int64")
    return Association(between, within, table.merge_levels(count, xp.maximum), *sizes)
