"""GEO series matrices. The samples' characteristics become annotations, matched by key."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.formats.delimited.cells import parse_cells
from gpufs.data.formats.delimited.layout import opening, words_for
from gpufs.data.formats.delimited.records import Record, cells_of, not_blank, split_lines, unpadded
from gpufs.data.formats.files import open_text
from gpufs.data.limits import check_size
from gpufs.data.request import COLUMNS, Request
from gpufs.data.spelling import fold
from gpufs.errors import InputError

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_TRUNCATED = "The file is truncated: it has no line {}. Download it again."


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    # Submitters' prose may be in any encoding. Escapes keep labels that differ apart.
    with open_text(path, errors="backslashreplace") as file:
        records = not_blank(split_lines(file, "\t"))
        fields = _sample_fields(records)
        table = _table(records)
        first = opening(table)
        ids = next((texts for name, texts in fields if name == "geo_accession"), None)
        if request.all_text and ids:  # as a sample sheet, it needs no values
            return Contents(
                np.empty((len(ids), 0)),
                [],
                sample_names=ids,
                annotations=_annotations(fields, len(ids)),
            )
        if len(first) < 2:
            raise InputError(
                "The series matrix has no values, as is usual for sequencing studies. Give the "
                "series' supplementary table as data=, and this file as samples=."
            )
        header = unpadded(cells_of(first[0][1]))
        declared = next((texts for name, texts in fields if name == "data_row_count"), [])
        n_probes = max((int(text) for text in declared if text.isdecimal()), default=0)
        check_size(len(header) - 1, n_probes, copies=2)
        words = words_for(first[1:], "\t", request)
        cells = parse_cells(chain(first[1:], table), np.arange(len(header)) == 0, words)
    samples = header[1:]
    ids = ids or samples
    places = {name: i for i, name in enumerate(ids)}
    if not places.keys() >= set(samples):
        raise InputError(
            "The table's samples are not those of !Sample_geo_accession. Download it again."
        )
    return Contents(
        cells[:, 1:].T,
        words.texts(cells[:, 0]),
        words=words,
        sample_names=samples,
        annotations=[
            Annotation(name, [texts[places[sample]] for sample in samples])
            for name, texts in _annotations(fields, len(ids))
        ],
        typed=True,
        orientation=COLUMNS,
    )


def _sample_fields(records: Iterator[Record]) -> list[Annotation]:
    fields: list[Annotation] = []
    for _, text in records:
        name, *texts = cells_of(text)
        if name.lower() == _BEGIN:
            return fields
        if name.lower().startswith("!sample_"):
            fields.append(Annotation(name[len("!sample_") :].lower(), texts))
    raise InputError(_TRUNCATED.format(_BEGIN))


def _table(records: Iterator[Record]) -> Iterator[Record]:
    for record in records:
        if record[1].lstrip()[: len(_END)].lower() == _END:
            return
        yield record
    raise InputError(_TRUNCATED.format(_END))


def _annotations(fields: list[Annotation], n_samples: int) -> list[Annotation]:
    """A sample that lacks one characteristic has its later ones a line too high, hence the keys."""
    found: dict[str, Annotation] = {}
    for field, texts in fields:
        if not field.startswith(("characteristics", "title", "source_name", "description")):
            continue
        for i, text in enumerate(texts[:n_samples]):
            key, value = _key_and_value(field, text)
            if not value:
                continue
            name, n = key, 1
            while fold(name) in found and found[fold(name)].texts[i]:
                n += 1
                name = f"{key}_{n}"
            if fold(name) not in found:
                found[fold(name)] = Annotation(name, [""] * n_samples)
            found[fold(name)].texts[i] = value
    return list(found.values())


def _key_and_value(field: str, text: str) -> tuple[str, str]:
    key, colon, value = (part.strip() for part in text.partition(":"))
    if not (colon and field.startswith("characteristics")):
        return field, text
    return f"{key} ch2" if field.endswith("_ch2") else key, value
