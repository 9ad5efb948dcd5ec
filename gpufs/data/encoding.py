"""Columns of any type as floats, and labels as class codes."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data.wording import counted, listing, shown
from gpufs.errors import InputError, unknown

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"]
)


def as_list(names: Any) -> list[Any]:
    """One name or several, as a list."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def column_mask(chosen: Any, names: Sequence[Any] | np.ndarray | pd.Index) -> np.ndarray:
    """The columns given by name, by position or as a mask."""
    mask = np.zeros(len(names), dtype=bool)
    chosen = as_list(chosen)
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != len(names):
            raise InputError(
                f"The mask has {len(chosen)} entries for {len(names)} features. "
                "Give one for each feature."
            )
        return np.array(chosen, dtype=bool)
    text = pd.Index(names).astype(str) if any(isinstance(c, str) for c in chosen) else None
    for item in chosen:
        if isinstance(item, int | np.integer) and -len(names) <= item < len(names):
            mask[item] = True
        elif text is not None and item in text:
            mask[text.get_loc(item)] = True
        else:
            raise unknown("column", item, names)
    return mask


def to_number(cell: Any) -> float | None:
    """The cell's value: NaN if it is missing, None if it is not a number."""
    if isinstance(cell, str):
        if cell.strip() in MISSING:
            return np.nan
        if "_" in cell:  # float() would read the name 1_2 as 12
            return None
    elif isinstance(cell, bool | np.bool_):
        return None
    elif cell is None or cell is pd.NA or cell is pd.NaT:
        return np.nan
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def level_codes(values: np.ndarray) -> np.ndarray:
    """Numbers as the codes 0..V-1, in order of value. NaN stays."""
    present = ~np.isnan(values)
    codes = np.full(len(values), np.nan)
    codes[present] = np.unique(values[present], return_inverse=True)[1]
    return codes


def is_text(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def names_every_row(column: pd.Series) -> bool:
    """Whether the column is text, rather than numbers, and differs in every row."""
    if len(column) < 3 or not is_text(column):
        return False
    numbers = [to_number(cell) for cell in column]
    words = sum(number is None for number in numbers)
    return 2 * words > len(column) and column.dropna().astype(str).nunique() == len(column)


def encode_column(column: pd.Series, categorical: bool = False) -> tuple[np.ndarray, bool]:
    """A column that is not plain numbers, as floats, and whether it is categorical."""
    if column.dtype.kind in "mMc":
        raise InputError(
            f"Column {shown(column.name)} holds {column.dtype} values, which can't be a feature. "
            "Drop it, or turn it into numbers."
        )
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    categorical = categorical or declared
    if not categorical and names_every_row(column):
        raise InputError(
            f"Column {shown(column.name)} differs in every row, so it looks like sample names, "
            "not a feature. Drop it, or make it the index."
        )
    try:
        rows, cells = pd.factorize(column)
    except TypeError as error:
        raise InputError(
            f"Column {shown(column.name)} holds lists or other objects. Give one value a cell."
        ) from error
    numbers = [None if declared and cell in MISSING else to_number(cell) for cell in cells]
    is_word = np.array([number is None for number in numbers] + [False])
    values = np.array([*numbers, np.nan], dtype=float)  # the last entry serves rows == -1
    if not is_word.any():
        return (level_codes(values) if categorical else values)[rows], categorical
    is_number = ~np.isnan(values)
    if not categorical and (
        is_number[rows].sum() >= is_word[rows].sum() or is_number.sum() > is_word.sum()
    ):
        row = int(np.argmax(is_word[rows]))
        raise InputError(
            f"Feature {shown(column.name)} holds numbers, but sample {shown(column.index[row])} "
            f"has {shown(column.iloc[row])}. Correct or empty that cell, or list the feature "
            "as categorical."
        )
    present = np.flatnonzero(is_word | is_number)
    values[present] = np.unique([str(cells[i]).strip() for i in present], return_inverse=True)[1]
    return values[rows], True


def encode_frame(frame: pd.DataFrame, categorical: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """A DataFrame as C-ordered float64, every column in its place, and its categorical mask.

    Category, boolean and text columns are categorical, as are those that `categorical` gives by
    name, position or mask. They become the codes 0..V-1, in order of value if all their levels
    are numbers and otherwise by code point. Missing cells become NaN.
    """
    mask = column_mask(categorical, frame.columns)
    plain = np.array([dtype.kind in "fiu" for dtype in frame.dtypes.to_numpy()], dtype=bool)
    numeric = frame if plain.all() else frame.iloc[:, plain]
    X = np.empty(frame.shape)
    X[:, slice(None) if plain.all() else plain] = numeric.to_numpy(dtype=float, na_value=np.nan)
    for j in np.flatnonzero(mask & plain):
        X[:, j] = level_codes(X[:, j])
    for j in np.flatnonzero(~plain):
        X[:, j], mask[j] = encode_column(frame.iloc[:, j], bool(mask[j]))
    return X, mask


def as_vector(values: Any, what: str) -> np.ndarray:
    """One value for each sample, with a NumPy type of its own where they all share one."""
    vector = np.asarray(values)
    if vector.dtype.kind == "U" and not isinstance(values, np.ndarray):
        vector = np.asarray(values, dtype=object)  # or NumPy would spell a NaN as "nan"
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"The {what} have shape {vector.shape}. Give one for each sample.")
    if vector.dtype == object and not pd.isna(vector).any():
        numbers = all(isinstance(value, Real | np.bool_) for value in vector)
        return np.array(vector.tolist()) if numbers else vector.astype(str)
    return vector


def check_present(values: np.ndarray, what: str, sample_names: Any = None) -> None:
    absent = values == "" if values.dtype.kind == "U" else pd.isna(values)
    if absent.any():
        rows = np.flatnonzero(absent)
        where = f"row {listing(rows)}" if sample_names is None else listing(sample_names[rows])
        raise InputError(
            f"The {what} is missing for {counted(len(rows), 'sample')}: {where}. "
            "Fill it in, or leave such samples out."
        )


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them as int32."""
    y = as_vector(y, "labels")
    check_present(y, "label")
    classes, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"The labels hold only one class ({listing(classes)}). At least two are needed."
        )
    mostly_distinct = len(classes) > max(10, len(y) / 2)
    if y.dtype.kind in "fiu":
        whole = bool(np.all(np.isfinite(classes) & (classes == np.round(classes))))
        if not whole or mostly_distinct or (len(classes) > 20 and sizes.min() == 1):
            raise InputError(
                f"The label is continuous ({len(classes)} values from {classes[0]:g} to "
                f"{classes[-1]:g}), and gpufs needs classes. Choose another label, or group "
                "the values into named classes."
            )
    elif mostly_distinct and len(classes) == len(y):
        raise InputError(
            f"The label differs in every sample ({listing(classes, 3)}), so it holds names, not "
            "classes. Choose another label."
        )
    return classes, codes.astype(np.int32)
