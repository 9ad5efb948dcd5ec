"""MATLAB files: up to version 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import math
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from gpufs.data.contents import Contents, Sheet
from gpufs.data.formats.arrays import from_variables
from gpufs.data.formats.files import optional
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.errors import InputError

_PLAIN = {"double", "single", "logical", "sparse", "char", "cell"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with path.open("rb") as file:
        version, _ = io.matlab.matfile_version(file)
    return (_read_plain if version < 2 else _read_hdf5)(path, request, sheet)


def _read_plain(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    @cache
    def get(name: str) -> Any:
        with warnings.catch_warnings():
            # Either sparse type will do, and SciPy 1.14 has no argument to choose one.
            warnings.filterwarnings("ignore", "(?s).*spmatrix", DeprecationWarning)
            return io.loadmat(path, variable_names=[name])[name]

    shapes = _some({name: shape for name, shape, kind in io.whosmat(path) if kind in _PLAIN})
    last, shape = list(shapes.items())[-1]
    check_size(math.prod(shape[:1]), math.prod(shape[1:]))
    get(last)  # listing the variables does not show a truncation, but this does
    return from_variables(shapes, get, request, sheet)


def _read_hdf5(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with optional("h5py").File(path, "r") as file:
        shapes = {
            name: _shape(node)
            for name, node in file.items()
            if _class(node) in _PLAIN and not node.attrs.get("MATLAB_empty")
        }
        return from_variables(_some(shapes), lambda name: _value(file[name]), request, sheet)


def _some(shapes: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
    if not shapes:
        raise InputError(
            "It holds no plain matrix, only structs, tables or nothing. Save the values as X "
            "and the labels as Y."
        )
    return shapes


def _class(node: Any) -> str:
    kind = node.attrs.get("MATLAB_class", "" if hasattr(node, "keys") else "double")
    return kind.decode() if isinstance(kind, bytes) else kind


def _shape(node: Any) -> tuple[int, ...]:
    """MATLAB stores columns first, so HDF5 shows every array transposed."""
    if "MATLAB_sparse" in node.attrs:
        return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
    return node.shape[-1:] if _class(node) == "char" else node.shape[::-1]


def _value(node: Any, depth: int = 0) -> Any:
    if "MATLAB_sparse" in node.attrs:
        if "data" not in node:
            return sparse.csc_array(_shape(node))
        parts = node["data"][()], node["ir"][()].astype(int), node["jc"][()].astype(int)
        return sparse.csc_array(parts, shape=_shape(node))
    if node.attrs.get("MATLAB_empty"):
        return np.array([])
    values = node[()].T
    if _class(node) == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in values])
    if _class(node) == "cell" and not depth:
        cells = np.empty(values.size, dtype=object)
        for i, reference in enumerate(values.ravel()):
            cells[i] = _value(node.file[reference], depth=1)
        return cells
    return values
