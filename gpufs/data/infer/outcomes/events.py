"""Which values of a column mean that the event happened, and which that the time is censored."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from gpufs.data.infer.classes import class_key
from gpufs.data.infer.columns.hints import words_of
from gpufs.data.infer.columns.sample_column import SampleColumn
from gpufs.errors import InputError, unknown
from gpufs.phrases import class_counts, listing, shown

Coding = dict[str, bool]  # by each value's `class_key`, whether it means the event

_FLAGS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
_DEATH = "dead|death|deceased|died|expired|dod|(?:dead|died) (?:of|from) (?:disease|cancer)"
_RELAPSE = (
    "relapsed?|recurred|recurrence|recurrent|progressed|progression|recurred (?:or )?progressed"
    "|(?:distant )?metastas[ie]s"
)
_HAPPENED = f"{_DEATH}|{_RELAPSE}|event|failed|failure|uncensored"
_EVENT = re.compile(_HAPPENED)
_NO_EVENT = re.compile(
    "alive|living|survived|survivor|censor(?:ed)?|ned|remission|lost to follow ?up"
    f"|(?:no|not|non|without) ?(?:{_HAPPENED})|(?:{_HAPPENED}|disease|tumou?r) ?free"
)
_NUMBERED = re.compile(r"([01]) ?[:=] ?(.+)")  # such as 1:DECEASED
# Under these names, some tables mark the event with a 1, and others its absence.
_EITHER_WAY = re.compile(
    r"\b(?:cens\w*|cnsr|alive|living|surviv(?:ed|or))\b|free(?: status)?$|^survival$"
)


def event_coding(column: SampleColumn, event_values: Collection[str] = ()) -> Coding:
    """`event_values` are those that the user says mean the event. All others are then censored."""
    keys = list(map(class_key, column.levels))
    if not event_values:
        if (coding := _usual_coding(column)) is None:
            raise InputError(
                f"{_unclear(column)} Name it with event_values=, as in event_values="
                f"{shown(max(column.levels))}. Every other value then counts as censored."
            )
        return coding
    for value in event_values:
        if class_key(value) not in keys:
            raise unknown("value in event_values", value, column.levels)
    happened = set(map(class_key, event_values))
    return {key: key in happened for key in keys}


def later_coding(column: SampleColumn, trained: Mapping[str, bool]) -> Coding:
    """Of new samples: the training table's, unless they have values of their own.

    Its words hold even then, but not its numbers: a 1 beside a 2 is not the 1 beside a 0.
    """
    keys = list(map(class_key, column.levels))
    if all(key in trained for key in keys):
        return dict(trained)
    words = {key: value for key, value in trained.items() if not key.isdecimal()}
    others = [level for level, key in zip(column.levels, keys, strict=True) if key not in words]
    if (coding := _usual_coding(SampleColumn(column.name, column.codes, others))) is None:
        as_trained = f"as the training table does ({listing(trained)}), or " if trained else ""
        raise InputError(f"{_unclear(column)} Write it {as_trained}as Event and Censored.")
    return words | coding


def coded(column: SampleColumn, coding: Mapping[str, bool]) -> np.ndarray:
    """(n_samples,): 1 for the event, 0 for a censored time, and NaN for unknown."""
    by_level = [float(coding[class_key(level)]) for level in column.levels]
    return np.array([*by_level, np.nan])[column.codes]


def has_event_words(column: SampleColumn) -> bool:
    """Whether its values are such as Dead and Alive, and not mere flags."""
    are_flags = any(class_key(level) in _FLAGS for level in column.levels)
    return not are_flags and _usual_coding(column) is not None


def _usual_coding(column: SampleColumn) -> Coding | None:
    """None if any value is in doubt."""
    keys = list(map(class_key, column.levels))
    if _EITHER_WAY.search(words_of(column.name)) and any(key in _FLAGS for key in keys):
        return None
    phrases = list(map(words_of, column.levels))
    if all(any(re.fullmatch(kind, own) for own in phrases) for kind in (_DEATH, _RELAPSE)):
        return None  # either may be the one that is timed
    meanings = {key: _meaning(key) for key in keys}
    return None if None in meanings.values() else {key: bool(meanings[key]) for key in keys}


def _meaning(key: str) -> bool | None:
    if key in _FLAGS:
        return _FLAGS[key]
    if numbered := _NUMBERED.fullmatch(key):
        by_number = _FLAGS[numbered[1]]
        return by_number if _meaning(numbered[2]) in (None, by_number) else None
    if _EVENT.fullmatch(words_of(key)):
        return True
    return False if _NO_EVENT.fullmatch(words_of(key)) else None


def _unclear(column: SampleColumn) -> str:
    counts = class_counts(column.texts()[column.known], 6)
    return f"Which value of {shown(column.name)} means that the event happened? It has {counts}."
