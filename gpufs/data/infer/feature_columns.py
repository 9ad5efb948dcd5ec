"""The chosen columns of a file as an array of numbers and category codes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gpufs.data.contents import Contents
from gpufs.data.limits import N_THREADS
from gpufs.data.notation import NEARLY_A_NUMBER, SET_DECIMAL, WITH_MARKS
from gpufs.data.spelling import usual_spellings
from gpufs.data.text_cells import Words, is_word
from gpufs.errors import InputError
from gpufs.phrases import listing, shown

_BLOCK_CELLS = 1 << 19


def _as_slice(index: np.ndarray) -> slice | np.ndarray:
    unbroken = len(index) and index[-1] - index[0] == len(index) - 1
    return slice(index[0], index[-1] + 1) if unbroken else index


def encode_features(
    contents: Contents, columns: np.ndarray, marked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The table and its categorical mask. `marked` is what the user calls categorical."""
    cells, words = contents.cells, contents.words
    shape = (len(contents.rows), len(columns))
    categorical = marked | np.isin(columns, list(contents.nominal))
    if shape == cells.shape and not words.list:
        return cells, categorical
    X, has_words = _gathered(contents, columns)
    samples, respelled = contents.sample_ids(), []
    for j in np.flatnonzero(has_words):
        name = contents.columns[columns[j]]
        column = X[:, j].copy()
        if not categorical[j]:
            _check_words(column, words, name, samples)
        X[:, j], levels, changed = _level_codes(column, words, merge=not contents.exact_levels)
        contents.levels[int(j)] = levels
        if changed:
            respelled.append(name)
    categorical |= has_words
    if respelled:
        contents.notes.append(
            f"Merged levels that differ only in case or spacing: {listing(respelled)}."
        )
    return X, categorical


def _gathered(contents: Contents, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A C-ordered copy of the columns, made in blocks, and which of them hold words."""
    X = np.empty((len(contents.rows), len(columns)))
    has_words = np.zeros(len(columns), dtype=bool)
    rows = _as_slice(contents.rows)
    step = max(16, _BLOCK_CELLS // len(X))

    def copy(start: int) -> None:
        part = slice(start, start + step)
        X[:, part] = contents.cells[:, _as_slice(columns[part])][rows]
        has_words[part] = contents.words.resolve(X[:, part]).any(axis=0)

    with ThreadPoolExecutor(N_THREADS) as pool:
        list(pool.map(copy, range(0, len(columns), step)))
    return X, has_words


def _check_words(column: np.ndarray, words: Words, name: str, samples: Sequence[str]) -> None:
    """Refuse a column of numbers with stray words, which would pass for a category."""
    word, number = is_word(column), ~np.isnan(column)
    levels = words.texts(np.unique(column[word].view(np.int64)).view(float))
    nearly = [text for text in levels if NEARLY_A_NUMBER.fullmatch(text)]
    unclear = [text for text in nearly if WITH_MARKS.fullmatch(text)]
    if not (unclear or len(nearly) > max(2, len(levels) / 2) or number.any()):
        return
    texts = words.texts(column)
    row = texts.index(unclear[0]) if unclear else int(np.argmax(word))
    advice = (
        f"Its decimal mark is unclear. {SET_DECIMAL}, or correct that cell."
        if unclear
        else "Correct or empty that cell, or list the feature in categorical= or drop=."
    )
    raise InputError(
        f"Feature {shown(name)} holds numbers, but sample {shown(samples[row])} has "
        f"{shown(texts[row])}. {advice}"
    )


def _level_codes(
    column: np.ndarray, words: Words, merge: bool
) -> tuple[np.ndarray, list[str], bool]:
    """Codes in the order of the levels' text, that text, and whether any spellings were merged."""
    distinct, inverse, counts = np.unique(
        column.view(np.int64), return_inverse=True, return_counts=True
    )
    texts = words.texts(distinct.view(float))
    changes = usual_spellings(texts, counts.tolist()) if merge else {}
    texts = [changes.get(text, text) for text in texts]
    codes = {text: code for code, text in enumerate(sorted(set(texts) - {""}))}
    return (
        np.array([codes.get(text, np.nan) for text in texts])[inverse],
        list(codes),
        bool(changes),
    )
