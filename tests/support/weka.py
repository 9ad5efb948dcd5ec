"""Weka's recorded answers, with the tables that it gave them for."""

import csv
import gzip
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import gpufs

_TESTS = Path(__file__).resolve().parents[1]
ANSWERS = _TESTS / "reference" / "weka"
STUDIES = _TESTS.parents[1] / "shared" / "data" / "studies"
CHECKSUMS = json.loads((ANSWERS / "checksums.json").read_text())

EMBEDDED = ["arrhythmia", "colon", "promoters", "splice", "srbct", "zoo"]
NAMES = sorted([*EMBEDDED, "dermatology"])  # Weka saw 8 rows that the embedded one lacks


class Case(NamedTuple):
    reference: dict
    X: np.ndarray  # floats: NaN where missing, and levels as their places in Weka's order
    y: np.ndarray  # places in `reference["classes"]`
    categorical: np.ndarray


@cache
def load_case(name):
    """The answers and the table, read-only. Skips the test where the table is absent."""
    reference = json.loads(gzip.decompress((ANSWERS / f"{name}.json.gz").read_bytes()))
    read = _embedded_table if name in EMBEDDED else _outside_table
    X, labels = read(name, reference)
    y = np.array([reference["classes"].index(label) for label in labels])
    assert checksum(X, y) == CHECKSUMS[name], f"This {name} is not the table that Weka was run on."
    categorical = np.array([str(j) in reference["nominal"] for j in range(X.shape[1])])
    for array in (X, y, categorical):
        array.flags.writeable = False
    return Case(reference, X, y, categorical)


def checksum(X, y):
    """Of the values, whatever the bits of a NaN or the sign of a zero."""
    cells = np.nan_to_num(np.column_stack([X, y]), nan=np.inf) + 0.0
    return hashlib.sha256(cells.astype("<f8").tobytes()).hexdigest()


def _embedded_table(name, reference):
    data = gpufs.load(name)
    order = ANSWERS / f"{name}_rows.txt"
    rows = np.array(order.read_text().split(), int) if order.is_file() else np.arange(len(data.y))
    return data.X[rows], data.y[rows].astype(str)


def _outside_table(name, reference):
    path = STUDIES / f"{name}.csv.gz"
    if not path.is_file():
        pytest.skip(f"Weka's {name} table is not part of the repository, and {path} is absent")
    body = gzip.decompress(path.read_bytes()).split(b"\n", 1)[1]
    assert hashlib.sha256(body).hexdigest() == reference["body_sha256"]
    *columns, labels = zip(*csv.reader(body.decode().splitlines()), strict=True)
    levels = [reference["nominal"].get(str(j)) for j in range(len(columns))]
    return np.column_stack([_numbers(*pair) for pair in zip(columns, levels, strict=True)]), labels


def _numbers(cells, levels):
    convert = float if levels is None else levels.index
    return np.array([convert(cell) if cell else np.nan for cell in cells], float)
