"""The rows that a step or a model learns from, and the state that it keeps of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.outcome import Outcome

State = dict[str, Any]  # named NumPy arrays of numbers; anything else can't go in a model file


@dataclass(frozen=True)
class Rows:
    """Training rows, each as often as it was drawn. No held-out row is among them.

    A model gets `X` on the host, and a step gets it on the device of the table.
    """

    X: Array  # (n_rows, n_columns) float64, with NaN for missing cells
    outcome: Outcome
    n_levels: np.ndarray  # (n_columns,): 0 if numeric; else the column holds codes below this

    @classmethod
    def drawn(cls, X: Array, outcome: Outcome, n_levels: np.ndarray, counts: np.ndarray) -> "Rows":
        """Those of one resample, which draws each sample `counts` times."""
        device = device_of(X)
        rows = np.repeat(np.arange(X.shape[0]), counts)
        return cls(device.xp.take(X, device.put(rows), axis=0), outcome.take(rows), n_levels)


def is_storable(state: State) -> bool:
    parts = state.values()
    return all(isinstance(part, np.ndarray) and part.dtype.kind in "biuf" for part in parts)
