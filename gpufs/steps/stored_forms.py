"""Fitted scikit-learn transformers as plain arrays, which need no scikit-learn to be applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.rows import State
from gpufs.steps.step import Step, check_kept, check_shapes, refuse_samples


@dataclass(frozen=True)
class Columnwise(Step):
    """Takes `kept_columns`, subtracts `shift`, divides by `scale`, and gives missing cells `fill`.

    A `fill` of NaN leaves them missing.
    """

    title = "selected, scaled or filled column by column"
    uses_outcome = False
    mixes_columns = False

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        xp = device.xp
        if len(state["kept_columns"]) < X.shape[1]:
            X = xp.take(X, device.put(state["kept_columns"], "int64"), axis=1)
        scaled = X - device.put(state["shift"], "float64")
        scaled /= device.put(state["scale"], "float64")
        if np.isnan(state["fill"]).all():
            return scaled
        return xp.where(xp.isnan(scaled), device.put(state["fill"], "float64"), scaled)

    def kept_columns(self, state: State) -> np.ndarray:
        return state["kept_columns"]

    def check_state(self, state: State, n_columns: int) -> None:
        shape = state["kept_columns"].shape
        check_kept(state["kept_columns"], n_columns)
        check_shapes(state, shift=shape, scale=shape, fill=shape)


@dataclass(frozen=True)
class Components(Step):
    """Does as `Columnwise`, and then takes the product with each row of `components`."""

    title = "projected on to principal components"
    uses_outcome = False

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        centred = Columnwise().apply(state, X)
        refuse_samples(
            device.get(device.xp.any(device.xp.isnan(centred), axis=1)),
            "has missing cells, which PCA can't take. Put a SimpleImputer before it.",
        )
        return centred @ device.put(state["components"], "float64").T

    def new_columns(self, state: State, names: np.ndarray) -> Sequence[str]:
        return [f"pca{i}" for i in range(len(state["components"]))]

    def check_state(self, state: State, n_columns: int) -> None:
        Columnwise().check_state(state, n_columns)
        check_shapes(state, components=(len(state["components"]), len(state["kept_columns"])))


STORED_FORMS: dict[str, type[Step]] = {"columnwise": Columnwise, "components": Components}


def stages_of(transformer: Any) -> list[Any]:
    """The transformers that it applies in turn, with Pipelines opened."""
    from sklearn.pipeline import Pipeline

    if transformer is None or isinstance(transformer, str):  # "passthrough"
        return []
    if type(transformer) is not Pipeline:
        return [transformer]
    return [stage for _, part in transformer.steps for stage in stages_of(part)]


def form_of(transformer: Any) -> Step | None:
    """The stored form that can stand for a transformer once it is fitted, if one can."""
    from sklearn.decomposition import PCA

    stages = stages_of(transformer)
    if all(map(_is_columnwise, stages)):
        return Columnwise()
    if type(stages[-1]) is PCA and all(map(_is_columnwise, stages[:-1])):
        return Components()
    return None


def _is_columnwise(stage: Any) -> bool:
    from sklearn.feature_selection import SelectorMixin
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

    if type(stage) is SimpleImputer:
        fills_nan = isinstance(stage.missing_values, float) and np.isnan(stage.missing_values)
        return fills_nan and not stage.add_indicator
    if type(stage) in (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler):
        return not getattr(stage, "clip", False)
    return isinstance(stage, SelectorMixin)


def arrays_of(fitted: Any, n_columns: int) -> State:
    """The state of the stored form of a fitted transformer that has one."""
    from sklearn.decomposition import PCA

    kept = np.arange(n_columns)
    shift, scale, fill = np.zeros(n_columns), np.ones(n_columns), np.full(n_columns, np.nan)
    projection = {}
    for stage in stages_of(fitted):
        if hasattr(stage, "statistics_"):
            fill = np.where(np.isnan(fill), stage.statistics_.astype(float), fill)
        own = _survivors(stage)
        kept, shift, scale, fill = kept[own], shift[own], scale[own], fill[own]
        subtracted, divisor = _shift_and_scale(stage)
        shift = shift + subtracted * scale
        scale = scale * divisor
        fill = (fill - subtracted) / divisor
        if type(stage) is PCA:
            spread = np.sqrt(stage.explained_variance_)[:, None] if stage.whiten else 1.0
            projection = {"components": stage.components_ / np.maximum(spread, np.finfo(float).eps)}
    return {"kept_columns": kept, "shift": shift, "scale": scale, "fill": fill} | projection


def _survivors(stage: Any) -> np.ndarray | slice:
    if hasattr(stage, "get_support"):
        return np.asarray(stage.get_support())
    if hasattr(stage, "statistics_"):  # an imputer drops the columns that it saw no value in
        return ~np.isnan(stage.statistics_.astype(float))
    return slice(None)


def _shift_and_scale(stage: Any) -> tuple[Any, Any]:
    """What a stage subtracts from each column, and what it then divides it by."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

    kind = type(stage)
    if kind is StandardScaler:
        return stage.mean_ if stage.with_mean else 0.0, stage.scale_ if stage.with_std else 1.0
    if kind is RobustScaler:
        centre = stage.center_ if stage.with_centering else 0.0
        return centre, stage.scale_ if stage.with_scaling else 1.0
    if kind is MinMaxScaler:
        return stage.data_min_ - stage.feature_range[0] / stage.scale_, 1 / stage.scale_
    if kind is MaxAbsScaler:
        return 0.0, stage.scale_
    if kind is PCA:
        return stage.mean_, 1.0
    return 0.0, 1.0
