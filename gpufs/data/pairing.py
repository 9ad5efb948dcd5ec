"""Pairing what pandas has indexed, such as labels, with a table's samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpufs.errors import InputError
from gpufs.phrases import counted, listing


def paired(values: Any, ids: Sequence[pd.Index], what: str, notes: list[str]) -> Any:
    """`values` in the samples' order. `ids` are the table's index and other lists of its ids.

    Whatever has no index, or shares no id with the table, stays in its own order.
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or not ids:
        return values
    theirs = _as_text(values.index)
    real = [_as_text(own) for own in ids if not _counts_rows(own)]
    if any(own.equals(theirs) for own in real):
        return values
    ours = max(real, key=lambda own: own.isin(theirs).sum(), default=theirs[:0])
    if _counts_rows(values.index) or not ours.isin(theirs).any():
        if ids[0].dtype.kind in "iu" and is_reordered(ids[0], values.index):
            raise InputError(
                f"The table and the {what} have the same row numbers in another order, so it is "
                f"unclear how they pair. To pair them by number, call .sort_index() on both. To "
                f"pair them by position, give the {what} as .to_numpy()."
            )
        return values
    places = _places(ours, theirs, what)
    unused = f", and {len(theirs) - len(set(places))} are not used" * (len(theirs) > len(ours))
    notes.append(f"The {what} are paired with the samples by id{unused}.")
    return values.iloc[places]


def _places(ours: pd.Index, theirs: pd.Index, what: str) -> np.ndarray:
    remedy = f"Correct the index, or give the {what} as .to_numpy() to pair them by position."
    if not theirs.is_unique:
        twice = theirs[theirs.duplicated()].unique()
        raise InputError(
            f"The index of the {what} differs from the table's, and repeats {listing(twice, 5)}. "
            f"{remedy}"
        )
    places = theirs.get_indexer(ours)
    if len(absent := ours[places < 0]):
        raise InputError(
            f"The index of the {what} lacks {counted(len(absent), 'sample')} of the table: "
            f"{listing(absent, 5)}. {remedy}"
        )
    return places


def is_reordered(first: pd.Index, second: pd.Index) -> bool:
    """Whether these hold the same entries in another order."""
    if len(first) != len(second) or first.equals(second):
        return False
    first, second = _as_text(first), _as_text(second)
    return not first.equals(second) and first.sort_values().equals(second.sort_values())


def check_same_order(X: Any, values: Any, what: str) -> None:
    """For scikit-learn, whose later steps would pair by position whatever a selector did."""
    if not (isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame)):
        return
    if X.index.equals(values.index) or _counts_rows(X.index) or _counts_rows(values.index):
        return
    if is_reordered(X.index, values.index):
        raise InputError(
            f"X and {what} have the same ids in another order, and scikit-learn pairs rows by "
            f"position. Give {what}.loc[X.index]."
        )


def _counts_rows(index: pd.Index) -> bool:
    """Whether this is the index that pandas gives by default."""
    return index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def _as_text(index: pd.Index) -> pd.Index:
    return pd.Index([str(entry) for entry in index.tolist()], dtype=object)
