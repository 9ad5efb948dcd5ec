"""Rough distances for many resamples at once, as a matrix product.

The gap between two samples in a column is the same in every resample, and only its scale differs.
So the distances of all pairs in all resamples are the scales times the gaps. That also works out
pairs which a resample does not draw, at a fraction of the instructions for each.
"""

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import at, share, team_kernel
from gpufs.core.batch import Batch
from gpufs.selection.relief.distances import SINGLE, Rough

SPAN = 512  # columns in one product; the bound on its rounding error grows with them
FEWEST_RESAMPLES = 64  # over which it pays to work out the gaps


def pays(batch: Batch) -> bool:
    table, device = batch.table, batch.device
    n_cells = table.n_samples**2 // 2 * (SPAN + 2 * batch.n_resamples)
    is_quicker = table.n_samples**2 <= device.product_gain * batch.most_rows**2
    is_worthwhile = is_quicker and batch.n_resamples >= FEWEST_RESAMPLES
    return is_worthwhile and table.n_plain == table.n_features and 4 * n_cells <= device.memory


def error_share(rough: Rough) -> float:
    """In place of `Rough.share`."""
    n_products = sum(-(-scales.shape[1] // SPAN) for scales in rough.scales)
    return SINGLE * (SPAN + n_products + 4)


def distances_by_products(batch: Batch, rough: Rough) -> Array:
    """As `distances` gives them for all queries."""
    device, n_samples = batch.device, batch.table.n_samples
    pairs = device.put(np.column_stack(np.tril_indices(n_samples)), "int64")
    n_pairs = pairs.shape[0]
    sums = device.zeros((batch.n_resamples, n_pairs), "float32")
    for block, scales in zip(batch.table.blocks(), rough.scales, strict=True):
        cells, _ = block.single
        for first in range(0, block.n_plain, SPAN):
            stop = min(first + SPAN, block.n_plain)
            gaps = device.empty((n_pairs, stop - first), "float32")
            device.launch(_gaps, n_pairs, cells, pairs, first, gaps)
            sums += scales[:, first:stop] @ gaps.T
    result = device.empty((batch.n_resamples, batch.most_rows, batch.most_rows))
    device.launch(_of_drawn_rows, batch.n_resamples * batch.most_rows, sums, batch.rows, result)
    return result


@team_kernel
def _gaps(pair: int, slot: int, cells: Array, pairs: Array, first: int, gaps: Array) -> None:
    one, other, out = cells[pairs[pair, 0], first:], cells[pairs[pair, 1], first:], gaps[pair]
    for j in share(len(out)):
        out[j] = abs(one[j] - other[j])


@team_kernel
def _of_drawn_rows(task: int, slot: int, sums: Array, all_rows: Array, result: Array) -> None:
    b, query = divmod(task, all_rows.shape[1])
    rows, out = all_rows[b], result[b, query]
    for place in share(len(rows)):
        later, earlier = max(rows[query], rows[place]), min(rows[query], rows[place])
        out[place] = sums[b, at(later * (later + 1) // 2 + earlier)]
