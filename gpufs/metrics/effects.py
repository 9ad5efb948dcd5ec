"""The direction and the size of each feature's difference between classes."""

from functools import cached_property

import numpy as np
import pandas as pd

from gpufs.core.outcome import Outcome


class Effects:
    """Between the strata with the highest and the lowest mean, over the cells that are present.

    `X` is (n_samples, n_features). A column of NaN, which stands for a category, has no direction.
    """

    def __init__(self, X: np.ndarray, outcome: Outcome) -> None:
        self._strata = pd.DataFrame(X).groupby(outcome.strata)
        self._means = self._strata.mean()
        self._names = np.array(outcome.stratum_names, object)[self._means.index]

    @cached_property
    def difference(self) -> np.ndarray:
        return (self._means.max() - self._means.min()).to_numpy()

    @property
    def higher_in(self) -> np.ndarray:
        return self._stratum_with_most(self._means)

    @property
    def lower_in(self) -> np.ndarray:
        return self._stratum_with_most(-self._means)

    @property
    def size(self) -> np.ndarray:
        """The difference, in standard deviations within the strata."""
        counts = self._strata.count()
        squares = (self._strata.var().fillna(0) * (counts - 1)).sum()
        freedom = counts.sum() - (counts > 0).sum()
        return (self.difference / (squares / freedom) ** 0.5).to_numpy()

    def _stratum_with_most(self, values: pd.DataFrame) -> np.ndarray:
        places = values.fillna(-np.inf).to_numpy().argmax(axis=0)
        return np.where(self.difference > 0, self._names[places], "")
