"""The labelled table that every study starts from."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data import encoding
from gpufs.data.checks import (
    as_vector,
    check_finite,
    check_present,
    checked_feature_names,
    checked_sample_names,
    checked_survival,
    checked_target,
    encode_labels,
)
from gpufs.data.contents import Annotation
from gpufs.data.formats.frames import frame_contents
from gpufs.data.infer.classes import respelled
from gpufs.data.infer.identifiers import best_names, set_ids_aside, set_other_labels_aside
from gpufs.data.limits import check_size
from gpufs.data.request import Reading, Request
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError
from gpufs.phrases import class_counts, counted, listing

# Fields that may be left out, but are always arrays once the Dataset is made.
_FILLED_IN: Any = None
_TRUTH = ["False", "True"]


@dataclass(eq=False, repr=False)
class Dataset:
    """Samples by features, with a class label for each sample. Checked on construction.

    Attributes
    ----------
    X : (n_samples, n_features) float64, C-ordered
        NaN marks a missing cell, and categorical columns hold the codes 0..V-1. May be given as
        a sparse matrix, or as a DataFrame or an array of objects, which are read as a file of
        the same table would be. What is given is never modified.
    y : (n_samples,)
        The labels, paired with the rows by position. Spellings such as Tumor and tumor are
        merged, as they are in groups and batches.
    target, time, event : (n_samples,) or None
        In place of `y`: a number for each sample, or a time and whether it ended in the event.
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
    covariates : DataFrame or None
        A column for each, with a row for each sample in order. Features are chosen and tested for
        what they add to these. Numbers are float64 and categories are str, with NaN for unknown.
    name, citation : str
    relevant : (n_features,) bool or None
        The features that truly determine the label, where they are known.
    notes : list of str
        What was read, and what was set aside.
    reading : Reading
        The options of `load` that new samples are read with too.
    """

    X: np.ndarray
    y: np.ndarray = _FILLED_IN
    _: KW_ONLY
    target: np.ndarray | None = None
    time: np.ndarray | None = None
    event: np.ndarray | None = None
    feature_names: np.ndarray = _FILLED_IN
    sample_names: np.ndarray = _FILLED_IN
    symbols: np.ndarray | None = None
    categorical: np.ndarray = _FILLED_IN
    levels: dict[int, list[str]] = field(default_factory=dict)
    groups: np.ndarray | None = None
    batch: np.ndarray | None = None
    covariates: pd.DataFrame | None = None
    name: str = "data"
    relevant: np.ndarray | None = None
    citation: str = ""
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        self.notes = encoding.as_list(self.notes)
        X = self.X if isinstance(self.X, pd.DataFrame) else as_matrix(self.X)
        _check_not_empty(*X.shape)
        if isinstance(X, pd.DataFrame) and self.feature_names is None:
            self.feature_names = X.columns.tolist()
        self.feature_names = checked_feature_names(self.feature_names, X.shape[1])
        self.categorical = encoding.column_mask(self.categorical, self.feature_names)
        if self.relevant is not None:
            self.relevant = encoding.column_mask(self.relevant, self.feature_names)
        if isinstance(X, pd.DataFrame):
            self._read_frame(X)
        elif X.dtype.kind in "fiub":
            self._read_numbers(X)
        else:
            self._read_frame(pd.DataFrame(X, dtype=object if X.dtype.kind in "OUST" else None))
        check_finite(self.X, self.sample_names, self.feature_names)
        self._read_outcome()
        if self.groups is not None:
            self.groups = self._per_sample(self.groups, "group")
        if self.batch is not None:
            self.batch = self._per_sample(self.batch, "batch name")

    def _read_outcome(self) -> None:
        names = ("y", "target", "time", "event")
        given = [name for name in names if getattr(self, name) is not None]
        if given == ["y"]:
            self.y = self._per_sample(self.y, "label")
            encode_labels(self.y)  # for its checks
        elif given == ["target"]:
            self.target = checked_target(self._per_sample(self.target, "target"))
        elif given == ["time", "event"]:
            time, event = self._per_sample(self.time, "time"), self._per_sample(self.event, "event")
            self.time, self.event = checked_survival(time, event)
        else:
            raise InputError("Give one outcome: y, or target=, or time= with event=.")

    def _read_numbers(self, X: np.ndarray) -> None:
        self.sample_names = checked_sample_names(self.sample_names, len(X))
        self.X = np.array(X, dtype=float, order="C", copy=bool(self.categorical.any()) or None)
        given, self.levels = self.levels, {}
        for j in np.flatnonzero(self.categorical).tolist():
            self.levels[j] = self._code_numbers(
                j, given.get(j, _TRUTH if X.dtype == bool else None)
            )

    def _read_frame(self, frame: pd.DataFrame) -> None:
        """Read it as a file of the same table is read, with its ids set aside."""
        contents = frame_contents(frame, self.feature_names.tolist())
        marked = self.categorical
        no_label = ""  # it is given apart, so no column is spared as the label
        set_ids_aside(contents, Request(no_label, categorical=self.feature_names[marked].tolist()))
        set_other_labels_aside(contents, marked)
        kept = contents.kept_columns()
        _check_not_empty(len(frame), len(kept), contents.notes)
        if self.sample_names is None:
            self.sample_names = _sample_names(frame.index, contents.annotations)
        self.sample_names = checked_sample_names(self.sample_names, len(frame))
        contents.sample_names = self.sample_names.tolist()

        self.X, self.categorical = encoding.encode_features(contents, kept, marked[kept])
        given, self.levels = self.levels, {}
        for j in np.flatnonzero(self.categorical).tolist():
            self.levels[j] = contents.levels.get(j) or self._code_numbers(j, given.get(kept[j]))
        self.feature_names = self.feature_names[kept]
        self.symbols = None if self.symbols is None else np.asarray(self.symbols)[kept]
        self.relevant = None if self.relevant is None else self.relevant[kept]
        self.notes += contents.notes

    def _code_numbers(self, j: int, meanings: list[str] | None) -> list[str]:
        """Turn a column into codes, and return its levels. With `meanings`, it holds codes now."""
        self.X[:, j], numbers = encoding.number_codes(self.X[:, j])
        if meanings is None:
            return [number_text(number) for number in numbers.tolist()]
        return [meanings[int(number)] for number in numbers]

    def _per_sample(self, values: Any, what: str) -> np.ndarray:
        vector = as_vector(values, f"{what}s")
        if len(vector) != len(self.X):
            turned = len(vector) == self.X.shape[1]
            raise InputError(
                f"There are {len(vector)} {what}s for {len(self.X)} samples. "
                + ("Transpose X, so that samples are rows." if turned else "Give one for each.")
            )
        vector = respelled(vector, what, self.notes)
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
            self._outcome_line(),
            f"{categorical}. Missing cells: {np.isnan(self.X).sum() or 'none'}.",
        ]
        if self.groups is not None:
            lines.append(f"Groups: {len(np.unique(self.groups))}")
        if self.batch is not None:
            lines.append(f"Batches: {class_counts(self.batch)}")
        return "\n  ".join(lines + self.notes)

    def _outcome_line(self) -> str:
        if self.target is not None:
            return f"Target: from {self.target.min():g} to {self.target.max():g}"
        if self.time is not None and self.event is not None:
            return f"Events: {self.event.sum()}, in times up to {self.time.max():g}"
        return f"Classes: {class_counts(self.y)}"

    def __repr__(self) -> str:
        return f"<Dataset {self.describe()}>"


def _check_not_empty(n_samples: int, n_features: int, notes: Sequence[str] = ()) -> None:
    if not n_samples or not n_features:
        shape = (
            f"The table has {counted(n_samples, 'sample')} and {counted(n_features, 'feature')}."
        )
        raise InputError(" ".join([shape, *notes, "There is nothing to select from."]))


def _sample_names(index: pd.Index, ids: list[Annotation]) -> Any:
    """The best of a frame's index and its columns of ids. An index of numbers comes last."""
    if isinstance(index, pd.RangeIndex) or not index.is_unique:
        return best_names(ids) or _FILLED_IN
    own = Annotation(str(index.name or ""), [str(name) for name in index])
    return best_names(ids if index.dtype.kind in "iu" else [own, *ids]) or own.texts


def as_matrix(X: Any) -> np.ndarray:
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
