"""Joining a sample sheet to the samples, by id."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.infer.identifiers import all_differ
from gpufs.data.request import COLUMNS
from gpufs.data.spelling import LABEL_NAMES, SAMPLE_ID, counts_rows, fold
from gpufs.errors import InputError, warn
from gpufs.names import repeated
from gpufs.phrases import counted, listing, shown


class Match(NamedTuple):
    """The samples' ids, the sheet's column of ids, and the two in the form that is compared."""

    score: int
    ids: list[str]
    column: Annotation
    keys: list[str]
    sheet_keys: list[str]

    @property
    def is_named_as_id(self) -> bool:
        return bool(SAMPLE_ID.fullmatch(fold(self.column.name)))

    def order(self) -> tuple[int, ...]:
        """Each sample's row in the sheet."""
        places = {key: i for i, key in enumerate(self.sheet_keys)}
        return tuple(places[key] for key in self.keys)


def _as_r_name(text: str) -> str:
    """What R's read.table makes of a column name: X007 for 007, and TCGA.A1 for TCGA-A1."""
    return re.sub(r"[^\w.]", ".", f"X{text}" if text[:1].isdigit() else text)


def _matches(ids: list[str], columns: list[Annotation]) -> Iterator[Match]:
    """For each column, the best of the spellings that keep different ids apart."""
    exact, folded = set(ids), [fold(text) for text in ids]
    loose = set(folded)
    for column in columns:
        ways = [(ids, exact, column.texts), (ids, exact, list(map(_as_r_name, column.texts)))]
        if len(loose) == len(exact):
            ways.append((folded, loose, list(map(fold, column.texts))))
        n_distinct = len(set(column.texts))
        found = [
            Match(len(known & set(sheet_keys) - {""}), ids, column, keys, sheet_keys)
            for keys, known, sheet_keys in ways
            if len(set(sheet_keys)) == n_distinct
        ]
        yield max(found, key=lambda match: match.score)


def _id_lists(contents: Contents) -> list[list[str]]:
    """The samples' names, and each other annotation that could identify them."""
    own = contents.sample_ids()
    others = [
        texts
        for name, texts in contents.annotations
        if texts != own and (all_differ(texts) or not name or SAMPLE_ID.fullmatch(fold(name)))
    ]
    return [own, *others]


def best_match(contents: Contents, sheet: Sheet) -> Match | None:
    """The column of the sheet that shares the most ids with the samples."""
    # R and pandas write row numbers under an empty name. To join on them is to join by position.
    columns = [
        column
        for column in sheet.columns
        if fold(column.name) not in ("", "x", "unnamed: 0") or not counts_rows(column.texts)
    ]
    matches = [match for ids in _id_lists(contents) for match in _matches(ids, columns)]
    # Ids of 1, 2, 3, ... match by chance too easily, so they are the last resort.
    telling = [match for match in matches if match.score and not counts_rows(match.ids)]
    matches = telling or [m for m in matches if m.column is columns[0] or m.is_named_as_id]
    top = max((match.score for match in matches), default=0)
    best = [match for match in matches if match.score == top > 0]
    best = [match for match in best if match.is_named_as_id] or best
    if len(best) > 1 and top == len(contents.rows) and len({match.order() for match in best}) > 1:
        raise InputError(
            f"Several columns of {sheet.name} could be the sample ids, and they disagree: "
            f"{listing(dict.fromkeys(m.column.name for m in best))}. Keep one of them."
        )
    return best[0] if best else None


def no_match(sheet: Sheet, readings: list[Contents]) -> InputError:
    """`readings` are the ways in which the table was tried."""
    has = " and ".join(listing(way.sample_names[:3]) for way in readings if way.sample_names)
    ids = max(sheet.columns, key=lambda column: len(set(column.texts))).texts
    advice = (
        f"the table has {has}. Spell the ids alike in both"
        if has
        else "the table has no ids. Add some, or call its samples sample_1, sample_2, ... in "
        "the sheet"
    )
    return InputError(
        f"No id of {sheet.name} is in the table: it has {listing(ids[:3])}; {advice}."
    )


def add_sheet(contents: Contents, sheet: Sheet | None, dropped: list[str]) -> list[Annotation]:
    """Put the sheet's columns, in the samples' order, ahead of the annotations, and return them."""
    if sheet is None:
        return []
    added = _by_position(contents, sheet) if sheet.by_position else _by_id(contents, sheet, dropped)
    contents.annotations = added + contents.annotations
    return added


def _by_position(contents: Contents, sheet: Sheet) -> list[Annotation]:
    if len(sheet) != len(contents.rows):
        raise InputError(
            f"{sheet.name} has {len(sheet)} labels for {len(contents.rows)} samples. "
            "Give the CLS file that belongs to this table."
        )
    contents.notes.append(f"Labels from {sheet.name}, in the order of the samples.")
    return sheet.columns


def _by_id(contents: Contents, sheet: Sheet, dropped: list[str]) -> list[Annotation]:
    match = best_match(contents, sheet)
    if match is None:
        raise no_match(sheet, [contents])
    _check_each_once(match, sheet)
    _check_same_samples(match, contents, sheet, dropped)
    contents.notes.append(f"Joined to {sheet.name} by its column {shown(match.column.name)}.")
    if contents.sample_names is None or counts_rows(contents.sample_names):
        contents.sample_names = match.ids
    order = match.order()
    return [
        column.take(order)
        for column in sheet.columns
        if column is not match.column or fold(column.name) not in LABEL_NAMES
    ]


def _check_each_once(match: Match, sheet: Sheet) -> None:
    twice = set(repeated(match.sheet_keys)) & set(match.keys) - {""}
    pairs = zip(match.column.texts, match.sheet_keys, strict=True)
    in_sheet = list(dict.fromkeys(text for text, key in pairs if key in twice))
    for where, ids in [("the table", repeated(match.ids)), (sheet.name, in_sheet)]:
        if ids:
            raise InputError(f"Sample ids are repeated in {where}: {listing(ids)}. List each once.")


def _check_same_samples(match: Match, contents: Contents, sheet: Sheet, dropped: list[str]) -> None:
    """Samples that the sheet lacks are an error, and those that only it has are a warning."""
    in_table = {*match.keys, "", *dropped, *map(fold, dropped)}
    extra = _not_among(in_table, match.column.texts, match.sheet_keys)
    if absent := _not_among(set(match.sheet_keys) - {""}, match.ids, match.keys):
        raise InputError(
            f"{sheet.name} lacks {counted(len(absent), 'sample')} of the table: {listing(absent)}. "
            + (f"Only the sheet has {listing(extra)}. " if extra else "")
            + "Correct the sheet, or leave samples out with drop=."
        )
    if not extra:
        return
    if contents.orientation != COLUMNS and contents.columns[0] in extra:
        raise InputError(
            f"The header starts with the sample {shown(contents.columns[0])}, so it holds "
            "values, not names. Add a header row."
        )
    note = f"{sheet.name} has {counted(len(extra), 'sample')} not used here: {listing(extra)}."
    contents.notes.append(note)
    warn(note)


def _not_among(known: set[str], ids: list[str], keys: list[str]) -> list[str]:
    return [text for text, key in zip(ids, keys, strict=True) if key not in known]
