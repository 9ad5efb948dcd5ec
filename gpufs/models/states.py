"""Reads a fitted model's arrays. A state may come from a file, so nothing in it is assumed."""

import numpy as np

from gpufs.core.rows import State
from gpufs.errors import InputError

REMEDY = "Fit the model again."


def part(state: State, name: str, *shape: int | None) -> np.ndarray:
    """The array of that name, which must have this shape. None stands for any length."""
    if name not in state:
        raise InputError(f"The model lacks its array {name!r}. {REMEDY}")
    found = np.shape(state[name])
    lengths = zip(shape, found, strict=False)
    if len(found) != len(shape) or any(wanted not in (None, own) for wanted, own in lengths):
        needed = str(shape).replace("None", "any")
        raise InputError(f"The model's array {name!r} has shape {found}, not {needed}. {REMEDY}")
    return np.asarray(state[name])


def index(state: State, name: str, length: int | None, allowed: range) -> np.ndarray:
    """A one-dimensional `part` whose entries are places in something else."""
    places = part(state, name, length)
    if not np.isin(places, np.arange(allowed.start, allowed.stop)).all():
        raise InputError(f"The model's array {name!r} has an entry out of range. {REMEDY}")
    return places.astype(np.int64)


def check_columns(X: np.ndarray, n_columns: int) -> None:
    if X.shape[1:] != (n_columns,):
        raise InputError(
            f"The model takes rows of {n_columns} columns, not an array of shape {X.shape}. "
            "Give it the columns that it was fitted on."
        )
