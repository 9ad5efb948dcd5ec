"""What the ridge and Cox models share: a weighted sum of standardised inputs."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.kernels import kernel
from gpufs.core.resamples import Resamples
from gpufs.core.rows import Rows, State
from gpufs.models.decisions import linear
from gpufs.models.design import inputs, standard_design, standard_inputs
from gpufs.models.model import Answers, Model
from gpufs.models.split import Split
from gpufs.models.states import part
from gpufs.parameters import check_number

REACH = 0.5  # training ranges beyond either end, to which test values are held
AUTO = "auto"
LEAST_PENALTY = 1e-3  # with less, a long list's weights would be set by rounding errors


class Training(NamedTuple):
    """The rows of several resamples, padded to one length with rows that are never drawn."""

    device: Device
    inputs: Array  # (n_resamples, n_columns, most_rows), standardised, on the device
    inside: np.ndarray  # (n_resamples, n_sizes, n_columns) bool: each subset's columns that vary
    counts: np.ndarray  # (n_resamples, most_rows) float64
    values: np.ndarray  # (n_resamples, most_rows), of `Outcome.values`

    def take(self, block: slice) -> "Training":
        on_host = (self.inside[block], self.counts[block], self.values[block])
        return Training(self.device, self.inputs[block, ...], *on_host)


class Coefficients(NamedTuple):
    weights: Array  # (n_resamples, n_sizes, n_columns), on the device; 0 outside a subset
    intercepts: np.ndarray  # (n_resamples,)


@dataclass(frozen=True)
class LinearPredictor(Model):
    """Its loss gets `penalty` / 2 times the sum of the squared weights.

    Beside the inputs, the state has their `weights`, the `intercept`, and the `low` and `high`
    that they are held to, so that one wild cell can't make a wild prediction.
    """

    penalty: float | str = AUTO

    def __post_init__(self) -> None:
        if self.penalty != AUTO:
            name = f"The penalty of {self.title}, unless it is 'auto',"
            check_number(name, self.penalty, above=LEAST_PENALTY)

    @abstractmethod
    def solve(self, training: Training) -> Coefficients: ...

    def fit(self, rows: Rows) -> State:
        state = standard_inputs(rows)
        X = inputs(state, rows.X)
        inside, counts = np.ones((1, 1, X.shape[1]), bool), np.ones((1, len(X)))
        columns, values = np.ascontiguousarray(X.T[None]), rows.outcome.values[None]
        found = self.solve(Training(CpuDevice(1), columns, inside, counts, values))
        reach = REACH * np.ptp(X, axis=0)
        return state | {
            "weights": found.weights[0, 0],
            "intercept": found.intercepts,
            "low": X.min(axis=0) - reach,
            "high": X.max(axis=0) + reach,
        }

    def decision(self, state: State, X: np.ndarray) -> np.ndarray:
        X = inputs(state, X)
        weights, low, high = (part(state, name, X.shape[1]) for name in ("weights", "low", "high"))
        return linear(X.clip(low, high), weights[None], part(state, "intercept", 1))[:, 0]

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        device, batch = split.device, split.batch
        cells, inside = standard_design(split, REACH)
        values = _values(batch.resamples, device.get(batch.rows))
        found = self.solve(Training(device, cells.train, inside, device.get(batch.weights), values))
        predictions = device.empty(split.answer_shape)
        n_tasks, intercepts = split.n_resamples * split.n_sizes, device.put(found.intercepts)
        device.launch(_weighted_sums, n_tasks, cells.test, found.weights, intercepts, predictions)
        return Answers(predictions, None)


def _values(resamples: Resamples, rows: np.ndarray) -> np.ndarray:
    return resamples.outcome.values[np.take_along_axis(resamples.sources, rows, axis=1)]


@kernel
def _weighted_sums(
    task: int, slot: int, test: Array, weights: Array, intercepts: Array, predictions: Array
) -> None:
    """A matrix product's rounding may part equal rows, which a concordance counts as tied."""
    b, s = task // weights.shape[1], task % weights.shape[1]
    out = predictions[b, s]
    for t in range(len(out)):
        out[t] = intercepts[b]
    for u in range(weights.shape[2]):
        weight, column = weights[b, s, u], test[b, u]
        if weight != 0:
            for t in range(len(out)):
                out[t] += weight * column[t]
