"""Random tables come back from every format as they went in."""

import bz2
import gzip
import lzma
import os
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from table_files import WRITERS, assert_same, random_table, save, write_libsvm, write_rows

from gpufs import load
from gpufs.data.formats.delimited import cells

SEEDS = range(int(os.environ.get("GPUFS_TEST_SEEDS", 8)))
pytestmark = pytest.mark.filterwarnings("error::gpufs.errors.GpufsWarning")


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format(kind, tmp_path):
    name, write, has_levels = WRITERS[kind]
    for seed in SEEDS:
        table = random_table(seed, categorical=has_levels)
        if kind.startswith("xlsx"):  # openpyxl writes 16 digits
            table.X = np.char.mod("%.12g", table.X).astype(float)
        data = load(write(tmp_path / name, table))
        assert_array_equal(data.X, table.X, err_msg=f"seed {seed}")
        assert data.X.flags.c_contiguous
        assert list(data.y) == table.y
        assert list(data.feature_names) == table.genes
        assert list(data.sample_names) == table.samples
        assert_array_equal(data.categorical, table.categorical)


def test_libsvm(tmp_path):
    for seed in SEEDS:
        table = random_table(seed, missing=False)
        codes = np.unique(table.y, return_inverse=True)[1] - 1
        table.y = [f"{code:+}" for code in codes]
        data = load(write_libsvm(tmp_path / "random.scale", table))
        assert_array_equal(data.X, table.X)
        assert_array_equal(data.y, codes)


@pytest.mark.parametrize("turned", [False, True])
def test_labels_from_a_shuffled_sheet(turned, tmp_path):
    for seed in SEEDS:
        table = random_table(seed, categorical=True)
        rows = [row[:-1] for row in table.rows()]
        path = write_rows(tmp_path / "t.csv", zip(*rows, strict=True) if turned else rows)
        pairs = np.random.default_rng(seed).permutation(np.c_[table.y, table.samples])
        sheet = write_rows(tmp_path / "sheet.csv", [["outcome", "who"], *pairs])
        data = load(path, samples=sheet, label="outcome")
        assert_array_equal(data.X, table.X)
        assert list(data.y) == table.y
        assert list(data.sample_names) == table.samples


@pytest.mark.parametrize("kind", ["csv", "arff", "mat 5", "parquet"])
@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zst", "zip"])
def test_compression(kind, packing, tmp_path):
    name, write, _ = WRITERS[kind]
    plain = write(tmp_path / name, random_table(0))
    packed = tmp_path / f"{name}.{packing}"
    if packing == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.write(plain, name)
    elif packing == "zst":
        save(packed, pa.compress(plain.read_bytes(), "zstd", asbytes=True))
    else:
        save(packed, {"gz": gzip, "bz2": bz2, "xz": lzma}[packing].compress(plain.read_bytes()))
    assert_same(load(packed), load(plain))
    assert load(packed).name == "t"


@pytest.mark.parametrize("kind", ["csv", "tsv.gz, turned", "decimal commas", "arff, sparse"])
def test_block_size_changes_nothing(kind, tmp_path, monkeypatch):
    name, write, _ = WRITERS[kind]
    path = write(tmp_path / name, random_table(1, categorical=True))
    whole = load(path)
    monkeypatch.setattr(cells, "BLOCK_CHARACTERS", 1)
    assert_same(load(path), whole)
