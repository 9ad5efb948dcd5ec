"""The variance filter, which does not look at the outcome."""

from dataclasses import dataclass

import numpy as np

from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.moments import moments, sums_of_squares


@dataclass(frozen=True)
class Variance(Method):
    """The sample variance of the cells present, summed over a category's indicators."""

    title = "Variance"
    outcomes = (Classes, Numbers, Survival)

    def evaluate(self, batch: Batch) -> Evaluation:
        table, device, xp = batch.table, batch.device, batch.device.xp
        between, within = batch.shared(sums_of_squares)
        count = table.merge_levels(batch.shared(moments).count, xp.maximum)
        scaled = table.ungroup((between + within) / xp.clip(count - 1.0, min=1.0))
        factors = device.put(np.where(table.categorical, 1.0, table.safe_factors))
        with np.errstate(over="ignore", divide="ignore"):
            # The logarithm orders variances that are beyond the range of float32.
            return Evaluation(scaled / factors / factors, xp.log(scaled) - 2 * xp.log(factors))
