"""Parquet, through pyarrow. A pandas index comes first, as it would in a CSV file."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpufs.data.contents import Grid, Sheet
from gpufs.data.formats.delimited.cells import text_columns
from gpufs.data.formats.frames import cell_text
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.data.spelling import fold, tidy
from gpufs.data.text_cells import Words
from gpufs.errors import InputError
from gpufs.phrases import shown


def read(path: Path, request: Request, sheet: Sheet | None) -> Grid:
    with pq.ParquetFile(path) as file:
        check_size(file.metadata.num_rows, file.metadata.num_columns, copies=2)
        table = file.read()
    if not table.num_rows or not table.num_columns:
        raise InputError("The table is empty. Export it again.")
    about = table.schema.pandas_metadata or {}
    index = about.get("index_columns", [])
    # Arrow gives categories of numbers back as plain numbers, so only pandas' record tells.
    categories = {
        column.get("field_name")
        for column in about.get("columns", [])
        if column.get("pandas_type") == "categorical"
    }
    names = table.column_names
    order = sorted(range(len(names)), key=lambda j: names[j] not in index)
    header = ["" if names[j].startswith("__index_level_") else tidy(names[j]) for j in order]
    as_text = text_columns(header, request)
    grid = Grid(header, np.empty((len(header), table.num_rows)).T, Words())
    dropped = {fold(name) for name in request.drop}
    for place, j in enumerate(order):
        column = table.column(j)
        if pa.types.is_dictionary(column.type) or names[j] in categories:
            grid.nominal.add(place)
        if pa.types.is_nested(column.type) and not (
            fold(header[place]) in dropped or request.ignores(header[place])
        ):
            raise InputError(
                f"Column {shown(header[place])} holds lists or records. Give one value a cell, "
                "or list it in drop=."
            )
        grid.cells[:, place] = _cells(column, as_text[place], grid.words)
    return grid


def _cells(column: pa.ChunkedArray, as_text: bool, words: Words) -> np.ndarray:
    if pa.types.is_floating(column.type) or (pa.types.is_integer(column.type) and not as_text):
        values = column.to_numpy().astype(float)
        values[np.isnan(values)] = np.nan  # whatever bits it had, it is not a word
        return values
    return words.store("" if cell is None else cell_text(cell) for cell in column.to_pylist())
