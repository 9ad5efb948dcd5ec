"""The Fisher score."""

from dataclasses import dataclass

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.moments import sums_of_squares


@dataclass(frozen=True)
class Fisher(Method):
    title = "Fisher"

    def evaluate(self, batch: Batch) -> Evaluation:
        scores = batch.shared(fisher_scores)
        return Evaluation(scores, scores)


def fisher_scores(batch: Batch) -> Array:
    """Between-class over within-class sum of squares, (n_resamples, n_features).

    A constant column scores 0; one that varies between classes alone scores infinity.
    """
    table, xp = batch.table, batch.device.xp
    between, within = batch.shared(sums_of_squares)
    flat = within == 0.0
    if not xp.any(flat):
        return table.ungroup(between / within)
    ratio = between / xp.where(flat, 1.0, within)
    return table.ungroup(xp.where(flat & (between > 0.0), xp.inf, ratio))
