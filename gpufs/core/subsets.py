"""Selected features, as selection hands them to the classifiers and the stability measures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import at, share, team_kernel


@dataclass(frozen=True)
class Subsets:
    """For each of several resamples, one subset of features at each of several sizes.

    Subsets need not be nested. `features` lists all that are in any of a resample's subsets, those
    of the last one first and in order of rank. Places left over are in no subset.
    """

    features: np.ndarray  # (n_resamples, n_places) int64
    inside: np.ndarray  # (n_resamples, n_sizes, n_places) bool
    scores: np.ndarray  # (n_resamples, n_places): the method's score, averaged over any bags
    stand_ins: np.ndarray | None = None  # likewise: what a gap stands for; NaN or None if nothing

    @classmethod
    def nested(cls, order: np.ndarray, sizes: np.ndarray, scores: np.ndarray) -> "Subsets":
        """The leading features of each row of `order`. `sizes` is (n_resamples, n_sizes)."""
        return cls(order, np.arange(order.shape[1]) < sizes[:, :, None], scores)

    @classmethod
    def join(cls, parts: Sequence["Subsets"]) -> "Subsets":
        """One after another. All must have the same number of sizes."""
        n_places = max(part.features.shape[1] for part in parts)
        has_stand_ins = any(part.stand_ins is not None for part in parts)

        def stack(arrays: list[np.ndarray]) -> np.ndarray:
            shape = (sum(map(len, arrays)), *arrays[0].shape[1:-1], n_places)
            stacked, start = np.zeros(shape, arrays[0].dtype), 0
            for array in arrays:
                stacked[start : start + len(array), ..., : array.shape[-1]] = array
                start += len(array)
            return stacked

        return cls(
            stack([part.features for part in parts]),
            stack([part.inside for part in parts]),
            stack([part.scores for part in parts]),
            stack([part.gap_values for part in parts]) if has_stand_ins else None,
        )

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, which: slice | np.ndarray) -> "Subsets":
        stand_ins = None if self.stand_ins is None else self.stand_ins[which]
        return Subsets(self.features[which], self.inside[which], self.scores[which], stand_ins)

    @property
    def gap_values(self) -> np.ndarray:
        """(n_resamples, n_places): what a model is to see in place of a missing cell."""
        return np.full(self.features.shape, np.nan) if self.stand_ins is None else self.stand_ins

    @property
    def n_sizes(self) -> int:
        return self.inside.shape[1]

    @property
    def sizes(self) -> np.ndarray:
        """(n_resamples, n_sizes)."""
        return np.count_nonzero(self.inside, axis=2)

    @property
    def zero_scored(self) -> np.ndarray:
        """(n_resamples, n_sizes): how many members scored zero, and were chosen by a tie rule."""
        return self.count(self.scores == 0)

    def count(self, marked: np.ndarray) -> np.ndarray:
        """(n_resamples, n_sizes): the members among the (n_resamples, n_places) that are marked."""
        return np.count_nonzero(self.inside & marked[:, None], axis=2)

    def at_size(self, size: int) -> "Subsets":
        """Those at one place among the sizes."""
        return replace(self, inside=self.inside[:, size : size + 1])

    def overlaps(self, device: Device, n_together: int) -> np.ndarray:
        """(n_sets, n_sizes, n_together, n_together): the features that two subsets share.

        The resamples are taken `n_together` at a time.
        """
        counts = device.zeros((len(self), n_together, self.n_sizes), "int32")
        ever = self.inside.any(axis=1)
        features = np.where(ever, self.features, np.iinfo(np.int64).max)
        order = np.argsort(features, axis=1)
        by_place = self.inside[np.arange(len(self))[:, None], :, order]
        rising = device.put(np.take_along_axis(features, order, axis=1))
        lengths, inside = device.put(ever.sum(axis=1)), device.put(by_place)
        device.launch(_count_shared, len(self) * n_together, rising, lengths, inside, counts)
        shape = (-1, n_together, n_together, self.n_sizes)
        return np.ascontiguousarray(device.get(counts).reshape(shape).transpose(0, 3, 1, 2), float)


@team_kernel
def _count_shared(
    task: int, slot: int, features: Array, lengths: Array, inside: Array, counts: Array
) -> None:
    """One pair of resamples, by walking their ascending lists of features side by side."""
    n_together = counts.shape[1]
    one, place = task // n_together, task % n_together
    other = one - one % n_together + place
    if other < one:
        return
    out, j = counts[one, place], 0
    for i in range(lengths[one]):
        while j < lengths[other] and features[other, at(j)] < features[one, at(i)]:
            j += 1
        if j < lengths[other] and features[other, at(j)] == features[one, at(i)]:
            left, right = inside[one, at(i)], inside[other, at(j)]
            for s in share(len(out)):
                out[s] += 1 if left[s] & right[s] else 0
    for s in share(len(out)):
        counts[other, one % n_together, s] = out[s]
