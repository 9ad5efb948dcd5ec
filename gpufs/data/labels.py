"""Finding the label, the groups and the batch, and turning their text into values."""

import re
from collections import Counter

import numpy as np

from gpufs.data.contents import Annotation, Contents
from gpufs.data.identifiers import probe
from gpufs.data.notation import NEARLY_A_NUMBER, Notation, is_missing
from gpufs.data.request import Request
from gpufs.data.spelling import LABEL_NAMES, PERSON, fold, usual_spellings
from gpufs.data.wording import class_counts, counted, listing, shown
from gpufs.errors import InputError, unknown

PREFIX = "name_prefix"  # the label for classes that are only in the sample names

_LEADING_WORD = re.compile(r"[^\W\d_]*")
_WHOLE = re.compile(r"(?:0|[-+]?[1-9]\d{0,14})(?:[.,]00?)?")
_OFFERED = 8
_FEWEST_PATIENTS = 5  # with fewer values, "donor" is more likely a kind than a person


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
    if not len(contents.rows):
        return ""
    columns = np.setdiff1d(np.arange(len(contents.columns)), list(contents.aside))
    text, _ = probe(contents.cells, contents.rows, contents.words)
    wordy = text.sum(axis=0) > len(text) / 2
    ends = np.union1d(columns[:20], columns[-20:])
    coded = []
    for j in ends[~wordy[ends]]:
        column = contents.column(j)
        levels = set(column.texts) - {""}
        if len(levels) <= 10 and all(map(_WHOLE.fullmatch, levels)) and could_be(column.texts):
            coded.append(column)
    worded = columns[wordy[columns]]
    offers = contents.annotations + [
        contents.column(j) for j in np.union1d(worded[:20], worded[-20:])
    ]
    offers = [column for column in offers if could_be(column.texts)]
    offers.sort(key=lambda column: len(set(column.texts)))
    offers += named(contents, PREFIX)
    if len(coded) <= 5 or len(columns) <= 40:  # or it is a table of counts
        offers += coded[::-1]
    parts = [
        f"{shown(name)} ({class_counts([t for t in texts if not is_missing(t)], limit)})"
        for name, texts in offers[:_OFFERED]
        for limit in [6 if len(set(texts)) <= 6 else 2]
    ]
    if offers[_OFFERED:]:
        parts.append(listing(column.name for column in offers[_OFFERED:]))
    return ", ".join(parts)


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
    if offers := candidates(contents):
        raise InputError(f"It is not clear which is the label. Set label= to one of: {offers}.")
    raise InputError(
        "There is no label. Name one with label=, or give a sample sheet with samples=."
    )


def default_groups(contents: Contents, request: Request, label: str) -> str | None:
    """A column of patients, some with several samples. To split those would inflate accuracy."""
    unwanted = {fold(name) for name in [*request.drop, *request.categorical, label]}
    for name, texts in contents.annotations:
        if PERSON.fullmatch(fold(name)) and fold(name) not in unwanted:
            known = [fold(text) for text in texts if not is_missing(text)]
            if _FEWEST_PATIENTS <= len(set(known)) < len(known):
                contents.notes.append(
                    f"Samples that share a {shown(name)} are kept together, as groups. To treat "
                    "them as independent, list that column in drop=."
                )
                return name
    return None


def default_batch(contents: Contents, request: Request, label: str) -> str | None:
    """A column named batch. To ignore it would pass a confounded batch off as signal."""
    unwanted = {fold(name) for name in [*request.drop, *request.categorical, label]}
    for name, texts in contents.named("batch") if "batch" not in unwanted else ():
        if could_be(texts):
            contents.notes.append(
                f"Labels are shuffled only within each {shown(name)}. To ignore the batches, list "
                "that column in drop=."
            )
            return name
    return None


def take(contents: Contents, name: str, role: str) -> Annotation:
    """The one annotation or column of this name. It is no longer a feature."""
    found = named(contents, name)
    if not found:
        known = [annotation.name for annotation in contents.annotations] + contents.columns
        error = unknown(role, name, filter(None, known))
        if role == "label" and (offers := candidates(contents)):
            start = str(error).split(" Choose from")[0]
            raise InputError(f"{start} Set label= to one of: {offers}.")
        raise error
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


def clean(column: Annotation, contents: Contents, spared: list[str]) -> np.ndarray:
    """Whole numbers as such, and other text in its usual spelling. None marks a missing value."""
    texts = [None if is_missing(text) and text not in spared else text for text in column.texts]
    present = [text for text in texts if text is not None]
    if all(map(_WHOLE.fullmatch, present)):
        whole = [None if t is None else int(re.split("[.,]", t)[0]) for t in texts]
        return np.array(whole, dtype=object)
    changes = usual_spellings(present)
    if changes:
        pairs = ", ".join(f"{shown(old)} as {shown(new)}" for old, new in list(changes.items())[:5])
        contents.notes.append(f"In {shown(column.name)}, read {pairs}.")
    return np.array([None if t is None else changes.get(t, t) for t in texts], dtype=object)


def as_labels(y: np.ndarray, notation: Notation) -> np.ndarray:
    """Measurements as floats, so that they are refused as continuous. Codes such as 01 stay."""
    if not all(isinstance(value, str) for value in y):
        return y
    numbers = {text: notation.number(text) for text in set(y)}
    numbers = {
        text: Notation(",").number(text) if value is None else value
        for text, value in numbers.items()
    }
    values = [value for value in numbers.values() if value is not None and value == value]
    if len(values) == len(numbers) and not all(map(str.isdigit, numbers)):
        whole = all(value.is_integer() and abs(value) < 1e15 for value in values)
        return np.array([numbers[text] for text in y], dtype=int if whole else float)
    if len(numbers) == len(y) > 2:
        raise InputError(
            f"The label differs in every sample ({listing(y, 3)}), so it holds names or "
            "measurements, not classes. Choose another label, or check orientation=."
        )
    n_measured = sum(bool(NEARLY_A_NUMBER.fullmatch(text)) for text in numbers)
    if n_measured > max(10, len(y) / 2):
        raise InputError(
            f"The label is continuous ({listing(numbers, 3)}), and gpufs needs classes. "
            "Choose another label, or group the values into named classes."
        )
    return y


def in_classes(y: np.ndarray, request: Request, contents: Contents) -> np.ndarray:
    """Which samples belong to the classes that were asked for."""
    texts = ["" if value is None else str(value) for value in y]
    levels = sorted(set(texts) - {""})
    wanted = set()
    for name in request.classes:
        key = str(int(re.split("[.,]", name)[0])) if _WHOLE.fullmatch(name) else fold(name)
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
