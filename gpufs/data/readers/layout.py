"""Where a table's header and body are, among titles, notes and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from gpufs.data.contents import Grid
from gpufs.data.notation import NEARLY_A_NUMBER, find_notation
from gpufs.data.readers.cells import parse_cells, text_columns
from gpufs.data.readers.records import SEPARATOR, Record, cells_of, not_blank
from gpufs.data.request import Request
from gpufs.data.spelling import fold, tidy
from gpufs.data.wording import counted, shown
from gpufs.data.words import Words
from gpufs.errors import InputError

Item = TypeVar("Item", str, Record)

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum|average")
_LOOKED_AT = 400  # cells of each row


def opening(items: Iterator[Item]) -> list[Item]:
    """The first lines or records: enough to get past any preamble, and no more if they are long."""
    first, size = [], 0
    for item in items:
        first.append(item)
        size += len(item if isinstance(item, str) else item[1])
        if len(first) >= 200 or (size > 100_000 and len(first) >= 8):
            break
    return first


def words_for(rows: list[Record], delimiter: str, request: Request) -> Words:
    """An empty store of words, with the notation that these rows show."""
    if request.all_text:
        return Words()
    some = [text.split(SEPARATOR, _LOOKED_AT)[:_LOOKED_AT] for _, text in rows]
    return Words(find_notation(some, delimiter, request.decimal))


def read_grid(records: Iterable[Record], delimiter: str, request: Request) -> Grid:
    records = not_blank(records)
    first = opening(records)
    if not first:
        raise InputError("The file is empty. Export it again.")
    rows = [[cell.strip() for cell in text.split(SEPARATOR)] for _, text in first]
    if max(map(len, rows)) < 2:
        raise InputError(
            "This is not a table: no line has two cells. Separate cells by commas or tabs."
        )
    start = _header_row(rows, request)
    body = rows[start + 1 :]
    if not body:
        raise InputError("There is a header but no data. The file may be truncated.")
    header = _fit_header(cells_of(first[start][1]), body)
    words = words_for(first[start + 1 :], delimiter, request)

    as_text = text_columns(header, request)
    for j, cell in enumerate(body[-1][: min(len(header), 32)]):
        as_text[j] |= words.notation.number(cell) is None or bool(re.match(r"0\d", cell))
    cells = parse_cells(chain(first[start + 1 :], records), as_text, words, request.roles)

    grid = Grid(header, cells, words)
    if start:
        title = " ".join(filter(None, rows[0]))
        grid.notes.append(f"Skipped {counted(start, 'line')} above the header: {shown(title)}.")
    if words.notation.decimal == ",":
        grid.notes.append("Numbers have decimal commas.")
    last = next(filter(None, words.texts(cells[-1, :3])), "")
    if _TOTAL.fullmatch(fold(last)) and len(cells) > 2 and not _is_level(grid, last):
        grid.cells = cells[:-1]
        grid.notes.append(f"Set aside the last row, {shown(last)}.")
    return grid


def _is_level(grid: Grid, text: str) -> bool:
    """Whether earlier rows start with this word too, as a class named "average" would."""
    return any(text in grid.words.texts(column) for column in grid.cells[:-1, :3].T)


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _header_row(rows: list[list[str]], request: Request) -> int:
    """The first row that names most columns, unless a row of fuller names follows it."""
    later = rows[len(rows) // 2 :]
    width = Counter(map(len, later)).most_common(1)[0][0]
    if len(rows) <= 3:
        width = max(map(len, rows))
    used = max(_filled(row) for row in rows if len(row) <= width + 1)
    for i, row in enumerate(rows[:-1]):
        if _filled(row) < 2 or 2 * _filled(row) <= used:
            continue
        below = rows[i + 1]
        if len(row) < width - 1:
            if _has_numbers(below) and len(below) == width:
                return i  # a header with too few names, which is reported later
            continue
        only_corner = _filled(row) == len(row) if len(row) < width else _filled(row[1:]) >= used - 1
        names_label = not request.roles.isdisjoint(map(fold, below[1:][-_LOOKED_AT:]))
        is_comment = row[0].startswith("#") and (below[0].startswith("#") or len(row) != width)
        fuller = _filled(below) > _filled(row) and not _has_numbers(below)
        if is_comment and not _has_numbers(below):
            continue
        if not (names_label or (fuller and not only_corner)) or _names_label(row, request):
            return i
    return next(i for i, row in enumerate(rows) if len(row) >= 2 and len(row) >= width - 1)


def _names_label(row: list[str], request: Request) -> bool:
    return not request.roles.isdisjoint(map(fold, row))


def _has_numbers(row: list[str]) -> bool:
    return any(map(NEARLY_A_NUMBER.fullmatch, row[:_LOOKED_AT]))


def _fit_header(header: list[str], body: list[list[str]]) -> list[str]:
    """The header with one name for each cell of a row."""
    width = Counter(map(len, body)).most_common(1)[0][0]
    beyond = any(tidy(cell) for row in body for cell in row[len(header) :])
    if width == len(header) + 1 and beyond:
        return ["", *header]  # R leaves out the name of the row names
    while len(header) > width and not header[-1]:
        header.pop()
    return header
