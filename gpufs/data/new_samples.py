"""New samples for a trained model: read from any source, and laid out as its training table was."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data import formats
from gpufs.data.checks import check_finite
from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.dataset import Dataset, as_matrix
from gpufs.data.encoding import as_list, codes_among, gathered, stray_word
from gpufs.data.formats.files import naming, split_part, stem
from gpufs.data.formats.frames import frame_grid
from gpufs.data.infer import labels, recognition
from gpufs.data.infer.assembly import drop_named
from gpufs.data.infer.classes import class_key, clean
from gpufs.data.infer.columns.hints import Hint, hint_of_name
from gpufs.data.infer.columns.sample_column import SampleColumn
from gpufs.data.infer.joining import add_sheet
from gpufs.data.infer.outcomes.events import coded, later_coding
from gpufs.data.infer.outcomes.measured import check_range, numbers_of
from gpufs.data.matching import MADE_UP, KnownFeatures
from gpufs.data.notation import Notation, is_missing
from gpufs.data.request import COLUMNS, ROWS, Reading, Request
from gpufs.data.spelling import fold, tidy
from gpufs.data.text_cells import Words, number_text
from gpufs.errors import InputError, warn
from gpufs.names import make_unique, numbered
from gpufs.phrases import listing, shown

__all__ = ["NewSamples", "Reading", "Schema", "as_numbers", "read_new_samples", "spelt_as"]

_IN_MEMORY = "new samples"  # the name of a table that has none
_MEASURED = {"classes": (), "number": ("target",), "survival": ("time", "event")}


@dataclass(frozen=True)
class Schema:
    """What a model knows of its training table. It is saved with the model, as plain JSON.

    Attributes
    ----------
    name : str
    feature_names : list of str
    symbols : list of str, or None
        Each feature's gene symbol or "".
    levels : dict of int to list of str
        For each categorical feature, by position, what its codes stand for.
    classes : list of str
        Empty for other outcomes.
    reading : Reading
    covariates : list of str
        The names of the training table's covariates.
    batch : str or None
        The name of its column of batches, if it had batches.
    outcome : "classes", "number" or "survival"
    """

    name: str
    feature_names: list[str]
    symbols: list[str] | None
    levels: dict[int, list[str]]
    classes: list[str]
    reading: Reading
    covariates: list[str] = field(default_factory=list)
    batch: str | None = None
    outcome: str = "classes"

    @classmethod
    def of(cls, data: Dataset) -> "Schema":
        return cls(
            name=str(data.name),
            feature_names=[str(name) for name in data.feature_names],
            symbols=None if data.symbols is None else [str(symbol) for symbol in data.symbols],
            levels={j: [str(level) for level in levels] for j, levels in data.levels.items()},
            classes=[] if data.y is None else [str(name) for name in np.unique(data.y)],
            reading=data.reading,
            covariates=[] if data.covariates is None else list(map(str, data.covariates)),
            batch=None if data.batch is None else data.reading.batch or "batch",
            outcome=data.outcome_kind,
        )

    @property
    def measured(self) -> dict[str, Any]:
        """The names of the target's column, or of the time's and the event's, by those roles."""
        return {role: getattr(self.reading, role) or role for role in _MEASURED[self.outcome]}

    @property
    def facts(self) -> list[str]:
        """The columns that a model adjusts for."""
        return self.covariates if self.batch is None else [*self.covariates, self.batch]


@dataclass(frozen=True)
class NewSamples:
    """Samples in their source's order, with the columns and codes of a schema.

    Attributes
    ----------
    name : str
    X : (n_samples, n_features) float64
        NaN where a feature is absent. A level that training did not see has
        the code that follows the last level's.
    has_feature : (n_features,) bool
    sample_names : (n_samples,) unique str
    labels : (n_samples,) str
        Spelt as the schema spells them, and "" where there is none.
    facts : DataFrame
        A column of text for each of the schema's facts that was found, with "" for unknown.
    groups : (n_samples,) str, or None
        Each sample's patient or "", if labels were looked for and the source names any.
    n_steps : int
        How many of a model's steps `X` has been through.
    observed : (n_samples, 1 or 2) float64, or None
        The target, or the time and the event as 1 or 0, with NaN for unknown. It is None for
        classes, and if labels were not looked for.
    """

    name: str
    X: np.ndarray
    has_feature: np.ndarray
    sample_names: np.ndarray
    labels: np.ndarray
    facts: pd.DataFrame
    groups: np.ndarray | None = None
    n_steps: int = 0
    observed: np.ndarray | None = None

    def checksum(self) -> str:
        hashed = hashlib.sha256(np.ascontiguousarray(self.X).data)
        rest = [self.has_feature.tolist(), self.sample_names.tolist(), self.labels.tolist()]
        if not self.facts.empty:
            rest.append(self.facts.to_dict("list"))
        if self.groups is not None:
            rest.append(self.groups.tolist())
        if self.observed is not None:
            rest.append(self.observed.tolist())
        hashed.update(json.dumps(rest).encode())
        return hashed.hexdigest()


def read_new_samples(
    source: Any,
    schema: Schema,
    *,
    samples: Any = None,
    label: str | None = None,
    orientation: str | None = None,
    decimal: str | None = None,
    drop: Any = None,
    with_labels: bool = False,
) -> NewSamples:
    """Read samples for a model to call. Columns that the model does not use may hold anything.

    Parameters
    ----------
    source : path, DataFrame, Series, Dataset or array
        A file in any format and orientation. A Series or a vector is one sample. An array is
        matched by position, and all else by the names of the features.
    schema : Schema
    samples, label : path, str
        A sample sheet, and the label's name if it is not the training table's.
    orientation, decimal
        As for `load`, where the table leaves them open.
    drop : names
        Samples or features to leave out.
    with_labels : bool
        Whether to look for the outcome and groups. If not, `samples` is opened only for facts.
    """
    levels = {fold(level) for own in schema.levels.values() for level in own}
    known = KnownFeatures(schema.feature_names, schema.symbols, levels, schema.reading.drop)
    request = Request(
        schema.reading.label if label is None else label,
        groups=schema.reading.groups if with_labels else None,
        batch=schema.batch,
        drop=as_list(drop),
        orientation=orientation,
        decimal=decimal,
        known=known,
        usual_decimal=schema.reading.decimal,
        labelled=with_labels,
        **schema.measured,
    )
    path = None
    if isinstance(source, str | os.PathLike):
        path, request.part = split_part(os.fspath(source))
        name = stem(path)
    else:
        name = source.name if isinstance(source, Dataset) else _IN_MEMORY
    sheet = None
    if samples is not None and (with_labels or schema.facts):
        sheet = formats.read_sheet(samples, request.label)

    with naming(name if path is None else path.name):
        if path is None:
            contents = _from_memory(source, schema, known, request, sheet)
        else:
            contents = _from_file(formats.read(path, request, sheet)[1], known, request, sheet)
        columns = _find_features(contents, schema, known, request, sheet)
        from_sheet = add_sheet(contents, sheet, request.drop)
        texts, groups = [""] * len(contents.rows), None
        if with_labels:
            groups = _groups(contents, request)
        if with_labels and schema.classes:
            texts = _labels(contents, schema, request, from_sheet, is_required=label is not None)
            if sheet is not None and not any(texts):
                warn(f"{sheet.name} lacks the label, so the cohort is classified but not scored.")
        facts = _facts(contents, schema)
        pairs = zip(contents.sample_ids(), numbered("sample", len(texts)), strict=True)
        names = make_unique(own or made_up for own, made_up in pairs)
        X = _values(contents, columns, schema, names)
        observed = None
        if with_labels and schema.measured:
            observed = _observed(source, contents, schema, names)
            if sheet is not None and np.isnan(observed).any(axis=1).all():
                wanted = " or ".join(map(shown, schema.measured.values()))
                warn(f"{sheet.name} lacks {wanted}, so the cohort is predicted but not scored.")
    spelt = _as_schema_spells(texts, schema, name)
    sample_names = np.array(names, dtype=object)
    return NewSamples(name, X, columns >= 0, sample_names, spelt, facts, groups, observed=observed)


def spelt_as(levels: list[str], texts: list[str]) -> list[str]:
    """Each text as the level that it stands for, if there is one."""
    exact = {"", *levels}
    by_key = {class_key(level): level for level in levels}
    return [text if text in exact else by_key.get(class_key(text), text) for text in texts]


def as_numbers(texts: list[str]) -> np.ndarray:
    """With either decimal mark, and NaN for a word."""
    numbers = [Notation(".").number(text) for text in texts]
    pairs = zip(numbers, texts, strict=True)
    return np.array([Notation(",").number(text) if n is None else n for n, text in pairs], float)


def _from_file(
    found: Grid | Contents, known: KnownFeatures, request: Request, sheet: Sheet | None
) -> Contents:
    if isinstance(found, Grid):
        return recognition.orient_by_features(found, known, request, sheet)
    if _has_made_up_names(found.columns, known):
        recognition.name_by_position(found, known, expected=False)
        return found
    return recognition.orient_typed(found, known, request)


def _has_made_up_names(names: list[str], known: KnownFeatures) -> bool:
    """A model of only some numbered features can't tell their width, and matches them as names."""
    if known.made_up is None and all(map(MADE_UP.fullmatch, known.names)):
        return False
    return bool(names) and names[0] == "feature_1" and names == numbered("feature", len(names))


def _from_memory(
    source: Any, schema: Schema, known: KnownFeatures, request: Request, sheet: Sheet | None
) -> Contents:
    if isinstance(source, Dataset):
        return _from_dataset(source, known, request)
    if isinstance(source, pd.Series):
        return _from_series(source, known, request)
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, known, request, sheet)
    if not (isinstance(source, list | tuple) or hasattr(source, "shape")):
        raise InputError(
            f"They can't be a {type(source).__name__}. Give a path, a DataFrame, a Series, a "
            "Dataset or an array."
        )
    return _from_array(source, schema, known, request)


def _from_dataset(data: Dataset, known: KnownFeatures, request: Request) -> Contents:
    cells, words = data.X, Words()
    if data.levels:
        cells = np.where(np.isnan(cells), np.nan, cells)
    for j, levels in data.levels.items():
        present = ~np.isnan(cells[:, j])
        cells[present, j] = words.store(levels)[cells[present, j].astype(int)]
    label = request.label_names[0]
    classes = [] if data.y is None else [Annotation(label, [str(value) for value in data.y])]
    contents = Contents(
        cells,
        data.feature_names.tolist(),
        words=words,
        sample_names=data.sample_names.tolist(),
        annotations=[*classes, *_design(data, request)],
        symbols=None if data.symbols is None else list(data.symbols),
        label=label,
        typed=True,
    )
    if _has_made_up_names(contents.columns, known):
        recognition.name_by_position(contents, known, expected=False)
    contents.full_names = contents.columns  # they have their symbols already
    return contents


def _design(data: Dataset, request: Request) -> list[Annotation]:
    """Its groups, batches and covariates, as a file would have them."""
    columns = {} if data.covariates is None else dict(data.covariates.items())
    if data.groups is not None:
        columns[request.groups or "patient"] = data.groups
    if data.batch is not None and request.batch:
        columns[request.batch] = data.batch
    return [Annotation(str(name), list(map(_as_text, own))) for name, own in columns.items()]


def _as_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    return number_text(float(value)) if isinstance(value, float) else str(value)


def _from_series(series: pd.Series, known: KnownFeatures, request: Request) -> Contents:
    grid = frame_grid(series.to_frame(), ["values"], request)
    contents = Contents(grid.cells.T, _texts(series.index), words=grid.words)
    if _is_unnamed(series.index, known):
        recognition.name_by_position(contents, known, expected=False)
    if series.name is not None:
        contents.sample_names = [str(series.name)]
    return contents


def _from_frame(
    frame: pd.DataFrame, known: KnownFeatures, request: Request, sheet: Sheet | None
) -> Contents:
    if 0 in frame.shape:
        raise InputError(f"The table is {len(frame)} x {frame.shape[1]}. Give at least one sample.")
    header = _texts(frame.columns)
    if request.orientation is None and known.count(header) >= len(known.names):
        request = replace(request, orientation=ROWS)
    grid = frame_grid(frame, header, request)
    index = frame.index
    if isinstance(index, pd.RangeIndex) and (request.orientation == ROWS or "0" not in known):
        levels = []
    else:
        levels = [index.get_level_values(i) for i in range(index.nlevels)]
    if levels:  # the index comes first, as it would in a file
        if not grid.words.list:
            grid.cells[np.isnan(grid.cells)] = np.nan  # no NaN may be a word
        ids = [grid.words.store(_texts(level)) for level in levels]
        names = ["" if level.name is None else str(level.name) for level in levels]
        grid = Grid(names + header, np.column_stack([*ids, grid.cells]), grid.words)

    has_names = any(known.count(_texts(level)) for level in levels)
    if _is_unnamed(frame.columns, known) and not has_names and len(header) in known.widths:
        contents = Contents(grid.cells[:, len(levels) :], header, words=grid.words)
        contents.sample_names = _texts(levels[0]) if levels else None
        if request.orientation != COLUMNS:
            recognition.name_by_position(contents, known, expected=False)
            return contents
    return recognition.orient_by_features(grid, known, request, sheet)


def _texts(index: pd.Index) -> list[str]:
    return [tidy(str(name)) for name in index.tolist()]


def _is_unnamed(index: pd.Index, known: KnownFeatures) -> bool:
    """Whether these are just the numbers that pandas gives, and the model has other names."""
    return index.equals(pd.RangeIndex(len(index))) and not known.count(_texts(index))


def _from_array(array: Any, schema: Schema, known: KnownFeatures, request: Request) -> Contents:
    if isinstance(array, list | tuple):
        array = np.array(array, dtype=object)
    matrix = as_matrix(array.reshape(1, -1) if len(array.shape) == 1 else array)
    if request.orientation == COLUMNS and len(array.shape) == 2:
        matrix = matrix.T
    header = numbered("feature", matrix.shape[1])
    if matrix.dtype.kind in "fiub":
        contents = Contents(np.asarray(matrix, dtype=float), header, typed=True)
    else:
        grid = frame_grid(pd.DataFrame(matrix, dtype=object), header, request)
        contents = Contents(grid.cells, header, words=grid.words, typed=True)
    recognition.name_by_position(contents, known, expected=True)
    if matrix.dtype.kind in "fiub" and schema.levels:
        _spell_out_codes(contents, schema)
    return contents


def _spell_out_codes(contents: Contents, schema: Schema) -> None:
    """An array of numbers can hold levels that are words only as their codes, as `Dataset.X` does.

    Where the levels are numbers themselves, the cells are taken as those numbers.
    """
    cells = contents.cells = np.where(np.isnan(contents.cells), np.nan, contents.cells)
    words, doubtful = contents.words, []
    places = {name: j for j, name in enumerate(contents.columns)}
    for feature, levels in schema.levels.items():
        name = schema.feature_names[feature]
        column = cells[:, places[name]]
        present = ~np.isnan(column)
        if not np.isin(column[present], np.arange(len(levels))).all():
            continue
        if all(words.notation.number(level) is None for level in levels):
            column[present] = words.store(levels)[column[present].astype(int)]
        elif np.any(codes_among(levels, column, words) == len(levels)):
            doubtful.append(name)
    if doubtful:
        warn(
            f"The array seems to hold codes for {listing(doubtful)}, but its cells are read as the "
            "levels themselves. Give the original values, or a Dataset."
        )


def _find_features(
    contents: Contents, schema: Schema, known: KnownFeatures, request: Request, sheet: Sheet | None
) -> np.ndarray:
    """Each feature's column or -1. Those columns are set aside, and the samples get their names."""
    if not len(contents.rows):
        raise InputError("No row or column holds a sample's values. Check it, or set orientation=.")
    columns = recognition.find_features(contents, known, request)
    if not np.any(columns >= 0):
        raise InputError(
            f"It has none of {schema.name}'s features by name. It has {len(contents.columns)} "
            f"names, such as {listing(contents.full_names, 3)}; {schema.name} has {len(columns)}, "
            f"such as {listing(schema.feature_names, 3)}. Name the features alike in both."
        )
    contents.aside.update(columns[columns >= 0].tolist())
    recognition.name_samples(contents, request, sheet)
    if request.drop:
        dropped = drop_named(contents, request, sheet)
        columns[np.isin(columns, [j for name in dropped for j in contents.find_feature(name)])] = -1
    return columns


def _groups(contents: Contents, request: Request) -> np.ndarray | None:
    """From the column that had the training table's groups, or else from one of patients."""
    found = contents.named(request.groups) if request.groups else []
    found += [column for column in contents.annotations if hint_of_name(column.name) is Hint.UNIT]
    return np.array(_known(found[0]), dtype=object) if found else None


def _facts(contents: Contents, schema: Schema) -> pd.DataFrame:
    found = {name: contents.named(name) for name in schema.facts}
    texts = {name: _known(columns[0]) for name, columns in found.items() if columns}
    return pd.DataFrame(texts, pd.RangeIndex(len(contents.rows)), dtype=object)


def _known(column: Annotation) -> list[str]:
    return ["" if is_missing(text) else text for text in column.texts]


def _labels(
    contents: Contents,
    schema: Schema,
    request: Request,
    from_sheet: list[Annotation],
    *,
    is_required: bool,
) -> list[str]:
    """Each sample's label, or "" for none. Only a label that `is_required` must be there."""
    name = request.label
    if name is None or not (is_required or labels.named(contents, name)):
        name = None
        with suppress(InputError):
            name = labels.default_label(contents, from_sheet)
    # The last attribute of an ARFF file is its class only if it is not one of the features.
    if name is None or not (is_required or labels.named(contents, name)):
        return [""] * len(contents.rows)
    values = clean(labels.take(contents, name, "label"), contents, schema.classes)
    return ["" if value is None else str(value) for value in values]


def _observed(source: Any, contents: Contents, schema: Schema, samples: list[str]) -> np.ndarray:
    observed = np.full((len(samples), len(schema.measured)), np.nan)
    for j, (role, name) in enumerate(schema.measured.items()):
        if isinstance(source, Dataset):
            if source.outcome_kind == schema.outcome:
                observed[:, j] = getattr(source, role)[contents.rows]
        elif not contents.named(name):
            continue
        elif role == "event":
            column = SampleColumn.of(labels.take(contents, name, role))
            observed[:, j] = coded(column, later_coding(column, schema.reading.event_coding))
        else:
            taken = labels.take(contents, name, role)
            observed[:, j] = numbers_of(taken, role, samples, contents.decimal)
            check_range(observed[:, j], role, name, samples)
    return observed


def _as_schema_spells(texts: list[str], schema: Schema, name: str) -> np.ndarray:
    spelt = spelt_as(schema.classes, texts)
    if foreign := sorted(set(spelt) - {"", *schema.classes}):
        warn(
            f"{name} has classes that {schema.name} lacks: {listing(foreign)}. Those samples "
            "are classified, but count toward no accuracy."
        )
    return np.array(spelt, dtype=object)


def _values(
    contents: Contents, columns: np.ndarray, schema: Schema, samples: list[str]
) -> np.ndarray:
    """The cells of the model's features, in its order and its codes."""
    present = columns >= 0
    # An absent feature is copied from a stand-in, so that the table is made in one pass.
    is_categorical = np.isin(np.arange(len(columns)), list(schema.levels))
    X, has_words = gathered(contents, np.where(present, columns, columns.max()), is_categorical)
    X[:, ~present] = np.nan
    for j, levels in schema.levels.items():
        X[:, j] = codes_among(levels, X[:, j], contents.words)
    has_words &= present & ~is_categorical
    if has_words.any():
        j = int(np.argmax(has_words))
        remedy = "Correct or empty that cell, or leave the sample out with drop=."
        raise stray_word(X[:, j].copy(), contents.words, schema.feature_names[j], samples, remedy)
    check_finite(X, samples, schema.feature_names)
    return X
