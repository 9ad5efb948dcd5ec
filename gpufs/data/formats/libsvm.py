"""libsvm's sparse text, through scikit-learn. Features are named by their index in the file."""

import io
import re
from pathlib import Path
from typing import Any

from sklearn.datasets import load_svmlight_file

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.formats.arrays import dense
from gpufs.data.formats.files import open_text
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError, warn

# The start of a line that has no label, or a word for a missing one.
_NO_LABEL = re.compile(r"^[ \t]*(?:(?:\?|NA)(?!\S)|(?=\d+:))", re.MULTILINE)


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with open_text(path) as file:
        text = file.read()
    if request.known is not None:
        text = _NO_LABEL.sub("nan ", text)
    X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    trained = None if request.known is None else request.known.made_up
    if trained is not None:
        first = _fit_to(trained, X)
    elif X.nnz:
        first = min(1, int(X.indices.min()))
    else:
        raise InputError("No line has an index:value pair, so this is not a libsvm table.")
    check_size(X.shape[0], X.shape[1] - first, copies=1 + 40 / max(1, len(y)))  # with the names
    return Contents(
        dense(X[:, first:]),
        [f"feature_{j}" for j in range(first, X.shape[1])],
        annotations=[Annotation("class", [number_text(value) for value in y.tolist()])],
        label="class",
        typed=True,
    )


def _fit_to(trained: list[str], X: Any) -> int:
    """Give X the training table's width, since the format omits zeros. Returns the first index."""
    first = 0 if trained[0] == "feature_0" else 1
    end = first + len(trained)
    if X.nnz and X.indices.min() < first:
        raise InputError(
            "Its indices start at 0, and those of the training table at 1. Number them alike."
        )
    if X.nnz and X.shape[1] > end:
        warn(
            f"The new samples have indices up to {X.shape[1] - 1}, and the training table only up "
            f"to {end - 1}. The later ones are ignored: check that both are numbered alike."
        )
    X.resize(X.shape[0], end)
    return first
