"""Where a table's header and body are, among titles, notes and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

from gpufs.data.contents import Grid
from gpufs.data.formats.delimited.cells import parse_cells, text_columns
from gpufs.data.formats.delimited.records import SEPARATOR, Record, cells_of, not_blank, unpadded
from gpufs.data.notation import NEARLY_A_NUMBER, find_notation
from gpufs.data.request import Request
from gpufs.data.spelling import TOTAL, fold, tidy
from gpufs.data.text_cells import Words
from gpufs.errors import InputError
from gpufs.phrases import counted, shown

Item = TypeVar("Item", str, Record)

NO_DATA = "There is a header but no data. The file may be truncated."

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
    return Words(find_notation(some, delimiter, request.decimal, request.usual_decimal))


class Layout(NamedTuple):
    """A table's header, and the records below it: the first few, and then the rest."""

    header: list[str]
    first: list[Record]
    rest: Iterator[Record]
    delimiter: str
    notes: list[str]


def find_layout(records: Iterable[Record], delimiter: str, request: Request) -> Layout:
    records = not_blank(records)
    first = opening(records)
    if not first:
        raise InputError("The file is empty. Export it again.")
    rows = [list(map(str.strip, text.split(SEPARATOR))) for _, text in first]
    if max(map(_filled, rows)) < 2:
        raise InputError(
            "This is not a table: no line has two cells. Separate cells by commas or tabs."
        )
    skipped = _prose(first, rows, request)
    start = skipped + _header_row(rows[skipped:], request)
    if start + 1 == len(rows):
        raise InputError(NO_DATA)
    title = shown(" ".join(filter(None, rows[0])))
    notes = [f"Skipped {counted(start, 'line')} above the header: {title}."] if start else []
    header = _fit_header(cells_of(first[start][1]), rows[start + 1 :])
    return Layout(header, first[start + 1 :], records, delimiter, notes)


def read_grid(layout: Layout, request: Request) -> Grid:
    header, first, rest, delimiter, notes = layout
    words = words_for(first, delimiter, request)
    as_text = text_columns(header, request)
    for j, cell in enumerate(cells_of(first[-1][1])[: min(len(header), 32)]):
        as_text[j] |= words.notation.number(cell) is None or bool(re.match(r"0\d", cell))
    cells = parse_cells(chain(first, rest), as_text, words, request.roles)

    grid = Grid(header, cells, words, notes=notes)
    if words.notation.decimal == ",":
        notes.append("Numbers have decimal commas.")
    last = next(filter(None, words.texts(cells[-1, :3])), "")
    if request.known is None:
        could_be_sum = len(cells) > 2
    else:  # new samples may be just one
        could_be_sum = len(cells) > 1 and last not in request.known
    could_be_sum &= not request.keeps(last)
    if TOTAL.fullmatch(fold(last)) and could_be_sum and not _is_level(grid, last):
        grid.cells = cells[:-1]
        notes.append(f"Set aside the last row, {shown(last)}.")
    return grid


def _is_level(grid: Grid, text: str) -> bool:
    """Whether earlier rows start with this word too, as a class named "average" would."""
    return any(text in grid.words.texts(column) for column in grid.cells[:-1, :3].T)


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _prose(first: list[Record], rows: list[list[str]], request: Request) -> int:
    """How many opening lines are comments or sentences, however many commas they have."""
    n_comments = next((i for i, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if n_comments:
        # The last may be the header itself, as in "#OTU ID".
        last = n_comments - 1
        if _names_label(rows[last], request) or not _could_be_names(rows[last + 1], request):
            return last
        return n_comments
    spaced = [f"{SEPARATOR} " in text for _, text in first[:2]]
    is_sentence = spaced == [True, False] and not _names_label(rows[0], request)
    return int(is_sentence and _could_be_names(rows[1], request))


def _could_be_names(row: list[str], request: Request) -> bool:
    names = list(filter(None, row[:_LOOKED_AT]))
    return len(set(names)) == len(names) > 1 and (
        not _has_numbers(row) or _names_label(row[1:], request)
    )


def _header_row(rows: list[list[str]], request: Request) -> int:
    """The first row that names most columns, unless a row of fuller names follows it."""
    later = rows[len(rows) // 2 :]
    width = Counter(map(len, later)).most_common(1)[0][0]
    if len(rows) <= 3:
        width = max(map(len, rows))
    used = max(_filled(row) for row in rows if len(row) <= width + 1)
    for i, (row, below) in enumerate(pairwise(rows)):
        if used == 2 and (_names_label(row, request) or (row[1:] and not row[0] and row[1])):
            return i  # ids and one column, with no name above the ids
        if _filled(row) < 2 or 2 * _filled(row) <= used:
            continue
        if len(row) < width - 1:
            if _has_numbers(below) and len(below) == width:
                return i  # a header with too few names, which is reported later
        elif not _is_above_header(row, below, used, request):
            return i
    return next((i for i, row in enumerate(rows) if len(row) >= max(2, width - 1)), 0)


def _is_above_header(row: list[str], below: list[str], used: int, request: Request) -> bool:
    """Whether a well-filled row only names groups of columns, or says who exported the table."""
    if _names_label(row, request) or not _could_be_names(below, request):
        return False
    has_gaps = "" in row[1:used] and _filled(below) > _filled(row)
    return has_gaps or _names_label(below[1:], request)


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
    return unpadded(header, least=width)
