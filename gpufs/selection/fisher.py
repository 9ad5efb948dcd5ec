"""The Fisher score."""

from dataclasses import dataclass

from gpufs.backend import Array
from gpufs.backend.kernels import share, team_kernel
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
    table, device = batch.table, batch.device
    is_classes = isinstance(batch.resamples.outcome, Classes)
    between, within, *_ = batch.shared(sums_of_squares if is_classes else association)
    scores = device.empty(between.shape)
    n_chunks = -(-scores.shape[1] // device.span)
    device.launch(_divide, batch.n_resamples * n_chunks, between, within, device.span, scores)
    return table.ungroup(scores)


@team_kernel
def _divide(
    task: int, slot: int, all_between: Array, all_within: Array, span: int, scores: Array
) -> None:
    b, chunk = divmod(task, (scores.shape[1] + span - 1) // span)
    lo, hi = chunk * span, (chunk + 1) * span
    between, within, out = all_between[b, lo:hi], all_within[b, lo:hi], scores[b, lo:hi]
    for j in share(len(out)):
        out[j] = between[j] / within[j] if between[j] > 0 else 0.0
