"""The rows that a step or a model learns from, and the state that it keeps of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufs.core.outcome import Outcome

State = dict[str, Any]  # named NumPy arrays of numbers; anything else can't go in a model file


@dataclass(frozen=True)
class Rows:
    """Training rows on the host, each as often as it was drawn. No held-out row is among them."""

    X: np.ndarray  # (n_rows, n_columns) float64, with NaN for missing cells
    outcome: Outcome
    n_levels: np.ndarray  # (n_columns,): 0 if numeric; else the column holds codes below this

    @classmethod
    def drawn(
        cls, X: np.ndarray, outcome: Outcome, n_levels: np.ndarray, counts: np.ndarray
    ) -> "Rows":
        """Those of one resample, which draws each sample `counts` times."""
        rows = np.repeat(np.arange(len(X)), counts)
        return cls(X[rows], outcome.take(rows), n_levels)


def is_storable(state: State) -> bool:
    parts = state.values()
    return all(isinstance(part, np.ndarray) and part.dtype.kind in "biuf" for part in parts)
