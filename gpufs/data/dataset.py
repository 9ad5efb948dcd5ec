"""The labelled table that every study starts from."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data import encoding
from gpufs.data.checks import (
    as_vector,
    check_present,
    checked_feature_names,
    checked_sample_names,
    encode_labels,
)
from gpufs.data.limits import check_size
from gpufs.errors import InputError
from gpufs.phrases import class_counts, counted, listing, shown

# Fields that may be left out, but are always arrays once the Dataset is made.
_FILLED_IN: Any = None


@dataclass(eq=False, repr=False)
class Dataset:
    """Samples by features, with a class label for each sample. Checked on construction.

    Attributes
    ----------
    X : (n_samples, n_features) float64, C-ordered
        NaN marks a missing cell, and categorical columns hold the codes 0..V-1. May be given as
        a DataFrame or a sparse matrix. What is given is never modified.
    y : (n_samples,)
        The labels as given, paired with the rows by position.
    feature_names, sample_names : arrays of unique str
    symbols : array of str, or None
        Each feature's gene symbol or "", where the file gave them.
    categorical : (n_features,) bool
        May be given as names or positions.
    levels : dict of int to list of str
        For each categorical column, by position, what its codes stand for.
    groups : (n_samples,) or None
        Samples of one group, such as a patient, are never split.
    batch : (n_samples,) or None
        Where or when each sample was measured. Labels are permuted only within a batch.
    name, citation : str
    relevant : (n_features,) bool or None
        The features that truly determine the label, where they are known.
    notes : list of str
        What was read, and what was set aside.
    read_with : dict
        The options of `load` that a validation cohort is read with too.
    """

    X: np.ndarray
    y: np.ndarray
    _: KW_ONLY
    feature_names: np.ndarray = _FILLED_IN
    sample_names: np.ndarray = _FILLED_IN
    symbols: np.ndarray | None = None
    categorical: np.ndarray = _FILLED_IN
    levels: dict[int, list[str]] = field(default_factory=dict)
    groups: np.ndarray | None = None
    batch: np.ndarray | None = None
    name: str = "data"
    relevant: np.ndarray | None = None
    citation: str = ""
    notes: list[str] = field(default_factory=list)
    read_with: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.notes = encoding.as_list(self.notes)
        X = self._take_names(self.X) if isinstance(self.X, pd.DataFrame) else _as_matrix(self.X)
        n_samples, n_features = X.shape
        if not n_samples or not n_features:
            raise InputError(
                f"The table has {counted(n_samples, 'sample')} and "
                f"{counted(n_features, 'feature')}. There is nothing to select from."
            )
        self.feature_names = checked_feature_names(self.feature_names, n_features)
        self.sample_names = checked_sample_names(self.sample_names, n_samples)
        self.categorical = encoding.column_mask(self.categorical, self.feature_names)
        self._encode(X)
        self.y = self._per_sample(self.y, "label")
        encode_labels(self.y)  # for its checks
        if self.groups is not None:
            self.groups = self._per_sample(self.groups, "group")
        if self.batch is not None:
            self.batch = self._per_sample(self.batch, "batch name")
        if self.relevant is not None:
            self.relevant = encoding.column_mask(self.relevant, self.feature_names)

    def _take_names(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame without its columns of sample names."""
        columns = frame.columns if self.feature_names is None else self.feature_names
        names = checked_feature_names(columns, frame.shape[1])
        marked = encoding.column_mask(self.categorical, names)
        is_id = np.zeros(len(names), dtype=bool)
        for j in np.flatnonzero([dtype.kind in "OU" for dtype in frame.dtypes.to_numpy()]):
            is_id[j] = not marked[j] and encoding.names_every_row(frame.iloc[:, j])
        if self.sample_names is None and is_id.any():
            self.sample_names = frame.iloc[:, int(np.argmax(is_id))].to_numpy()
        elif self.sample_names is None and not isinstance(frame.index, pd.RangeIndex):
            self.sample_names = frame.index.to_numpy() if frame.index.is_unique else _FILLED_IN
        if self.relevant is not None:
            self.relevant = encoding.column_mask(self.relevant, names)[~is_id]
        self.feature_names, self.categorical = names[~is_id], marked[~is_id]
        if not is_id.any():
            return frame
        self.notes.append(f"Set aside as sample names: {listing(names[is_id])}.")
        return frame.iloc[:, ~is_id]

    def _encode(self, X: np.ndarray | pd.DataFrame) -> None:
        if isinstance(X, pd.DataFrame) or X.dtype.kind not in "fiub":
            frame = pd.DataFrame(X).set_axis(self.sample_names).set_axis(self.feature_names, axis=1)
            self.X, self.categorical = encoding.encode_frame(frame, self.categorical)
        else:
            self.X = np.array(X, dtype=float, order="C", copy=bool(self.categorical.any()) or None)
            for j in np.flatnonzero(self.categorical):
                self.X[:, j] = encoding.level_codes(self.X[:, j])
        self.levels = {j: self._levels_of(X, j) for j in np.flatnonzero(self.categorical).tolist()}
        if (infinite := np.isinf(self.X)).any():
            i, j = np.unravel_index(np.argmax(infinite), infinite.shape)
            raise InputError(
                f"Sample {shown(self.sample_names[i])} has an infinite value for feature "
                f"{shown(self.feature_names[j])}. Correct that cell, or leave it empty."
            )

    def _levels_of(self, given: np.ndarray | pd.DataFrame, j: int) -> list[str]:
        codes, rows = np.unique(self.X[:, j], return_index=True)
        rows = rows[~np.isnan(codes)]
        cells = given.iloc[rows, j].tolist() if isinstance(given, pd.DataFrame) else given[rows, j]
        if j in self.levels:  # the cells are a reader's codes
            return [self.levels[j][int(code)] for code in cells]
        return [encoding.level_text(cell) for cell in cells]

    def _per_sample(self, values: Any, what: str) -> np.ndarray:
        vector = as_vector(values, f"{what}s")
        if len(vector) != len(self.X):
            turned = len(vector) == self.X.shape[1]
            raise InputError(
                f"There are {len(vector)} {what}s for {len(self.X)} samples. "
                + ("Transpose X, so that samples are rows." if turned else "Give one for each.")
            )
        check_present(vector, what, self.sample_names)
        return vector

    def describe(self) -> str:
        """A few lines on the shape, the classes, and anything notable in the table."""
        n_samples, n_features = self.X.shape
        categorical = f"Categorical features: {self.categorical.sum() or 'none'}"
        if self.categorical.any():
            categorical += f" ({listing(self.feature_names[self.categorical], 5)})"
        lines = [
            f"{self.name}: {n_samples} samples x {counted(n_features, 'feature')}",
            f"Classes: {class_counts(self.y)}",
            f"{categorical}. Missing cells: {np.isnan(self.X).sum() or 'none'}.",
        ]
        if self.groups is not None:
            lines.append(f"Groups: {len(np.unique(self.groups))}")
        if self.batch is not None:
            lines.append(f"Batches: {class_counts(self.batch)}")
        return "\n  ".join(lines + self.notes)

    def __repr__(self) -> str:
        return f"<Dataset {self.describe()}>"


def _as_matrix(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        check_size(*X.shape)
        return X.astype(float).toarray(order="C")
    try:
        X = np.asarray(np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Give a rectangular table.") from error
    if X.ndim != 2:
        raise InputError(f"X has shape {X.shape}. Give a table of samples by features.")
    return X
