"""GCT 1.2 and 1.3, and the CLS files that hold their labels."""

from itertools import chain, islice
from pathlib import Path

import numpy as np

from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.feature_annotations import name_features
from gpufs.data.limits import check_size
from gpufs.data.readers import files
from gpufs.data.readers.cells import parse_cells
from gpufs.data.readers.layout import opening, words_for
from gpufs.data.readers.records import cells_of, not_blank, split_lines
from gpufs.data.request import COLUMNS, Request
from gpufs.data.spelling import Lookup, fold, tidy
from gpufs.data.wording import listing
from gpufs.errors import InputError, warn


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    with files.open_text(path) as file:
        records = not_blank(split_lines(file, "\t"))
        start = [cells_of(text) for _, text in islice(records, 3)]
        n_genes, n_samples, n_about, n_annotations = _declared(start)
        check_size(n_samples, n_genes, copies=2)
        header, left = start[2], 1 + n_about
        while not header[-1]:
            header.pop()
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
    if sheet is None and not any(map(contents.named, request.label_names)):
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
    n_genes, n_samples, n_about, n_annotations = map(int, [*sizes, "1", "0"][:4])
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


def read_cls(path: Path) -> Sheet:
    with files.open_text(path) as file:
        lines = [tidy(line) for line in file if line.strip()]
    if lines and fold(lines[0]) == "#numeric":
        raise InputError("Its label is continuous, and gpufs needs classes. Give another CLS file.")
    sizes = lines[0].split()[:2] if len(lines) > 1 else []
    if len(sizes) != 2 or not all(map(str.isdecimal, sizes)):
        raise InputError(
            "A CLS file has a line of sizes, one of classes and one of labels. Check it."
        )
    n_samples, n_classes = map(int, sizes)
    has_names = lines[1].startswith("#")
    names = _cut(lines[1][1:]) if has_names else []
    codes = [code for line in lines[1 + has_names :] for code in _cut(line)]
    seen = list(dict.fromkeys(codes))
    lookup = Lookup(names)
    by_name = all(map(lookup.find, seen))
    too_many = len(seen) > n_classes and not by_name
    if len(codes) != n_samples or too_many or len(names) not in (0, n_classes):
        raise InputError(
            f"It declares {n_samples} samples in {n_classes} classes, but has {len(codes)} labels "
            f"of {len(seen)} kinds and {len(names)} class names. Correct it, or check whether it "
            "is truncated."
        )
    if not names:
        meaning = {code: code for code in seen}
    elif by_name:
        meaning = {code: names[lookup.find(code)[0]] for code in seen}
    elif all(map(str.isdecimal, seen)) and max(map(int, seen)) - min(map(int, seen)) < n_classes:
        lowest = 0 if max(map(int, seen)) < n_classes else max(map(int, seen)) - n_classes + 1
        meaning = {code: names[int(code) - lowest] for code in seen}
        if list(meaning.values()) != names[: len(seen)]:
            warn(
                f"In {path.name}, the codes {listing(seen)} were read as "
                f"{listing(meaning.values())}, by number. GSEA would name them in order of "
                "appearance. To be sure, write the class names in place of the codes."
            )
    else:
        meaning = dict(zip(seen, names, strict=False))
    return Sheet(path.name, [Annotation("class", [meaning[c] for c in codes])], by_position=True)


def _cut(line: str) -> list[str]:
    """Tabs separate names that hold spaces."""
    line = line.strip()
    return (
        [cell.strip() for cell in line.split("\t") if cell.strip()]
        if "\t" in line
        else line.split()
    )
