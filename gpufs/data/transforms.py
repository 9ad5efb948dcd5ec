"""Transforms that look at one sample at a time, and so cannot leak between folds."""

import numpy as np

from gpufs.data.dataset import Dataset
from gpufs.errors import InputError
from gpufs.phrases import shown

FORMULAS = {"log2": "log2(x + 1)", "log_cpm": "log2(counts per million + 1)"}


def transform_in_place(data: Dataset, transform: str) -> None:
    """Apply a transform to the numeric features. Missing cells stay missing."""
    numeric = np.flatnonzero(~data.categorical)
    if not len(numeric):
        raise InputError(f"transform={transform} needs numeric features. Leave it out.")
    for row, sample in zip(data.X, data.sample_names, strict=True):
        values = row[numeric]
        if (negative := values < 0).any():
            j = numeric[np.argmax(negative)]
            raise InputError(
                f"transform={transform} needs values of 0 or more, but sample {shown(sample)} has "
                f"{row[j]:g} for {shown(data.feature_names[j])}. If the values are already "
                "logged or centred, leave the transform out."
            )
        if transform == "log_cpm":
            total = np.nansum(values)
            if not total:
                raise InputError(
                    f"Sample {shown(sample)} has no counts, so it has no counts per million. "
                    "Leave it out with drop=."
                )
            values = values / total * 1e6
        row[numeric] = np.log2(values + 1)
    data.notes.append(f"Transformed to {FORMULAS[transform]}.")
