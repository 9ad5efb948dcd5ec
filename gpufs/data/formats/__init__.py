"""One reader for each format, and the choice among them.

A reader is a module with `read(path, request, sheet)`, which returns a Grid or Contents. It is
imported only when a file needs it.
"""

import re
from importlib import import_module
from pathlib import Path

from gpufs.data.contents import Annotation, Contents, Grid, Sheet
from gpufs.data.formats import files
from gpufs.data.formats.cls import read_cls
from gpufs.data.request import Request
from gpufs.errors import InputError

TEXT = "delimited.text"
# module: (the format's name, its suffixes)
FORMATS = {
    TEXT: ("text", ""),
    "excel": ("Excel", ".xlsx .xlsm .xlsb .xls .ods"),
    "parquet": ("Parquet", ".parquet .pq"),
    "matlab": ("MATLAB", ".mat"),
    "npz": ("NumPy", ".npz"),
    "h5ad": ("AnnData", ".h5ad"),
    "arff": ("ARFF", ".arff"),
    "gct": ("GCT", ".gct"),
    "geo": ("GEO series matrix", ""),
    "libsvm": ("libsvm", ".libsvm .svm .svmlight"),
}
_WITH_PARTS = {"excel", "matlab", "npz", "h5ad"}
_BINARY = _WITH_PARTS | {"parquet"}
_UNSUPPORTED = {
    ".pkl .pickle .joblib": "Pickles can run code, so gpufs never opens them",
    ".rds .rda .rdata": "gpufs does not read R's own files",
    ".npy": "A single array has no labels",
    ".json .jsonl .html .htm .xml .pdf .docx .h5 .hdf5 .gctx .loom .feather .mtx .soft .tar .tgz"
    " .cel .sav .dta": "gpufs does not read this format",
}
_OPENINGS = {
    "gct": r"\s*\"?#1\.[23]\"?\s*\n",
    "geo": r"\s*\"?!(?:Series|Sample|series)_",
    "arff": r"(?i)(?:\s*%[^\n]*\n)*\s*@relation\b",
    "libsvm": r"(?:\s*#[^\n]*\n)*\s*(?:[-+.\d]+ *\n)*[-+]?[\d.]+[ \t]+(?:qid:\d+ +)?\d+:[-+.\d]"
    r"|\s*\d+:[-+.\deE]+[ \t]+\d+:[-+.\d]",
}


def _format(path: Path) -> str:
    suffix = files.suffix(path)
    for suffixes, reason in _UNSUPPORTED.items():
        if suffix in suffixes.split():
            raise InputError(f"{reason}. Save the table as CSV, Parquet or .npz, with its labels.")
    if suffix == ".cls":
        raise InputError(
            "A CLS file holds only labels. Give it as samples=, and the table as data."
        )
    with files.open_bytes(path) as file:
        start = file.read(8)
    if not start:
        raise InputError("The file is empty. Export it again.")
    module = next((m for m, (_, suffixes) in FORMATS.items() if suffix in suffixes.split()), None)
    # Many pipelines call their tab-separated output .xls.
    if module and (suffix != ".xls" or start.startswith((b"\xd0\xcf", b"PK"))):
        return module
    return _text_format(path)


def _text_format(path: Path) -> str:
    with files.open_text(path, errors="replace") as text:
        opening = text.read(1 << 16)
    if "\0" in opening.partition("\n")[0]:
        raise InputError(files.NOT_TEXT)
    if re.match(r"(?i)\s*<(?:!doctype|html|\?xml)", opening):
        raise InputError("This is a web page or XML, not a table. Download the file itself.")
    if opening.startswith("version https://git-lfs"):
        raise InputError("This is a Git LFS pointer, not the data. Run git lfs pull.")
    for module, pattern in _OPENINGS.items():
        if re.match(pattern, opening):
            return module
    return TEXT


def read(path: Path, request: Request, sheet: Sheet | None) -> tuple[str, Grid | Contents]:
    """The name of the file's format, and what the file holds."""
    with files.reading("file"):
        module = _format(path)
    kind = FORMATS[module][0]
    if request.part is not None and module not in _WITH_PARTS:
        raise InputError(f"{kind} files have no parts. Leave out #{request.part}.")
    with files.reading(f"{kind} file"), files.unpacked(path, module in _BINARY) as plain:
        found = import_module(f"{__name__}.{module}").read(plain, request, sheet)
    is_orange = module == TEXT and isinstance(found, Contents)
    return ("Orange" if is_orange else kind), found


def read_sheet(source: str | Path, label: str | None) -> Sheet:
    """A table with one row for each sample, a CLS file, or another file's sample annotations."""
    path, part = files.split_part(source)
    with files.naming(path.name):
        if files.suffix(path) == ".cls":
            with files.reading("CLS file"):
                return read_cls(path)
        _, found = read(path, Request(label, part=part, all_text=True), None)
        if isinstance(found, Grid):
            return Sheet(path.name, [found.column(j) for j in range(len(found.header))])
        if found.sample_names is None:
            raise InputError("It has no sample ids, so it can't serve as a sample sheet.")
        return Sheet(path.name, [Annotation("id", found.sample_names), *found.annotations])
