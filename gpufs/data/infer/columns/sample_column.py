"""A column about the samples, read both as levels and as numbers."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pandas as pd

from gpufs.data.contents import Annotation
from gpufs.data.infer.classes import class_key
from gpufs.data.infer.columns.hints import Hint, hint_of_levels, hint_of_name, sex_of
from gpufs.data.infer.identifiers import DATE
from gpufs.data.notation import is_missing

MANY_LEVELS = 8
SAMPLES_A_DAY = 4  # on average, for dates to be those of runs

_UNKNOWN = re.compile(
    r"(?i)\[?(?:unknown|unk|missing|not[ _](?:available|reported|known|recorded))\]?|'?-+|\."
)
_QUANTITY = re.compile(r"[<>≤≥~]?=? ?([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)\+? ?([a-z%][a-z/. ]*)?")
_IN_YEARS = {"y": 1.0, "m": 1 / 12, "w": 7 / 365.25, "d": 1 / 365.25}
_CODE = re.compile(r".*\d.*|[A-Za-z]")


def is_unknown(text: str) -> bool:
    """Whether this is a missing value, or a word for one such as "not reported"."""
    return is_missing(text) or bool(_UNKNOWN.fullmatch(text))


@dataclass(frozen=True)
class SampleColumn:
    name: str
    codes: np.ndarray  # each sample's place in `levels`, or -1 if it is unknown
    levels: list[str]

    @classmethod
    def of(cls, column: Annotation) -> "SampleColumn":
        """Spellings of one level are merged, and words such as "unknown" are no level."""
        places, texts = pd.factorize(np.array(column.texts, dtype=object))
        known = [text for text in texts if not is_unknown(text)]
        is_sex = len(known) < 10 and hint_of_levels(known) is Hint.SEX
        keys = {text: sex_of(text) if is_sex else class_key(text) for text in known}
        spellings: dict[str, str] = {}
        for text, key in keys.items():
            spellings.setdefault(key, text)
        codes = pd.Index(list(spellings), dtype=object).get_indexer(list(map(keys.get, texts)))
        return cls(column.name, codes[places], list(spellings.values()))

    @property
    def known(self) -> np.ndarray:
        return self.codes >= 0

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.known], minlength=len(self.levels))

    @cached_property
    def hint(self) -> Hint:
        by_name = hint_of_name(self.name)
        if by_name not in (Hint.NONE, Hint.TRAIT, Hint.VAGUE) or not self.levels:
            return by_name
        if self.sizes.mean() >= SAMPLES_A_DAY and all(map(DATE.fullmatch, self.levels)):
            return Hint.RUN
        by_levels = hint_of_levels(self.levels[:50])
        return by_name if by_levels is Hint.NONE else by_levels

    @property
    def has_codes(self) -> bool:
        """Whether its levels are such as B1, 2, C or a date, and not words or a 0/1 flag."""
        return all(map(_CODE.fullmatch, self.levels)) and set(self.levels) != {"0", "1"}

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """Each sample's number or NaN, if it holds numbers. They may be such as "45 years".

        Among many numbers, one or two other texts such as "n.d." stand for unknown ones.
        """
        found = [_QUANTITY.fullmatch(normalize("NFKC", own).casefold()) for own in self.levels]
        quantities = list(filter(None, found))
        n_strays = len(found) - len(quantities)
        if n_strays > (2 if len(quantities) > MANY_LEVELS else 0):
            return None
        values = np.array([float(own[1].replace(",", ".")) for own in quantities])
        is_bounded = any(own[0][0] in "<>≤≥" for own in quantities)
        if is_bounded and len(set(values)) < len(values) <= MANY_LEVELS:
            return None  # <=2 and >2 are two categories
        units = [(own[2] or "")[:1] for own in quantities]
        if len(set(units)) > 1:
            if self.hint is not Hint.AGE or not set(units) <= {"", *_IN_YEARS}:
                return None
            if len(set(units) - {""}) > 1:
                values *= [_IN_YEARS.get(unit, 1) for unit in units]
        by_level = np.full(len(found) + 1, math.nan)  # the last is for the code -1
        by_level[np.flatnonzero(list(map(bool, found)))] = values
        return by_level[self.codes]

    def texts(self) -> np.ndarray:
        """Each sample's level, or NaN."""
        return np.array([*self.levels, math.nan], dtype=object)[self.codes]
