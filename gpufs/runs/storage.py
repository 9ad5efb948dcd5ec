"""Results on disk: tables as Parquet to be read back exactly and as CSV for people, and a model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from gpufs.disk import as_csv, as_json, write_bytes
from gpufs.errors import InputError
from gpufs.runs.edits import publish, withdraw
from gpufs.runs.folder import read_json, read_record, write_record
from gpufs.runs.migration import tables_from_format_1
from gpufs.runs.record import Record
from gpufs.runs.tables import DETAIL, Tables
from gpufs.signature.fitted_model import SignatureModel
from gpufs.signature.model_file import FILE_NAME

PARQUET = "parquet"


@dataclass(frozen=True)
class Stored:
    """All that a run gives."""

    tables: Tables
    record: Record
    model_json: bytes | None = None  # a signature's model file
    model: SignatureModel | None = None  # the same, if it was fitted in this process


def write_results(folder: Path, stored: Stored) -> None:
    """The record goes last, so a folder that says it is finished has all its tables."""
    record, tables = stored.record, stored.tables.named()
    held = read_json(folder) or {}
    if (held.get("code"), held.get("format_version")) != (record.code, record.format_version):
        write_record(folder, replace(record, finished=False, tables=None))  # or tables could mix
        if not stored.model_json:
            withdraw(folder, FILE_NAME)
    with ThreadPoolExecutor(1) as aside:  # Arrow writes without the interpreter lock
        parquet = aside.submit(_write_parquet, folder / PARQUET, tables)
        for name, table in tables.items():
            if name not in DETAIL:
                publish(folder, f"{name}.csv", as_csv(table))
        parquet.result()
    if record.summary:
        publish(folder, "summary.json", as_json(record.summary.as_json()))
    if stored.model_json:
        publish(folder, FILE_NAME, stored.model_json)
    write_record(folder, replace(record, tables=list(tables)))


def _write_parquet(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_bytes(folder / f"{name}.parquet", table.to_parquet(index=False, compression="zstd"))


def read_results(folder: Path) -> Stored:
    """In the current format, whichever the folder is in."""
    content, record = read_json(folder), read_record(folder)
    if content is None or record is None:
        raise InputError(f"{str(folder)!r} is not a results folder: it has no run.json of gpufs.")
    if record.tables is None:
        raise InputError(
            f"The run in {str(folder)!r} has not finished. The same command carries on with it."
            + (" `python -m gpufs.report` merges what is done." if record.sweep else "")
        )
    tables = Tables(**{name: _read_parquet(folder, name) for name in record.tables})
    if content["format_version"] == 1:
        tables = tables_from_format_1(tables)
    model = folder / FILE_NAME
    return Stored(tables, record, model.read_bytes() if model.is_file() else None)


def _read_parquet(folder: Path, name: str) -> pd.DataFrame:
    path = folder / PARQUET / f"{name}.parquet"
    try:
        with path.open("rb") as file:  # Arrow opens only paths that are valid Unicode
            return pd.read_parquet(file)
    except (OSError, ValueError) as error:
        raise InputError(f"{str(path)!r} is missing or damaged. Copy it again.") from error
