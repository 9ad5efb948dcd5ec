"""Feature and sample names: made unique, and checked for damage."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpufs.data.wording import counted, listing
from gpufs.errors import InputError, warn

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
_DATE = re.compile(
    rf"^(?:\d\d?[-. ]{_MONTH}(?:-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d(?: 00:00:00)?"
    r"|\d\d?/\d\d?/\d{4})$",
    re.IGNORECASE,
)


def numbered(stem: str, n: int) -> np.ndarray:
    return np.array([f"{stem}_{i}" for i in range(1, n + 1)], dtype=object)


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, n in Counter(names).items() if n > 1]


def make_unique(names: Iterable[str]) -> np.ndarray:
    """The names, with _2, _3, ... after each one that has been used before."""
    names = list(names)
    taken = set(names)
    last: dict[str, int] = {}
    for i, name in enumerate(names):
        if name not in last:
            last[name] = 1
            continue
        while names[i] in taken:
            last[name] += 1
            names[i] = f"{name}_{last[name]}"
        taken.add(names[i])
    return np.array(names, dtype=object)


def _as_text(names: Any, stem: str, n: int) -> list[str]:
    text = [str(name) or f"{stem}_{i}" for i, name in enumerate(names, 1)]
    if len(text) != n:
        raise InputError(f"There are {len(text)} {stem} names for {n} {stem}s. Give one for each.")
    return text


def checked_feature_names(names: Any, n: int) -> np.ndarray:
    if names is None:
        return numbered("feature", n)
    text = _as_text(names, "feature", n)
    if dates := list(filter(_DATE.match, text)):
        warn(
            f"Some feature names look like dates: {listing(dates)}. A spreadsheet may have "
            "damaged gene symbols such as MARCH1 or SEPT2. They are kept as they are."
        )
    if twice := repeated(text):
        warn(
            f"Found {counted(len(twice), 'repeated feature name')}: {listing(twice, 5)}. "
            "All are kept, with _2, _3, ... after the later ones."
        )
        return make_unique(text)
    return np.array(text, dtype=object)


def checked_sample_names(names: Any, n: int) -> np.ndarray:
    if names is None:
        return numbered("sample", n)
    text = _as_text(names, "sample", n)
    if twice := repeated(text):
        raise InputError(f"Sample names are repeated: {listing(twice)}. Give each its own.")
    return np.array(text, dtype=object)
