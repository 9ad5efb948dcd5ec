"""Finding the table, its names and its labels among a MATLAB or NumPy file's variables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.infer.feature_annotations import name_features
from gpufs.data.infer.labels import NAME_THE_OUTCOME
from gpufs.data.limits import check_size
from gpufs.data.request import COLUMNS, ROWS, SET_ORIENTATION, Request
from gpufs.data.spelling import FEATURE_ID, SAMPLE_ID, SYMBOL, Lookup, fold, tidy
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError, unknown
from gpufs.names import numbered
from gpufs.phrases import listing, shown

_TABLE_NAMES = ("x", "data", "fea", "features")
_LABEL_NAMES = ("class", "label", "y", "labels", "classes", "gnd", "target")
_SAMPLE_NAMES = ("samples", "obs names")
_FEATURE_NAMES = ("var names", "columns")


def dense(matrix: Any) -> np.ndarray:
    """A dense or sparse matrix as float64."""
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"The table holds {matrix.dtype} values. Save it as real numbers.")
    if hasattr(matrix, "toarray"):
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # bad indices would write outside the array
        return matrix.astype(float).toarray(order="C")
    return np.asarray(matrix, dtype=float)


def from_variables(
    shapes: dict[str, tuple[int, ...]],
    get: Callable[[str], Any],
    request: Request,
    sheet: Sheet | None,
) -> Contents:
    """`shapes` is what the file declares, and `get` reads one variable."""
    if request.known is not None:  # a lone sample may be a vector, and its name a scalar
        shapes = {name: (1,) * (2 - len(shape)) + shape for name, shape in shapes.items()}
    table = _table_name(shapes, request)
    shape = shapes[table]
    check_size(*shape, copies=2)
    vectors = {
        name: _texts(get(name))
        for name, size in shapes.items()
        if name != table and size and np.prod(size) == max(size) and max(size) in shape
    }
    label = _label_name(list(vectors), request) if request.labelled else None
    of_features = [name for name in vectors if _names_features(name)]
    of_samples = [name for name in vectors if _names_samples(name) and name not in of_features]

    lengths = [len(vectors[name]) for name in [label, *of_samples] if name]
    lengths += [] if sheet is None else [len(sheet)]
    if request.orientation is not None:
        orientation = request.orientation
    elif request.known is not None:
        named = [len(vectors[name]) for name in of_features]
        orientation = _orientation_by_width(shape, named, request.known.widths, lengths)
    elif lengths:
        orientation = _orientation(shape, lengths[0])
    else:
        raise _no_label(shapes, request)
    cells = dense(get(table)).reshape(shape)
    cells = cells if orientation == ROWS else cells.T
    n_samples, n_features = cells.shape
    if label and len(vectors[label]) != n_samples:
        raise InputError(
            f"There are {len(vectors[label])} labels for {n_samples} samples. Check orientation=."
        )

    of_features = [name for name in of_features if len(vectors[name]) == n_features]
    of_features.sort(key=lambda name: bool(SYMBOL.fullmatch(fold(name))))  # ids before symbols
    about = [Annotation(name, vectors[name]) for name in of_features]
    per_sample = [n for n in vectors if len(vectors[n]) == n_samples and n not in of_features]
    ids = [n for n in of_samples if n in per_sample and len(set(vectors[n])) == n_samples]
    contents = Contents(
        cells,
        about[0].texts if about else numbered("feature", n_features),
        sample_names=vectors[ids[0]] if ids else None,
        annotations=[Annotation(name, vectors[name]) for name in per_sample],
        label=label,
        typed=True,
        orientation=orientation,
    )
    if about:
        name_features(contents, about, about[0])
    used = {table, label, request.groups, request.batch, *ids[:1], *of_features}
    used.update(request.measured.values())
    if rest := [name for name in shapes if name not in used]:
        contents.notes.append(f"Took the table from {shown(table)}, and set aside {listing(rest)}.")
    return contents


def _label_name(names: list[str], request: Request) -> str | None:
    lookup = Lookup(names)
    wanted = request.label_names if request.names_outcome else _LABEL_NAMES
    return next((names[j] for name in wanted for j in lookup.find(name)), None)


def _names_samples(name: str) -> bool:
    return bool(SAMPLE_ID.fullmatch(fold(name))) or fold(name) in _SAMPLE_NAMES


def _names_features(name: str) -> bool:
    name = fold(name)
    return bool(FEATURE_ID.fullmatch(name) or SYMBOL.fullmatch(name)) or name in _FEATURE_NAMES


def _no_label(shapes: dict[str, tuple[int, ...]], request: Request) -> InputError:
    variables = ", ".join(f"{shown(n)} {' x '.join(map(str, s))}" for n, s in shapes.items())
    what = f"label {listing(request.label_names)}" if request.names_outcome else "label"
    return InputError(
        f"There is no {what} with a value for each sample; the variables are {variables}. "
        f"{NAME_THE_OUTCOME}."
    )


def _table_name(shapes: dict[str, tuple[int, ...]], request: Request) -> str:
    part = request.part
    tables = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 0]
    if part is not None:
        if part not in tables:
            raise unknown("matrix", part, tables)
        return part
    wide = [name for name in tables if min(shapes[name]) > 1]
    if request.known is not None:
        others = [n for n in tables if not (_names_features(n) or _names_samples(n))]
        others = [n for n in others if _label_name([n], request) is None]
        fitting = [n for n in others if not request.known.widths.isdisjoint(shapes[n])]
        wide = [n for n in fitting if n.lower() in _TABLE_NAMES] or wide or fitting or others
    usual = [n for key in _TABLE_NAMES for n in wide or tables if n.lower() == key]
    if usual or len(wide) == 1:
        return (usual or wide)[0]
    if not wide:
        raise InputError("No variable is a matrix. Save the table as X and the labels as y.")
    raise InputError(
        f"Several variables could be the table: {listing(wide)}. Choose one by adding "
        f"#{wide[0]} to the path."
    )


def _orientation(shape: tuple[int, ...], n_samples: int) -> str:
    if shape.count(n_samples) != 1:
        raise InputError(
            f"The matrix is {shape[0]} x {shape[1]}, so {n_samples} labels don't tell where the "
            f"samples are. Set {SET_ORIENTATION}."
        )
    return ROWS if shape[0] == n_samples else COLUMNS


def _orientation_by_width(
    shape: tuple[int, ...], named: list[int], widths: set[int], per_sample: list[int]
) -> str:
    """Features lie along the side that is as long as their names, or as the training table is wide.

    `named` and `per_sample` are the lengths of the variables about features and about samples.
    """
    if shape == (1, 1):
        return ROWS
    for lengths in (named, widths):
        if (shape[0] in lengths) != (shape[1] in lengths):
            return ROWS if shape[1] in lengths else COLUMNS
    if per_sample and shape.count(per_sample[0]) == 1:
        return _orientation(shape, per_sample[0])
    if widths.isdisjoint(shape) and not named:
        raise InputError(
            f"The matrix is {shape[0]} x {shape[1]} and names no features, but the model needs "
            f"{max(widths)}. Give the training table's columns, or name them in a variable genes."
        )
    raise InputError(
        f"The matrix is {shape[0]} x {shape[1]}, so its shape does not tell where the samples "
        f"are. Set {SET_ORIENTATION}."
    )


def _texts(vector: Any) -> list[str]:
    vector = vector.toarray() if hasattr(vector, "toarray") else np.asarray(vector)
    return [value_text(value) for value in vector.ravel().tolist()]


def value_text(value: Any) -> str:
    if isinstance(value, np.ndarray):  # one element of a MATLAB cell array
        return value_text(value.ravel().tolist()[0]) if value.size else ""
    if isinstance(value, float):
        return number_text(value)
    return tidy(value.decode() if isinstance(value, bytes) else str(value))
