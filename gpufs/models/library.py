"""The library classifiers that have a name here, and any other estimator that a user gives.

A named one is stored as plain arrays, so that applying it needs no library at all. In these
arrays the classes are those that training had.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from gpufs.backend import Array, Device, libraries
from gpufs.backend.cpu import CpuDevice
from gpufs.core.rows import State, is_storable
from gpufs.errors import InputError
from gpufs.models.adapter import Fitted, LibraryClassifier, library_decision
from gpufs.models.decisions import (
    from_neighbours,
    from_pairs,
    linear,
    nearest_of_each,
    pairs_of,
    squared_distances,
    two_sided,
    wins,
)
from gpufs.models.model import Model
from gpufs.models.states import REMEDY, index, part
from gpufs.parameters import check_number, check_whole

MOST_TREES = 100_000
LEAF = -1  # the children of a node that has none


def fallback_note(models: Iterable[Model], device: Device) -> str:
    """A sentence or two if some of these could run on the GPU but will not, else ""."""
    named = any(isinstance(model, Named) for model in models)
    return libraries.fallback_note(device) if named else ""


@dataclass(frozen=True)
class Custom(LibraryClassifier):
    """Any estimator with scikit-learn's interface. An unset `random_state` is fixed.

    A linear classifier of scikit-learn's own has the state of `Logistic`. Any other is kept whole
    in the state, as `estimator`, and can't be stored.
    """

    model: Any
    renumbers = False  # its parameters may refer to classes, as `class_weight` does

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

    @property
    def has_decision_values(self) -> bool:
        return bool(libraries.decision_method(self.model))

    def stored_as(self, state: State) -> Model:
        return Logistic() if is_storable(state) else self

    def state_of(self, fitted: Fitted) -> State:
        if _is_linear(fitted):
            return _linear_state(fitted)
        return {"estimator": fitted.estimator}

    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        if "estimator" in state:
            return library_decision(state["estimator"], CpuDevice(1), X, n_classes)
        return _linear_decision(state, X, n_classes)

    def input_calls(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        if "estimator" in state:
            return np.ravel(state["estimator"].predict(X)).astype(int)
        return super().input_calls(state, X, n_classes)


def _linear_state(fitted: Fitted) -> State:
    weights = np.array(fitted.estimator.coef_, float, ndmin=2)
    return {"weights": weights, "intercepts": np.zeros(len(weights)) + fitted.estimator.intercept_}


def _linear_decision(state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
    n_values = 1 if n_classes == 2 else n_classes
    weights = part(state, "weights", n_values, X.shape[1])
    values = linear(X, weights, part(state, "intercepts", n_values))
    return two_sided(values[:, 0]) if n_classes == 2 else values


def _is_linear(fitted: Fitted) -> bool:
    """Whether the weights give the estimator's own answers, in the training rows and beyond."""
    estimator, n_classes = fitted.estimator, fitted.n_classes
    if libraries.library_of(estimator) != "sklearn" or not hasattr(estimator, "decision_function"):
        return False
    if not isinstance(getattr(estimator, "coef_", None), np.ndarray):
        return False
    probes = np.vstack([fitted.X, -3 * fitted.X])
    try:
        ours = _linear_decision(_linear_state(fitted), probes, n_classes)
    except InputError:  # the weights are not one row for each class
        return False
    theirs = library_decision(estimator, fitted.home, probes, n_classes)
    same_calls = np.array_equal(ours.argmax(axis=1), estimator.predict(probes))
    return same_calls and np.allclose(ours, theirs, rtol=1e-9, atol=1e-9)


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
    """The state has `gamma`, the `support_vectors`, and each pair's `weights` and `intercepts`.

    Those give a value that is positive for the pair's second class, as in `SVM`.
    """

    title, path = "RBF SVM", "svm.SVC"
    fixed: ClassVar = {"kernel": "rbf"}
    gamma: float | str = "scale"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma != "scale":
            check_number("rbf_svm.gamma, unless it is 'scale',", self.gamma, above=0)

    def state_of(self, fitted: Fitted) -> State:
        svc, pairs = fitted.estimator, pairs_of(fitted.n_classes)
        classes = fitted.y[svc.support_]
        weights = np.zeros((len(pairs), len(classes)))
        for own, (first, second) in zip(weights, pairs, strict=True):
            # A vector's coefficients are against each class but its own, in order.
            own[classes == first] = svc.dual_coef_[second - 1, classes == first]
            own[classes == second] = svc.dual_coef_[first, classes == second]
        sign = 1 if fitted.n_classes == 2 else -1  # with more, scikit-learn's favour the first
        scaled = 1 / (fitted.X.shape[1] * fitted.X.var())
        return {
            "gamma": np.array([scaled if self.gamma == "scale" else self.gamma], float),
            "support_vectors": svc.support_vectors_,
            "weights": sign * weights,
            "intercepts": sign * svc.intercept_,
        }

    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        values = self._pair_values(state, X, n_classes)
        return from_pairs(values, wins(values, n_classes))

    def input_calls(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        return wins(self._pair_values(state, X, n_classes), n_classes).argmax(axis=1)

    def _pair_values(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        vectors = part(state, "support_vectors", None, X.shape[1])
        weights = part(state, "weights", len(pairs_of(n_classes)), len(vectors))
        likeness = np.exp(-part(state, "gamma", 1) * squared_distances(X, vectors))
        return linear(likeness, weights, part(state, "intercepts", len(weights)))


@dataclass(frozen=True)
class _Linear(_Penalised):
    """The state has each class's `weights` and `intercepts`; of two, only the second's."""

    def state_of(self, fitted: Fitted) -> State:
        return _linear_state(fitted)

    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        return _linear_decision(state, X, n_classes)


@dataclass(frozen=True)
class LinearSVC(_Linear):
    title, path = "Linear SVC", "svm.LinearSVC"
    fixed: ClassVar = {"max_iter": 10_000, "random_state": 0}


@dataclass(frozen=True)
class Logistic(_Linear):
    title, path = "Logistic regression", "linear_model.LogisticRegression"
    fixed: ClassVar = {"max_iter": 1000}


@dataclass(frozen=True)
class RandomForest(Named):
    """The state has the nodes of all the trees in one list, and the trees' `roots` in it.

    A row goes `left` if its `node_input`, as a float32, is at most the `threshold`, and else
    `right`. Both are -1 at a leaf, which has each class's `shares`.
    """

    title, path = "Random forest", "ensemble.RandomForestClassifier"
    fixed: ClassVar = {"random_state": 0}
    n_estimators: int = 100

    def __post_init__(self) -> None:
        check_whole("random_forest.n_estimators", self.n_estimators, 1, MOST_TREES)

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 0.4 * self.n_estimators * super().cost(n_samples, n_classes)

    def state_of(self, fitted: Fitted) -> State:
        trees = [member.tree_ for member in fitted.estimator.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        left = np.concatenate([tree.children_left for tree in trees])
        right = np.concatenate([tree.children_right for tree in trees])
        leaf, root = left == LEAF, roots.repeat(sizes)
        return {
            "roots": roots,
            "left": np.where(leaf, LEAF, root + left),
            "right": np.where(leaf, LEAF, root + right),
            "node_input": np.where(leaf, 0, np.concatenate([tree.feature for tree in trees])),
            "threshold": np.where(leaf, 0.0, np.concatenate([tree.threshold for tree in trees])),
            "shares": np.concatenate([tree.value[:, 0] for tree in trees]),
        }

    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        """The classes' shares, averaged over the trees."""
        shares = part(state, "shares", None, n_classes)
        n_nodes = len(shares)
        roots = index(state, "roots", self.n_estimators, range(n_nodes))
        left = index(state, "left", n_nodes, range(LEAF, n_nodes))
        right = index(state, "right", n_nodes, range(LEAF, n_nodes))
        node_input = index(state, "node_input", n_nodes, range(X.shape[1]))
        threshold = part(state, "threshold", n_nodes)
        if np.any((left != LEAF) & (np.minimum(left, right) <= np.arange(n_nodes))):
            raise InputError(f"The model has a tree whose branches lead backwards. {REMEDY}")

        cells, rows = X.astype(np.float32), np.arange(len(X))
        nodes = roots[:, None].repeat(len(X), axis=1)
        while np.any(left[nodes] != LEAF):
            goes_left = cells[rows, node_input[nodes]] <= threshold[nodes]
            children = np.where(goes_left, left[nodes], right[nodes])
            nodes = np.where(left[nodes] == LEAF, nodes, children)
        return shares[nodes].sum(axis=0) / len(roots)


@dataclass(frozen=True)
class LibraryKNN(Named):
    """The state has the training `rows`, as inputs, and their `classes`.

    Of rows equally far away the first is the nearer, where a library may take any.
    """

    title, path = "Library KNN", "neighbors.KNeighborsClassifier"
    n_neighbors: int = 1

    def __post_init__(self) -> None:
        check_whole("library_knn.n_neighbors", self.n_neighbors, 1)

    def parameters(self, n_rows: int) -> dict[str, Any]:
        return {"n_neighbors": min(self.n_neighbors, n_rows)}

    def state_of(self, fitted: Fitted) -> State:
        return {"rows": fitted.home.get(fitted.X), "classes": fitted.y}

    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        return from_neighbours(*self._neighbours(state, X, n_classes))

    def input_calls(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        votes, _ = self._neighbours(state, X, n_classes)
        return votes.argmax(axis=1)

    def fitted_decision(self, fitted: Fitted, X: Array) -> np.ndarray:
        """The library's own probabilities are only the votes."""
        return self.input_decision(self.state_of(fitted), fitted.home.get(X), fitted.n_classes)

    def _neighbours(
        self, state: State, X: np.ndarray, n_classes: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each class's votes, and the squared distance to its nearest row."""
        rows = part(state, "rows", None, X.shape[1])
        classes = index(state, "classes", len(rows), range(n_classes))
        squares = squared_distances(X, rows)
        neighbours = np.argsort(squares, axis=1, kind="stable")[:, : self.n_neighbors]
        votes = np.eye(n_classes)[classes[neighbours]].sum(axis=1)
        return votes, nearest_of_each(squares, classes, n_classes)


@dataclass(frozen=True)
class GaussianNB(Named):
    """The state has each class's `means` and `variances`."""

    title, path = "Gaussian naive Bayes", "naive_bayes.GaussianNB"

    def state_of(self, fitted: Fitted) -> State:
        return {"means": fitted.estimator.theta_, "variances": fitted.estimator.var_}

    def input_decision(self, state: State, X: np.ndarray, n_classes: int) -> np.ndarray:
        """The logarithm of each class's joint probability with the row."""
        means = part(state, "means", n_classes, X.shape[1])
        variances = part(state, "variances", n_classes, X.shape[1])
        sizes = state["class_sizes"][state["class_sizes"] > 0]
        constants = np.log(sizes / sizes.sum()) - 0.5 * np.log(2 * np.pi * variances).sum(axis=1)
        squares = [((X - means[c]) ** 2 / variances[c]).sum(axis=1) for c in range(n_classes)]
        return constants - 0.5 * np.column_stack(squares)
