"""Checks on what a table comes with: its names, and a label, group or batch for each sample."""

import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gpufs.errors import InputError, warn
from gpufs.names import make_unique, numbered, repeated
from gpufs.phrases import counted, listing, shown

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


def check_finite(X: np.ndarray, sample_names: Any, feature_names: Any) -> None:
    if (infinite := np.isinf(X)).any():
        i, j = np.unravel_index(np.argmax(infinite), infinite.shape)
        raise InputError(
            f"Sample {shown(sample_names[i])} has an infinite value for feature "
            f"{shown(feature_names[j])}. Correct that cell, or leave it empty."
        )


def as_vector(values: Any, what: str) -> np.ndarray:
    """One value for each sample, with a NumPy type of its own where they all share one."""
    vector = np.asarray(values)
    if vector.dtype.kind == "U" and not isinstance(values, np.ndarray):
        vector = np.asarray(values, dtype=object)  # or NumPy would spell a NaN as "nan"
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"The {what} have shape {vector.shape}. Give one for each sample.")
    if vector.dtype == object and not pd.isna(vector).any():
        numbers = all(isinstance(value, Real | np.bool_) for value in vector)
        return np.array(vector.tolist()) if numbers else vector.astype(str)
    return vector


def check_present(values: np.ndarray, what: str, sample_names: Any = None) -> None:
    absent = values == "" if values.dtype.kind == "U" else pd.isna(values)
    if absent.any():
        rows = np.flatnonzero(absent)
        where = f"row {listing(rows)}" if sample_names is None else listing(sample_names[rows])
        raise InputError(
            f"The {what} is missing for {counted(len(rows), 'sample')}: {where}. "
            "Fill it in, or leave such samples out."
        )


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them as int32."""
    y = as_vector(y, "labels")
    check_present(y, "label")
    classes, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            f"The labels hold only one class ({listing(classes)}). At least two are needed."
        )
    mostly_distinct = len(classes) > max(10, len(y) / 2)
    if y.dtype.kind in "fiu":
        whole = bool(np.all(np.isfinite(classes) & (classes == np.round(classes))))
        if not whole or mostly_distinct or (len(classes) > 20 and sizes.min() == 1):
            raise InputError(
                f"The label is continuous ({len(classes)} values from {classes[0]:g} to "
                f"{classes[-1]:g}), and gpufs needs classes. Choose another label, or group "
                "the values into named classes."
            )
    elif mostly_distinct and len(classes) == len(y):
        raise InputError(
            f"The label differs in every sample ({listing(classes, 3)}), so it holds names, not "
            "classes. Choose another label."
        )
    return classes, codes.astype(np.int32)
