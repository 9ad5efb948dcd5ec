"""Labels, groups and batches that are given in memory: one value for each sample."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data.wording import counted, listing
from gpufs.errors import InputError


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
