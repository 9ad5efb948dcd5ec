"""NumPy's .npz, and the sparse matrices that SciPy saves in it. Nothing is unpickled."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from gpufs.data.contents import Contents, Sheet
from gpufs.data.formats.arrays import from_variables
from gpufs.data.request import Request
from gpufs.errors import InputError
from gpufs.phrases import shown


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with archive.open(member) as file:
                old = npy.read_magic(file) == (1, 0)
                header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                shapes[name], _, dtype = header(file)
            if dtype.hasobject:
                raise InputError(
                    f"{shown(name)} holds pickled objects, which could run code, so gpufs never "
                    "opens them. Save it after .astype(str) or .astype(float)."
                )
    with np.load(path, allow_pickle=False) as saved:
        if {"format", "shape", "data"} <= set(shapes):
            from scipy.sparse import load_npz

            shapes = {"X": tuple(saved["shape"].tolist())}
            return from_variables(shapes, lambda _: load_npz(path), request, sheet)
        return from_variables(shapes, saved.__getitem__, request, sheet)
