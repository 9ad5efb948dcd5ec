"""How much of each column's variation in rank lies between the classes."""

from typing import NamedTuple

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel
from gpufs.batch import Batch
from gpufs.selection.moments import sums_of_squares


class RankShares(NamedTuple):
    """Each is (n_resamples, n_features). A categorical column has its share over indicators."""

    share: Array  # from 0 to 1; times `count` - 1, the Kruskal-Wallis statistic
    count: Array  # the draws whose cell is present


def rank_shares(batch: Batch) -> RankShares:
    table, device, xp = batch.table, batch.device, batch.device.xp
    result = RankShares(*(device.zeros((batch.n_resamples, table.n_features)) for _ in range(2)))
    device.launch(
        _rank_shares,
        batch.n_resamples * table.n_features,
        *(table.sorted_rows, table.n_present, batch.counts, batch.labels, *result),
        Scratch((2, batch.n_classes), "int64"),
    )
    if not table.n_indicators:
        return result
    between, within = map(table.ungroup, batch.shared(sums_of_squares))
    of_levels = between / xp.where(between > 0.0, between + within, 1.0)
    return result._replace(share=xp.where(device.put(table.categorical), of_levels, result.share))


@kernel
def _rank_shares(
    task: int, slot: int, sorted_rows: Array, n_present: Array, all_counts: Array,
    all_labels: Array, share: Array, count: Array, scratch: Array,
) -> None:  # fmt: skip
    """Ranks are doubled, so that the mean rank of tied draws is a whole number."""
    b, j = task // sorted_rows.shape[0], task % sorted_rows.shape[0]
    entries, end, counts, labels = sorted_rows[j], n_present[j], all_counts[b], all_labels[b]
    sums, sizes = scratch[slot, 0], scratch[slot, 1]
    for c in range(len(sums)):
        sums[c] = sizes[c] = 0
    n = tied = start = 0
    cubes = 0.0
    for i in range(end):
        row = at(entries[at(i)] >> 1)
        tied += counts[row]
        if i + 1 == end or entries[at(i + 1)] & 1:
            rank = 2 * n + tied + 1
            sums[at(labels[row])] += rank * counts[row]
            sizes[at(labels[row])] += counts[row]
            while start < i:
                row = at(entries[at(start)] >> 1)
                sums[at(labels[row])] += rank * counts[row]
                sizes[at(labels[row])] += counts[row]
                start += 1
            cubes += float(tied * tied) * tied
            n, tied, start = n + tied, 0, i + 1
    between = 0.0
    for c in range(len(sums)):
        between += float(sums[c] - sizes[c] * (n + 1)) ** 2 / max(sizes[c], 1)
    count[b, j] = n
    if between > 0:
        share[b, j] = between / ((float(n * n) * n - cubes) / 3)
