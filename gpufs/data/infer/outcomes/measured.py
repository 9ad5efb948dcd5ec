"""A target, or times and their events, as checked numbers."""

import re
from collections.abc import Sequence

import numpy as np

from gpufs.data.contents import Annotation
from gpufs.data.infer.columns.sample_column import is_unknown
from gpufs.data.notation import SET_DECIMAL, WITH_MARKS, find_notation
from gpufs.errors import InputError
from gpufs.phrases import counted, listing, shown

Names = Sequence[str] | np.ndarray

_WITH_UNIT = re.compile(r"(.*\d) ?([^\W\d_]+|%)")


def numbers_of(
    column: Annotation, role: str, samples: Names, decimal: str | None = None
) -> np.ndarray:
    """With NaN for unknown. A unit that all the values have, as in "12 months", is left off.

    A sheet may have another decimal mark than its table, so `decimal` holds unless it is denied.
    """
    texts = _without_unit(["" if is_unknown(text) else text for text in column.texts])
    notation = find_notation([texts], ",", given=None, usual=decimal)
    numbers = list(map(notation.number, texts))
    if None not in numbers:
        return np.array(numbers, float)
    i = numbers.index(None)
    if WITH_MARKS.fullmatch(texts[i]):
        remedy = f"Its decimal mark is unclear. {SET_DECIMAL}, or correct that cell."
    elif role == "target" and 2 * numbers.count(None) > len(numbers):
        remedy = "If it holds classes, give it as the label."
    else:
        remedy = "Correct that cell, or leave the sample out."
    raise InputError(
        f"{_subject(role, column.name)} must be a number, but sample {shown(samples[i])} has "
        f"{shown(column.texts[i])}. {remedy}"
    )


def check_range(values: np.ndarray, role: str, name: str | None, samples: Names) -> None:
    """Of a target or a time. NaN passes."""
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{_subject(role, name)} is infinite {_for_samples(infinite, samples)}. Correct it, "
            "or leave such samples out."
        )
    if role == "time" and (negative := values < 0).any():
        raise InputError(
            f"{_subject(role, name)} is negative {_for_samples(negative, samples)}. A time must "
            "be 0 or more: correct it, or leave such samples out."
        )


def check_trainable(values: np.ndarray, role: str, name: str | None, samples: Names) -> None:
    """Of a training table's target, time or event."""
    subject = _subject(role, name)
    if (absent := np.isnan(values)).any():
        raise InputError(
            f"{subject} is missing {_for_samples(absent, samples)}. Fill it in, or leave such "
            "samples out, as drop= does for a file."
        )
    check_range(values, role, name, samples)
    if role == "event" and not values.any():
        raise InputError(
            f"{subject} marks every time as censored. With no events, there is nothing to predict."
        )
    if role != "event" and values.min() == values.max():
        as_classes = " To predict the event alone, give it as the label." if role == "time" else ""
        raise InputError(
            f"{subject} is constant: it is {values[0]:g} in every sample, so there is nothing to "
            f"predict.{as_classes}"
        )


def _without_unit(texts: list[str]) -> list[str]:
    found = {text: _WITH_UNIT.fullmatch(text) for text in texts if text}
    units = {own[2].casefold().removesuffix("s") if own else None for own in found.values()}
    if len(units) > 1:
        return texts
    return [own[1] if (own := found.get(text)) else text for text in texts]


def _subject(role: str, name: str | None) -> str:
    return f"The {role}" if name in (None, role) else f"The {role} {shown(name)}"


def _for_samples(mask: np.ndarray, samples: Names) -> str:
    names = np.array(samples, dtype=object)[mask]
    return f"for {counted(len(names), 'sample')}: {listing(names, 30)}"
