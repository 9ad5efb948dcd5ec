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

NAMES = ["arrhythmia", "colon", "dermatology", "promoters", "splice", "srbct", "zoo"]

_TESTS = Path(__file__).resolve().parents[1]
ANSWERS = _TESTS / "reference" / "weka"
STUDIES = _TESTS.parents[1] / "shared" / "data" / "studies"


class Case(NamedTuple):
    reference: dict
    X: np.ndarray  # floats: NaN where missing, and levels as their places in Weka's order
    y: np.ndarray  # places in `reference["classes"]`
    categorical: np.ndarray


@cache
def load_case(name):
    """The answers and the table, read-only. Skips the test where the table is absent."""
    path = STUDIES / f"{name}.csv.gz"
    if not path.is_file():
        pytest.skip(f"the {name} table is not part of the repository, and {path} is absent")
    reference = json.loads(gzip.decompress((ANSWERS / f"{name}.json.gz").read_bytes()))
    body = gzip.decompress(path.read_bytes()).split(b"\n", 1)[1]
    assert hashlib.sha256(body).hexdigest() == reference["body_sha256"], (
        f"{path} is not the table that Weka was run on"
    )
    *columns, labels = zip(*csv.reader(body.decode().splitlines()), strict=True)
    levels = [reference["nominal"].get(str(j)) for j in range(len(columns))]
    X = np.column_stack([_numbers(*pair) for pair in zip(columns, levels, strict=True)])
    y = np.array([reference["classes"].index(label) for label in labels])
    categorical = np.array([declared is not None for declared in levels])
    for array in (X, y, categorical):
        array.flags.writeable = False
    return Case(reference, X, y, categorical)


def _numbers(cells, levels):
    convert = float if levels is None else levels.index
    return np.array([convert(cell) if cell else np.nan for cell in cells], float)
