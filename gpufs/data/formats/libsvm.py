"""libsvm's sparse text, through scikit-learn. Features are named by their index in the file."""

import io
from pathlib import Path

from sklearn.datasets import load_svmlight_file

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.formats.arrays import dense
from gpufs.data.formats.files import open_text
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with open_text(path) as file:
        X, y = load_svmlight_file(io.BytesIO(file.read().encode()), zero_based=True)
    if not X.nnz:
        raise InputError("No line has an index:value pair, so this is not a libsvm table.")
    first = min(1, int(X.indices.min()))
    check_size(X.shape[0], X.shape[1] - first, copies=1 + 40 / X.shape[0])  # with the names
    return Contents(
        dense(X[:, first:]),
        [f"feature_{j}" for j in range(first, X.shape[1])],
        annotations=[Annotation("class", [number_text(value) for value in y.tolist()])],
        label="class",
        typed=True,
    )
