"""Telling the columns that name or describe the samples from measurements."""

import re
from collections.abc import Sequence

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.notation import NEARLY_A_NUMBER
from gpufs.data.request import Request
from gpufs.data.spelling import DESCRIPTION, SAMPLE_ID, counts_rows, fold
from gpufs.data.text_cells import Words, is_word, positions
from gpufs.phrases import listing

_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})(?:[ T][\d:.+Z-]+)?")
_PROBED_ROWS = 24
_R_ROW_NAMES = "x"  # what R calls an unnamed first column, but a fair name for a feature too


def probe(cells: np.ndarray, rows: np.ndarray, words: Words) -> tuple[np.ndarray, np.ndarray]:
    """Which cells hold words, and which numbers, in a few rows spread over the table."""
    some = cells[rows[np.unique(np.linspace(0, len(rows) - 1, _PROBED_ROWS).astype(int))]]
    text = words.resolve(some)
    distinct, inverse = np.unique(positions(some[text]), return_inverse=True)
    nearly = [bool(NEARLY_A_NUMBER.fullmatch(words.list[code])) for code in distinct]
    text[text.copy()] = ~np.array(nearly, dtype=bool)[inverse]
    return text, ~np.isnan(some) | (is_word(some) & ~text)


def all_differ(texts: Sequence[str]) -> bool:
    return all(texts) and len(set(texts)) == len(texts)


def too_varied(n_levels: int, n_cells: int) -> bool:
    """Whether text with this many different values names things, instead of sorting them."""
    return n_levels == n_cells >= 3 or n_levels >= max(11, n_cells / 2)


def set_ids_aside(contents: Contents, request: Request) -> None:
    """Turn id, date and free-text columns into annotations, and name the samples by one."""
    if not len(contents.rows):
        return
    folded = contents.lookup.folded
    text, numbers = probe(contents.cells, contents.rows, contents.words)
    wordy = set(np.flatnonzero(text.sum(axis=0) > numbers.sum(axis=0)).tolist())
    named = {j for j, name in enumerate(folded) if SAMPLE_ID.fullmatch(name)}
    if folded and folded[0] in ("", _R_ROW_NAMES) and not contents.typed:
        named.add(0)
    spared = request.roles | {fold(name) for name in [*request.categorical, contents.label or ""]}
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
        contents.sample_names = _best_names(found)
    names = [column.name or "(unnamed)" for column in found]
    contents.notes.append(f"Set aside as sample ids or annotations: {listing(names)}.")


def _is_id(contents: Contents, j: int, *, named: bool, wordy: bool) -> bool:
    """Of a column that is `named` as ids are, or is `wordy`: more words than numbers."""
    name, column = contents.lookup.folded[j], contents.cells[contents.rows, j]
    is_text = contents.words.resolve(column)
    if named and is_text.any() and all_differ(contents.column(j).texts):
        return wordy or name != _R_ROW_NAMES
    if wordy:
        name_tells = (named and name != _R_ROW_NAMES) or DESCRIPTION.fullmatch(name)
        if name_tells and not contents.typed:
            return True
        levels = np.unique(positions(column[is_text]))
        n_cells = max(is_text.sum(), min(len(column), 11))
        texts = (contents.words.list[code] for code in levels)
        return too_varied(len(levels), n_cells) or all(map(_DATE.fullmatch, texts))
    if name == _R_ROW_NAMES:
        return counts_rows(contents.column(j).texts)
    values = column[~np.isnan(column)]
    distinct = len(np.unique(values)) == len(column)
    whole = bool(np.all(values == values.round()))
    if contents.typed or name in ("no", "index"):  # these may well be measurements
        return distinct and whole
    return whole or (distinct and j == 0)


def _best_names(columns: list[Annotation]) -> list[str] | None:
    """Real ids before row numbers, and a column that speaks of samples before others."""
    unique = [column for column in columns if all_differ(column.texts)]
    # Ids that repeat, in a column that says it names the samples, are a fault to report.
    choices = unique or [c for c in columns if fold(c.name) in ("sample id", "sample name")]
    if not choices:
        return None
    return min(choices, key=lambda c: (counts_rows(c.texts), "sample" not in fold(c.name))).texts
