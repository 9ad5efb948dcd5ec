"""Columns of numbers and words as floats and category codes, for files and DataFrames alike."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpufs.data.contents import Contents
from gpufs.data.formats.frames import frame_contents
from gpufs.data.infer.identifiers import text_ids
from gpufs.data.limits import N_THREADS
from gpufs.data.notation import NEARLY_A_NUMBER, SET_DECIMAL, WITH_MARKS, Notation
from gpufs.data.spelling import usual_spellings
from gpufs.data.text_cells import Words, distinct_cells, is_word
from gpufs.errors import InputError, unknown
from gpufs.phrases import listing, shown

_BLOCK_CELLS = 1 << 19
_NEVER_A_LEVEL = ("", "?")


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


def encode_frame(frame: pd.DataFrame, categorical: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """A DataFrame as C-ordered float64, every column in its place, and its categorical mask.

    Cells are read as a file's are. Category, boolean and text columns are categorical, as are
    those that `categorical` gives by name, position or mask. Since no column can be set aside,
    the text and dates that a file would set aside as ids are refused.
    """
    marked = column_mask(categorical, frame.columns)
    contents = frame_contents(frame, frame.columns)
    contents.sample_names = frame.index.tolist() if contents.words.list else None
    for j in text_ids(contents):
        if marked[j] or j in contents.nominal:
            continue
        raise InputError(
            f"Column {shown(frame.columns[j])} ({frame.dtypes.iloc[j]}) looks like sample names or "
            "dates, not a feature. Drop it, make it the index, or list it as categorical."
        )
    X, mask = encode_features(contents, np.arange(frame.shape[1]), marked)
    for j in np.flatnonzero(mask).tolist():
        if j not in contents.levels:
            X[:, j], _ = number_codes(X[:, j])
    return X, mask


def encode_features(
    contents: Contents, columns: np.ndarray, marked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The table and its categorical mask. `marked` is what the user calls categorical.

    Columns of words become codes, whose levels go to `contents.levels`. Categories that are all
    numbers are left for `number_codes`.
    """
    cells, words = contents.cells, contents.words
    shape = (len(contents.rows), len(columns))
    nominal = np.isin(columns, list(contents.nominal))
    categorical = marked | nominal
    if shape == cells.shape and not words.list:
        return np.ascontiguousarray(cells), categorical
    declared = nominal & contents.exact_levels
    X, has_words = gathered(contents, columns, spared=declared)
    # A wide table repeats a few sets of words, so each set is worked out once.
    codings: dict[tuple[bytes, bool, bool], _Coding] = {}
    respelled = []
    for j in np.flatnonzero(has_words).tolist():
        name, column = contents.columns[columns[j]], X[:, j].copy()
        distinct = distinct_cells(column)
        places = distinct.searchsorted(column.view(np.int64))
        key = (distinct.tobytes(), declared[j], categorical[j])
        coding = codings.get(key)
        if coding is None or coding.is_merged:  # which spelling wins depends on the counts
            own, counts = distinct.view(float), np.bincount(places)
            coding = _declared(own, words) if declared[j] else _inferred(own, counts, words)
            if coding.has_numbers and not categorical[j]:
                raise stray_word(column, words, name, contents.sample_ids())
            codings[key] = coding
        X[:, j] = coding.values[places]
        if coding.levels:
            contents.levels[j] = list(coding.levels)
            categorical[j] = True
        if coding.is_merged:
            respelled.append(name)
    if respelled:
        contents.notes.append(
            f"Merged levels that differ only in case or spacing: {listing(respelled)}."
        )
    return X, categorical


class _Coding(NamedTuple):
    """What a column's distinct cells become."""

    values: np.ndarray  # codes, or plain numbers if there are no levels
    levels: list[str]
    is_merged: bool = False  # some were spellings of one level
    has_numbers: bool = False  # beside its words, so that it passes for numbers with faults


def _declared(cells: np.ndarray, words: Words) -> _Coding:
    """Declared levels stay as they are, unless each is a number and no two are the same one."""
    texts = ["" if text in _NEVER_A_LEVEL else text for text in words.texts(cells)]
    numbers = np.array([words.notation.number(text) for text in texts], dtype=float)
    if len(np.unique(numbers[~np.isnan(numbers)])) == len(set(texts) - {""}):
        return _Coding(numbers, [])
    return _Coding(*_in_order_of_text(texts))


def _inferred(cells: np.ndarray, counts: np.ndarray, words: Words) -> _Coding:
    """Words are levels, and spellings of one level are merged."""
    texts = words.texts(cells)
    changes = usual_spellings(texts, counts.tolist())
    codes, levels = _in_order_of_text([changes.get(text, text) for text in texts])
    return _Coding(codes, levels, bool(changes), _passes_for_numbers(cells, texts))


def _in_order_of_text(texts: list[str]) -> tuple[np.ndarray, list[str]]:
    levels = sorted(set(texts) - {""})
    codes = {text: code for code, text in enumerate(levels)}
    return np.array([codes.get(text, np.nan) for text in texts], dtype=float), levels


def number_codes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers as the codes 0..V-1 in order of value, and the number that each code stands for."""
    present = ~np.isnan(values)
    codes = np.full(len(values), np.nan)
    numbers, codes[present] = np.unique(values[present], return_inverse=True)
    return codes, numbers


def codes_among(levels: list[str], column: np.ndarray, words: Words) -> np.ndarray:
    """A column's cells as positions in `levels`. Any other level gets the code `len(levels)`."""
    places, distinct = pd.factorize(np.ascontiguousarray(column).view(np.int64))
    exact = {level: code for code, level in enumerate(levels)}
    codes = [
        exact[text] if text in exact else _nearest_level(text, levels, words)
        for text in words.texts(distinct.view(float))
    ]
    return np.array(codes, dtype=float)[places]


def _nearest_level(text: str, levels: list[str], words: Words) -> float:
    """The code of the one level that is this text in another spelling."""
    number = words.notation.number(text)
    if number is None:
        changes = usual_spellings([*levels, text])
        usual = changes.get(text, text)
        same = [level for level in levels if changes.get(level, level) == usual]
    elif np.isnan(number):
        return np.nan
    else:
        same = [level for level in levels if Notation().number(level) == number]
    return levels.index(same[0]) if len(same) == 1 else len(levels)


def gathered(
    contents: Contents, columns: np.ndarray, spared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A C-ordered copy of the columns, made in blocks, and which of them hold words.

    Words that spell a number or a missing value become it, except in the `spared` columns.
    """
    X = np.empty((len(contents.rows), len(columns)))
    has_words = np.zeros(len(columns), dtype=bool)
    rows = _as_slice(contents.rows)
    step = max(16, _BLOCK_CELLS // max(1, len(X)))

    def copy(start: int) -> None:
        part = slice(start, start + step)
        block = X[:, part]
        block[:] = contents.cells[:, _as_slice(columns[part])][rows]
        as_spelt = block[:, spared[part]]
        has_words[part] = contents.words.resolve(block).any(axis=0)
        block[:, spared[part]] = as_spelt
        has_words[part][spared[part]] = contents.words.mask(as_spelt).any(axis=0)

    with ThreadPoolExecutor(N_THREADS) as pool:
        list(pool.map(copy, range(0, len(columns), step)))
    return X, has_words


def _as_slice(index: np.ndarray) -> slice | np.ndarray:
    unbroken = len(index) and np.all(np.diff(index) == 1)
    return slice(index[0], index[-1] + 1) if unbroken else index


def _passes_for_numbers(distinct: np.ndarray, texts: list[str]) -> bool:
    """Whether a column with words is one of numbers with faults, rather than a category."""
    if not np.isnan(distinct).all():
        return True
    levels = list(filter(None, texts))
    nearly = list(filter(NEARLY_A_NUMBER.fullmatch, levels))
    return len(nearly) > max(2, len(levels) / 2) or any(map(WITH_MARKS.fullmatch, nearly))


def stray_word(
    column: np.ndarray,
    words: Words,
    name: str,
    samples: Sequence[str],
    remedy: str = "Correct or empty that cell, or list the feature in categorical= or drop=.",
) -> InputError:
    """The error for a column of numbers that has words too."""
    texts = words.texts(column)
    rows = np.flatnonzero(is_word(column)).tolist()
    if unclear := [row for row in rows if WITH_MARKS.fullmatch(texts[row])]:
        rows, remedy = unclear, f"Its decimal mark is unclear. {SET_DECIMAL}, or correct that cell."
    return InputError(
        f"Feature {shown(name)} holds numbers, but sample {shown(samples[rows[0]])} has "
        f"{shown(texts[rows[0]])}. {remedy}"
    )
