"""A method's order, rearranged by what the training rows show of gaps and classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.selection.highest import LOWEST_KEY
from gpufs.selection.lists.evidence import UNUSABLE, evidence
from gpufs.selection.lists.turns import in_turns
from gpufs.selection.method import Method
from gpufs.selection.ordering import best_first, best_keys, places

LEAST_PER_CLASS = 2  # features, where a method chooses its own size for three classes or more


@dataclass(frozen=True)
class Arrangement:
    """For one method's orders on some training rows."""

    batch: Batch
    takes_turns: bool

    @classmethod
    def of(cls, batch: Batch, method: Method) -> "Arrangement | None":
        """None where the method's own order stands, as for two classes without a gap."""
        takes_turns = batch.n_classes > 2 and not method.serves_each_class
        return cls(batch, takes_turns) if takes_turns or batch.table.has_missing.any() else None

    @property
    def least_size(self) -> np.ndarray:
        """(n_resamples, 1): the shortest list that a method may choose."""
        n_classes = np.count_nonzero(self.batch.resamples.class_sizes, axis=1, keepdims=True)
        least = np.where(n_classes > 2, LEAST_PER_CLASS * n_classes, 1)
        return least.clip(max=self.batch.table.n_features)

    def order(self, keys: Array, depth: int) -> np.ndarray:
        """(n_resamples, depth) on the host: the best features, from the method's `order_keys`."""
        batch, device, table = self.batch, self.batch.device, self.batch.table
        if not self.takes_turns:
            return device.get(_allowing_for_gaps(batch, keys, depth))
        if table.has_missing.any():
            keys = -places(device, _allowing_for_gaps(batch, keys, table.n_features))
        keys = in_turns(batch, batch.shared(evidence).profiles, keys)
        return device.get(best_keys(device, keys, depth))

    def subsets(self, orders: Sequence[np.ndarray], sizes: np.ndarray, scores: Array) -> Subsets:
        """From one order for all the sizes, or one for each. Lists stop short of unusable features.

        `scores` is the method's, for all the features.
        """
        device, xp, found = self.batch.device, self.batch.device.xp, self.batch.shared(evidence)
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


def arranging_bytes(table: Table, n_classes: int) -> float:
    """Roughly the memory that it takes for each resample."""
    if n_classes <= 2 and not table.has_missing.any():
        return 0
    return (16 * n_classes + 128) * (table.n_features + table.n_indicators)


def _allowing_for_gaps(batch: Batch, keys: Array, depth: int) -> Array:
    """Misjudged features take the places that their strength earns. The others keep their order."""
    device, xp, found = batch.device, batch.device.xp, batch.shared(evidence)
    strongest = best_first(device, found.strength, found.strength, depth)
    is_earned = xp.take_along_axis(found.misjudged, strongest, axis=1)
    others = best_keys(device, xp.where(found.misjudged, LOWEST_KEY + 2**32, keys), depth)
    n_others = xp.cumulative_sum(xp.astype(~is_earned, xp.int64), axis=1)
    next_other = xp.take_along_axis(others, xp.maximum(n_others - 1, 0), axis=1)
    return xp.where(is_earned, strongest, next_other)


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
