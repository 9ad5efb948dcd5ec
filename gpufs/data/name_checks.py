"""Feature and sample names, checked for repeats and damage."""

import re
from typing import Any

import numpy as np

from gpufs.data.wording import counted, listing
from gpufs.errors import InputError, warn
from gpufs.names import make_unique, numbered, repeated

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)"
_DATE = re.compile(
    rf"^(?:\d\d?[-. ]{_MONTH}(?:-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d(?: 00:00:00)?"
    r"|\d\d?/\d\d?/\d{4})$",
    re.IGNORECASE,
)


def _as_text(names: Any, stem: str, n: int) -> list[str]:
    if names is None:
        return numbered(stem, n)
    text = [str(name) or f"{stem}_{i}" for i, name in enumerate(names, 1)]
    if len(text) != n:
        raise InputError(f"There are {len(text)} {stem} names for {n} {stem}s. Give one for each.")
    return text


def checked_feature_names(names: Any, n: int) -> np.ndarray:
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
        text = make_unique(text)
    return np.array(text, dtype=object)


def checked_sample_names(names: Any, n: int) -> np.ndarray:
    text = _as_text(names, "sample", n)
    if twice := repeated(text):
        raise InputError(f"Sample names are repeated: {listing(twice)}. Give each its own.")
    return np.array(text, dtype=object)
