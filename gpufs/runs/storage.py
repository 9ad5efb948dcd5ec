"""Tables on disk: Parquet to be read back exactly, and CSV for people."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from gpufs.errors import InputError
from gpufs.runs.folder import read_record, write_json, write_record, writing
from gpufs.runs.record import FORMAT_VERSION, Record
from gpufs.study.detail import DETAIL

PARQUET = "parquet"
_FORMULA = re.compile(r"^(\s*[=+\-@]|[\t\r])")  # what a spreadsheet would run


def write_results(folder: Path, tables: Mapping[str, pd.DataFrame], record: Record) -> None:
    """The record goes last, so a folder that says it is finished has all its tables."""
    if (read_record(folder) or {}).get("code") != record.get("code"):
        unfinished = {key: value for key, value in record.items() if key != "tables"}
        write_record(folder, unfinished | {"finished": False})  # or old and new tables could mix
    with ThreadPoolExecutor(1) as aside:  # Arrow writes without the interpreter lock
        parquet = aside.submit(_write_parquet, folder / PARQUET, tables)
        for name, table in tables.items():
            if name not in DETAIL:
                write_csv(folder / f"{name}.csv", table)
        parquet.result()
    if "summary" in record:
        write_json(folder / "summary.json", record["summary"])
    write_record(folder, record | {"tables": list(tables)})


def _write_parquet(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        with writing(folder / f"{name}.parquet") as file:
            table.to_parquet(file, index=False, compression="zstd")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    cells = pd.DataFrame({name: _cells(column) for name, column in table.items()}, dtype=object)
    with writing(path) as file:
        cells.to_csv(file, index=False, lineterminator="\n")


def _cells(column: pd.Series) -> np.ndarray:
    """Values repeat a lot, so each is worded only once."""
    codes, values = pd.factorize(column)
    if is_numeric_dtype(column):
        words = np.asarray(values).astype(str).tolist()
    else:
        words = [_FORMULA.sub(r"'\1", str(value)) for value in values]
    return np.array([*words, ""], object)[codes]  # a missing value's code is -1


def read_results(folder: Path) -> tuple[dict[str, pd.DataFrame], Record]:
    record = read_record(folder)
    if record is None:
        raise InputError(f"{str(folder)!r} is not a results folder: it has no run.json of gpufs.")
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{str(folder)!r} is in format {record['format_version']}, and this gpufs reads up to "
            f"{FORMAT_VERSION}. Upgrade gpufs."
        )
    if "tables" not in record:
        raise InputError(
            f"The run in {str(folder)!r} has not finished. The same command carries on with it."
            + (" `python -m gpufs.report` merges what is done." if "sweep" in record else "")
        )
    tables = {}
    for name in record["tables"]:
        path = folder / PARQUET / f"{name}.parquet"
        try:
            tables[name] = pd.read_parquet(path)
        except (OSError, ValueError) as error:
            raise InputError(f"{str(path)!r} is missing or damaged. Copy it again.") from error
    return tables, record
