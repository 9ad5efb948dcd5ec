"""Finding the label, and any other column by its name, among a file's columns and annotations."""

import re
from collections import Counter

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.infer.classes import WHOLE
from gpufs.data.infer.identifiers import probe
from gpufs.data.infer.outcomes.mistaken import other_outcomes
from gpufs.data.notation import is_missing
from gpufs.data.spelling import LABEL_NAMES, fold
from gpufs.errors import InputError, unknown
from gpufs.phrases import class_counts, listing, shown

PREFIX = "name_prefix"  # the label for classes that are only in the sample names
NAME_THE_OUTCOME = (
    "Name the outcome with label=, target=, or time= and event=, or give a sample sheet with "
    "samples="
)

_LEADING_WORD = re.compile(r"[^\W\d_]*")
_OFFERED = 8


def could_be(texts: list[str]) -> bool:
    """Whether these values sort the samples into classes."""
    present = [text for text in texts if not is_missing(text)]
    n_levels = len({fold(text) for text in set(present)})
    return 2 <= n_levels < len(present) and n_levels <= max(3, len(present) / 2)


def named(contents: Contents, name: str) -> list[Annotation]:
    found = contents.named(name)
    if not found and name == PREFIX and contents.sample_names:
        words = [(_LEADING_WORD.match(text) or [""])[0] for text in contents.sample_names]
        sizes = Counter(words).values()
        if all(words) and 2 <= len(sizes) <= 20 and min(sizes) > 1:
            return [Annotation(PREFIX, words)]
    return found


def candidates(contents: Contents) -> str:
    """What could be the label, with its class counts."""
    offers = _offers(contents) if len(contents.rows) else []
    parts = [_with_counts(column) for column in offers[:_OFFERED]]
    if rest := offers[_OFFERED:]:
        parts.append(listing(column.name for column in rest))
    return ", ".join(parts)


def _offers(contents: Contents) -> list[Annotation]:
    """Columns of words, the fewest classes first, and then columns of a few whole numbers."""
    columns = contents.kept_columns()
    text, _ = probe(contents.cells, contents.rows, contents.words)
    wordy = text.sum(axis=0) > len(text) / 2
    worded = contents.annotations + [contents.column(j) for j in _ends(columns[wordy[columns]])]
    offers = [column for column in worded if could_be(column.texts)]
    offers.sort(key=lambda column: len(set(column.texts)))
    offers += named(contents, PREFIX)
    numeric = [contents.column(j) for j in _ends(columns) if not wordy[j]]
    coded = [column for column in numeric if _holds_codes(column.texts)]
    is_table_of_counts = len(coded) > 5 and len(columns) > 40
    return offers if is_table_of_counts else offers + coded[::-1]


def _ends(columns: np.ndarray) -> np.ndarray:
    """A label is near one end of a wide table."""
    return np.union1d(columns[:20], columns[-20:])


def _holds_codes(texts: list[str]) -> bool:
    levels = set(texts) - {""}
    return len(levels) <= 10 and all(map(WHOLE.fullmatch, levels)) and could_be(texts)


def _with_counts(column: Annotation) -> str:
    present = [text for text in column.texts if not is_missing(text)]
    limit = 6 if len(set(column.texts)) <= 6 else 2
    return f"{shown(column.name)} ({class_counts(present, limit)})"


def default_label(contents: Contents, from_sheet: list[Annotation]) -> str:
    """The sheet's class column, else the format's own class, else the table's class column."""
    names = [column.name for column in from_sheet if fold(column.name) in LABEL_NAMES]
    if not names and contents.label is not None:
        return contents.label
    names = names or [column.name for name in LABEL_NAMES for column in contents.named(name)]
    names = list(dict.fromkeys(names))
    if len(names) > 1:
        names = [name for name in names if could_be(contents.named(name)[0].texts)] or names
    if len(names) == 1:
        return names[0]
    other = other_outcomes(contents)
    if offers := candidates(contents):
        advice = f"{other} For classes, set" if other else "Set"
        raise InputError(
            f"It is not clear which is the label. {advice} label= to one of: {offers}."
        )
    raise InputError(f"There is no label. {other or f'{NAME_THE_OUTCOME}.'}")


def take(contents: Contents, name: str, role: str) -> Annotation:
    """The one annotation or column of this name. It is no longer a feature."""
    found = named(contents, name)
    if not found:
        known = [annotation.name for annotation in contents.annotations] + contents.columns
        offers = candidates(contents) if role == "label" else ""
        advice = f"Set label= to one of: {offers}." if offers else ""
        raise unknown(role, name, filter(None, known), advice)
    if len({tuple(map(fold, column.texts)) for column in found}) > 1:
        raise InputError(
            f"There are {len(found)} columns named {shown(name)}, and they differ. "
            f"Rename all but the {role}."
        )
    for j in contents.lookup.find(name):
        if contents.columns[j] == found[0].name or len(found) > 1:
            contents.aside.add(j)
    contents.annotations.append(found[0])  # the groups may be the batches too
    return found[0]
