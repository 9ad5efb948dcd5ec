"""The direction and the size of each feature's tie to the outcome."""

from functools import cached_property

import numpy as np
import pandas as pd

from gpufs.core.outcome import Numbers, Outcome

TARGET_SIDES = ("low target", "high target")
RISK_SIDES = ("low risk", "high risk")


class Effects:
    """Between the strata with the highest and the lowest mean, over the cells that are present.

    `X` is (n_samples, n_features). A column of NaN, which stands for a category, has no direction.
    A feature whose gaps have a low stand-in is higher where it was measured.
    """

    def __init__(
        self, X: np.ndarray, outcome: Outcome, stand_ins: np.ndarray | float = np.nan
    ) -> None:
        self._measured = pd.DataFrame(X).groupby(outcome.strata)
        self._strata = pd.DataFrame(np.where(np.isnan(X), stand_ins, X)).groupby(outcome.strata)
        self._means = self._strata.mean()
        self._names = np.array(outcome.stratum_names, object)[self._means.index]

    @property
    def difference(self) -> np.ndarray:
        """Of the measured values alone. It is NaN if one of the two strata has none."""
        means, columns = self._measured.mean().to_numpy(), np.arange(self._means.shape[1])
        return means[_most(self._means), columns] - means[_most(-self._means), columns]

    @cached_property
    def _span(self) -> np.ndarray:
        return (self._means.max() - self._means.min()).to_numpy()

    @property
    def higher_in(self) -> np.ndarray:
        return self._stratum_with_most(self._means)

    @property
    def lower_in(self) -> np.ndarray:
        return self._stratum_with_most(-self._means)

    @property
    def size(self) -> np.ndarray:
        """The difference, stand-ins included, in standard deviations within the strata."""
        counts = self._strata.count()
        squares = (self._strata.var().fillna(0) * (counts - 1)).sum()
        freedom = counts.sum() - (counts > 0).sum()
        return (self._span / (squares / freedom) ** 0.5).to_numpy()

    def _stratum_with_most(self, values: pd.DataFrame) -> np.ndarray:
        return np.where(self._span > 0, self._names[_most(values)], "")


class Trends:
    """As `Effects`, for a target or a risk. Each feature's cells that are present count."""

    def __init__(self, X: np.ndarray, outcome: Outcome) -> None:
        with np.errstate(divide="ignore", invalid="ignore"):  # a constant has no correlation
            self.correlation = pd.DataFrame(X).corrwith(pd.Series(outcome.design[:, 0])).to_numpy()
        self._sides = TARGET_SIDES if isinstance(outcome, Numbers) else RISK_SIDES

    @property
    def higher_in(self) -> np.ndarray:
        return self._side(self.correlation)

    @property
    def lower_in(self) -> np.ndarray:
        return self._side(-self.correlation)

    def _side(self, slopes: np.ndarray) -> np.ndarray:
        return np.select([slopes < 0, slopes > 0], self._sides, "").astype(object)


def _most(values: pd.DataFrame) -> np.ndarray:
    """The row of each column's highest value."""
    return values.fillna(-np.inf).to_numpy().argmax(axis=0)
