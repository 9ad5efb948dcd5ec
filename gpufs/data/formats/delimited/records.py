"""Lines of delimited text as records: a line number, and the cells joined by SEPARATOR.

A row stays one string, since a list of 50,000 small ones costs more than parsing them does.
"""

import csv
from collections.abc import Iterable, Iterator

from gpufs.data.spelling import tidy
from gpufs.errors import InputError

SEPARATOR = "\x1f"
_BLANK = SEPARATOR + " \t\xa0\x1a"

Record = tuple[int, str]


def cells_of(record: str) -> list[str]:
    return [tidy(cell) for cell in record.split(SEPARATOR)]


def unpadded(header: list[str], least: int = 0) -> list[str]:
    """Without the empty cells that a spreadsheet adds at the end, down to `least` cells."""
    end = len(header)
    while end > least and not header[end - 1]:
        end -= 1
    return header[:end]


def not_blank(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if record[1].lstrip(_BLANK))


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[Record]:
    """Every record, blank ones included. With a space as the delimiter, a run of them is one."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if delimiter == " ":
            line = line.strip()
        last_quote = line.rfind('"')
        if last_quote < 0:
            yield number, _unquoted(line, delimiter)
            continue
        # Quotes are mostly around a name at the start, so csv gets only that much of the line.
        cut = line.find(delimiter, last_quote)
        if cut > 0 and line.count('"', 0, cut) == 2 and line[0] == '"':
            start = _quoted(line[:cut], iter([]), delimiter, number)
            yield number, start + SEPARATOR + _unquoted(line[cut + 1 :], delimiter)
        else:
            yield number, _quoted(line, numbered, delimiter, number)


def _unquoted(line: str, delimiter: str) -> str:
    if delimiter == " " and ("  " in line or line.startswith(" ")):
        return SEPARATOR.join(line.split())
    return line.replace(delimiter, SEPARATOR).removesuffix("\n")


def _quoted(line: str, later: Iterator[tuple[int, str]], delimiter: str, number: int) -> str:
    taken = [line]

    def lines() -> Iterator[str]:
        yield line
        for _, more in later:
            taken.append(more)
            yield more
        taken.append("")

    try:
        cells = next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True))
        if len(taken) > 1:  # a line break inside quotes, or a stray quote that swallows rows
            next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise InputError(
            f"Line {number} opens a quote that is not properly closed. Remove it, or check "
            "whether the file is truncated."
        ) from error
    return SEPARATOR.join(cells)
