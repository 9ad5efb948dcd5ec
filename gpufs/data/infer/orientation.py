"""Whether a table's samples are its rows or its columns."""

import math
import re
from collections.abc import Callable

import numpy as np

from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.infer import labels
from gpufs.data.infer.feature_annotations import annotation_columns, feature_ids, name_features
from gpufs.data.infer.identifiers import set_ids_aside
from gpufs.data.infer.joining import best_match, no_match
from gpufs.data.infer.outcomes.mistaken import other_outcomes
from gpufs.data.request import COLUMNS, ROWS, SET_ORIENTATION, Request
from gpufs.data.spelling import FEATURE_ID, SYMBOL, fold
from gpufs.errors import InputError, unknown
from gpufs.names import numbered, repeated
from gpufs.phrases import listing, shown

# The tallies that HTSeq and STAR write among the genes.
_TALLY = re.compile(
    r"__(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)"
)


def orient(grid: Grid, request: Request, sheet: Sheet | None) -> Contents:
    """Read the table both ways, and take the way that has the sheet's ids or the label."""
    if request.orientation == ROWS:
        return _samples_in_rows(grid, request, sheet)
    across = _samples_in_columns(grid, request, sheet)
    if request.orientation == COLUMNS:
        return across
    only_across = not _in_header(grid, request) and request.label != labels.PREFIX
    if sheet is None and only_across and _labels(across, request):
        return across
    both = [_samples_in_rows(grid, request, sheet), across]
    return _by_label(grid, both, request) if sheet is None else _by_sheet(both, sheet)


def _by_label(grid: Grid, both: list[Contents], request: Request) -> Contents:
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
    if found[0] is both[0] and not request.names_outcome and about_genes and 0 in both[0].aside:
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
            raise no_match(sheet, both[::-1])
    if scores[0] == scores[1]:
        raise InputError(
            f"{sheet.name} has {len(sheet)} samples, and fits the table's {len(both[0].rows)} "
            f"rows no better than its {len(both[1].rows)} columns. Check it, or set "
            f"{SET_ORIENTATION}."
        )
    return both[int(np.argmax(scores))]


def _no_label(grid: Grid, both: list[Contents], request: Request) -> InputError:
    numbers = [grid.words.notation.number(name) for name in grid.header]
    n_decimals = sum(n is not None and not math.isnan(n) and not n.is_integer() for n in numbers)
    if 2 * n_decimals >= len(numbers):
        return InputError(
            "The first row holds values, not names. Add a header row, with class above the label."
        )
    if request.measured:
        role, name = next(iter(request.measured.items()))
        advice = "If it is in a sample sheet, give that as samples=."
        return unknown(role, name, grid.header + both[1].columns, advice)
    offers = [
        f"{where} {text}"
        for where, contents in zip(("columns:", "rows:"), both, strict=True)
        if (text := labels.candidates(contents))
    ]
    other = other_outcomes(both[0]) or other_outcomes(both[1])
    if offers:
        lead = f"{other} For classes, set" if other else "Set"
        advice = f"{lead} label= to one of the {'; or of the '.join(offers)}."
    else:
        advice = other or (
            f"{labels.NAME_THE_OUTCOME}. Either tells where the samples are, as does "
            f"{SET_ORIENTATION}."
        )
    if request.label is None:
        return InputError(f"No row or column is named class or label. {advice}")
    return unknown("label", request.label, grid.header + both[1].columns, advice)


def as_it_stands(grid: Grid) -> Contents:
    """The table with its rows as the samples."""
    return Contents(
        grid.cells,
        grid.header,
        words=grid.words,
        nominal=grid.nominal,
        exact_levels=True,
        notes=list(grid.notes),
        aside=_padding(grid),
    )


def _samples_in_rows(grid: Grid, request: Request, sheet: Sheet | None) -> Contents:
    contents = as_it_stands(grid)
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
    contents = turned(grid, annotation_columns(grid, request, sheet), request)
    set_ids_aside(contents, request)
    return contents


def turned(
    grid: Grid,
    is_about: np.ndarray,
    request: Request,
    choose_ids: Callable[[list[Annotation]], Annotation | None] = feature_ids,
) -> Contents:
    """The table with its columns as the samples, bar those that are about the features."""
    padding = _padding(grid)
    about = [grid.column(j) for j in np.flatnonzero(is_about).tolist() if j not in padding]
    ids = choose_ids(about)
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
    tallies = [j for j, name in enumerate(names) if "_" in name and _TALLY.fullmatch(name)]
    if tallies := [j for j in tallies if not request.keeps(names[j])]:
        contents.aside.update(tallies)
        contents.notes.append(f"Set aside as tallies: {listing(names[j] for j in tallies)}.")
    return contents
