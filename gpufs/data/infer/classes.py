"""The text of a label, a group or a batch as values, and the choice among classes."""

import math
import re
from collections.abc import Collection

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.notation import NEARLY_A_NUMBER, Notation, is_missing
from gpufs.data.spelling import fold, tidy, usual_spellings
from gpufs.errors import InputError, unknown
from gpufs.phrases import class_counts, counted, listing, shown

ALL_CLASSES = "all"
WHOLE = re.compile(r"(?:0|[-+]?[1-9]\d{0,14})(?:[.,]00?)?")


def _whole(text: str) -> int:
    return int(re.split("[.,]", text)[0])


def class_key(text: str) -> str:
    """What two spellings of one class have in common, as do Tumor and tumor, or 1 and 1.0."""
    return str(_whole(text)) if WHOLE.fullmatch(text) else fold(text)


def clean(column: Annotation, contents: Contents, spared: Collection[str] = ()) -> np.ndarray:
    """Whole numbers as such, and other text in its usual spelling. None marks a missing value.

    `spared` are known to be classes, even if one is spelt as a missing value is.
    """
    texts = [None if is_missing(text) and text not in spared else text for text in column.texts]
    present = [text for text in texts if text is not None]
    if all(map(WHOLE.fullmatch, present)):
        whole = [None if t is None else _whole(t) for t in texts]
        return np.array(whole, dtype=object)
    changes = usual_spellings(present)
    _note_changes(changes, shown(column.name), contents.notes)
    return np.array([None if t is None else changes.get(t, t) for t in texts], dtype=object)


def respelled(values: np.ndarray, what: str, notes: list[str]) -> np.ndarray:
    """Labels, groups or batches that were given in memory, with their text merged as a file's is.

    They keep their type. A word such as NA stays, since nothing else could say that it is meant.
    """
    if values.dtype.kind != "U":
        return values
    texts = [tidy(text) for text in values.tolist()]
    distinct = set(texts) - {""}
    if all(map(WHOLE.fullmatch, distinct)) and len(set(map(_whole, distinct))) < len(distinct):
        changes = {text: class_key(text) for text in sorted(distinct) if text != class_key(text)}
    else:
        changes = usual_spellings(texts)
    _note_changes(changes, f"the {what}s", notes)
    if doubtful := sorted(filter(is_missing, distinct - set(changes))):
        note = f"Took {listing(doubtful)} as a {what}, not as a missing value."
        if note not in notes:
            notes.append(note)
    return np.array([changes.get(text, text) for text in texts])


def _note_changes(changes: dict[str, str], where: str, notes: list[str]) -> None:
    if changes:
        pairs = ", ".join(f"{shown(old)} as {shown(new)}" for old, new in list(changes.items())[:5])
        notes.append(f"In {where}, read {pairs}.")


def as_labels(y: np.ndarray, notation: Notation) -> np.ndarray:
    """Measurements as floats, so that they are refused as continuous. Codes such as 01 stay."""
    if not all(isinstance(value, str) for value in y):
        return y
    numbers = {text: _number(text, notation) for text in dict.fromkeys(y)}
    values = [value for value in numbers.values() if value is not None and not math.isnan(value)]
    if len(values) == len(numbers) and not all(map(str.isdigit, numbers)):
        whole = all(value.is_integer() and abs(value) < 1e15 for value in values)
        return np.array([numbers[text] for text in y], dtype=int if whole else float)
    if len(numbers) == len(y) > 2:
        raise InputError(
            f"The label differs in every sample ({listing(y, 3)}), so it holds names or "
            "measurements, not classes. Choose another label, give a number as target=, or check "
            "orientation=."
        )
    n_measured = sum(bool(NEARLY_A_NUMBER.fullmatch(text)) for text in numbers)
    if n_measured > max(10, len(y) / 2):
        raise InputError(
            f"The label is continuous ({listing(numbers, 3)}). To predict that number, give it "
            "as target=. Otherwise choose another label."
        )
    return y


def _number(text: str, notation: Notation) -> float | None:
    """A label may have decimal commas where the table does not, since it can come from a sheet."""
    value = notation.number(text)
    return Notation(",").number(text) if value is None else value


def in_classes(y: np.ndarray, classes: list[str], contents: Contents) -> np.ndarray:
    """Which samples belong to the classes that were asked for."""
    texts = ["" if value is None else str(value) for value in y]
    levels = sorted(set(texts) - {""})
    wanted = set()
    for name in levels if classes == [ALL_CLASSES] else classes:
        key = class_key(name)
        found = [name] if name in levels else [text for text in levels if fold(text) == key]
        if not found:
            raise unknown("class", name, levels)
        wanted.update(found)
    if len(wanted) < 2:
        raise InputError(f"classes names only {listing(wanted)}. Give at least two classes.")
    keep = np.array([text in wanted for text in texts])
    if not keep.all():
        left = class_counts([text or "no label" for text in texts if text not in wanted])
        contents.notes.append(f"Left out {counted(int((~keep).sum()), 'sample')}: {left}.")
    return keep


def check_labelled(contents: Contents, y: np.ndarray, label: str) -> None:
    absent = [i for i, value in enumerate(y) if value is None]
    if not absent:
        return
    first = contents.cells[contents.rows[0]].copy()
    if absent == [0] and contents.words.resolve(first).any() and np.isnan(first).all():
        advice = "It has no numbers either: if it is a row of units, remove it."
    else:
        advice = "Fill it in, name the classes to keep with classes=, or use drop=."
    names = np.array(contents.sample_names, dtype=object)[absent]
    raise InputError(
        f"The label {shown(label)} is missing for {counted(len(absent), 'sample')}: "
        f"{listing(names)}. {advice}"
    )
