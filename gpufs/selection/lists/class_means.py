"""Each class's mean of every column in every resample."""

from typing import NamedTuple

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import fill, share, team_kernel
from gpufs.core.batch import Batch, Drawn
from gpufs.core.table import DenseTable
from gpufs.selection.moments import ClassSums, sum_class


class ClassMeans(NamedTuple):
    """Each is (n_resamples * n_classes, columns of the design), resample by resample."""

    mean: Array  # over the cells that are present, and 0 if none is
    cells: Array  # how many are


def class_means(batch: Batch) -> ClassMeans:
    by_block = ((block, _of_block(batch, block)) for block in batch.table.blocks())
    return ClassMeans._make(batch.table.join(by_block))


def _of_block(batch: Batch, block: DenseTable) -> ClassMeans:
    device, n_columns = batch.device, block.design.shape[1]
    shape = (batch.n_resamples * batch.n_classes, n_columns)
    result = ClassMeans(device.empty(shape), device.empty(shape))
    n_complete = block.n_plain if block.has_missing.any() else n_columns
    n_tasks = batch.n_resamples * -(-n_columns // device.span)
    scratch = Scratch((2, device.span))
    device.launch(_means, n_tasks, block.design, n_complete, batch.drawn, result, scratch)
    return result


@team_kernel
def _means(
    task: int, slot: int, X: Array, n_complete: int, drawn: Drawn, out: ClassMeans, scratch: Array
) -> None:
    """One resample's chunk of columns."""
    n_resamples, n_classes = drawn.starts.shape[0], drawn.starts.shape[1] - 1
    b, lo = task % n_resamples, task // n_resamples * scratch.shape[2]
    hi = min(lo + scratch.shape[2], X.shape[1])
    sums, squares = scratch[slot, 0], scratch[slot, 1]
    for c in range(n_classes):
        mean, cells = out.mean[b * n_classes + c, lo:hi], out.cells[b * n_classes + c, lo:hi]
        if drawn.starts[b, c] == drawn.starts[b, c + 1]:
            fill(mean, 0.0, hi - lo)
            fill(cells, 0.0, hi - lo)
            continue
        sum_class(X, lo, hi, n_complete, drawn, b, c, ClassSums(mean, sums, squares, cells))
        for j in share(hi - lo):
            mean[j] += sums[j] / max(cells[j], 1.0)
