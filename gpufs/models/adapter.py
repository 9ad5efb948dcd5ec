"""Runs estimators from scikit-learn, cuML or elsewhere as models, one fit after another."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpufs.backend import Array, Device, libraries
from gpufs.backend.cpu import CpuDevice
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError
from gpufs.models.decisions import absent_last, from_pairs, two_sided, wins
from gpufs.models.design import Design, design, inputs, standard_inputs
from gpufs.models.model import Answers
from gpufs.models.numbering import Renumbering
from gpufs.models.split import Cells, Split
from gpufs.models.states import part

LOG_OF_ZERO = -750.0  # below the logarithm of any positive float
LARGEST_VALUE = 1e300  # differences of such values are still finite


class Fitted(NamedTuple):
    """An estimator, with what it was fitted on."""

    estimator: Any
    home: Device  # where it takes its arrays
    X: Array  # the inputs, at `home`
    y: np.ndarray  # the classes in training, numbered from 0

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


class LibraryClassifier(Renumbering):
    """Sees the `standard_inputs` of the training rows, class by class, and classes as 0, 1...

    The call gets the only vote. With one class, or no column that varies, nothing is fitted and
    all classes tie: the state then has only the inputs and `class_sizes`.
    """

    @abstractmethod
    def new_model(self, device: Device, n_rows: int) -> Any:
        """An unfitted estimator."""

    @abstractmethod
    def state_of(self, fitted: Fitted) -> State:
        """What `input_decision` needs of an estimator that was fitted on the host."""

    @abstractmethod
    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        """(n, n_classes): the decision, from inputs and among the classes in training."""

    def input_calls(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        """(n,): the calls that the estimator would make there."""
        return self.input_decision(state, X, n_classes).argmax(axis=1)

    def fitted_decision(self, fitted: Fitted, X: Array) -> np.ndarray:
        """The same decision from the estimator itself, for inputs at its home."""
        return library_decision(fitted.estimator, fitted.home, X, fitted.n_classes)

    def numbered_fit(self, rows: Rows) -> State:
        state = standard_inputs(rows) | {"class_sizes": rows.outcome.stratum_sizes}
        by_class = np.argsort(rows.outcome.strata, kind="stable")
        X = inputs(state, rows.X[by_class])
        present, y = np.unique(rows.outcome.strata[by_class], return_inverse=True)
        if len(present) < 2 or not X.size:
            return state
        host = CpuDevice(1)
        return state | self.state_of(self._fitted(host, host, X, y))

    def numbered_decision(self, state: State, X: np.ndarray) -> np.ndarray:
        X, class_sizes = inputs(state, X), _class_sizes(state)
        present = np.flatnonzero(class_sizes)
        decisions = np.zeros((len(X), len(class_sizes)))
        if len(present) > 1 and X.size:
            decisions[:, present] = self.input_decision(state, X, len(present))
        return absent_last(decisions, class_sizes)

    def numbered_votes(self, state: State, X: np.ndarray) -> np.ndarray:
        X, class_sizes = inputs(state, X), _class_sizes(state)
        present = np.flatnonzero(class_sizes)
        votes = np.zeros((len(X), len(class_sizes)))
        if len(present) > 1 and X.size:
            votes[np.arange(len(X)), present[self.input_calls(state, X, len(present))]] = 1
        return votes

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        """The inputs are made once for all sizes, and stay on the GPU for cuML."""
        device = split.device
        home = libraries.home_of(self.new_model(device, 1), device)
        xp = home.xp
        votes = np.zeros(split.answer_shape)
        decisions = np.zeros(split.answer_shape) if with_decisions else None
        for fold in _folds(split, home):
            calls = []
            for size, mask in zip(fold.sizes, fold.masks, strict=True):
                columns = home.put(np.flatnonzero(mask))
                fitted = self._fitted(device, home, xp.take(fold.train, columns, axis=1), fold.y)
                test = xp.take(fold.test, columns, axis=1)
                calls.append(xp.reshape(fitted.estimator.predict(test), (-1,)))
                if decisions is not None:
                    own = decisions[fold.resample, size]
                    own[:, fold.present] = self.fitted_decision(fitted, test)
            called = fold.present[home.get(xp.stack(calls)).astype(int)]
            votes[fold.resample, fold.sizes] = np.eye(split.batch.n_classes)[called]
        return Answers(device.put(votes), decisions)

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 2e6 + 5 * super().cost(n_samples, n_classes)

    def runs_on(self, device: Device) -> str:
        return libraries.runs_on(self.new_model(device, 1))

    def _fitted(self, device: Device, home: Device, X: Array, y: np.ndarray) -> Fitted:
        estimator = self.new_model(device, len(y))
        estimator.fit(X, home.put(y, "int32"))
        return Fitted(estimator, home, X, y)


def _class_sizes(state: State) -> np.ndarray:
    """An outcome has two classes or more, even if training had only one of them."""
    return part(state, "class_sizes", max(2, len(part(state, "class_sizes", None))))


def library_decision(estimator: Any, home: Device, X: Array, n_classes: int) -> np.ndarray:
    """(n, n_classes) on the host: a fitted estimator's best values for `X`, which is at `home`."""
    method = libraries.decision_method(estimator)
    if not method:
        return np.eye(n_classes)[home.get(estimator.predict(X)).ravel().astype(int)]
    values = home.get(getattr(estimator, method)(X)).astype(float).reshape(X.shape[0], -1)
    least = LOG_OF_ZERO if method == "predict_log_proba" else -LARGEST_VALUE
    values = np.nan_to_num(values, posinf=LARGEST_VALUE, neginf=least)
    if n_classes == 2 and values.shape[1] == 1:
        return two_sided(values[:, 0])
    if method == "decision_function" and libraries.decides_by_pairs(estimator):
        return from_pairs(-values, wins(-values, n_classes))
    if values.shape[1] != n_classes:
        raise InputError(
            f"{type(estimator).__name__}.{method} gives {values.shape[1]} values for {n_classes} "
            "classes. Set the estimator to give one for each class."
        )
    return values


class _Fold(NamedTuple):
    """One resample, as an estimator takes it."""

    resample: int
    train: Array  # (n_draws, n_columns)
    test: Array  # (n_test, n_columns)
    y: np.ndarray  # places in `present`
    present: np.ndarray  # the classes in training
    sizes: np.ndarray  # the subsets that have a column that varies
    masks: np.ndarray  # (len(sizes), n_columns): those columns


def _folds(split: Split, home: Device) -> Iterator[_Fold]:
    """Those that there is anything to learn from, with their arrays at `home`."""
    device, labels = split.device, split.batch.resamples.labels
    (train, test), inside = _standardised(split)
    usable = inside & device.get(device.xp.any(train != 0.0, axis=2))[:, None]
    rows, weights = device.get(split.batch.rows), device.get(split.batch.weights).astype(int)
    if home is not device:
        train, test = device.get(train), device.get(test)
    for b in range(split.n_resamples):
        draws = np.repeat(np.arange(rows.shape[1]), weights[b])
        present, y = np.unique(labels[b, rows[b, draws]], return_inverse=True)
        sizes = np.flatnonzero(usable[b].any(axis=1))
        if len(present) > 1 and len(sizes):
            X = home.xp.take(train[b, ...], home.put(draws), axis=1).T
            yield _Fold(b, X, test[b, ...].T, y, present, sizes, usable[b, sizes])


def _standardised(split: Split) -> Design:
    xp = split.device.xp
    (train, test), inside = design(split)
    weights = split.batch.weights[:, None, :]
    weights = weights / xp.sum(weights, axis=2, keepdims=True)
    mean = xp.sum(train * weights, axis=2, keepdims=True)
    deviation = xp.sqrt(xp.sum((train - mean) ** 2 * weights, axis=2, keepdims=True))
    deviation = xp.where(deviation > 0.0, deviation, 1.0)
    return Design(Cells((train - mean) / deviation, (test - mean) / deviation), inside)
