"""Any selector, run on many bags of the samples."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from gpufs.backend import to_host
from gpufs.core.resamples import RESAMPLINGS, Purpose, Resamples, Units, stream
from gpufs.data.checks import as_vector, check_present
from gpufs.errors import InputError
from gpufs.parameters import MOST_BAGS, MOST_SEED, check_choice, check_whole
from gpufs.selection.ensemble.bagging import Ensemble
from gpufs.selection.ensemble.tally import AGGREGATES
from gpufs.selectors.base import Selector
from gpufs.selectors.filters import MethodSelector


class Resampled(Selector):
    """A plain selector on random draws of the samples."""

    random_state: Any

    @abstractmethod
    def _plain(self) -> MethodSelector: ...

    @abstractmethod
    def _drawing(self) -> tuple[int, str]:
        """How many bags there are, and how they are drawn."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """With `groups`, such as each sample's patient, bags draw whole groups."""
        if groups is not None:
            groups = as_vector(to_host(groups), "groups")
            check_present(groups, "group")
        return self._fit(X, y, groups)

    def _categorical(self) -> Any:
        return self._plain().categorical_features

    def _bags(self, resamples: Resamples, groups: np.ndarray | None) -> np.ndarray:
        """Each resample's bags are those that `fit` would draw on its repeated rows."""
        n_samples, seed = resamples.counts.shape[1], self.random_state
        n_bags, resample = self._drawing()
        if groups is not None and len(groups) != n_samples:
            raise InputError(f"There are {len(groups)} groups for {n_samples} samples.")
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        seed = check_whole("random_state", seed, 0, MOST_SEED)
        bags = np.zeros((n_bags, *resamples.counts.shape), np.int32)
        for b, counts in enumerate(resamples.counts):
            rows, drawn = np.repeat(np.arange(n_samples), counts), counts > 0
            units = Units(resamples.labels[b, rows], groups)
            rng = stream(seed, Purpose.TABLE_BAGS)
            of_rows = units.bags(np.ones(len(rows), bool), n_bags, resample, rng)
            bags[:, b, drawn] = np.add.reduceat(of_rows, (counts.cumsum() - counts)[drawn], axis=1)
        return bags


class Bagging(Resampled):
    """Combines a selector's answers on stratified bags.

    Parameters
    ----------
    selector : a gpufs selector, whose `k` sets the size
    bags : 0 is the plain selector, 1 the selector on one bag
    aggregate : "vote", "mean" or "rank"
        `scores_` is the share of bags that select the feature, its mean score, or minus its mean
        rank. CFS and FCBF always vote, and keep as many features as the bags' median subset has.
        With one bag or none, `scores_` is the selector's own.
    resample : "bootstrap"; "subsample", 63% without replacement; or complementary "halves"
    random_state : the seed of the bags
    """

    def __init__(
        self,
        selector: MethodSelector,
        *,
        bags: int = 100,
        aggregate: str = "vote",
        resample: str = "bootstrap",
        random_state: Any = 0,
    ) -> None:
        self.selector, self.bags, self.aggregate = selector, bags, aggregate
        self.resample, self.random_state = resample, random_state

    def _plain(self) -> MethodSelector:
        if not isinstance(self.selector, MethodSelector):
            raise InputError(
                f"Bagging takes a plain gpufs selector, such as gpufs.Fisher(k=50), "
                f"not {self.selector!r}."
            )
        return self.selector

    def _drawing(self) -> tuple[int, str]:
        n_bags = check_whole("bags", self.bags, 0, MOST_BAGS)
        return n_bags, check_choice("resample", self.resample, RESAMPLINGS)

    def _ensemble(self, n_features: int) -> Ensemble:
        return replace(
            self.selector._ensemble(n_features),
            bags=range(self._drawing()[0]),
            aggregate=check_choice("aggregate", self.aggregate, AGGREGATES),
        )
