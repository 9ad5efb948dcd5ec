"""Weka's ARFF, with dense or sparse rows.

SciPy's reader takes neither sparse rows nor string attributes, so the header is read here, and
the values go to the same parser as any text table's.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpufs.data.contents import Contents, Sheet
from gpufs.data.formats.delimited.cells import parse_cells
from gpufs.data.formats.delimited.records import SEPARATOR, Record
from gpufs.data.formats.files import open_text
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.data.spelling import LABEL_NAMES, fold, tidy
from gpufs.data.text_cells import Words
from gpufs.errors import InputError
from gpufs.phrases import listing, shown

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,\t]*)\s*?(?:[,\t]|$)")
_PAIR = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,\s]+)\s*(?:,|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, or text
    levels: list[str]

    @property
    def if_omitted(self) -> str:
        """The value in a sparse row that leaves it out."""
        if self.levels:
            return self.levels[0]
        return "0" if self.kind == "numeric" else ""


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with open_text(path) as file:
        lines = _lines(file)
        attributes = _header(lines)
        rows = list(lines)
    if not rows:
        raise InputError("There are no rows after @data. The file may be truncated.")
    check_size(len(rows), len(attributes), copies=2)
    omitted = [attribute.if_omitted for attribute in attributes]
    records = ((number, _record(number, line, omitted)) for number, line in rows)
    words = Words()
    cells = parse_cells(records, np.array([a.kind != "numeric" for a in attributes]), words)
    contents = Contents(
        cells, [a.name for a in attributes], words=words, typed=True, exact_levels=True
    )
    for j, attribute in enumerate(attributes):
        if attribute.kind == "nominal":
            contents.nominal.add(j)
            if not request.ignores(attribute.name):
                _check_levels(attribute, contents.column(j).texts, rows)
    # Weka takes the last attribute as the class.
    classes = [a for a in attributes if fold(a.name) in LABEL_NAMES and a.kind != "numeric"]
    if not classes and attributes[-1].kind == "nominal":
        contents.label = attributes[-1].name
    elif len(classes) == 1:
        contents.label = classes[0].name
    return contents


def _lines(file: Iterator[str]) -> Iterator[Record]:
    for number, line in enumerate(file, 1):
        if "%" in line:
            line = (_BEFORE_COMMENT.match(line) or [""])[0]
        if line := line.strip():
            yield number, line


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
    return text


def _values(text: str) -> list[str]:
    values = [_unquote(value) for value in _VALUE.findall(text)]
    return values if text.endswith(",") else values[:-1]


def _header(lines: Iterator[Record]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.fullmatch(line)
        name, declared = (tidy(_unquote(found[1])), found[2]) if found else ("", "?")
        kind = declared.split()[0].lower()
        if declared.startswith("{") and declared.endswith("}"):
            levels = [tidy(level) for level in _values(declared[1:-1].strip())]
            attributes.append(Attribute(name, "nominal", levels))
        elif re.match("numeric|real|integer", kind):
            attributes.append(Attribute(name, "numeric", []))
        elif kind in ("string", "date"):
            attributes.append(Attribute(name, "text", []))
        else:
            raise InputError(
                f"Line {number}, {shown(line)}, is not a numeric, nominal, string or date "
                "attribute. The file may be truncated, or not ARFF."
            )
    raise InputError("There is no @data line. The file is truncated, or not ARFF.")


def _record(number: int, line: str, omitted: list[str]) -> str:
    if re.search(r",\s*\{[\d.\s]+\}$", line[-40:]):
        raise InputError(
            f"Line {number} has a weight, which gpufs can't honour. Remove the weights."
        )
    if line.startswith("{"):
        return _sparse_record(number, line, omitted)
    if "'" in line or '"' in line or "\t" in line:
        return SEPARATOR.join(_values(line))
    return line.replace(",", SEPARATOR) if "," in line else SEPARATOR.join(line.split())


def _sparse_record(number: int, line: str, omitted: list[str]) -> str:
    inside = line[1:-1].strip()
    pairs = _PAIR.findall(inside)
    if not line.endswith("}") or _PAIR.sub("", inside):
        raise InputError(f"Line {number} is not a complete sparse row. The file may be truncated.")
    row = omitted.copy()
    for index, value in pairs:
        if int(index) >= len(row):
            raise InputError(
                f"Line {number} has index {index}, but the last attribute is {len(row) - 1}."
            )
        row[int(index)] = _unquote(value)
    return SEPARATOR.join(row)


def _check_levels(attribute: Attribute, texts: list[str], rows: list[Record]) -> None:
    if stray := set(texts) - {*attribute.levels, "?", ""}:
        row = min(map(texts.index, stray))
        raise InputError(
            f"Line {rows[row][0]} has {shown(texts[row])} for {shown(attribute.name)}, which is "
            f"declared as {listing(attribute.levels)}. Correct the value or the declaration."
        )
