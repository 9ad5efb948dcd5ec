"""Whether a table's samples are its rows or its columns."""

import re
from collections import Counter

import numpy as np

from gpufs.data import labels
from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.identifiers import feature_ids, name_features, probe, set_ids_aside, too_varied
from gpufs.data.joining import best_match, no_match
from gpufs.data.notation import is_missing
from gpufs.data.request import COLUMNS, ROWS, SET_ORIENTATION, Request
from gpufs.data.spelling import FEATURE_ID, SYMBOL, describes_features, fold
from gpufs.data.wording import listing, shown
from gpufs.errors import InputError, unknown
from gpufs.names import numbered, repeated

# The tallies that HTSeq and STAR write among the genes.
_TALLY = re.compile(
    r"__(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)"
)


def orient(grid: Grid, request: Request, sheet: Sheet | None) -> Contents:
    """Read the table both ways, and take the way that has the sheet's ids or the label."""
    ways = {ROWS: _samples_in_rows, COLUMNS: _samples_in_columns}
    if request.orientation:
        return ways[request.orientation](grid, request, sheet)
    if sheet is None and not _in_header(grid, request) and request.label != labels.PREFIX:
        across = _samples_in_columns(grid, request, sheet)
        if _labels(across, request):
            return across
    both = [way(grid, request, sheet) for way in ways.values()]
    if sheet is not None:
        return _by_sheet(both, sheet)
    found = [contents for contents in both if _labels(contents, request)]
    if len(found) == 2:
        found = [c for c in both if any(labels.could_be(a.texts) for a in _labels(c, request))]
        if len(found) != 1:
            raise InputError(
                f"Both a row and a column could be the label, so it is unclear where the "
                f"samples are. Set {SET_ORIENTATION}."
            )
    if not found:
        raise _no_label(grid, both, request)
    corner = fold(grid.header[0])
    about_genes = FEATURE_ID.fullmatch(corner) or SYMBOL.fullmatch(corner)
    if found[0] is both[0] and request.label is None and about_genes and 0 in both[0].aside:
        raise InputError(
            f"The first column, {shown(grid.header[0])}, suggests genes in rows, but the class "
            f"column suggests samples in rows. Set {SET_ORIENTATION}."
        )
    return found[0]


def _in_header(grid: Grid, request: Request) -> bool:
    names = {fold(name) for name in request.label_names}
    return not names.isdisjoint(map(fold, grid.header))


def _labels(contents: Contents, request: Request) -> list[Annotation]:
    return [column for name in request.label_names for column in labels.named(contents, name)]


def _by_sheet(both: list[Contents], sheet: Sheet) -> Contents:
    if sheet.by_position:
        scores = [int(len(contents.rows) == len(sheet)) for contents in both]
    else:
        matches = [best_match(contents, sheet) for contents in both]
        scores = [0 if match is None else match.score for match in matches]
        if not any(scores):
            raise no_match(sheet, [(c.sample_names or [])[:3] for c in reversed(both)])
    if scores[0] == scores[1]:
        raise InputError(
            f"{sheet.name} has {len(sheet)} samples, and fits the table's {len(both[0].rows)} "
            f"rows no better than its {len(both[1].rows)} columns. Check it, or set "
            f"{SET_ORIENTATION}."
        )
    return both[int(np.argmax(scores))]


def _no_label(grid: Grid, both: list[Contents], request: Request) -> InputError:
    numbers = [grid.words.notation.number(name) for name in grid.header]
    if 2 * sum(n is not None and n == n and not n.is_integer() for n in numbers) >= len(numbers):
        return InputError(
            "The first row holds values, not names. Add a header row, with class above the label."
        )
    offers = [
        f"{where} {text}"
        for where, contents in zip(("columns:", "rows:"), both, strict=True)
        if (text := labels.candidates(contents))
    ]
    if request.label is not None:
        start = str(unknown("label", request.label, grid.header + both[1].columns))
        start = start.split(" Choose from")[0]
    else:
        start = "No row or column is named class or label."
    if offers:
        return InputError(f"{start} Set label= to one of the {'; or of the '.join(offers)}.")
    return InputError(
        f"{start} Name the label with label=, or give a sample sheet with samples=. Either "
        f"tells where the samples are, as does {SET_ORIENTATION}."
    )


def _samples_in_rows(grid: Grid, request: Request, sheet: Sheet | None) -> Contents:
    contents = Contents(
        grid.cells, grid.header, words=grid.words, nominal=grid.nominal, notes=list(grid.notes)
    )
    contents.aside = _padding(grid)
    set_ids_aside(contents, request)
    if sheet is not None and contents.sample_names is None:
        # A first column of numbers under any name may be what the sheet refers to.
        first = grid.column(0)
        ids = set(first.texts)
        if len(ids) == len(first.texts) and any(ids <= set(c.texts) for c in sheet.columns):
            contents.sample_names = first.texts
            contents.annotations.append(first)
            contents.aside.add(0)
            contents.notes.append(f"Set aside as sample ids: {shown(first.name)}.")
    return contents


def _padding(grid: Grid) -> set[int]:
    """The columns with neither a name nor a value."""
    unnamed = [j for j, name in enumerate(grid.header) if not name]
    return {j for j in unnamed if not any(grid.column(j).texts)}


def _samples_in_columns(grid: Grid, request: Request, sheet: Sheet | None) -> Contents:
    padding = _padding(grid)
    is_about = _feature_annotations(grid, request, sheet)
    about = [grid.column(j) for j in np.flatnonzero(is_about).tolist() if j not in padding]
    ids = feature_ids(about)
    if ids is None:
        names = numbered("feature", len(grid.cells))
    else:
        names = [own or first for own, first in zip(ids.texts, about[0].texts, strict=True)]
    contents = Contents(
        grid.cells.T,
        names,
        words=grid.words,
        sample_names=grid.header,
        orientation=COLUMNS,
        notes=list(grid.notes),
    )
    is_about[list(padding)] = True
    contents.keep_samples(~is_about)
    if is_about[0] and fold(grid.header[0]) in request.roles and repeated(grid.header):
        contents.annotations.append(Annotation(grid.header[0], contents.sample_names or []))
        contents.sample_names = None
    name_features(contents, about, ids)
    if tallies := [j for j, name in enumerate(names) if "_" in name and _TALLY.fullmatch(name)]:
        contents.aside.update(tallies)
        contents.notes.append(f"Set aside as tallies: {listing(names[j] for j in tallies)}.")
    set_ids_aside(contents, request)
    return contents


def _feature_annotations(grid: Grid, request: Request, sheet: Sheet | None) -> np.ndarray:
    """The columns that describe the genes, if the others are samples."""
    listed = set() if sheet is None else {fold(t) for c in sheet.columns for t in c.texts if t}
    in_sheet = np.array([bool(listed) and fold(name) in listed for name in grid.header])
    named = np.array([describes_features(name) for name in grid.header]) & ~in_sheet
    first = grid.column(0).texts
    folded = [fold(text) for text in first]
    # Words in the first column name the rows, unless it is a sample and the names come last.
    if not (named[-1] and FEATURE_ID.fullmatch(fold(grid.header[-1]))):
        n_words = sum(grid.words.notation.number(text) is None for text in first[:200])
        named[0] |= 2 * n_words >= len(first[:200]) or not request.roles.isdisjoint(folded)

    text, numbers = probe(grid.cells, np.arange(len(grid.cells)), grid.words)
    likely = in_sheet if in_sheet.any() else ~named
    numeric_rows = numbers[:, likely].sum(axis=1) >= np.maximum(1, text[:, likely].sum(axis=1))
    if numeric_rows.any():
        wordy = text[numeric_rows].sum(axis=0) > numbers[numeric_rows].sum(axis=0)
    else:  # a table of words, such as genotypes
        wordy = np.zeros(len(named), dtype=bool)
        for j in np.flatnonzero(text.any(axis=0) & ~named):
            n_levels = len(np.unique(grid.cells[:, j].view(np.int64)))
            wordy[j] = n_levels > 10 and too_varied(n_levels, len(grid.cells))

    # A column with a class is a sample. If others share that class, even its name doesn't count.
    sizes = np.zeros(len(named), dtype=int)
    wanted = {fold(name) for name in request.label_names}
    for i, name in enumerate(first):
        if folded[i] in wanted:
            classes = grid.words.texts(grid.cells[i])
            counts = Counter(text for text in classes if not is_missing(text) and text != name)
            sizes[1:] = [counts[text] for text in classes[1:]]
    named[1:] &= [bool(name) for name in grid.header[1:]]
    return ~in_sheet & ((named & (sizes < 2)) | (wordy & (sizes == 0)))
