"""Selected features, as selection hands them to the classifiers and the stability measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Subsets:
    """For each of several resamples, one subset of features at each of several sizes.

    Subsets need not be nested. `features` lists all that are in any of a resample's subsets, those
    of the last one first and in order of rank. Places left over are in no subset.
    """

    features: np.ndarray  # (n_resamples, n_places) int64
    inside: np.ndarray  # (n_resamples, n_sizes, n_places) bool
    scores: np.ndarray  # (n_resamples, n_places): the method's score, averaged over any bags

    @classmethod
    def nested(cls, order: np.ndarray, sizes: np.ndarray, scores: np.ndarray) -> "Subsets":
        """The leading features of each row of `order`. `sizes` is (n_resamples, n_sizes)."""
        return cls(order, np.arange(order.shape[1]) < sizes[:, :, None], scores)

    @classmethod
    def join(cls, parts: Sequence["Subsets"]) -> "Subsets":
        """One after another. All must have the same number of sizes."""
        n_places = max(part.features.shape[1] for part in parts)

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
        )

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, which: slice | np.ndarray) -> "Subsets":
        return Subsets(self.features[which], self.inside[which], self.scores[which])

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
        return np.count_nonzero(self.inside & (self.scores == 0)[:, None], axis=2)

    def masks(self, columns: np.ndarray) -> np.ndarray:
        """(n_resamples, n_sizes, len(columns)) bool, over ascending `columns` that hold all."""
        masks = np.zeros((len(self), len(columns), self.n_sizes), bool)
        resample, place = np.nonzero(self.inside.any(axis=1))
        column = np.searchsorted(columns, self.features[resample, place])
        masks[resample, column] = self.inside[resample, :, place]
        return masks.transpose(0, 2, 1)
