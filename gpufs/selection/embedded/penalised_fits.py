"""What the methods that fit a penalised model share: the solver, on blocks of a batch."""

from collections.abc import Callable, Sequence

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.selection.moments import moments
from gpufs.solvers.penalised.problems import Problems
from gpufs.solvers.penalised.standardised import Columns, standardise
from gpufs.solvers.penalised.working_set import bytes_per_problem


def standardised_columns(batch: Batch) -> Columns:
    sums = batch.shared(moments)
    table = batch.table.all_columns()
    return standardise(table, sums.mean, sums.count, sums.between, sums.within)


def in_blocks(
    batch: Batch, problems: Problems, n_steps: int, fit: Callable[[Problems], Sequence[Array]]
) -> list[Array]:
    """`fit` on the problems of some resamples at a time, with its arrays joined.

    Every resample has as many problems, one after another.
    """
    n_each = len(problems.resample) // batch.n_resamples
    n_columns = batch.table.n_numeric + batch.table.n_indicators

    def work(block: slice) -> Sequence[Array]:
        return fit(problems.take(slice(block.start * n_each, block.stop * n_each)))

    item_bytes = n_each * bytes_per_problem(problems, n_columns, n_steps)
    parts = list(batch.device.in_blocks(work, batch.n_resamples, item_bytes))
    if len(parts) == 1:
        return list(parts[0])
    return [batch.device.xp.concat(arrays, axis=0) for arrays in zip(*parts, strict=True)]
