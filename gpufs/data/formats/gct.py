"""GCT 1.2 and 1.3."""

from itertools import chain, islice
from pathlib import Path

import numpy as np

from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.formats import files
from gpufs.data.formats.cls import read_cls
from gpufs.data.formats.delimited.cells import parse_cells
from gpufs.data.formats.delimited.layout import opening, words_for
from gpufs.data.formats.delimited.records import cells_of, not_blank, split_lines, unpadded
from gpufs.data.infer.feature_annotations import name_features
from gpufs.data.limits import check_size
from gpufs.data.request import COLUMNS, Request
from gpufs.errors import InputError


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with files.open_text(path) as file:
        records = not_blank(split_lines(file, "\t"))
        start = [cells_of(text) for _, text in islice(records, 3)]
        n_genes, n_samples, n_about, n_annotations = _declared(start)
        check_size(n_samples, n_genes, copies=2)
        header, left = unpadded(start[2]), 1 + n_about
        above = [cells_of(text) for _, text in islice(records, n_annotations)]
        first = opening(records)
        words = words_for(first, "\t", request)
        cells = parse_cells(chain(first, records), np.arange(len(header)) < left, words)
    if (len(cells), len(header) - left) != (n_genes, n_samples):
        raise InputError(
            f"It declares {n_genes} genes x {n_samples} samples, but holds {len(cells)} x "
            f"{len(header) - left}. Correct its second line, or check whether it is truncated."
        )
    grid = Grid(header, cells, words)
    about = [grid.column(j) for j in range(left)]
    contents = Contents(
        cells[:, left:].T,
        about[0].texts,
        words=words,
        sample_names=header[left:],
        annotations=[Annotation(row[0], _annotation(row[left:], n_samples)) for row in above],
        typed=True,
        orientation=COLUMNS,
    )
    name_features(contents, about, about[0])
    if request.labelled and sheet is None and not any(map(contents.named, request.label_names)):
        _add_labels_beside(path, contents)
    return contents


def _declared(start: list[list[str]]) -> tuple[int, int, int, int]:
    """The numbers of genes, samples, gene annotations and sample annotations."""
    version = start[0][0] if start else ""
    if version not in ("#1.2", "#1.3"):
        raise InputError(
            "A GCT file starts with #1.2 or #1.3, and this one does not. Check its format."
        )
    sizes = " ".join(start[1]).split() if len(start) == 3 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError("It lacks the line of sizes or the header. It may be truncated.")
    if len(sizes) == 2:  # version 1.2 has a description, and no sample annotations
        sizes += ["1", "0"]
    n_genes, n_samples, n_about, n_annotations = map(int, sizes)
    return n_genes, n_samples, n_about, n_annotations


def _annotation(texts: list[str], n_samples: int) -> list[str]:
    texts = ["" if text == "-666" else text for text in texts]  # the format's own missing value
    return (texts + [""] * n_samples)[:n_samples]


def _add_labels_beside(path: Path, contents: Contents) -> None:
    """Take the classes from a CLS file of the same name, if there is one."""
    beside = [path.with_name(files.stem(path) + suffix) for suffix in (".cls", ".CLS")]
    cls = next(filter(Path.is_file, beside), None)
    if cls is None:
        return
    with files.naming(cls.name):
        sheet = read_cls(cls)
        if len(sheet) != len(contents.rows):
            raise InputError(
                f"It has {len(sheet)} labels for {len(contents.rows)} samples. Give the right "
                "file as samples=."
            )
    contents.annotations += sheet.columns
    contents.notes.append(f"Labels from {cls.name}, in the order of the samples.")
