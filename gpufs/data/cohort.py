"""Another cohort, with or without labels, whose features are matched to a dataset's by name."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gpufs.data import labels as labelling
from gpufs.data import readers
from gpufs.data.assembly import Columns
from gpufs.data.contents import Contents, Grid, Sheet
from gpufs.data.dataset import Dataset
from gpufs.data.features import encode_features
from gpufs.data.identifiers import set_ids_aside
from gpufs.data.joining import join
from gpufs.data.names import make_unique, numbered
from gpufs.data.orientation import orient
from gpufs.data.readers.files import naming, split_part, stem
from gpufs.data.request import COLUMNS, ROWS, Request
from gpufs.data.spelling import fold
from gpufs.data.transforms import transform_in_place
from gpufs.data.wording import listing
from gpufs.errors import InputError, warn

_ID_AND_SYMBOL = re.compile(r"(.+) \((.+)\)")


@dataclass
class Cohort:
    name: str
    X: np.ndarray  # its own columns, with categories in the dataset's codes
    source: np.ndarray  # for each of the dataset's features, its column in `X`, or -1
    sample_names: np.ndarray
    labels: np.ndarray  # text, spelt as the dataset spells it; "" where there is none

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


def load_cohort(source: Any, data: Dataset, samples: Any = None, **options: Any) -> Cohort:
    """`source` is a file or a Dataset. `options` are `load`'s label, decimal and transform."""
    if isinstance(source, Dataset):
        return _matched(source, [str(label) for label in source.y], data)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"validate takes a path or a Dataset, not a {type(source).__name__}.")
    path, part = split_part(os.fspath(source))
    request = Request(**options, part=part, has_sheet=samples is not None)
    sheet = None if samples is None else readers.read_sheet(samples, request.label)
    with naming(path.name):
        return _matched(*_read(path, request, sheet, data), data)


def _read(
    path: Path, request: Request, sheet: Sheet | None, data: Dataset
) -> tuple[Dataset, list[str]]:
    """The table, under stand-in labels; and its own labels, or "" for each that it lacks."""
    _, found = readers.read(path, request, sheet)
    if isinstance(found, Grid):
        ways = [orient(found, replace(request, orientation=way), sheet) for way in (ROWS, COLUMNS)]
        contents = max(ways, key=lambda way: (_match(_names(way), data) >= 0).sum())
    else:
        contents = found
        set_ids_aside(contents, request)
    from_sheet = [] if sheet is None else join(contents, sheet, [])
    contents.annotations = from_sheet + contents.annotations
    own: Any = [None] * len(contents.rows)
    if label := _label(contents, request, from_sheet):
        own = labelling.clean(labelling.take(contents, label, "label"), contents, [])
    names, sample_names = _names(contents), contents.sample_names or numbered("sample", len(own))
    columns = np.delete(np.arange(len(names)), list(contents.aside))
    source = _match(names[columns], data)
    marked = np.isin(np.arange(len(columns)), source[data.categorical])
    X, categorical = encode_features(contents, columns, marked, list(sample_names))
    twice = 1 + (len(X) == 1)  # a Dataset has two classes, and so two samples
    table = Dataset(
        X.repeat(twice, axis=0) if twice > 1 else X,
        np.arange(twice * len(X)) % 2,
        feature_names=names[columns],
        sample_names=make_unique(list(sample_names) * twice),
        categorical=categorical,
        levels=contents.levels,
        name=stem(path),
    )
    if request.transform:
        transform_in_place(table, request.transform)
    return table, ["" if label is None else str(label) for label in own]


def _label(contents: Contents, request: Request, from_sheet: list[Any]) -> str | None:
    if request.label is not None and labelling.named(contents, request.label):
        return request.label
    with suppress(InputError):
        return labelling.default_label(contents, from_sheet)
    return None


def _names(contents: Contents) -> np.ndarray:
    return make_unique(Columns(contents).full_names)


def _match(names: np.ndarray, data: Dataset) -> np.ndarray:
    """By whole name; else, for "id (symbol)", by an id or a symbol that one feature alone has."""
    keys: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        for key in dict.fromkeys(_keys(name)):
            keys.setdefault(key, []).append(j)
    whole = {name: j for j, name in enumerate(names)}
    source = np.array([whole.get(name, -1) for name in data.feature_names])
    for i in np.flatnonzero(source < 0):
        found = (keys.get(key, []) for key in _keys(data.feature_names[i]))
        source[i] = next((own[0] for own in found if len(own) == 1), -1)
    return source


def _keys(name: str) -> tuple[str, ...]:
    parts = _ID_AND_SYMBOL.fullmatch(name)
    return tuple(key.strip().casefold() for key in (parts.groups() if parts else (name,)))


def _matched(table: Dataset, labels: list[str], data: Dataset) -> Cohort:
    source, n_samples = _match(table.feature_names, data), len(labels)
    if not np.any(source >= 0):
        raise InputError(
            f"{table.name} has none of {data.name}'s features by name. It has "
            f"{listing(table.feature_names, 3)}; {data.name} has {listing(data.feature_names, 3)}."
        )
    X = table.X[:n_samples].copy() if data.categorical.any() else table.X[:n_samples]
    for i in np.flatnonzero(source >= 0).tolist():
        j = source[i]
        if data.categorical[i]:
            X[:, j] = _recoded(table.X[:n_samples, j], table.levels.get(j), data.levels[i])
        elif table.categorical[j]:
            raise InputError(
                f"Feature {table.feature_names[j]!r} holds categories in {table.name}, and numbers "
                f"in {data.name}. Correct its cells."
            )
    classes = {str(name): str(name) for name in np.unique(data.y)}
    spelt = {fold(name): name for name in classes}
    known = np.array([classes.get(t) or spelt.get(fold(t), t) if t else t for t in labels], object)
    if foreign := sorted(set(known) - {"", *classes}):
        warn(
            f"{table.name} has classes that {data.name} lacks: {listing(foreign)}. Those samples "
            "are classified, but count toward no accuracy."
        )
    return Cohort(table.name, X, source, table.sample_names[:n_samples], known)


def _recoded(cells: np.ndarray, own: list[str] | None, levels: list[str]) -> np.ndarray:
    """A level that the dataset lacks gets a code of its own. `own` is None for plain numbers."""
    exact, folded = ({key(text): code for code, text in enumerate(levels)} for key in (str, fold))
    texts = ["" if np.isnan(x) else f"{x:.15g}" if own is None else own[int(x)] for x in cells]
    return np.array(
        [exact.get(t, folded.get(fold(t), len(levels))) if t else np.nan for t in texts]
    )
