"""Excel and OpenDocument workbooks, through calamine. Formulas give their saved values."""

import re
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gpufs.data.contents import Grid, Sheet
from gpufs.data.formats.delimited.layout import find_layout, read_grid
from gpufs.data.formats.delimited.records import SEPARATOR
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.data.spelling import Lookup
from gpufs.data.text_cells import number_text
from gpufs.errors import InputError, unknown
from gpufs.phrases import listing

_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read(path: Path, request: Request, sheet: Sheet | None) -> Grid:
    _check_declared_size(path)
    with CalamineWorkbook.from_path(str(path)) as book:
        page = _page(book, path, request.part)
        rows = page.to_python(skip_empty_area=False)
    left = page.start[1] if page.start else 0
    mark = request.decimal or request.usual_decimal or "."
    records = (
        (number, SEPARATOR.join([_text(cell, mark) for cell in row[left:]]))
        for number, row in enumerate(rows, 1)
    )
    return read_grid(find_layout(records, "", request), request)


def _text(cell: Any, mark: str) -> str:
    return number_text(cell).replace(".", mark) if isinstance(cell, float) else str(cell)


def _page(book: CalamineWorkbook, path: Path, part: str | None) -> Any:
    if part is not None:
        if found := Lookup(book.sheet_names).find(part):
            return book.get_sheet_by_index(found[0], load_merged_cells=False)
        raise unknown("sheet", part, book.sheet_names)
    pages = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    tables = [page for page in pages if page.height > 1 and page.width > 1]
    if len(tables) > 1:
        raise InputError(
            f"Several sheets hold a table: {listing(page.name for page in tables)}. "
            f"Choose one, as in {path.name}#{tables[0].name}."
        )
    return (tables or pages)[0]


def _check_declared_size(path: Path) -> None:
    """calamine allocates a sheet's whole range at once, at several times our own cost per cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as member:
                    found = _DIMENSION.search(member.read(4096))
                if found:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(found[1])))
                    check_size(int(found[2]), width, copies=10)
