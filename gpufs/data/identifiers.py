"""Telling ids and annotations from measurements."""

import re
from collections.abc import Sequence

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.notation import NEARLY_A_NUMBER, is_missing
from gpufs.data.request import Request
from gpufs.data.spelling import (
    DESCRIPTION,
    FEATURE_ID,
    SAMPLE_ID,
    SYMBOL,
    counts_rows,
    fold,
)
from gpufs.data.wording import listing, shown
from gpufs.data.words import Words, is_word, positions

_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})(?:[ T][\d:.+Z-]+)?")
_PROBED_ROWS = 24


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
    words, folded = contents.words, contents.lookup.folded
    text, numbers = probe(contents.cells, contents.rows, words)
    wordy = text.sum(axis=0) > numbers.sum(axis=0)
    named = {j for j, name in enumerate(folded) if SAMPLE_ID.fullmatch(name)}
    if folded and folded[0] in ("", "x") and not contents.typed:
        named.add(0)
    spared = request.roles | {fold(name) for name in [*request.categorical, contents.label or ""]}
    found = []
    for j in sorted(named.union(np.flatnonzero(wordy).tolist()) - contents.aside):
        if folded[j] and folded[j] in spared:
            continue
        column = contents.cells[contents.rows, j]
        is_text = words.resolve(column)
        if j in named and is_text.any() and all_differ(contents.column(j).texts):
            is_id = folded[j] != "x" or bool(wordy[j])
        elif wordy[j]:
            levels = np.unique(positions(column[is_text]))
            is_id = (
                (not contents.typed and j in named and folded[j] != "x")
                or (not contents.typed and bool(DESCRIPTION.fullmatch(folded[j])))
                or too_varied(len(levels), max(is_text.sum(), min(len(column), 11)))
                or all(_DATE.fullmatch(words.list[code]) for code in levels)
            )
        elif folded[j] == "x":
            is_id = counts_rows(contents.column(j).texts)
        else:
            values = column[~np.isnan(column)]
            distinct = len(np.unique(values)) == len(column)
            whole = bool(np.all(values == values.round()))
            if contents.typed or folded[j] in ("no", "index"):  # these may well be measurements
                is_id = distinct and whole
            else:
                is_id = whole or (distinct and j == 0)
        if is_id:
            found.append(contents.column(j))
            contents.aside.add(j)
    contents.annotations += found
    if contents.sample_names is None:
        unique = [column for column in found if all_differ(column.texts)]
        # Ids that repeat, in a column that says it names the samples, are a fault to report.
        unique = unique or [c for c in found if fold(c.name) in ("sample id", "sample name")]
        if unique:
            best = min(unique, key=lambda c: (counts_rows(c.texts), "sample" not in fold(c.name)))
            contents.sample_names = best.texts
    if found:
        names = [column.name or "(unnamed)" for column in found]
        contents.notes.append(f"Set aside as sample ids or annotations: {listing(names)}.")


def name_features(contents: Contents, about: list[Annotation], ids: Annotation | None) -> None:
    """Take the gene symbols from a file's feature annotations, and note the unused ones."""
    others = [column for column in about if column is not ids]
    symbols = next((c for c in others if SYMBOL.fullmatch(fold(c.name))), None) or next(
        (c for c in others if _holds_symbols(c)), None
    )
    if symbols is not None:
        contents.symbols = [
            "" if text == name or text == "---" or is_missing(text) else text
            for name, text in zip(contents.columns, symbols.texts, strict=True)
        ]
        if any(contents.symbols):
            contents.notes.append(f"Gene symbols from {shown(symbols.name)} follow the ids.")
    contents.unused = [column.name for column in about]
    if rest := [column.name or "(unnamed)" for column in others if column is not symbols]:
        contents.notes.append(f"Set aside as feature annotations: {listing(rest)}.")


def _holds_symbols(column: Annotation) -> bool:
    """GTEx and others put the symbol under Description, Name or Gene."""
    name = fold(column.name)
    if name not in ("description", "name", "gene"):
        return False
    return sum(" " in text for text in column.texts) <= len(column.texts) / 10


def feature_ids(about: list[Annotation]) -> Annotation | None:
    """The annotation that names the features: the first, unless a later one is plainly the id."""

    def rank(place: int) -> tuple[bool, ...]:
        name, texts = fold(about[place].name), about[place].texts
        is_id = place == 0 or bool(FEATURE_ID.fullmatch(name)) or name == "id"
        return (
            counts_rows(texts) and not FEATURE_ID.fullmatch(name),
            bool(DESCRIPTION.fullmatch(name)),
            not (is_id or SYMBOL.fullmatch(name)),
            bool(SYMBOL.fullmatch(name)),
        )

    return about[min(range(len(about)), key=rank)] if about else None
