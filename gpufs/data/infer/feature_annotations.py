"""What a file says about its features: their ids, their gene symbols, and the rest."""

from collections import Counter

import numpy as np

from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.infer.identifiers import probe, too_varied
from gpufs.data.notation import is_missing
from gpufs.data.request import Request
from gpufs.data.spelling import (
    DESCRIPTION,
    FEATURE_ID,
    SYMBOL,
    counts_rows,
    describes_features,
    fold,
)
from gpufs.phrases import listing, shown


def name_features(contents: Contents, about: list[Annotation], ids: Annotation | None) -> None:
    """Take the gene symbols from a file's feature annotations, and note the unused ones."""
    others = [column for column in about if column is not ids]
    named = [column for column in others if SYMBOL.fullmatch(fold(column.name))]
    symbols = named[0] if named else next(filter(_holds_symbols, others), None)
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


def annotation_columns(grid: Grid, request: Request, sheet: Sheet | None) -> np.ndarray:
    """A mask of the columns that describe the genes, if the others are samples."""
    listed = set() if sheet is None else {fold(t) for c in sheet.columns for t in c.texts if t}
    in_sheet = np.array([bool(listed) and fold(name) in listed for name in grid.header])
    named = np.array([describes_features(name) for name in grid.header]) & ~in_sheet
    first = grid.column(0).texts
    folded = [fold(text) for text in first]
    # Words in the first column name the rows, unless it is a sample and the names come last.
    if not (named[-1] and FEATURE_ID.fullmatch(fold(grid.header[-1]))):
        n_words = sum(grid.words.notation.number(text) is None for text in first[:200])
        named[0] |= 2 * n_words >= len(first[:200]) or not request.roles.isdisjoint(folded)
    wordy = _wordy_columns(grid, named, samples=in_sheet if in_sheet.any() else ~named)

    # A column with a class is a sample. If others share that class, even its name doesn't count.
    wanted = {fold(name) for name in request.label_names}
    label_rows = [i for i, name in enumerate(folded) if name in wanted]
    sizes = _class_sizes(grid, label_rows[-1]) if label_rows else np.zeros(len(named), dtype=int)
    named[1:] &= [bool(name) for name in grid.header[1:]]
    return ~in_sheet & ((named & (sizes < 2)) | (wordy & (sizes == 0)))


def _wordy_columns(grid: Grid, named: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The columns with text in the rows where the likely `samples` have numbers."""
    text, numbers = probe(grid.cells, np.arange(len(grid.cells)), grid.words)
    numeric_rows = numbers[:, samples].sum(axis=1) >= np.maximum(1, text[:, samples].sum(axis=1))
    if numeric_rows.any():
        return text[numeric_rows].sum(axis=0) > numbers[numeric_rows].sum(axis=0)
    wordy = np.zeros(len(named), dtype=bool)  # a table of words, such as genotypes
    for j in np.flatnonzero(text.any(axis=0) & ~named):
        n_levels = len(np.unique(grid.cells[:, j].view(np.int64)))
        wordy[j] = n_levels > 10 and too_varied(n_levels, len(grid.cells))
    return wordy


def _class_sizes(grid: Grid, label_row: int) -> np.ndarray:
    """For each column, how many have its class: 0 if it has none."""
    name, *classes = grid.words.texts(grid.cells[label_row])
    counts = Counter(text for text in classes if not is_missing(text) and text != name)
    return np.array([0, *(counts[text] for text in classes)])
