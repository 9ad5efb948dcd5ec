"""Writing files whole or not at all, and tables that a spreadsheet can open safely."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

PARTIAL = ".partial"
_FORMULA = re.compile(r"^(\s*[=+\-@]|[\t\r])")  # what a spreadsheet would run


def write_bytes(path: Path, content: bytes) -> None:
    """The file appears whole, once it is on the disk, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_json(value: Any) -> bytes:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return text.encode(errors="backslashreplace") + b"\n"  # a path need not be valid Unicode


def as_csv(table: pd.DataFrame) -> bytes:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    cells = pd.DataFrame({name: _cells(column) for name, column in table.items()}, dtype=object)
    return cells.to_csv(index=False, lineterminator="\n").encode()


def _cells(column: pd.Series) -> np.ndarray:
    """Values repeat a lot, so each is worded only once."""
    codes, values = pd.factorize(column)
    if is_numeric_dtype(column):
        words = np.asarray(values).astype(str).tolist()
    else:
        words = [_FORMULA.sub(r"'\1", str(value)) for value in values]
    return np.array([*words, ""], object)[codes]  # a missing value's code is -1
