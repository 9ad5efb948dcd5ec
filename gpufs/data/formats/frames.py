"""A DataFrame as the cells that a file of the same table would give."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from gpufs.data.contents import Contents, Grid
from gpufs.data.notation import Notation, find_notation
from gpufs.data.request import Request
from gpufs.data.text_cells import Words
from gpufs.errors import InputError
from gpufs.phrases import shown

_NUMBERS = ("floating", "integer", "mixed-integer-float", "empty")
_LOOKED_AT = np.s_[:200, :400]  # for the decimal mark, as in a file


class _TextColumn(NamedTuple):
    """A column that is not plain numbers: its distinct texts, and which of them each row has."""

    texts: tuple[str, ...]
    places: np.ndarray  # -1 for a row that holds a number or nothing
    numbers: np.ndarray | None = None  # for each row, if any holds one


def frame_contents(frame: pd.DataFrame, names: list[str]) -> Contents:
    """A frame of samples by features."""
    grid = frame_grid(frame, names, Request())
    return Contents(grid.cells, names, words=grid.words, nominal=grid.nominal, exact_levels=True)


def frame_grid(frame: pd.DataFrame, header: list[str], request: Request) -> Grid:
    """A copy of the frame's cells, without its index.

    Types that no file could hold are refused, except among new samples, where they become words.
    """
    dtypes = frame.dtypes.to_numpy()
    plain = np.array([dtype.kind in "fiu" for dtype in dtypes], dtype=bool)
    if plain.all():
        values = frame.to_numpy(dtype=float, na_value=np.nan)
        return Grid(header, np.array(values, order="C"), Words())

    for j in np.flatnonzero(~plain).tolist():
        if dtypes[j].kind in "mc" and request.known is None:
            raise InputError(
                f"Column {shown(header[j])} holds {dtypes[j]} values, which can't be a feature. "
                "Drop it, or turn it into numbers."
            )
    grid = Grid(header, np.empty(frame.shape, order="F"), Words())
    if plain.any():
        values = frame.iloc[:, plain].to_numpy(dtype=float, na_value=np.nan)
        grid.cells[:, plain] = np.where(np.isnan(values), np.nan, values)  # no NaN may be a word
    columns = {}
    others = frame.iloc[:, ~plain] if plain.any() else frame
    for j, (_, column) in zip(np.flatnonzero(~plain).tolist(), others.items(), strict=True):
        columns[j] = _split(column, request)
        if isinstance(dtypes[j], pd.CategoricalDtype):
            grid.nominal.add(j)
    words = grid.words = Words(_notation(frame, list(columns.values()), request))
    seen: dict[tuple[bool, tuple[str, ...]], np.ndarray] = {}  # most columns repeat a few words
    for j, (texts, places, numbers) in columns.items():
        as_text = j in grid.nominal or request.keeps_spelling(j, str(header[j]))
        if (as_text, texts) not in seen:
            distinct = words.store(texts) if as_text else words.parse(texts)
            seen[as_text, texts] = np.append(distinct, np.nan)  # the last serves places of -1
        cells = seen[as_text, texts][places]
        grid.cells[:, j] = cells if numbers is None else np.where(places < 0, numbers, cells)
    return grid


def _split(column: pd.Series, request: Request) -> _TextColumn:
    cells: Any = column.array
    if isinstance(cells, pd.Categorical):
        return _TextColumn(_texts(cells.categories), cells.codes)
    if column.dtype == bool:
        return _TextColumn(("False", "True"), column.to_numpy().astype(np.int8))
    if column.dtype != object:
        places, distinct = cells.factorize()
        return _TextColumn(_texts(distinct), places)
    cells, numbers = column.to_numpy(), None
    kind = infer_dtype(cells)
    if kind != "string":
        is_present = ~pd.isna(cells)
        is_number = is_present if kind in _NUMBERS else is_present & _are_real(cells)
        numbers = np.where(is_number, cells, np.nan).astype(float)
        is_text = is_present & ~is_number
        others = cells[is_text]
        if request.known is None and any(map(is_list_like, others)):
            raise InputError(
                f"Column {shown(column.name)} holds lists or other objects. Give one value a cell."
            )
        cells = np.full(len(cells), None)
        cells[is_text] = _texts(others)
    places, distinct = pd.factorize(cells)
    return _TextColumn(_texts(distinct), places, numbers)


def _texts(cells: Any) -> tuple[str, ...]:
    return tuple(map(cell_text, cells.tolist()))


def _are_real(cells: np.ndarray) -> np.ndarray:
    types = list(map(type, cells))
    real = {kind: issubclass(kind, Real) and kind is not bool for kind in set(types)}
    return np.array([real[kind] for kind in types], dtype=bool)


def cell_text(cell: Any) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _notation(frame: pd.DataFrame, columns: Sequence[_TextColumn], request: Request) -> Notation:
    """The notation of the numbers that are spelt as text. Without a comma, it is the usual one."""
    has_commas = any("," in "".join(column.texts) for column in columns)
    if not (has_commas or request.decimal):
        return Notation()
    rows = frame.iloc[_LOOKED_AT].to_numpy(dtype=object).tolist()
    texts = [list(map(str, row)) for row in rows]
    return find_notation(texts, ",", request.decimal, request.usual_decimal)
