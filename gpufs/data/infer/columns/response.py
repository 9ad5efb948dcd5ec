"""An outcome of any kind, as the other columns about the samples are compared with it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data.checks import encode_labels

MANY_VALUES = 10
LEAST_SHARED = 0.3  # of the samples, in which another endpoint has the very same time
LUCK = 1e-3  # the chance that any column passes for a copy and is none


@dataclass(frozen=True)
class Response:
    """Only `strata` is known of classes."""

    strata: np.ndarray  # the classes; a target's quartiles; or early and late, with event or not
    scores: np.ndarray | None = None  # what a column that predicts the outcome goes with
    values: np.ndarray | None = None  # the target or the time
    event: np.ndarray | None = None

    @classmethod
    def of_labels(cls, y: Any) -> "Response":
        return cls(encode_labels(y)[1])

    @classmethod
    def of_target(cls, target: np.ndarray) -> "Response":
        return cls(slices(target, 4), ranks(target), target)

    @classmethod
    def of_times(cls, time: np.ndarray, event: np.ndarray) -> "Response":
        """The scores are those of the log-rank test."""
        is_late = np.zeros(len(time), int)
        for alike in (event, ~event):
            is_late[alike] = slices(time[alike], 2)
        hazards = event / pd.Series(-time).rank(method="max")
        scores = event - hazards.groupby(time).sum().cumsum().loc[time].to_numpy()
        return cls(np.unique(2 * event + is_late, return_inverse=True)[1], scores, time, event)

    @property
    def is_classes(self) -> bool:
        return self.values is None

    def is_restated_by(self, column: np.ndarray, n_columns: int) -> bool:
        """Whether these numbers are the target or the time in other units, rounded or in bins.

        So is a second endpoint, which has the same time for many samples. `n_columns` are tried.
        """
        if self.values is None:
            return False
        known = np.isfinite(column)
        own, values = column[known], self.values[known]
        is_same = own == values
        shares_many = len(np.unique(own[is_same])) >= MANY_VALUES
        if self.event is not None and shares_many and is_same.mean() >= LEAST_SHARED:
            return True
        if not (_rises_with(own, values) or _rises_with(-own, values)):
            return False
        pairs = np.column_stack([own, values])
        n_values = len(np.unique(values))
        if n_values < MANY_VALUES and len(np.unique(pairs, axis=0)) > n_values:
            return False  # it only tells a few doses apart, as a good feature does
        log_chance = _log_ties(own) + _log_ties(values) - _log_ties(pairs)
        return log_chance - math.lgamma(len(own) + 1) < math.log(LUCK / (2 * n_columns))


def ranks(values: np.ndarray) -> np.ndarray:
    """As shares of the samples. Equal values have their middle rank."""
    return pd.Series(values).rank(pct=True).to_numpy()


def slices(values: np.ndarray, n_slices: int) -> np.ndarray:
    """Which of about this many equal slices each value is in, from 0."""
    return np.unique(np.ceil(ranks(values) * n_slices), return_inverse=True)[1]


def _rises_with(own: np.ndarray, values: np.ndarray) -> bool:
    return bool(np.all(np.diff(own[np.lexsort((own, values))]) >= 0))


def _log_ties(values: np.ndarray) -> float:
    """The log of the number of orders that leave these rows as they are."""
    return sum(math.lgamma(n + 1) for n in np.unique(values, axis=0, return_counts=True)[1])
