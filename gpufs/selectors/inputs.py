"""What users hand to a selector, checked and put on the device where it lives."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from gpufs.backend import device_of, to_host
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.data import encode_frame, encode_labels
from gpufs.data.encoding import column_mask
from gpufs.data.limits import check_size
from gpufs.data.pairing import check_same_order
from gpufs.errors import InputError, warn
from gpufs.phrases import shown

MOST_DRAWS = 2**24  # in one resample


def on_host(X: Any) -> bool:
    return device_of(X).name == "cpu"


def as_table(X: Any, categorical: Any) -> Table:
    device = device_of(X)
    xp, frame = device.xp, X if isinstance(X, pd.DataFrame) else None
    if not on_host(X):
        if X.ndim != 2 or 0 in X.shape:
            raise InputError(f"X has shape {X.shape}. Give a table of samples by features.")
        values = xp.reshape(xp.reshape(xp.astype(X, xp.float64, copy=False), (-1,)), X.shape)
    else:
        if frame is not None:
            X, categorical = encode_frame(frame, categorical)
        elif issparse(X):
            check_size(*X.shape)
            X = X.toarray()
        elif np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(float), np.nan)
        elif _holds_words(X):
            X, categorical = encode_frame(pd.DataFrame(X), categorical)
        if not (type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size):
            X = check_array(X, dtype=np.float64, order="C", ensure_all_finite=False)
        values = device.put(X)
    table = Table.encode(device, values, column_mask(categorical, range(values.shape[1])))
    suspect = table.n_indicators or np.isinf(table.largest).any()  # codes would hide an infinity
    if suspect and xp.any(infinite := xp.isinf(values)):
        i, j = np.argwhere(device.get(infinite))[0]
        sample, feature = (i, j) if frame is None else (frame.index[i], frame.columns[j])
        raise InputError(
            f"Sample {shown(sample)} has an infinite value for feature {shown(feature)}. "
            "Correct that cell, or make it NaN."
        )
    return table


def _holds_words(X: Any) -> bool:
    if not isinstance(X, np.ndarray) or X.ndim != 2:
        return False
    return X.dtype.kind == "U" or (X.dtype == object and any(isinstance(x, str) for x in X.flat))


def _host_labels(y: Any) -> Any:
    """A list stays one, so that a NaN among words is not spelled out as a word."""
    return y if y is None or isinstance(y, list | tuple | pd.Series) else to_host(y)


def as_labels(X: Any, y: Any, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each sample's code."""
    if y is None:
        raise InputError("A selector requires y to be passed, but the target y is None.")
    check_same_order(X, y, "y")
    indexed = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)
    if indexed and len(X) == len(y) and not X.index.equals(y.index):
        warn("X and y have different indexes. Their rows are paired by position, not by index.")
    y = _host_labels(y)
    y = y if np.ndim(y) == 1 else column_or_1d(y, warn=True)
    check_consistent_length(np.empty(n_samples), y)
    return encode_labels(y)


def as_resamples(X: Any, y: Any, counts: Any, n_samples: int) -> Resamples:
    """`y` is one row of labels for all resamples, or one row for each."""
    counts = to_host(counts)
    if counts.ndim != 2 or counts.shape[1] != n_samples or not len(counts):
        raise InputError(
            f"counts has shape {counts.shape}. Give (n_resamples, {n_samples}): how often each "
            "resample draws each sample."
        )
    if counts.dtype.kind not in "biuf" or not np.all((counts >= 0) & (counts == np.round(counts))):
        raise InputError("counts must be whole numbers, 0 or more.")
    draws = counts.sum(axis=1, dtype=float)
    if not draws.all():
        raise InputError(f"Resample {np.argmin(draws)} draws no sample. Give each at least one.")
    if draws.max() > MOST_DRAWS:
        raise InputError(f"Resample {np.argmax(draws)} has more than {MOST_DRAWS:,} draws.")
    y = _host_labels(y) if not isinstance(y, pd.DataFrame) else y
    if np.ndim(y) == 2 and np.shape(y) != (n_samples, 1):
        if np.shape(y) != counts.shape:
            raise InputError(f"y has shape {np.shape(y)}. Give ({n_samples},) or {counts.shape}.")
        classes, codes = encode_labels(to_host(y).ravel())
        return Resamples.of_classes(counts, codes.reshape(counts.shape), len(classes))
    classes, codes = as_labels(X, y, n_samples)
    return Resamples.of_classes(counts, codes, len(classes))
