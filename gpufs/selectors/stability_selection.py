"""Stability selection, which bounds the number of features that it selects by mistake."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpufs.backend import Array
from gpufs.errors import InputError
from gpufs.parameters import MOST_BAGS, check_number, check_whole
from gpufs.selection.ensemble.bagging import Ensemble
from gpufs.selection.ensemble.tally import Tally
from gpufs.selectors.bagged import Resampled
from gpufs.selectors.filters import L1SVM, MethodSelector, Ranker


class StabilitySelection(Resampled):
    """Keeps the features that a ranker selects on at least `threshold` of many half-samples.

    The halves come in complementary pairs (Shah and Samworth 2013). There may be no such feature.

    Parameters
    ----------
    selector : a gpufs ranker with a whole-numbered `k`
        By default L1SVM, with the largest `k` that keeps the bound at 1 or less, if any does.
    pairs : how many times the samples are split in two
    threshold : above 0.5, and at most 1
    random_state : the seed of the splits

    Attributes
    ----------
    scores_ : the share of the halves on which each feature is selected
    false_selections_ : k^2 / ((2 threshold - 1) n_features)
        It bounds the expected number of selected features that a single half picks no more often
        than k / n_features, as it does those that are noise.
    """

    def __init__(
        self,
        selector: Ranker | None = None,
        *,
        pairs: int = 50,
        threshold: float = 0.75,
        random_state: Any = 0,
    ) -> None:
        self.selector, self.pairs, self.threshold = selector, pairs, threshold
        self.random_state = random_state

    def _plain(self) -> MethodSelector:
        if self.selector is None:
            return L1SVM()
        if not isinstance(self.selector, Ranker) or isinstance(self.selector.k, str):
            raise InputError(
                "StabilitySelection takes a ranker of a set size, such as gpufs.Fisher(k=20), "
                f"not {self.selector!r}."
            )
        return self.selector

    def _drawing(self) -> tuple[int, str]:
        return 2 * check_whole("pairs", self.pairs, 1, MOST_BAGS // 2), "halves"

    def _ensemble(self, n_features: int) -> Ensemble:
        if check_number("threshold", self.threshold, above=0.5) > 1:
            raise InputError(f"threshold is a share, at most 1, not {self.threshold!r}.")
        k = max(1, math.isqrt(int((2 * self.threshold - 1) * n_features)))
        plain = L1SVM(k) if self.selector is None else self._plain()
        return replace(plain._ensemble(n_features), bags=range(self._drawing()[0]))

    def _mask(self, tally: Tally, sizes: np.ndarray | None) -> Array:
        return tally.standing(sizes) >= float(self.threshold) - 1e-12

    def _conclude(self, ensemble: Ensemble, score_sums: np.ndarray) -> None:
        n_features = len(score_sums)
        self.false_selections_ = int(ensemble.k[0]) ** 2 / ((2 * self.threshold - 1) * n_features)
        super()._conclude(ensemble, score_sums)
