"""The labelled table that every study starts from."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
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
    encode_labels,
)
from gpufs.data.contents import Annotation
from gpufs.data.formats.frames import frame_contents
from gpufs.data.infer.classes import respelled
from gpufs.data.infer.columns.covariate_frames import given_covariates
from gpufs.data.infer.columns.roles import Design, assign_roles
from gpufs.data.infer.columns.units_and_runs import Partition
from gpufs.data.infer.identifiers import all_differ, best_names, set_ids_aside
from gpufs.data.infer.outcomes.mistaken import continuous_label, holds_measurements
from gpufs.data.infer.outcomes.taking import OutcomeReader, response_of, take_columns
from gpufs.data.limits import check_size
from gpufs.data.pairing import paired
from gpufs.data.request import Reading, Request
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError
from gpufs.phrases import class_counts, counted, listing

# Fields that may be left out, but are always arrays once the Dataset is made.
_FILLED_IN: Any = None
_TRUTH = ["False", "True"]


@dataclass(eq=False, repr=False)
class Dataset:
    """Samples by features, with an outcome for each sample. Checked on construction.

    Attributes
    ----------
    X : (n_samples, n_features) float64, C-ordered
        NaN marks a missing cell, and categorical columns hold the codes 0..V-1. May be given as
        a sparse matrix, or as a DataFrame or an array of objects, which are read as a file of
        the same table would be. What is given is never modified.
    y : (n_samples,)
        The labels. A Series is paired with the samples by id, if its index has theirs, and all
        else by position. Spellings such as Tumor and tumor are merged. The same goes for groups,
        batches and covariates.
    target, time, event : (n_samples,) or None
        In place of `y`: a number for each sample, or a time and whether it ended in the event.
        Each may be the name of a DataFrame's column. Events may be words such as Dead and Alive.
    event_values : values
        Those of `event` that mean the event, where a coding such as 1 and 2 leaves that open.
    feature_names, sample_names : arrays of unique str
    symbols : array of str, or None
        Each feature's gene symbol or "", where the file gave them.
    categorical : (n_features,) bool
        May be given as names or positions.
    levels : dict of int to list of str
        For each categorical column, by position, what its codes stand for.
    groups : (n_samples,) or None
        Samples of one group, such as a patient, are never split. May be given as the name of a
        DataFrame's column, as may `batch`. By default both are looked for among those columns.
    batch : (n_samples,) or None
        Where or when each sample was measured. Labels are permuted only within a batch.
    covariates : DataFrame or None
        A column for each, with a row for each sample in order. Features are chosen and tested for
        what they add to these. Numbers are float64 and categories are str, with NaN for unknown.
        May be given as a Series, an array, or names of the table's columns. The default is a
        DataFrame's age and sex, if they lie among genes and predict the label; [] declines that.
    keep, drop : names
        Columns of a DataFrame to use as features although they would be set aside, and to ignore.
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
    event_values: InitVar[Any] = None
    feature_names: np.ndarray = _FILLED_IN
    sample_names: np.ndarray = _FILLED_IN
    symbols: np.ndarray | None = None
    categorical: np.ndarray = _FILLED_IN
    levels: dict[int, list[str]] = field(default_factory=dict)
    groups: np.ndarray | None = None
    batch: np.ndarray | None = None
    covariates: pd.DataFrame | None = None
    keep: InitVar[Any] = None
    drop: InitVar[Any] = None
    name: str = "data"
    relevant: np.ndarray | None = None
    citation: str = ""
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self, event_values: Any, keep: Any, drop: Any) -> None:
        self.notes = encoding.as_list(self.notes)
        X = self.X if isinstance(self.X, pd.DataFrame) else as_matrix(self.X)
        _check_not_empty(*X.shape)
        if isinstance(X, pd.DataFrame) and self.feature_names is None:
            self.feature_names = X.columns.tolist()
        self.feature_names = checked_feature_names(self.feature_names, X.shape[1])
        self.categorical = encoding.column_mask(self.categorical, self.feature_names)
        if self.relevant is not None:
            self.relevant = encoding.column_mask(self.relevant, self.feature_names)
        if list(self._outcome) not in (["y"], ["target"], ["time", "event"]):
            raise InputError("Give one outcome: y, or target=, or time= with event=.")
        request = self._request(len(X), event_values, keep, drop)
        names_columns = any([request.groups, request.batch, request.covariates, request.drop])
        if isinstance(X, pd.DataFrame):
            self._read_frame(X, request, [X.index])
        elif X.dtype.kind in "fiub" and not (names_columns or request.measured):
            self._read_numbers(X, request)
        else:
            frame = pd.DataFrame(X, dtype=object if X.dtype.kind in "OUST" else None)
            self._read_frame(frame, request, [])
        check_finite(self.X, self.sample_names, self.feature_names)

    def _request(self, n_samples: int, event_values: Any, keep: Any, drop: Any) -> Request:
        """The columns that are named. Each name is taken out of the field that will hold values."""
        groups, batch = (own if isinstance(own, str) else None for own in (self.groups, self.batch))
        self.groups = self.groups if groups is None else None
        self.batch = self.batch if batch is None else None
        covariates = None
        if _are_names(self.covariates, self.feature_names, n_samples):
            covariates, self.covariates = encoding.as_list(self.covariates), None
        named = {role: own for role, own in self._outcome.items() if isinstance(own, str)}
        return Request(
            "",  # the label is given apart, so no column is spared as the label
            groups,
            batch,
            target=named.get("target"),
            time=named.get("time"),
            event=named.get("event"),
            event_values=encoding.as_list(event_values),
            covariates=covariates,
            categorical=self.feature_names[self.categorical].tolist(),
            keep=encoding.as_list(keep),
            drop=encoding.as_list(drop),
        )

    @property
    def _outcome(self) -> dict[str, Any]:
        """The fields that hold it."""
        fields = {"y": self.y, "target": self.target, "time": self.time, "event": self.event}
        return {name: values for name, values in fields.items() if values is not None}

    def _read_labels(self, ids: list[pd.Index]) -> None:
        self.y = self._per_sample(self.y, "label", ids)
        if holds_measurements(self.y):
            raise continuous_label(self.y, None)
        encode_labels(self.y)  # for its checks

    def _read_numbers(self, X: np.ndarray, request: Request) -> None:
        ids = [] if self.sample_names is None else [pd.Index(self.sample_names)]
        self.sample_names = checked_sample_names(self.sample_names, len(X))
        self.X = np.array(X, dtype=float, order="C", copy=bool(self.categorical.any()) or None)
        given, self.levels = self.levels, {}
        for j in np.flatnonzero(self.categorical).tolist():
            self.levels[j] = self._code_numbers(
                j, given.get(j, _TRUTH if X.dtype == bool else None)
            )
        self._read_samples(ids, request, {})

    def _read_frame(self, frame: pd.DataFrame, request: Request, ids: list[pd.Index]) -> None:
        """Read it as a file of the same table is read. `ids` has any index that the user gave."""
        contents = frame_contents(frame, self.feature_names.tolist())
        contents.aside.update(np.flatnonzero(encoding.column_mask(request.drop, contents.columns)))
        set_ids_aside(contents, request)
        _check_not_empty(len(frame), len(contents.kept_columns()), contents.notes)
        ids = ids + [pd.Index(own.texts) for own in contents.annotations if all_differ(own.texts)]
        if self.sample_names is None:
            self.sample_names = _sample_names(frame.index, contents.annotations)
        else:
            ids.append(pd.Index(self.sample_names))
        self.sample_names = checked_sample_names(self.sample_names, len(frame))
        contents.sample_names = self.sample_names.tolist()
        self._read_samples(ids, request, take_columns(contents, request))

        groups, batch = (
            None if own is None else Partition(own) for own in (self.groups, self.batch)
        )
        design = Design(groups, batch, self.covariates)
        roles = assign_roles(
            contents, request, response_of(self._outcome), self.categorical, design
        )
        kept = roles.columns
        _check_not_empty(len(frame), len(kept), contents.notes)
        self.X, self.categorical = roles.X, roles.categorical
        if groups is None:
            self.groups = self._per_sample(roles.design.group_values, "group", [])
        if batch is None:
            self.batch = self._per_sample(roles.design.batch_values, "batch name", [])
        self.covariates = roles.design.covariates
        self.reading = replace(self.reading, groups=roles.reading.groups)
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

    def _read_samples(
        self, ids: list[pd.Index], request: Request, columns: dict[str, Annotation]
    ) -> None:
        """The outcome, which may be in `columns`, and whatever else is given for each sample."""
        if self.y is not None:
            self._read_labels(ids)
        else:
            reader = OutcomeReader(
                self.sample_names, self.reading, self.notes, request.event_values
            )
            for role, own in self._outcome.items():
                given = columns.get(role) or self._per_sample(own, role, ids)
                setattr(self, role, reader.read(role, given))
            self.reading = reader.reading
        self.groups = self._per_sample(self.groups, "group", ids)
        self.batch = self._per_sample(self.batch, "batch name", ids)
        if self.covariates is not None:
            given = paired(self.covariates, ids, "covariates", self.notes)
            self.covariates = given_covariates(given, self.sample_names)

    def _per_sample(self, values: Any, what: str, ids: list[pd.Index]) -> Any:
        if values is None:
            return None
        vector = as_vector(paired(values, ids, f"{what}s", self.notes), f"{what}s")
        n_samples = len(self.sample_names)
        if len(vector) != n_samples:
            turned = len(vector) == len(self.feature_names)
            raise InputError(
                f"There are {len(vector)} {what}s for {n_samples} samples. "
                + ("Transpose X, so that samples are rows." if turned else "Give one for each.")
            )
        vector = respelled(vector, what, self.notes)
        check_present(vector, what, self.sample_names)
        return vector

    @property
    def outcome_kind(self) -> str:
        """One of "classes", "number" and "survival"."""
        if self.target is not None:
            return "number"
        return "classes" if self.time is None else "survival"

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
        if self.covariates is not None:
            lines.append(f"Covariates: {listing(self.covariates.columns)}")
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


def _are_names(given: Any, columns: np.ndarray, n_samples: int) -> bool:
    """Whether `given` names columns, and is not a category for each sample."""
    if not isinstance(given, list | tuple | pd.Index):
        return isinstance(given, str)
    are_texts = all(isinstance(entry, str) for entry in given)
    return are_texts and (len(given) != n_samples or set(given) <= set(columns))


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
