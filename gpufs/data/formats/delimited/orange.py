"""Orange's tables: a line of names, one of types and one of flags, or flags before the names."""

import re
from itertools import chain
from typing import NamedTuple

import numpy as np

from gpufs.data.contents import Contents
from gpufs.data.formats.delimited.cells import parse_cells
from gpufs.data.formats.delimited.layout import NO_DATA, Layout, words_for
from gpufs.data.formats.delimited.records import cells_of
from gpufs.data.infer.identifiers import all_differ
from gpufs.data.request import Request
from gpufs.errors import InputError
from gpufs.phrases import listing

_TYPES = {"c": "c", "continuous": "c", "d": "d", "discrete": "d", "": ""}
_TYPES |= {"s": "s", "string": "s", "text": "s", "t": "s", "time": "s"}
_ROLES = {"c": "class", "class": "class", "m": "meta", "meta": "meta"}
_ROLES |= {"i": "meta", "ignore": "meta", "w": "meta", "weight": "meta"}
_PREFIXED = re.compile(r"(?=[^#])([cmi]?)([CDST]?)#(.+)")


class Columns(NamedTuple):
    names: list[str]
    types: list[str]
    flags: list[str]
    n_lines: int  # of the header, after the names


def find_columns(layout: Layout, is_tab: bool) -> Columns | None:
    """What the header declares, if it is Orange's."""
    names = layout.header
    if any(name.startswith(("c#", "cD#")) for name in names):
        parts = [m.groups() if (m := _PREFIXED.fullmatch(n)) else ("", "", n) for n in names]
        flags, types, names = map(list, zip(*parts, strict=True))
        return Columns(names, [text.lower() for text in types], flags, 0)

    def line(i: int) -> list[str]:
        cells = cells_of(layout.first[i][1].lower()) if i < len(layout.first) else []
        return (cells + [""] * len(names))[: len(names)]

    types = line(0)
    if not any(map(_TYPES.get, types)) or not all(t in _TYPES or " " in t for t in types):
        return None
    flags = line(1)
    words = " ".join(flags).split()
    has_flags = all(word in _ROLES or "=" in word for word in words)
    # A row of the bases c and t must not pass for a line of types.
    spelled_out = {"continuous", "discrete"} & set(types) or (has_flags and "class" in words)
    if not (spelled_out or (is_tab and has_flags and "" in flags)):
        return None
    return Columns(names, types, flags if has_flags else [""] * len(names), 1 + has_flags)


def read_contents(layout: Layout, columns: Columns, request: Request) -> Contents:
    names, first = columns.names, layout.first[columns.n_lines :]
    if not first:
        raise InputError(NO_DATA)
    kinds = [_TYPES.get(text, "d") for text in columns.types]  # a list of values is discrete
    roles = [
        next((_ROLES[f] for f in flags.split() if f in _ROLES), "meta" if kind == "s" else "")
        for flags, kind in zip(columns.flags, kinds, strict=True)
    ]
    words = words_for(first, layout.delimiter, request)
    as_text = (np.array(kinds) == "d") | (np.array(roles) != "")
    cells = parse_cells(chain(first, layout.rest), as_text, words)

    contents = Contents(cells, names, words=words, typed=True, notes=layout.notes)
    contents.nominal = {j for j, kind in enumerate(kinds) if kind == "d"}
    contents.aside = {j for j, role in enumerate(roles) if role}
    contents.annotations = [contents.column(j) for j in sorted(contents.aside)]
    blank = [j for j, name in enumerate(names) if not (name or kinds[j])]
    contents.aside.update(j for j in blank if not any(contents.column(j).texts))
    classes = [name for name, role in zip(names, roles, strict=True) if role == "class"]
    contents.label = classes[0] if len(classes) == 1 else None
    if metas := [j for j, role in enumerate(roles) if role == "meta"]:
        texts = (contents.column(j).texts for j in metas if kinds[j] != "c")
        contents.sample_names = next(filter(all_differ, texts), None)
        contents.notes.append(f"Set aside as meta columns: {listing(names[j] for j in metas)}.")
    return contents
