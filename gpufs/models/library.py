"""Estimators from scikit-learn, cuML or elsewhere, fitted on one subset after another."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from gpufs.backend import Array, Device, libraries
from gpufs.errors import InputError
from gpufs.models.design import Design, design
from gpufs.models.model import Classifier
from gpufs.models.split import Split
from gpufs.parameters import check_number, check_whole


class LibraryClassifier(Classifier):
    """Sees columns filled, encoded and standardised by the training rows, and classes as 0, 1..."""

    @abstractmethod
    def new_model(self, device: Device, n_rows: int) -> Any:
        """An unfitted estimator."""

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 2e6 + 5 * super().cost(n_samples, n_classes)

    def runs_on(self, device: Device) -> str:
        return libraries.runs_on(self.new_model(device, 1))

    def evidence(self, split: Split) -> Array:
        """1 for the predicted class. With one class, or no column that varies, all tie."""
        device, resamples = split.device, split.batch.resamples
        home = libraries.home_of(self.new_model(device, 1), device)
        train, test, inside = _standardised(split)
        usable = inside & device.get(device.xp.any(train != 0.0, axis=2))[:, None]
        rows, weights = device.get(split.batch.rows), device.get(split.batch.weights).astype(int)
        if home is not device:
            train, test = device.get(train), device.get(test)
        evidence = np.zeros((*inside.shape[:2], split.n_test, resamples.n_classes))
        for b in range(split.n_resamples):
            draws = np.repeat(np.arange(rows.shape[1]), weights[b])
            classes, y = np.unique(resamples.labels[b, rows[b, draws]], return_inverse=True)
            sizes = np.flatnonzero(usable[b].any(axis=1))
            if len(classes) > 1 and len(sizes):
                X = home.xp.take(train[b, ...], home.put(draws), axis=1).T
                found = self._predictions(device, home, X, y, test[b, ...].T, usable[b, sizes])
                evidence[b, sizes] = np.eye(resamples.n_classes)[classes[found]]
        return device.put(evidence)

    def _predictions(
        self, device: Device, home: Device, X: Array, y: np.ndarray, test: Array, masks: np.ndarray
    ) -> np.ndarray:
        """(len(masks), n_test): from one fit on each mask's columns. The arrays are at `home`."""
        xp, labels, answers = home.xp, home.put(y, "int32"), []
        for mask in masks:
            columns, model = home.put(np.flatnonzero(mask)), self.new_model(device, len(y))
            model.fit(xp.take(X, columns, axis=1), labels)
            answers.append(xp.reshape(model.predict(xp.take(test, columns, axis=1)), (-1,)))
        return home.get(xp.stack(answers)).astype(int)


def fallback_note(classifiers: Iterable[Classifier], device: Device) -> str:
    """A sentence or two if some of these could run on the GPU but will not, else ""."""
    named = any(isinstance(classifier, Named) for classifier in classifiers)
    return libraries.fallback_note(device) if named else ""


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
        return libraries.answering_on(device, model.set_params(**seeds) if seeds else model)


class Named(LibraryClassifier):
    """A class that cuML and scikit-learn both have. Its fields are passed to it."""

    path: ClassVar[str]
    fixed: ClassVar[dict[str, Any]] = {}

    def parameters(self, n_rows: int) -> dict[str, Any]:
        return self.fixed | asdict(self)  # type: ignore[call-overload]

    def new_model(self, device: Device, n_rows: int) -> Any:
        return libraries.estimator(device, self.path, self.parameters(n_rows), n_rows)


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

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 0.4 * self.n_estimators * super().cost(n_samples, n_classes)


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
