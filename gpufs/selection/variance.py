"""The variance filter, which does not look at the outcome."""

from dataclasses import dataclass

import numpy as np

from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.moments import moments, sums_of_squares

ROOT = 1 / 32  # brings any variance within the range of float32, in which features are ordered


@dataclass(frozen=True)
class Variance(Method):
    """The sample variance of the cells present, summed over a category's indicators."""

    title = "Variance"
    outcomes = (Classes, Numbers, Survival)

    def evaluate(self, batch: Batch) -> Evaluation:
        table, device, xp = batch.table, batch.device, batch.device.xp
        between, within = batch.shared(sums_of_squares)
        count = table.merge_levels(batch.shared(moments).count, xp.maximum)
        scaled = table.ungroup((between + within) / xp.maximum(count - 1.0, 1.0))
        factors = device.put(np.where(table.categorical, 1.0, table.safe_factors))
        finer = scaled**ROOT / factors ** (2 * ROOT)
        with np.errstate(over="ignore"):
            return Evaluation(scaled / factors / factors, finer)
