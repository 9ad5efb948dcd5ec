"""Joining a sample sheet to the samples, by id."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.identifiers import all_differ
from gpufs.data.request import COLUMNS
from gpufs.data.spelling import LABEL_NAMES, SAMPLE_ID, counts_rows, fold
from gpufs.data.wording import counted, listing, shown
from gpufs.errors import InputError, warn
from gpufs.names import numbered, repeated


class Match(NamedTuple):
    """The samples' ids, the sheet's column of ids, and the two in the form that is compared."""

    score: int
    ids: list[str]
    column: Annotation
    keys: list[str]
    sheet_keys: list[str]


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


def best_match(contents: Contents, sheet: Sheet) -> Match | None:
    """The column of the sheet that shares the most ids with the samples."""
    own = contents.sample_names or numbered("sample", len(contents.rows))
    choices = [own]
    choices += [
        texts
        for name, texts in contents.annotations
        if texts != own and (all_differ(texts) or not name or SAMPLE_ID.fullmatch(fold(name)))
    ]
    # R and pandas write row numbers under an empty name. To join on them is to join by position.
    columns = [
        column
        for column in sheet.columns
        if fold(column.name) not in ("", "x", "unnamed: 0") or not counts_rows(column.texts)
    ]
    matches = [match for ids in choices for match in _matches(ids, columns)]
    # Ids of 1, 2, 3, ... match by chance too easily, so they are the last resort.
    matches = [m for m in matches if m.score and not counts_rows(m.ids)] or [
        m for m in matches if m.column is columns[0] or SAMPLE_ID.fullmatch(fold(m.column.name))
    ]
    top = max((match.score for match in matches), default=0)
    best = [match for match in matches if match.score == top > 0]
    best = [m for m in best if SAMPLE_ID.fullmatch(fold(m.column.name))] or best
    if len(best) > 1 and top == len(own) and len({_pairing(match) for match in best}) > 1:
        raise InputError(
            f"Several columns of {sheet.name} could be the sample ids, and they disagree: "
            f"{listing(dict.fromkeys(m.column.name for m in best))}. Keep one of them."
        )
    return best[0] if best else None


def _pairing(match: Match) -> tuple[int, ...]:
    places = {key: i for i, key in enumerate(match.sheet_keys)}
    return tuple(places[key] for key in match.keys)


def no_match(sheet: Sheet, examples: list[list[str]]) -> InputError:
    has = " and ".join(listing(names) for names in examples if names)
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


def join(contents: Contents, sheet: Sheet, dropped: list[str]) -> list[Annotation]:
    """The sheet's columns, in the order of the samples."""
    if sheet.by_position:
        if len(sheet) != len(contents.rows):
            raise InputError(
                f"{sheet.name} has {len(sheet)} labels for {len(contents.rows)} samples. "
                "Give the CLS file that belongs to this table."
            )
        contents.notes.append(f"Labels from {sheet.name}, in the order of the samples.")
        return sheet.columns
    match = best_match(contents, sheet)
    if match is None:
        raise no_match(sheet, [(contents.sample_names or [])[:3]])
    keys, sheet_keys = set(match.keys), set(match.sheet_keys)
    in_sheet = list(zip(match.column.texts, match.sheet_keys, strict=True))
    twice = set(repeated(match.sheet_keys)) & keys - {""}
    for where, ids in [
        ("the table", repeated(match.ids)),
        (sheet.name, list(dict.fromkeys(text for text, key in in_sheet if key in twice))),
    ]:
        if ids:
            raise InputError(f"Sample ids are repeated in {where}: {listing(ids)}. List each once.")
    known = keys | {"", *dropped, *map(fold, dropped)}
    extra = [text for text, key in in_sheet if key not in known]
    pairs = zip(match.ids, match.keys, strict=True)
    if absent := [text for text, key in pairs if not key or key not in sheet_keys]:
        raise InputError(
            f"{sheet.name} lacks {counted(len(absent), 'sample')} of the table: {listing(absent)}. "
            + (f"Only the sheet has {listing(extra)}. " if extra else "")
            + "Correct the sheet, or leave samples out with drop=."
        )
    if extra:
        if contents.orientation != COLUMNS and contents.columns[0] in extra:
            raise InputError(
                f"The header starts with the sample {shown(contents.columns[0])}, so it holds "
                "values, not names. Add a header row."
            )
        note = f"{sheet.name} has {counted(len(extra), 'sample')} not used here: {listing(extra)}."
        contents.notes.append(note)
        warn(note)
    contents.notes.append(f"Joined to {sheet.name} by its column {shown(match.column.name)}.")
    if contents.sample_names is None or counts_rows(contents.sample_names):
        contents.sample_names = match.ids
    order = _pairing(match)
    return [
        Annotation(column.name, [column.texts[i] for i in order])
        for column in sheet.columns
        if column is not match.column or fold(column.name) not in LABEL_NAMES
    ]
