"""A method's order, rearranged by what the training rows show of gaps and classes."""

from collections.abc import Sequence

import numpy as np

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.selection.lists.evidence import UNUSABLE, evidence
from gpufs.selection.lists.turns import in_turns
from gpufs.selection.ordering import LOWEST_KEY, best_first, best_keys, places

LEAST_PER_CLASS = 2  # features, where a method chooses its own size for three classes or more


def changes_order(table: Table, n_classes: int) -> bool:
    """Two classes without a gap keep the method's own order."""
    return n_classes > 2 or bool(table.has_missing.any())


def arranging_bytes(table: Table, n_classes: int) -> float:
    """Roughly the memory that it takes for each resample."""
    if not changes_order(table, n_classes):
        return 0
    return (16 * n_classes + 96) * (table.n_features + table.n_indicators)


def least_size(batch: Batch) -> np.ndarray:
    """(n_resamples, 1): the shortest list that a method may choose."""
    n_classes = np.count_nonzero(batch.resamples.class_sizes, axis=1, keepdims=True)
    least = np.where(n_classes > 2, LEAST_PER_CLASS * n_classes, 1)
    return least.clip(max=batch.table.n_features)


def arranged(batch: Batch, keys: Array, depth: int) -> np.ndarray:
    """(n_resamples, depth) on the host: the best features, from the method's `order_keys`."""
    device, table = batch.device, batch.table
    if batch.n_classes <= 2:
        return device.get(_allowing_for_gaps(batch, keys, depth))
    if table.has_missing.any():
        keys = -places(device, _allowing_for_gaps(batch, keys, table.n_features))
    keys = in_turns(batch, batch.shared(evidence).profiles, keys)
    return device.get(best_keys(device, keys, depth))


def _allowing_for_gaps(batch: Batch, keys: Array, depth: int) -> Array:
    """Misjudged features take the places that their strength earns. The others keep their order."""
    device, xp, found = batch.device, batch.device.xp, batch.shared(evidence)
    strongest = best_first(device, found.strength, found.strength, depth)
    is_earned = xp.take_along_axis(found.misjudged, strongest, axis=1)
    others = best_keys(device, xp.where(found.misjudged, LOWEST_KEY + 2**32, keys), depth)
    n_others = xp.cumulative_sum(xp.astype(~is_earned, xp.int64), axis=1)
    next_other = xp.take_along_axis(others, xp.clip(n_others - 1, min=0), axis=1)
    return xp.where(is_earned, strongest, next_other)


def as_subsets(
    batch: Batch, orders: Sequence[np.ndarray], sizes: np.ndarray, scores: Array
) -> Subsets:
    """From one order for all the sizes, or one for each. A list stops short of unusable features.

    `scores` is the method's, for all the features.
    """
    device, xp, found = batch.device, batch.device.xp, batch.shared(evidence)
    n_usable = device.get(xp.count_nonzero(found.strength != UNUSABLE, axis=1))
    sizes = np.minimum(sizes, n_usable.clip(min=1)[:, None])
    if len(orders) == 1:
        features, inside = orders[0], np.arange(orders[0].shape[1]) < sizes[:, :, None]
    else:
        features, inside = _united(orders, sizes)
    on_device = device.put(features)
    own_scores, stand_ins = (
        device.get(xp.take_along_axis(values, on_device, axis=1))
        for values in (scores, found.stand_ins)
    )
    return Subsets(features, inside, own_scores, stand_ins)


def _united(orders: Sequence[np.ndarray], sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `features` and `inside` of subsets that need not be nested."""
    parts = []
    for b, own_sizes in enumerate(sizes):
        lists = [order[b, :size] for order, size in zip(orders, own_sizes, strict=True)]
        members = np.concatenate(lists[::-1])
        distinct, first, numbers = np.unique(members, return_index=True, return_inverse=True)
        inside = np.zeros((len(lists), len(distinct)), bool)
        inside[np.repeat(np.arange(len(lists)), own_sizes)[::-1], numbers] = True
        order = np.argsort(first)
        features = distinct[order][None]
        parts.append(Subsets(features, inside[None, :, order], np.zeros(features.shape)))
    joined = Subsets.join(parts)
    return joined.features, joined.inside
