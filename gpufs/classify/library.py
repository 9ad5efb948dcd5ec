"""Estimators from scikit-learn, cuML or elsewhere, fitted on one subset after another."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from gpufs.backend import Array, Device, libraries
from gpufs.classify.classifier import Classifier
from gpufs.classify.design import Design, design
from gpufs.classify.split import Split
from gpufs.errors import InputError
from gpufs.parameters import check_number, check_whole


class LibraryClassifier(Classifier):
    """Sees columns filled, encoded and standardised by the training rows, and classes as 0, 1..."""

    @abstractmethod
    def new_model(self, device: Device, n_rows: int) -> Any:
        """An unfitted estimator."""

    def runs_on(self, device: Device) -> str:
        model = self.new_model(device, 1)
        place = device.name if libraries.takes_device_arrays(model) else "cpu"
        return f"{type(model).__module__.partition('.')[0]} on {place}"

    def evidence(self, split: Split) -> Array:
        """1 for the predicted class."""
        device, xp, resamples = split.device, split.device.xp, split.batch.resamples
        on_device = libraries.takes_device_arrays(self.new_model(device, 1))
        train, test, inside = _standardised(split)
        rows, weights = device.get(split.batch.rows), device.get(split.batch.weights).astype(int)
        space, send = (xp, device.put) if on_device else (np, np.asarray)
        if not on_device:
            train, test = device.get(train), device.get(test)
        evidence = np.zeros((*inside.shape[:2], split.n_test, resamples.n_classes))
        for b in range(split.n_resamples):
            draws = np.repeat(np.arange(rows.shape[1]), weights[b])
            classes, y = np.unique(resamples.labels[b, rows[b, draws]], return_inverse=True)
            if len(classes) == 1:
                continue
            X, y = space.take(train[b, ...], send(draws), axis=1).T, send(y.astype(np.int32))
            varying = space.any(X != 0.0, axis=0)
            usable = inside[b] & (device.get(varying) if on_device else varying)
            sizes, answers = np.flatnonzero(usable.any(axis=1)), []
            for s in sizes:
                columns = send(np.flatnonzero(usable[s]))
                model = self.new_model(device, len(draws))
                model.fit(space.take(X, columns, axis=1), y)
                answers.append(model.predict(space.take(test[b, ...].T, columns, axis=1)))
            if answers:
                found = device.get(xp.stack(answers)) if on_device else np.stack(answers)
                evidence[b, sizes] = np.eye(resamples.n_classes)[classes[found.astype(int)]]
        return device.put(evidence)


def _standardised(split: Split) -> Design:
    xp, (train, test, inside) = split.device.xp, design(split)
    weights = split.batch.weights[:, None, :]
    weights = weights / xp.sum(weights, axis=2, keepdims=True)
    mean = xp.sum(train * weights, axis=2, keepdims=True)
    deviation = xp.sqrt(xp.sum((train - mean) ** 2 * weights, axis=2, keepdims=True))
    deviation = xp.where(deviation > 0.0, deviation, 1.0)
    return Design((train - mean) / deviation, (test - mean) / deviation, inside)


@dataclass(frozen=True)
class Custom(LibraryClassifier):
    """Any estimator with scikit-learn's interface. An unset `random_state` is fixed."""

    model: Any

    def __post_init__(self) -> None:
        lacks = [name for name in ("fit", "predict", "get_params") if not hasattr(self.model, name)]
        if lacks or isinstance(self.model, type):
            raise InputError(
                f"{self.model!r} is not a classifier. Give a name such as 'knn', or an instance "
                "of an estimator with fit, predict and get_params."
            )
        from sklearn.base import is_regressor

        if hasattr(self.model, "__sklearn_tags__") and is_regressor(self.model):
            raise InputError(f"{type(self.model).__name__} is a regressor. Give a classifier.")

    def new_model(self, device: Device, n_rows: int) -> Any:
        from sklearn.base import clone

        model = clone(self.model)
        unset = [name for name, value in model.get_params().items() if value is None]
        seeds = {name: 0 for name in unset if name.endswith("random_state")}
        return model.set_params(**seeds) if seeds else model


class Named(LibraryClassifier):
    """A class that cuML and scikit-learn both have. Its fields are passed to it."""

    path: ClassVar[str]
    fixed: ClassVar[dict[str, Any]] = {}

    def parameters(self, n_rows: int) -> dict[str, Any]:
        return self.fixed | asdict(self)  # type: ignore[call-overload]

    def new_model(self, device: Device, n_rows: int) -> Any:
        return libraries.estimator(
            libraries.library_for(device), self.path, self.parameters(n_rows)
        )


@dataclass(frozen=True)
class _Penalised(Named):
    C: float = 1.0

    def __post_init__(self) -> None:
        check_number(f"C of {self.title}", self.C, above=0)


@dataclass(frozen=True)
class RbfSVM(_Penalised):
    title, path = "RBF SVM", "svm.SVC"
    fixed: ClassVar = {"kernel": "rbf"}
    gamma: float | str = "scale"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma != "scale":
            check_number("rbf_svm.gamma, unless it is 'scale',", self.gamma, above=0)


@dataclass(frozen=True)
class LinearSVC(_Penalised):
    title, path = "Linear SVC", "svm.LinearSVC"
    fixed: ClassVar = {"max_iter": 10_000, "random_state": 0}


@dataclass(frozen=True)
class Logistic(_Penalised):
    title, path = "Logistic regression", "linear_model.LogisticRegression"
    fixed: ClassVar = {"max_iter": 1000}


@dataclass(frozen=True)
class RandomForest(Named):
    title, path = "Random forest", "ensemble.RandomForestClassifier"
    fixed: ClassVar = {"random_state": 0}
    n_estimators: int = 100

    def __post_init__(self) -> None:
        check_whole("random_forest.n_estimators", self.n_estimators, 1)


@dataclass(frozen=True)
class LibraryKNN(Named):
    title, path = "Library KNN", "neighbors.KNeighborsClassifier"
    n_neighbors: int = 1

    def __post_init__(self) -> None:
        check_whole("library_knn.n_neighbors", self.n_neighbors, 1)

    def parameters(self, n_rows: int) -> dict[str, Any]:
        return {"n_neighbors": min(self.n_neighbors, n_rows)}


@dataclass(frozen=True)
class GaussianNB(Named):
    title, path = "Gaussian naive Bayes", "naive_bayes.GaussianNB"
