"""Orange's tables: a line of names, one of types and one of flags, or flags before the names."""

import re
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gpufs.data.contents import Contents, Sheet
from gpufs.data.identifiers import all_differ
from gpufs.data.readers.cells import parse_cells
from gpufs.data.readers.files import open_text, suffix
from gpufs.data.readers.layout import opening, words_for
from gpufs.data.readers.records import cells_of, not_blank, split_lines
from gpufs.data.request import Request
from gpufs.data.wording import listing
from gpufs.errors import InputError

_TYPES = {"c": "c", "continuous": "c", "d": "d", "discrete": "d", "": ""}
_TYPES |= {"s": "s", "string": "s", "text": "s", "t": "s", "time": "s"}
_ROLES = {"c": "class", "class": "class", "m": "meta", "meta": "meta"}
_ROLES |= {"i": "meta", "ignore": "meta", "w": "meta", "weight": "meta"}
_PREFIXED = re.compile(r"(?=[^#])([cmi]?)([CDST]?)#(.+)")


def _start(path: Path) -> tuple[str, list[list[str]]]:
    with open_text(path) as file:
        lines = list(islice(file, 3))
    delimiter = "\t" if "\t" in lines[0] else ","
    return delimiter, [[c.strip(' "\n') for c in line.split(delimiter)] for line in lines]


def _has_three_lines(start: list[list[str]], is_tab: bool) -> bool:
    if len(start) < 3:
        return False
    flags = [flag.lower() for cell in start[2] for flag in cell.split()]
    if not all(flag in _ROLES or "=" in flag for flag in flags):
        return False
    types = [cell.lower() for cell in start[1]]
    # A row of the bases c and t must not pass for a line of types.
    plain = is_tab or any(len(word) > 1 for word in types + flags)
    return plain and any(map(_TYPES.get, types)) and all(t in _TYPES or " " in t for t in types)


def recognises(path: Path) -> bool:
    _, start = _start(path)
    has_class = any(name.startswith(("c#", "cD#")) for name in start[0])
    return has_class or _has_three_lines(start, suffix(path) == ".tab")


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    delimiter, start = _start(path)
    with open_text(path) as file:
        records = split_lines(file, delimiter)
        names = cells_of(next(records)[1])
        if _has_three_lines(start, True):
            types, flags = (
                (cells_of(text.lower()) + [""] * len(names))[: len(names)]
                for _, text in islice(records, 2)
            )
        else:
            parts = [m.groups() if (m := _PREFIXED.fullmatch(n)) else ("", "", n) for n in names]
            flags, types, names = map(list, zip(*parts, strict=True))
        while not (names[-1] or types[-1]):
            names, types, flags = names[:-1], types[:-1], flags[:-1]
        kinds = [_TYPES.get(text.lower(), "d") for text in types]  # a list of values is discrete
        roles = [next((_ROLES[f] for f in text.split() if f in _ROLES), "") for text in flags]
        roles = [r or ("meta" if k == "s" else "") for r, k in zip(roles, kinds, strict=True)]
        rows = not_blank(records)
        first = opening(rows)
        if not first:
            raise InputError("There is a header but no data. The file may be truncated.")
        words = words_for(first, delimiter, request)
        as_text = (np.array(kinds) == "d") | (np.array(roles) != "")
        cells = parse_cells(chain(first, rows), as_text, words)

    contents = Contents(cells, names, words=words, typed=True)
    contents.nominal = {j for j, kind in enumerate(kinds) if kind == "d"}
    contents.aside = {j for j, role in enumerate(roles) if role}
    contents.annotations = [contents.column(j) for j in sorted(contents.aside)]
    classes = [name for name, role in zip(names, roles, strict=True) if role == "class"]
    contents.label = classes[0] if len(classes) == 1 else None
    if metas := [j for j, role in enumerate(roles) if role == "meta"]:
        texts = (contents.column(j).texts for j in metas if kinds[j] != "c")
        contents.sample_names = next(filter(all_differ, texts), None)
        contents.notes.append(f"Set aside as meta columns: {listing(names[j] for j in metas)}.")
    return contents
