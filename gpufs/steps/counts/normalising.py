"""From raw counts to logarithms that compare across samples, for deep and sparse tables alike."""

from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError
from gpufs.steps.counts.count_step import CountStep
from gpufs.steps.counts.filtering import FilterCounts
from gpufs.steps.counts.tmm import log_factors, reference_counts
from gpufs.steps.step import check_kept, check_shapes, row_totals

FEWEST_ANCHORS, MOST_ANCHORS = 10, 1000
DETECTED = 0.2  # of the smallest class's size: the samples that a sparse table's feature needs


@dataclass(frozen=True)
class NormaliseCounts(CountStep):
    """Filters the features, scales each sample to one depth, and takes log2(count + 1).

    The filter is that of `FilterCounts`, unless it would drop most of the cells above 0. In such a
    sparse table, a feature need only be detected in a few samples.

    A sample's size is its total over the *anchors*, which are the best covered features, times its
    TMM factor over them. Where too few are well covered, it is the total of all that are kept. The
    common depth is the lower quartile of the training samples' sizes.

    A sample with no counts at all has measured nothing, and its cells become missing.
    """

    title = (
        "taken as raw counts, filtered to the features with enough of them, scaled to one depth "
        "(by TMM, unless sparse) and logged to base 2"
    )

    def learn(self, rows: Rows) -> State:
        device = device_of(rows.X)
        columns = self.count_columns(rows.X.shape[1])
        X = _with_counts(_columns(rows.X, columns))
        if not X.shape[0]:
            raise InputError("The training samples have no counts. Give transform=none.")
        totals = device.get(row_totals(X.T))
        is_covered, is_kept = _filtered(X, rows.outcome.stratum_sizes)
        best_covered = _best_covered(totals, is_covered)
        anchors = best_covered if len(best_covered) else np.flatnonzero(is_kept)
        anchored = _with_counts(_columns(X, anchors))
        reference = np.zeros(len(anchors))
        if len(best_covered):
            every_row = np.arange(anchored.shape[0])
            reference = reference_counts(anchored, row_totals(anchored), every_row)
        sizes = _sizes(anchored, reference)
        depth = np.quantile(sizes, 0.25)
        return {
            "kept_columns": np.union1d(columns[is_kept], np.array(self.spared, int)),
            "anchors": columns[anchors],
            "reference_counts": reference,
            "depth": np.asarray(depth),
            "typical_counts": totals[is_kept] * depth / sizes.sum(),
        }

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        self.refuse_negatives(X)
        sizes = _sizes(_columns(X, state["anchors"]), state["reference_counts"])
        kept = state["kept_columns"]
        is_count = ~np.isin(kept, self.spared)
        depths = np.maximum(sizes, 1.0) / state["depth"]
        logs = _logged(_columns(X, kept[is_count]), depths, state["typical_counts"])
        if not sizes.all():
            is_empty = row_totals(_columns(X, self.count_columns(X.shape[1]))) == 0.0
            logs[is_empty] = np.nan
        if not self.spared:
            return logs
        both = device.xp.concat([logs, _columns(X, kept[~is_count])], axis=1)
        order = np.argsort(np.concatenate([kept[is_count], kept[~is_count]]))
        return device.xp.take(both, device.put(order, "int64"), axis=1)

    def kept_columns(self, state: State) -> np.ndarray:
        return state["kept_columns"]

    def check_state(self, state: State, n_columns: int) -> None:
        super().check_state(state, n_columns)
        check_kept(state["anchors"], n_columns)
        if not np.isin(self.spared, state["kept_columns"]).all():
            raise InputError("The state of normalise_counts drops a spared column.")
        check_shapes(
            state,
            reference_counts=state["anchors"].shape,
            depth=(),
            typical_counts=(len(state["kept_columns"]) - len(self.spared),),
        )
        counts = np.concatenate([state["reference_counts"], state["typical_counts"]])
        if not (0 < state["depth"] < np.inf and np.all((counts >= 0) & (counts < np.inf))):
            raise InputError("The state of normalise_counts does not hold counts.")


def _columns(X: Array, rising: np.ndarray) -> Array:
    """Without a copy, if these are all of them."""
    device = device_of(X)
    if len(rising) == X.shape[1]:
        return X
    return device.xp.take(X, device.put(rising, "int64"), axis=1)


def _with_counts(X: Array) -> Array:
    """The rows that have any."""
    device = device_of(X)
    rows = np.flatnonzero(device.get(row_totals(X)) > 0)
    return X if len(rows) == X.shape[0] else device.xp.take(X, device.put(rows, "int64"), axis=0)


def _filtered(X: Array, class_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the features that are well covered, and of those to keep. Some always are kept."""
    device = device_of(X)
    is_covered = FilterCounts().passes(X, class_sizes)
    n_detected = device.get(device.xp.count_nonzero(X > 0.0, axis=0))
    if 2 * n_detected @ is_covered >= n_detected.sum():
        return is_covered, is_covered
    smallest = class_sizes[class_sizes > 0].min()
    needed = min(max(3, DETECTED * smallest), smallest, np.quantile(n_detected, 0.99))
    return is_covered, n_detected >= max(needed, 1)


def _best_covered(totals: np.ndarray, is_covered: np.ndarray) -> np.ndarray:
    """Their rising places, or none if the covered features are few or hold few of the counts."""
    covered = np.flatnonzero(is_covered)
    if len(covered) < FEWEST_ANCHORS or 2 * totals[covered].sum() <= totals.sum():
        return covered[:0]
    best_first = covered[np.argsort(-totals[covered], kind="stable")]
    return np.sort(best_first[:MOST_ANCHORS])


def _sizes(anchored: Array, reference: np.ndarray) -> np.ndarray:
    """Each sample's total, times its TMM factor if the reference has counts."""
    totals = row_totals(anchored)
    sizes = device_of(anchored).get(totals)
    return sizes * np.exp2(log_factors(anchored, totals, reference)) if reference.any() else sizes


def _logged(X: Array, depths: np.ndarray, typical: np.ndarray) -> Array:
    """log2(x / d + 1), where d is a sample's depth as a share of the common one.

    Noise lowers the mean of a logarithm, so a shallow sample would seem low in every rare feature.
    If d < 1, a feature whose typical count is m gets m (1 - d) / (1 + 2 d m) more. That cancels the
    bias to first order where counts are plenty, and tends to m as nothing is measured.
    """
    device = device_of(X)
    scaled = X * device.put(1 / depths)[:, None]
    scaled += 1.0
    is_shallow = depths < 1
    if is_shallow.any():
        shallow = device.put(depths[is_shallow, None])
        rarity = device.put(1 / typical)
        scaled[device.put(is_shallow, "bool")] += (1 - shallow) / (rarity + 2 * shallow)
    return device.xp.log2(scaled)
