"""The Fisher score."""

from dataclasses import dataclass

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes
from gpufs.selection.associations import association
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

    A constant column scores 0; one that varies between classes alone scores infinity. For other
    outcomes, the sums of squares are those of `association`.
    """
    table, xp = batch.table, batch.device.xp
    is_classes = isinstance(batch.resamples.outcome, Classes)
    between, within, *_ = batch.shared(sums_of_squares if is_classes else association)
    flat = within == 0.0
    if not xp.any(flat):
        return table.ungroup(between / within)
    ratio = between / xp.where(flat, 1.0, within)
    return table.ungroup(xp.where(flat & (between > 0.0), xp.inf, ratio))
