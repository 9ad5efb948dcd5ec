"""Any scikit-learn transformer as a step. It is fitted on the host."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufs.backend import Array, device_of, to_host
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError, one_line
from gpufs.names import numbered
from gpufs.steps.step import Step
from gpufs.steps.stored_forms import arrays_of, form_of, stages_of

if TYPE_CHECKING:
    import pandas as pd

ROUNDING = 1e-9  # results that differ by less than this share of their size are the same
CONVERGENCE = 0.05  # an iterative solver may stop this far off, as a share of the results' spread


@dataclass(frozen=True)
class Transformer(Step):
    """A clone of `estimator` is fitted on the training rows, with any unset `random_state` fixed.

    Where a stored form gives the same values, the state is that form's arrays, and is applied on
    the table's device. Otherwise the state holds the fitted clone, and can't be stored.
    """

    estimator: Any

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type):
            name = self.estimator.__name__
            raise InputError(f"transform got the class {name}. Give an instance: {name}().")
        if not all(hasattr(self.estimator, name) for name in ("fit", "transform", "get_params")):
            raise InputError(
                f"transform can't use this {self.name}. Give a name such as 'log2', a Step, or a "
                "transformer with fit, transform and get_params."
            )

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def title(self) -> str:  # type: ignore[override]
        names = [type(stage).__name__ for stage in stages_of(self.estimator)]
        return f"transformed by {' and then '.join(names) or self.name}"

    @cached_property
    def uses_outcome(self) -> bool:  # type: ignore[override]
        return not all(map(_is_unsupervised, stages_of(self.estimator)))

    @property
    def mixes_columns(self) -> bool:  # type: ignore[override]
        form = form_of(self.estimator)
        return form is None or form.mixes_columns

    def form(self, state: State) -> Step | None:
        """The stored form that this state belongs to, unless it holds the fitted transformer."""
        return None if "fitted" in state else form_of(self.estimator)

    def learn(self, rows: Rows) -> State:
        X = to_host(rows.X)
        probe = X[[0, -1]]  # a copy, as fitting may overwrite X
        with self._failures(X):
            fitted = self._unfitted()
            if self.uses_outcome:
                fitted.fit(X, rows.outcome.values)
            else:
                fitted.fit(X)
        expected = self._transformed(fitted, probe)
        if form := form_of(fitted):
            state = arrays_of(fitted, X.shape[1])
            if _agree(form.apply(state, probe), expected, ROUNDING * _size(expected)):
                return state
        sources = _sources(fitted, X.shape[1], expected.shape[1])
        return {"fitted": fitted, "sources": sources, "n_outputs": expected.shape[1]}

    def apply(self, state: State, X: Array) -> Array:
        if form := self.form(state):
            return form.apply(state, X)
        values = self._row_by_row(state["fitted"], to_host(X))
        if state["sources"] is not None and values.shape[1] == len(state["sources"]):
            values = np.take(values, np.argsort(state["sources"]), axis=1)
        return device_of(X).put(values)

    def kept_columns(self, state: State) -> np.ndarray | None:
        if form := self.form(state):
            return form.kept_columns(state)
        return None if state["sources"] is None else np.sort(state["sources"])

    def new_columns(self, state: State, names: np.ndarray) -> Sequence[str] | None:
        if form := self.form(state):
            return form.new_columns(state, names)
        if state["sources"] is not None:
            return None
        n_outputs = int(state["n_outputs"])
        given = _names_out(state["fitted"], names, n_outputs)
        return numbered(self.name.lower(), n_outputs) if given is None else list(map(str, given))

    def _unfitted(self) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        unset = [name for name, value in estimator.get_params().items() if value is None]
        seeds = {name: 0 for name in unset if name.endswith("random_state")}
        return estimator.set_params(**seeds) if seeds else estimator

    def _row_by_row(self, fitted: Any, X: np.ndarray) -> np.ndarray:
        """What each row gives alone. One call serves, if the two halves of `X` give the same."""
        together = self._transformed(fitted, X)
        if len(X) < 2:
            return together
        halves = [self._transformed(fitted, half) for half in np.array_split(X, 2)]
        if _parts_agree(halves, together, ROUNDING * _size(together)):
            return together
        alone = [self._transformed(fitted, row[None]) for row in X]
        spread = _size(together - together[0])
        if _parts_agree(alone, together, CONVERGENCE * spread):
            return np.concatenate(alone)
        raise InputError(
            f"What {self.name} gives for a sample depends on the other samples that come with it, "
            "so held-out samples would leak. Use a transformer that learns what it needs in fit, "
            "such as StandardScaler."
        )

    def _transformed(self, fitted: Any, X: np.ndarray) -> np.ndarray:
        with self._failures(X), np.errstate(all="ignore"):
            result = fitted.transform(X.copy())
            values = to_host(result).astype(np.float64, copy=False)
        if values.ndim != 2 or len(values) != len(X):
            raise InputError(
                f"{self.name} gave the shape {values.shape} for {len(X)} samples. A transformer "
                "must give one row for each sample."
            )
        if not values.shape[1]:
            raise InputError(f"{self.name} keeps no feature. Loosen its settings, or leave it out.")
        return values

    @contextmanager
    def _failures(self, X: np.ndarray) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            remedy = "Check its settings, or leave it out."
            if np.isnan(X).any():
                remedy = "If it can't take missing cells, put a SimpleImputer before it."
            cause = one_line(error)[:200].rstrip(". ")
            raise InputError(f"{self.name} failed in transform= ({cause}). {remedy}") from error


def _is_unsupervised(stage: Any) -> bool:
    """Whether it is certain to ignore `y`. Tags alone won't do: SelectKBest's ask for no `y`."""
    from sklearn.base import MetaEstimatorMixin
    from sklearn.utils import get_tags

    if not type(stage).__module__.startswith("sklearn.") or isinstance(stage, MetaEstimatorMixin):
        return False
    settings = stage.get_params()
    if "score_func" in settings or any(hasattr(value, "fit") for value in settings.values()):
        return False
    y = inspect.signature(stage.fit).parameters.get("y")
    return y is not None and y.default is None and not get_tags(stage).target_tags.required


def _sources(fitted: Any, n_inputs: int, n_outputs: int) -> np.ndarray | None:
    """The input column that each output column stands for, or None if it makes new ones."""
    inputs = _placeholders(n_inputs)
    outputs = _names_out(fitted, inputs.to_numpy(), n_outputs)
    if outputs is not None:
        places = inputs.get_indexer(outputs)
        return places if places.min() >= 0 and len(np.unique(places)) == n_outputs else None
    sources = np.arange(n_inputs)
    stages = stages_of(fitted)
    if (
        stages and stages[0] is not fitted
    ):  # one stage without names must not hide what the others do
        widths = [getattr(stage, "n_features_in_", None) for stage in stages[1:]] + [n_outputs]
        for stage, width in zip(stages, widths, strict=True):
            own = _sources(stage, len(sources), width or _n_named(stage) or len(sources))
            if own is None:
                return None
            sources = sources[own]
    elif hasattr(fitted, "components_") or hasattr(fitted, "n_components"):
        return None
    elif hasattr(fitted, "get_support"):
        sources = sources[fitted.get_support()]
    return sources if len(sources) == n_outputs else None


@lru_cache(maxsize=4)
def _placeholders(n_columns: int) -> "pd.Index":
    import pandas as pd  # slow to import, and --help needs none

    return pd.Index([f"x{j}" for j in range(n_columns)], dtype=object)


def _names_out(fitted: Any, names: np.ndarray | None, n_outputs: int | None) -> np.ndarray | None:
    """The transformer's names for its columns, if it has any and they are as many as it makes."""
    try:
        given = np.asarray(fitted.get_feature_names_out(names), dtype=object)
    except (AttributeError, TypeError, ValueError):
        return None
    return given if n_outputs in (None, len(given)) else None


def _n_named(stage: Any) -> int:
    names = _names_out(stage, None, None)
    return 0 if names is None else len(names)


def _size(values: np.ndarray) -> float:
    return float(np.max(np.abs(values), initial=0.0, where=np.isfinite(values)))


def _agree(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    same_shape = actual.shape == expected.shape
    return same_shape and np.allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=True)


def _parts_agree(parts: list[np.ndarray], whole: np.ndarray, tolerance: float) -> bool:
    pieces = np.array_split(whole, len(parts))
    return all(_agree(part, piece, tolerance) for part, piece in zip(parts, pieces, strict=True))
