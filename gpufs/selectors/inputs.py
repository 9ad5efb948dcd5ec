"""What users hand to a selector, checked and put on the device where it lives."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from gpufs.backend import device_of, to_host
from gpufs.core.outcome import OUTCOMES, Classes, Numbers, Outcome, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.data import encode_frame
from gpufs.data.checks import as_vector, check_present
from gpufs.data.encoding import column_mask
from gpufs.data.limits import check_size
from gpufs.data.pairing import check_same_order
from gpufs.errors import InputError, warn
from gpufs.phrases import listing, shown

Kinds = tuple[type[Outcome], ...]

EVERY_KIND: Kinds = tuple(OUTCOMES.values())
MOST_DRAWS = 2**24  # in one resample
MANY_CLASSES = 20  # beyond which whole numbers may be a numeric target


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


def outcome_of(y: Any, kinds: Kinds = EVERY_KIND, taker: str = "It") -> Outcome:
    """A scikit-learn `y` as one of the kinds of outcome that `taker` takes.

    An array with the fields event and time is survival. Numbers are a numeric target if they are
    not all whole, or are too many to be classes. Anything else is classes.
    """
    y = as_vector(_host_labels(y), "labels")
    if y.dtype.names:
        kind: type[Outcome] = Survival
    elif Numbers in kinds and (Classes not in kinds or _is_numeric_target(y)):
        kind = Numbers
    else:
        kind = Classes
    if kind not in kinds:
        taken = " or ".join(other.noun for other in kinds)
        found = "has no fields event and time" if kinds == (Survival,) else f"is {kind.noun}"
        raise InputError(f"{taker} takes {taken}, but y {found}.")
    if kind is Survival:
        return _survival(y)
    return _numbers(y) if kind is Numbers else Classes.of(y)


def _is_numeric_target(y: np.ndarray) -> bool:
    if y.dtype.kind not in "fiu":
        return False
    values, sizes = np.unique(y[~np.isnan(y)], return_counts=True)
    if not np.all(np.isfinite(values) & (values == np.round(values))):
        return True
    if len(values) > MANY_CLASSES and (y.dtype.kind == "f" or sizes.min() == 1):
        return True
    return len(values) > max(MANY_CLASSES, len(y)) / 2


def _finite(values: np.ndarray, what: str) -> np.ndarray:
    check_present(values, what)
    if values.dtype.kind not in "biuf":
        raise InputError(f"The {what} must be a number for each sample, not {shown(values[0])}.")
    if (infinite := np.isinf(values)).any():
        raise InputError(f"The {what} is infinite in row {np.argmax(infinite)}.")
    return values


def _numbers(y: np.ndarray) -> Numbers:
    if len(np.unique(_finite(y, "target"))) < 2:
        what = "one sample" if len(y) == 1 else "the same value in every sample"
        raise InputError(f"The target has {what}, so there is nothing to predict.")
    return Numbers.of(y)


def _survival(y: np.ndarray) -> Survival:
    """Fields of other names are read as scikit-survival reads them: a boolean, then the time."""
    names = y.dtype.names or ()
    if {"event", "time"} <= set(names):
        names = ("event", "time")
    elif len(names) != 2 or y.dtype[0].kind != "b":
        raise InputError(f"y has the fields {listing(names)}. Give it the fields event and time.")
    event, time = _finite(y[names[0]], "event"), _finite(y[names[1]], "time")
    if not np.isin(event, (0, 1)).all():
        raise InputError("The event must be true or 1 where it happened, and else false or 0.")
    if (time < 0).any():
        raise InputError(f"The time is negative in row {np.argmax(time < 0)}.")
    if not event.any():
        raise InputError("No sample has the event, so there is nothing to predict.")
    return Survival.of(time, event)


def paired(X: Any, y: Any, n_samples: int) -> np.ndarray:
    """`y` on the host, checked to have one value for each sample of `X`."""
    if y is None:
        raise InputError("A selector requires y to be passed, but the target y is None.")
    check_same_order(X, y, "y")
    indexed = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)
    if indexed and len(X) == len(y) and not X.index.equals(y.index):
        warn("X and y have different indexes. Their rows are paired by position, not by index.")
    y = _host_labels(y)
    y = y if np.ndim(y) == 1 else column_or_1d(y, warn=True)
    check_consistent_length(np.empty(n_samples), y)
    return as_vector(y, "labels")


def as_resamples(
    X: Any, y: Any, counts: Any, n_samples: int, kinds: Kinds, taker: str
) -> Resamples:
    """`y` is one row for all resamples, or one row for each."""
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
        outcome = outcome_of(to_host(y).ravel(), _kinds_of_rows(to_host(y), kinds), taker)
        return Resamples.of(counts, outcome, np.arange(counts.size).reshape(counts.shape))
    return Resamples.of(counts, outcome_of(paired(X, y, n_samples), kinds, taker))


def _kinds_of_rows(y: np.ndarray, kinds: Kinds) -> Kinds:
    """Whole numbers that are a target in one row stay one, although other rows repeat them."""
    return (Numbers,) if Numbers in kinds and _is_numeric_target(y[0]) else kinds
