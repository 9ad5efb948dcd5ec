"""Random tables, and writers that save them in each format. No writer uses gpufs."""

import csv
import gzip
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

from gpufs import load
from gpufs.errors import InputError

ODD_GENES = ["NA", "nan", "<script>", "$x^2$", "=1+1", "IL-2, long", 'say "hi"', "5'UTR", "0042"]
ODD_SAMPLES = ["007", "NA", "1e5", "1.10", "1.1", "pt 3; left", "Züri"]
CLASSES = ["tumor", "normal", "<b>", "stage 2, late", "=1+1", "$x^2$"]
LEVELS = ["left", "right side", "top, deep"]


@dataclass
class Table:
    X: np.ndarray
    y: list[str]
    genes: list[str]
    samples: list[str]
    categorical: np.ndarray  # these columns hold positions in LEVELS

    def cells(self, number=repr, missing=""):
        return [
            [
                missing if v != v else LEVELS[int(v)] if is_level else number(v)
                for v, is_level in zip(row, self.categorical, strict=True)
            ]
            for row in self.X.tolist()
        ]

    def rows(self, **spelling):
        body = zip(self.samples, self.cells(**spelling), self.y, strict=True)
        return [["sample", *self.genes, "class"], *([s, *row, c] for s, row, c in body)]

    def columns(self, **spelling):
        first, *genes, classes = map(list, zip(*self.rows(**spelling), strict=True))
        return [["gene", *first[1:]], classes, *genes]


def random_table(seed, categorical=False, missing=True):
    rng = np.random.default_rng(seed)
    n, d = rng.choice(np.arange(7, 30), size=2, replace=False)
    X = rng.normal(size=(n, d)) * 10.0 ** rng.integers(-7, 7, size=d)
    X[:, ::3] = rng.poisson(900, size=X[:, ::3].shape)
    X[rng.random((n, d)) < 0.2] = 0
    if missing:
        X[rng.random((n, d)) < 0.05] = np.nan
    X[0, -1] = 0.5
    mask = (rng.random(d) < 0.3) & categorical
    for j in np.flatnonzero(mask):
        X[:, j] = rng.permutation([0, 1, 2, 0, 1, *rng.choice([0, 1, 2, np.nan], n - 5)])
    classes = rng.choice(CLASSES, size=rng.integers(2, 4), replace=False)
    genes = [*rng.choice(ODD_GENES, 4, replace=False), *(f"g{j}" for j in range(d - 4))]
    samples = [*rng.choice(ODD_SAMPLES, 4, replace=False), *(f"s{i}" for i in range(n - 4))]
    y = rng.permutation(np.resize(classes, n))
    return Table(
        X, y.tolist(), rng.permutation(genes).tolist(), rng.permutation(samples).tolist(), mask
    )


def assert_same(one, other):
    for name in ("X", "y", "feature_names", "sample_names", "categorical"):
        assert_array_equal(getattr(one, name), getattr(other, name), err_msg=name)


def refusal(source, **options):
    """The message with which a file is refused. It must be one line."""
    with pytest.raises(InputError) as caught:
        load(source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def save(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def write_rows(path, rows, **dialect):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_workbook(path, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for i, row in enumerate(rows, 1):
            for j, value in enumerate(row, 1):
                cell = page.cell(i, j, value)
                if isinstance(value, str):
                    cell.data_type = "s"  # or =1+1 would be a formula
    book.save(path)
    return path


def write_r_table(path, table):
    """write.table with its defaults: spaces, quotes, NA, and no name above the row names."""

    def quoted(text):
        return '"' + text.replace('"', '""') + '"'

    lines = [" ".join(map(quoted, [*table.genes, "class"]))]
    for sample, *cells, label in table.rows(missing="NA")[1:]:
        cells = [quoted(cell) if cell in LEVELS else cell for cell in cells]
        lines.append(" ".join([quoted(sample), *cells, quoted(label)]))
    return save(path, "\n".join(lines) + "\n")


def write_parquet(path, table):
    frame = pd.DataFrame(table.cells(float, None), table.samples, table.genes)
    frame.assign(**{"class": pd.Categorical(table.y)}).to_parquet(path)
    return path


def write_arff(path, table, sparse_rows=False):
    def quoted(text):
        return "'" + text.replace("'", "\\'") + "'"

    def declared(levels):
        return "{ " + " , ".join(map(quoted, levels)) + " }"

    classes = sorted(set(table.y))
    kinds = [declared(LEVELS) if is_level else "numeric" for is_level in table.categorical]
    lines = ["% made for a test", "@relation random", "@attribute sample string"]
    lines += [f"@attribute {quoted(g)} {k}" for g, k in zip(table.genes, kinds, strict=True)]
    lines += [f"@attribute class {declared(classes)}", "@data"]
    omitted = {"0.0", quoted(LEVELS[0]), quoted(classes[0])}
    for sample, *cells, label in table.rows(missing="?")[1:]:
        row = [quoted(sample), *(quoted(c) if c in LEVELS else c for c in cells), quoted(label)]
        pairs = [f"{j} {cell}" for j, cell in enumerate(row) if cell not in omitted]
        lines.append("{" + ", ".join(pairs) + "}" if sparse_rows else ",".join(row))
    return save(path, "\n".join(lines) + "\n")


def write_orange(path, table):
    header, *body = table.rows(missing="?")
    types = ["string", *np.where(table.categorical, "discrete", "continuous"), "d"]
    flags = ["meta", *[""] * len(table.genes), "class"]
    return write_rows(path, [header, types, flags, *body], delimiter="\t")


def write_gct(path, table, version):
    header, classes, *genes = table.columns(missing="NA")
    n, d = table.X.shape
    rows = [["id", "Description", *header[1:]]]
    if version == "1.3":
        rows = [["#1.3"], [d, n, 1, 1], *rows, ["class", "na", *classes[1:]]]
    else:
        rows = [["#1.2"], [d, n], *rows]
        names = list(dict.fromkeys(table.y))
        codes = [names.index(label) for label in table.y]
        cls = [[n, len(names), 1], ["#", *names], codes]
        write_rows(path.with_suffix(".cls"), cls, delimiter="\t")
    return write_rows(path, rows + [[g[0], "a gene", *g[1:]] for g in genes], delimiter="\t")


def write_geo(path, table):
    header, _, *genes = table.columns(missing="null")
    rows = [
        ["!Series_title", "Random"],
        ["!Sample_geo_accession", *table.samples],
        ["!Sample_characteristics_ch1", *(f"class: {label}" for label in table.y)],
        ["!series_matrix_table_begin"],
        ["ID_REF", *header[1:]],
        *genes,
        ["!series_matrix_table_end"],
    ]
    return write_rows(path, rows, delimiter="\t")


def write_libsvm(path, table):
    lines = [
        " ".join([label, *(f"{j}:{v!r}" for j, v in enumerate(row, 1) if v)])
        for label, row in zip(table.y, table.X.tolist(), strict=True)
    ]
    return save(path, "\n".join(lines) + "\n")


def write_npz(path, table, turned=False):
    X = table.X.T if turned else table.X
    np.savez(path, X=X, y=table.y, feature_names=table.genes, sample_names=table.samples)
    return path


def write_mat5(path, table, as_sparse=False):
    texts = {"Y": table.y, "genes": table.genes, "samples": table.samples}
    variables = {name: np.array(values, dtype=object) for name, values in texts.items()}
    io.savemat(path, variables | {"X": sparse.csc_array(table.X) if as_sparse else table.X})
    return path


def write_mat73(path, table, as_sparse=False):
    """HDF5 behind MATLAB's header: arrays transposed, and text as cells of UTF-16."""
    h5py = pytest.importorskip("h5py")

    def typed(node, kind):
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        if as_sparse:
            matrix, group = sparse.csc_array(table.X), typed(file.create_group("X"), "double")
            group.attrs["MATLAB_sparse"] = np.uint64(len(table.X))
            group["data"] = matrix.data
            group["ir"], group["jc"] = matrix.indices.astype("u8"), matrix.indptr.astype("u8")
        else:
            typed(file.create_dataset("X", data=table.X.T), "double")
        for name, texts in {"Y": table.y, "genes": table.genes, "samples": table.samples}.items():
            cells = typed(file.create_dataset(name, (1, len(texts)), h5py.ref_dtype), "cell")
            for i, text in enumerate(texts):
                units = np.frombuffer(text.encode("utf-16-le"), "<u2")[:, None]
                cells[0, i] = typed(
                    file.create_dataset(f"#refs#/{name}{i}", data=units), "char"
                ).ref
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def write_h5ad(path, table, as_sparse=False, var=None, layers=None):
    anndata = pytest.importorskip("anndata")
    with pd.option_context("future.infer_string", False):
        anndata.AnnData(
            sparse.csr_matrix(table.X) if as_sparse else table.X,
            obs=pd.DataFrame({"class": pd.Categorical(table.y)}, index=table.samples),
            var=pd.DataFrame(var, index=table.genes),
            layers=layers,
        ).write_h5ad(path)
    return path


def with_comma(value):
    return repr(value).replace(".", ",")


# name: (the file's name, its writer, whether it can hold categorical features)
WRITERS = {
    "csv": ("t.csv", lambda p, t: write_rows(p, t.rows()), True),
    "csv, quoted": ("t.csv", lambda p, t: write_rows(p, t.rows(), quoting=csv.QUOTE_ALL), True),
    "tsv.gz, turned": ("t.tsv.gz", lambda p, t: write_rows(p, t.columns(), delimiter="\t"), True),
    "decimal commas": (
        "t.csv",
        lambda p, t: write_rows(p, t.rows(number=with_comma), delimiter=";"),
        True,
    ),
    "write.table": ("t.txt", write_r_table, True),
    "xlsx": ("t.xlsx", lambda p, t: write_workbook(p, a=t.rows(number=float, missing=None)), True),
    "xlsx, turned": ("t.xlsx", lambda p, t: write_workbook(p, a=t.columns(number=float)), True),
    "parquet": ("t.parquet", write_parquet, True),
    "arff": ("t.arff", write_arff, True),
    "arff, sparse": ("t.arff", lambda p, t: write_arff(p, t, True), True),
    "orange": ("t.tab", write_orange, True),
    "gct 1.2": ("t.gct", lambda p, t: write_gct(p, t, "1.2"), False),
    "gct 1.3": ("t.gct", lambda p, t: write_gct(p, t, "1.3"), False),
    "geo": ("t_series_matrix.txt.gz", write_geo, False),
    "npz": ("t.npz", write_npz, False),
    "npz, turned": ("t.npz", lambda p, t: write_npz(p, t, True), False),
    "mat 5": ("t.mat", write_mat5, False),
    "mat 5, sparse": ("t.mat", lambda p, t: write_mat5(p, t, True), False),
    "mat 7.3": ("t.mat", write_mat73, False),
    "mat 7.3, sparse": ("t.mat", lambda p, t: write_mat73(p, t, True), False),
    "h5ad": ("t.h5ad", write_h5ad, False),
    "h5ad, sparse": ("t.h5ad", lambda p, t: write_h5ad(p, t, True), False),
}
