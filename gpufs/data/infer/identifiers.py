"""Telling the columns that name or describe the samples from measurements."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpufs.data.contents import Annotation, Contents
from gpufs.data.notation import NEARLY_A_NUMBER
from gpufs.data.request import Request
from gpufs.data.spelling import DESCRIPTION, LABEL_NAMES, SAMPLE_ID, counts_rows, fold
from gpufs.data.text_cells import Words, distinct_cells, is_word, positions
from gpufs.phrases import listing

DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})(?:[ T][\d:.+Z-]+)?")
_PROBED_ROWS = 24
_MANY_LEVELS = 11
_R_ROW_NAMES = "x"  # what R calls an unnamed first column, but a fair name for a feature too


def probe(cells: np.ndarray, rows: np.ndarray, words: Words) -> tuple[np.ndarray, np.ndarray]:
    """Which cells hold words, and which numbers, in a few rows spread over the table."""
    some = cells[rows[np.unique(np.linspace(0, len(rows) - 1, _PROBED_ROWS).astype(int))]]
    text = words.resolve(some)
    inverse, distinct = pd.factorize(positions(some[text]))
    nearly = [bool(NEARLY_A_NUMBER.fullmatch(words.list[code])) for code in distinct]
    text[text.copy()] = ~np.array(nearly, dtype=bool)[inverse]
    return text, ~np.isnan(some) | (is_word(some) & ~text)


def all_differ(texts: Sequence[str]) -> bool:
    return all(texts) and len(set(texts)) == len(texts)


def too_varied(n_levels: int, n_cells: int) -> bool:
    """Whether text with this many different values names things, instead of sorting them."""
    return n_levels == n_cells >= 3 or n_levels >= max(_MANY_LEVELS, n_cells / 2)


def wordy_columns(contents: Contents) -> list[int]:
    """The columns with more words than numbers."""
    if not (contents.words.list and len(contents.rows)):
        return []
    text, numbers = probe(contents.cells, contents.rows, contents.words)
    return np.flatnonzero(text.sum(axis=0) > numbers.sum(axis=0)).tolist()


def text_ids(contents: Contents) -> list[int]:
    """The columns whose text alone shows that they are ids or dates, whatever their names."""
    words = contents.words.list
    if len(words) < min(len(contents.rows), _MANY_LEVELS) and not any(map(DATE.fullmatch, words)):
        return []  # as in a table of genotypes
    return [j for j in wordy_columns(contents) if _holds_ids(contents, j)]


def set_other_labels_aside(contents: Contents, marked: np.ndarray) -> None:
    """A class column that is not the label would give the answer away as a feature."""
    others = [
        j
        for name in LABEL_NAMES
        for j in contents.lookup.find(name)
        if j not in contents.aside and not marked[j]
        if j in contents.nominal or not contents.typed
    ]
    if others:
        contents.aside.update(others)
        names = listing(contents.columns[j] for j in others)
        contents.notes.append(f"Set aside as another label: {names}.")


def set_ids_aside(contents: Contents, request: Request) -> None:
    """Turn id, date and free-text columns into annotations, and name the samples by one."""
    if not len(contents.rows):
        return
    folded = contents.lookup.folded
    wordy = set(wordy_columns(contents))
    named = {j for j, name in enumerate(folded) if SAMPLE_ID.fullmatch(name)}
    if folded and folded[0] in ("", _R_ROW_NAMES) and not contents.typed:
        named.add(0)
    wanted = [*request.categorical, *request.keep, contents.label or ""]
    spared = request.roles | set(map(fold, wanted))
    spared.discard("")
    places = [
        j
        for j in sorted((named | wordy) - contents.aside)
        if folded[j] not in spared and _is_id(contents, j, named=j in named, wordy=j in wordy)
    ]
    if not places:
        return
    found = [contents.column(j) for j in places]
    contents.aside.update(places)
    contents.annotations += found
    if contents.sample_names is None:
        contents.sample_names = best_names(found)
    names = [column.name or "(unnamed)" for column in found]
    contents.notes.append(f"Set aside as sample ids or annotations: {listing(names)}.")


def _is_id(contents: Contents, j: int, *, named: bool, wordy: bool) -> bool:
    """Of a column that is `named` as ids are, or is `wordy`: more words than numbers."""
    name = contents.lookup.folded[j]
    if wordy and not named:
        return bool(DESCRIPTION.fullmatch(name) and not contents.typed) or _holds_ids(contents, j)
    column = contents.cells[contents.rows, j]
    if contents.words.resolve(column).any() and all_differ(contents.column(j).texts):
        return wordy or name != _R_ROW_NAMES
    if wordy:
        return (name != _R_ROW_NAMES and not contents.typed) or _holds_ids(contents, j)
    if name == _R_ROW_NAMES:
        return counts_rows(contents.column(j).texts)
    values = column[~np.isnan(column)]
    distinct = len(np.unique(values)) == len(column)
    whole = bool(np.all(values == values.round()))
    if contents.typed or name in ("no", "index"):  # these may well be measurements
        return distinct and whole
    return whole or (distinct and j == 0)


def _holds_ids(contents: Contents, j: int) -> bool:
    """Whether a column's words are too varied to be levels, or are all dates."""
    column, words = contents.cells[:, j][contents.rows], contents.words
    distinct = distinct_cells(column).view(float)
    levels = list(filter(words.is_text, positions(distinct[is_word(distinct)]).tolist()))
    if all(DATE.fullmatch(words.list[code]) for code in levels):
        return True
    n_cells = min(len(column), _MANY_LEVELS)
    if len(levels) >= n_cells:
        n_cells = int(np.isin(positions(column), levels).sum())
    return too_varied(len(levels), n_cells)


def best_names(columns: list[Annotation]) -> list[str] | None:
    """Real ids before row numbers, and a column that speaks of samples before others."""
    unique = [column for column in columns if all_differ(column.texts)]
    # Ids that repeat, in a column that says it names the samples, are a fault to report.
    choices = unique or [c for c in columns if fold(c.name) in ("sample id", "sample name")]
    if not choices:
        return None
    return min(choices, key=lambda c: (counts_rows(c.texts), "sample" not in fold(c.name))).texts
