"""Another cohort, with or without labels, whose features are matched to a dataset's by name."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gpufs.data import formats
from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.dataset import Dataset
from gpufs.data.encoding import encode_features
from gpufs.data.formats.files import naming, split_part, stem
from gpufs.data.infer import labels as labelling
from gpufs.data.infer.classes import class_key, clean
from gpufs.data.infer.identifiers import set_ids_aside
from gpufs.data.infer.joining import add_sheet
from gpufs.data.infer.orientation import orient
from gpufs.data.matching import match_features
from gpufs.data.request import COLUMNS, ROWS, Request
from gpufs.data.spelling import fold
from gpufs.data.text_cells import number_text
from gpufs.data.transforms import transform_in_place
from gpufs.errors import InputError, warn
from gpufs.names import make_unique
from gpufs.phrases import counted, listing

FEWEST_VALUES = 10  # distinct ones in a row, for its copy to be no accident


@dataclass
class Cohort:
    name: str
    X: np.ndarray  # its own columns, with categories in the dataset's codes
    source: np.ndarray  # for each of the dataset's features, its column in `X`, or -1
    sample_names: np.ndarray
    labels: np.ndarray  # text, spelt as the dataset spells it; "" where there is none
    in_training: np.ndarray  # a mask of the samples that the dataset has too

    @property
    def has_feature(self) -> np.ndarray:
        return self.source >= 0

    def columns(self, features: np.ndarray) -> np.ndarray:
        return self.X[:, self.source[features]]

    def checksum(self) -> str:
        hashed = hashlib.sha256(np.ascontiguousarray(self.X).data)
        rest = [self.source.tolist(), list(self.sample_names), list(self.labels)]
        hashed.update(json.dumps(rest).encode())
        return hashed.hexdigest()


def load_cohort(source: Any, data: Dataset, samples: Any = None) -> Cohort:
    """`source` is a Dataset, or a file that is read as the dataset's was."""
    if isinstance(source, Dataset):
        return _matched(source, [str(label) for label in source.y], data)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"validate takes a path or a Dataset, not a {type(source).__name__}.")
    path, part = split_part(os.fspath(source))
    request = Request(**asdict(data.reading), **data.read_with, part=part)
    sheet = None if samples is None else formats.read_sheet(samples, request.label)
    with naming(path.name):
        return _matched(*_read(path, request, sheet, data), data)


def _read(
    path: Path, request: Request, sheet: Sheet | None, data: Dataset
) -> tuple[Dataset, list[str]]:
    """The table, under stand-in labels; and its own labels, or "" for each that it lacks."""
    contents = _contents(path, request, sheet, data)
    own = _own_labels(contents, request, sheet, data)
    contents.aside.update(j for name in request.drop for j in contents.find_feature(name))
    table = _as_dataset(contents, data, stem(path))
    if request.transform:
        transform_in_place(table, request.transform)
    return table, own


def _contents(path: Path, request: Request, sheet: Sheet | None, data: Dataset) -> Contents:
    """There may be no label to tell the orientation, so it is the one with more of the features."""
    _, found = formats.read(path, request, sheet)
    if not isinstance(found, Grid):
        set_ids_aside(found, request)
        return found
    ways = [orient(found, replace(request, orientation=way), sheet) for way in (ROWS, COLUMNS)]
    return max(ways, key=lambda way: (_match(way, data) >= 0).sum())


def _own_labels(
    contents: Contents, request: Request, sheet: Sheet | None, data: Dataset
) -> list[str]:
    from_sheet = add_sheet(contents, sheet, request.drop)
    if label := _label(contents, request, from_sheet, data):
        values = clean(labelling.take(contents, label, "label"), contents, _classes(data))
        return ["" if value is None else str(value) for value in values]
    if sheet is not None:
        warn(f"{sheet.name} lacks the label, so the cohort is classified but not scored.")
    return [""] * len(contents.rows)


def _label(
    contents: Contents, request: Request, from_sheet: list[Annotation], data: Dataset
) -> str | None:
    named = [] if request.label is None else labelling.named(contents, request.label)
    if named and named[0].name not in data.feature_names:  # the gene ESR1 is not the label esr1
        return request.label
    with suppress(InputError):
        return labelling.default_label(contents, from_sheet)
    return None


def _as_dataset(contents: Contents, data: Dataset, name: str) -> Dataset:
    """For its checks and codes. A Dataset has two classes, so a lone sample is given twice."""
    columns = contents.kept_columns()
    marked = np.isin(np.arange(len(columns)), _match(contents, data)[data.categorical])
    X, categorical = encode_features(contents, columns, marked)
    samples = contents.sample_ids()
    if len(samples) == 1:
        X, samples = X.repeat(2, axis=0), samples * 2
    return Dataset(
        X,
        np.arange(len(X)) % 2,
        feature_names=np.array(make_unique(contents.names_of(columns)), dtype=object),
        symbols=contents.symbols_of(columns),
        sample_names=np.array(make_unique(samples), dtype=object),
        categorical=categorical,
        levels=contents.levels,
        name=name,
    )


def _match(contents: Contents, data: Dataset) -> np.ndarray:
    """For each of the dataset's features, its place among the kept columns, or -1."""
    columns = contents.kept_columns()
    names = make_unique(contents.names_of(columns))
    return match_features(data.feature_names, data.symbols, names, contents.symbols_of(columns))


def _matched(table: Dataset, labels: list[str], data: Dataset) -> Cohort:
    source = match_features(data.feature_names, data.symbols, table.feature_names, table.symbols)
    n_samples = len(labels)
    if not np.any(source >= 0):
        raise InputError(
            f"{table.name} has none of {data.name}'s features by name. It has {table.X.shape[1]}, "
            f"such as {listing(table.feature_names, 3)}; {data.name} has {len(source)}, such as "
            f"{listing(data.feature_names, 3)}."
        )
    X = _in_own_codes(table, source, data)[:n_samples]
    known = _in_own_spelling(labels, data, table.name)
    names, seen = table.sample_names[:n_samples], _in_training(X, source, data)
    if seen.any():
        warn(
            f"{counted(int(seen.sum()), 'sample')} of {table.name} ({listing(names[seen], 3)}) "
            f"can be found in {data.name} too, and so will count toward no accuracy."
        )
    return Cohort(table.name, X, source, names, known, seen)


def _in_own_codes(table: Dataset, source: np.ndarray, data: Dataset) -> np.ndarray:
    """The table's cells, with categories coded as the dataset codes them."""
    X = table.X.copy() if data.categorical.any() else table.X
    for i in np.flatnonzero(source >= 0).tolist():
        j = source[i]
        if data.categorical[i]:
            X[:, j] = _recoded(table.X[:, j], table.levels.get(j), data.levels[i])
        elif table.categorical[j]:
            raise InputError(
                f"Feature {table.feature_names[j]!r} holds categories in {table.name}, and numbers "
                f"in {data.name}. Correct its cells."
            )
    return X


def _in_own_spelling(labels: list[str], data: Dataset, cohort_name: str) -> np.ndarray:
    classes = _classes(data)
    by_key = {class_key(name): name for name in classes}
    known = [t if t in ("", *classes) else by_key.get(class_key(t), t) for t in labels]
    if foreign := sorted(set(known) - {"", *classes}):
        warn(
            f"{cohort_name} has classes that {data.name} lacks: {listing(foreign)}. Those samples "
            "are classified, but count toward no accuracy."
        )
    return np.array(known, dtype=object)


def _classes(data: Dataset) -> list[str]:
    return [str(name) for name in np.unique(data.y)]


def _in_training(X: np.ndarray, source: np.ndarray, data: Dataset) -> np.ndarray:
    """Which rows equal one of the dataset's, on enough measurements to rule out chance."""
    shared = np.flatnonzero((source >= 0) & ~data.categorical)
    shared = shared[:: max(1, len(shared) // 500)]
    ours, theirs = (
        np.nan_to_num(own).astype(np.float32) for own in (data.X[:, shared], X[:, source[shared]])
    )
    known = {row.tobytes() for row in ours if len(np.unique(row)) >= FEWEST_VALUES}
    return np.array([row.tobytes() in known for row in theirs])


def _recoded(cells: np.ndarray, own: list[str] | None, levels: list[str]) -> np.ndarray:
    """A level that the dataset lacks gets a code of its own. `own` is None for plain numbers."""
    exact = {text: code for code, text in enumerate(levels)}
    folded = {fold(text): code for code, text in enumerate(levels)}

    def code_of(cell: float) -> float:
        if np.isnan(cell):
            return np.nan
        text = number_text(cell) if own is None else own[int(cell)]
        return exact.get(text, folded.get(fold(text), len(levels)))

    return np.array([code_of(cell) for cell in cells])
