"""CSV, TSV and other delimited text, including what R's write.table writes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gpufs.data.contents import Contents, Grid, Sheet
from gpufs.data.formats.delimited import orange
from gpufs.data.formats.delimited.layout import find_layout, opening, read_grid
from gpufs.data.formats.delimited.records import split_lines
from gpufs.data.formats.files import open_text, suffix
from gpufs.data.request import Request
from gpufs.data.spelling import fold
from gpufs.errors import InputError
from gpufs.names import repeated
from gpufs.phrases import shown

_DELIMITERS = "\t;,| "  # in order of preference
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r'[ "]*[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?[ "]*')


def read(path: Path, request: Request, sheet: Sheet | None) -> Grid | Contents:
    """A Grid, or Contents if the header turns out to be Orange's."""
    last_line = ""

    def lines(source: Iterable[str]) -> Iterator[str]:
        nonlocal last_line
        for last_line in source:  # noqa: UP028
            yield last_line

    with open_text(path) as file:
        first = opening(file)
        delimiter = find_delimiter(first)
        layout = find_layout(split_lines(lines(chain(first, file)), delimiter), delimiter, request)
        if columns := orange.find_columns(layout, is_tab=suffix(path) == ".tab"):
            return orange.read_contents(layout, columns, request)
        grid = read_grid(layout, request)
    if not (last_line.endswith("\n") or _ends_in_unwanted_label(grid, request)):
        _check_last_cell(grid)
    return grid


def _ends_in_unwanted_label(grid: Grid, request: Request) -> bool:
    names = [grid.header[-1], *grid.words.texts(grid.cells[-1, :1])]
    return not request.labelled and not request.roles.isdisjoint(map(fold, names))


def _check_last_cell(grid: Grid) -> None:
    """A file that is cut off inside its last label would otherwise gain a class."""
    *earlier, last = grid.column(-1).texts
    if last and last not in earlier and grid.words.notation.number(last) is None:
        whole = next((text for text in repeated(earlier) if text.startswith(last)), None)
        if whole:
            raise InputError(
                f"The file ends in {shown(last)}, which looks like a truncated {shown(whole)}. "
                "If it is complete, end it with a line break."
            )


def find_delimiter(lines: list[str]) -> str:
    """Of the delimiters that cut out many numbers, the one that gives most lines one width."""
    lines = [line.rstrip("\n") for line in lines if line.strip()]
    bare = [_QUOTED.sub("q", line) for line in lines]
    numbers, evenness = {}, {}
    for delimiter in _DELIMITERS:
        widths = [len(_cut(line, delimiter)) for line in bare]
        counts = Counter(width for width in widths if width > 1)
        if not counts:
            continue
        width, n_lines = counts.most_common(1)[0]
        has_r_header = width > 2 and width - 1 in widths[: widths.index(width)]  # one cell short
        evenness[delimiter] = n_lines + has_r_header
        cells = (cell for line in bare[-5:] for cell in _cut(line[:2000], delimiter))
        numbers[delimiter] = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    if not evenness:
        return ","
    # A description or a date may hold numbers too, so they count only for a delimiter in wide use.
    usable = [d for d in evenness if 2 * evenness[d] > max(evenness.values())]
    most = max(numbers[d] for d in usable if d != " " or len(usable) == 1)
    return max(usable, key=lambda d: (2 * numbers[d] >= most, evenness[d]))


def _cut(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    return list(filter(None, cells)) if delimiter == " " else cells
