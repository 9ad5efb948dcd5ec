"""Columns of any type as floats."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpufs.errors import InputError, unknown
from gpufs.phrases import shown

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
    is_array_mask = isinstance(chosen, np.ndarray) and chosen.dtype == bool and chosen.ndim == 1
    chosen = chosen if is_array_mask else as_list(chosen)
    if len(chosen) and (is_array_mask or all(isinstance(c, bool | np.bool_) for c in chosen)):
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


def level_text(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float | np.floating) else str(cell).strip()


def _is_text(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def names_every_row(column: pd.Series) -> bool:
    """Whether the column is text, rather than numbers, and differs in every row."""
    if len(column) < 3 or not _is_text(column):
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
    try:
        rows, cells = column.array.factorize()
    except TypeError as error:
        raise InputError(
            f"Column {shown(column.name)} holds lists or other objects. Give one value a cell."
        ) from error
    if not categorical and len(cells) == len(column) and names_every_row(column):
        raise InputError(
            f"Column {shown(column.name)} differs in every row, so it looks like sample names, "
            "not a feature. Drop it, or make it the index."
        )
    cells = np.asarray(cells, dtype=object)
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
