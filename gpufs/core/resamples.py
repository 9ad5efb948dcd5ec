"""Folds, bootstraps and permutations, as rows of counts.

Random numbers come from NumPy streams keyed by what they are for, so no result depends on the
device, the block size, or on which other resamples were drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from gpufs.core.outcome import Classes, Outcome

RESAMPLINGS = ("bootstrap", "subsample", "halves")
SUBSAMPLE_SHARE = 1 - np.exp(-1)  # as many distinct rows as a bootstrap has, on average


class Purpose(IntEnum):
    FOLDS = 0
    FOLD_BAGS = 1
    TABLE_BAGS = 2
    PERMUTATION = 3
    INNER_FOLDS = 4
    INNER_BAGS = 5
    HALVES = 6
    HALF_BAGS = 7
    BLIND_FOLDS = 8


def stream(
    seed: int, purpose: Purpose, permutation: int = 0, repeat: int = 0, fold: int = 0, *inner: int
) -> np.random.Generator:
    key = (int(purpose), permutation, repeat, fold, *inner)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


@dataclass(frozen=True)
class Resamples:
    """How often each resample draws each sample, and whose outcome it gives that sample."""

    counts: np.ndarray  # (n_resamples, n_samples) int32
    outcome: Outcome
    sources: np.ndarray  # (n_resamples, n_samples) int32: rows of `outcome`
    # (n_samples, n_columns), or None. They stay with their samples when the outcome is shuffled.
    # The columns may be redundant, and an unknown value is NaN: see `spans.basis_of`.
    covariates: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        counts: np.ndarray,
        outcome: Outcome,
        sources: np.ndarray | None = None,
        covariates: np.ndarray | None = None,
    ) -> "Resamples":
        """`sources` is one row for all resamples or one for each. By default none is shuffled."""
        counts = np.asarray(counts, np.int32)
        sources = np.arange(len(outcome)) if sources is None else sources
        sources = np.broadcast_to(np.asarray(sources, np.int32), counts.shape)
        return cls(counts, outcome, sources, covariates)

    @classmethod
    def of_classes(cls, counts: np.ndarray, codes: np.ndarray, n_classes: int) -> "Resamples":
        """`codes` is one row of classes for all resamples, or one for each."""
        sources = np.arange(np.size(codes)).reshape(np.shape(codes))
        return cls.of(counts, Classes.numbered(np.ravel(codes), n_classes), sources)

    @classmethod
    def join(cls, parts: Sequence["Resamples"]) -> "Resamples":
        """One after another. All must be of the same outcome."""
        counts = np.concatenate([part.counts for part in parts])
        sources = np.concatenate([part.sources for part in parts])
        return replace(parts[0], counts=counts, sources=sources)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, which: slice | np.ndarray) -> "Resamples":
        return replace(self, counts=self.counts[which], sources=self.sources[which])

    def bagged(self, bags: np.ndarray) -> "Resamples":
        """Their (n_bags, n_resamples, n_samples) bags as resamples, bag by bag."""
        counts = bags.reshape(-1, bags.shape[2])
        sources = np.tile(self.sources, (len(bags), 1))
        return Resamples.of(counts, self.outcome, sources, self.covariates)

    def outcome_of(self, resample: int) -> Outcome:
        """Of all the samples, drawn or not, as that resample has it."""
        return self.outcome.take(self.sources[resample])

    @cached_property
    def labels(self) -> np.ndarray:
        """(n_resamples, n_samples) int32: each sample's stratum, which for classes is its class."""
        return self.outcome.strata.take(self.sources)

    @property
    def n_classes(self) -> int:
        return self.outcome.n_strata

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """(n_resamples, n_classes): the draws of each class."""
        return self.per_class(self.counts)

    def per_class(self, values: np.ndarray) -> np.ndarray:
        """(n_resamples, n_classes): whole-numbered `values` of the samples, summed by class."""
        cells = self.labels + self.n_classes * np.arange(len(self))[:, None]
        sums = np.bincount(cells.ravel(), values.ravel(), len(self) * self.n_classes)
        return sums.astype(np.int64).reshape(len(self), self.n_classes)


class Units:
    """What is split, drawn and shuffled whole: groups where there are any, else samples.

    Units that hold the same set of classes form a stratum. Units and strata are numbered by first
    appearance, so renaming classes or groups changes no draw.
    """

    def __init__(self, labels: np.ndarray, groups: np.ndarray | None = None) -> None:
        self.labels = labels
        self.of_sample = np.arange(len(labels)) if groups is None else by_appearance(groups)
        self.n_units = int(self.of_sample.max()) + 1
        self.holds = np.zeros((self.n_units, int(labels.max()) + 1), bool)
        self.holds[self.of_sample, labels] = True
        stratum = by_appearance(labels if groups is None else self.holds)
        self.strata = [np.flatnonzero(stratum == s) for s in range(stratum.max() + 1)]

    def per_stratum(self, inside: np.ndarray | None = None) -> np.ndarray:
        """How many units hold each of the outcome's strata, among any samples marked `inside`."""
        units = slice(None) if inside is None else np.unique(self.of_sample[inside])
        return self.holds[units].sum(axis=0)

    def folds(
        self, n_folds: int, rng: np.random.Generator, inside: np.ndarray | None = None
    ) -> np.ndarray:
        """(n_folds, n_samples): the counts of stratified training folds, of any marked `inside`."""
        dealt = np.concatenate([rng.permutation(members) for members in self._strata(inside)])
        fold = np.full(self.n_units, -1)
        fold[dealt] = np.arange(len(dealt)) % n_folds
        own = fold[self.of_sample]
        return ((own != np.arange(n_folds)[:, None]) & (own >= 0)).astype(np.int32)

    def _strata(self, inside: np.ndarray | None) -> list[np.ndarray]:
        if inside is None:
            return self.strata
        available = np.zeros(self.n_units, bool)
        available[self.of_sample[inside]] = True
        return [stratum[available[stratum]] for stratum in self.strata]

    def bags(
        self, inside: np.ndarray, n_bags: int, resample: str, rng: np.random.Generator
    ) -> np.ndarray:
        """(n_bags, n_samples): the counts of stratified bags of the samples marked `inside`.

        Each bag uses its own row of random numbers, so the first 10 of 100 bags are the 10 bags.
        """
        uniform = rng.random((n_bags, self.n_units))
        drawn = []
        for members in self._strata(inside):
            if resample == "bootstrap":
                picks = (uniform[:, members] * len(members)).astype(int)
            elif resample == "halves":  # each odd bag takes the other end of the one before
                order = np.argsort(uniform[np.arange(n_bags) // 2 * 2][:, members], axis=1)
                order[1::2] = order[1::2, ::-1]
                picks = order[:, : max(1, len(members) // 2)]
            else:
                size = max(1, round(SUBSAMPLE_SHARE * len(members)))
                picks = np.argsort(uniform[:, members], axis=1)[:, :size]
            drawn.append(members[picks])
        cells = np.hstack(drawn) + self.n_units * np.arange(n_bags)[:, None]
        counts = np.bincount(cells.ravel(), minlength=uniform.size).reshape(uniform.shape)
        return counts[:, self.of_sample].astype(np.int32)


def by_appearance(values: np.ndarray) -> np.ndarray:
    """Number the distinct entries, or rows, in the order in which they first appear."""
    entries = map(bytes, values) if values.ndim == 2 else values.tolist()
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(entry, len(numbers)) for entry in entries])
