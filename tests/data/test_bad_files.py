"""Empty, truncated, foreign, unsafe and oversized files each get one line."""

import gzip
import pickle
import sys
import tracemalloc
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.lib import format as npy
from scipy import io, sparse
from table_files import WRITERS, random_table, refusal, save, write_h5ad, write_rows, write_workbook

from gpufs import load
from gpufs.data import limits

SUFFIXES = [".csv", ".csv.gz", ".zip", ".xlsx", ".parquet", ".arff", ".mat", ".npz", ".gct"]
SUFFIXES += [".h5ad", ".libsvm", ".tab"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\n \n",
        b"Dear all,\nthe data are attached.\nRegards\n",
        np.random.default_rng(0).bytes(4000),
    ],
    ids=["empty", "blank", "prose", "noise"],
)
def test_files_that_hold_no_table(suffix, content, tmp_path):
    message = refusal(save(tmp_path / f"t{suffix}", content))
    assert message.startswith(f"t{suffix}: ")
    assert any(
        cause in message for cause in ["empty", "format", "not a table", "truncated", "libsvm"]
    )


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("share", [0.35, 0.8])
def test_truncated_files(kind, share, tmp_path):
    name, write, _ = WRITERS[kind]
    path = write(tmp_path / name, random_table(2))
    content = path.read_bytes()
    assert "truncated" in refusal(save(path, content[: int(share * len(content))]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"<!DOCTYPE html>\n<html>,a\n", "web page"),
        ("t.csv", b"version https://git-lfs.github.com/spec/v1\noid 1\n", "Git LFS"),
        ("t.csv", gzip.compress(b"a,class\n1,x\n2,y\n", mtime=0), "extension of its format"),
        ("t.csv", b"a,b,class\n", "header but no data"),
        ("t.rds", b"x", "R's own files"),
        ("t.cls", b"2 2 1\n# a b\n0 1\n", "Give it as samples="),
    ],
)
def test_other_things(name, content, cause, tmp_path):
    assert cause in refusal(save(tmp_path / name, content))


def test_sources_that_are_no_file(tmp_path):
    assert "no file" in refusal(tmp_path / "t.csv")
    assert "is a folder" in refusal(tmp_path)
    assert "no parts" in refusal(f"{save(tmp_path / 't.csv', 'a,b')}#1")
    assert "gpufs.Dataset(X, y)" in refusal(pd.DataFrame({"a": [1]}))


class Touch:
    """Unpickling one of these creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    trace = tmp_path / "trace"
    np.savez(tmp_path / "t.npz", X=np.eye(2, 3), y=np.array([Touch(trace)] * 2))
    assert "pickled" in refusal(tmp_path / "t.npz")
    assert "Pickles" in refusal(save(tmp_path / "t.pkl", pickle.dumps(Touch(trace))))
    assert "another format" in refusal(save(tmp_path / "u.npz", pickle.dumps(Touch(trace))))
    assert not trace.exists()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "hdf5 extra" in refusal(save(tmp_path / "t.h5ad", b"\x89HDF"))
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"
    assert "hdf5 extra" in refusal(save(tmp_path / "t.mat", header))


def huge_npz(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("X.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (100_000, 1_000_000)}
        npy.write_array_header_1_0(file, header)


def huge_h5ad(path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(write_h5ad(path, random_table(0), as_sparse=True), "r+") as file:
        file["X"].attrs["shape"] = (100_000, 1_000_000)


def huge_workbook(path):
    import openpyxl

    book = openpyxl.load_workbook(write_workbook(path, a=[["a", "class"]]))
    book.active["XFD1048576"] = 1
    book.save(path)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.gct", lambda p: save(p, "#1.2\n1000000\t100000\nName\tDescription\ta\n")),
        ("t.libsvm", lambda p: save(p, "1 1:1\n" * 99 + "2 1000000000:1\n")),
        ("t.mat", lambda p: io.savemat(p, {"X": sparse.csc_array((1_000_000, 100_000))})),
        ("t.npz", huge_npz),
        ("t.h5ad", huge_h5ad),
        ("t.xlsx", huge_workbook),
    ],
)
def test_a_declared_size_is_refused_before_allocation(name, write, tmp_path):
    write(tmp_path / name)
    assert "GB of memory" in refusal(tmp_path / name)


def free_memory(monkeypatch, n_bytes):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=n_bytes))


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_checks_the_free_memory(kind, tmp_path, monkeypatch):
    name, write, _ = WRITERS[kind]
    path = write(tmp_path / name, random_table(0))
    free_memory(monkeypatch, 100)
    assert "are free" in refusal(path)


def test_the_limit_is_well_above_a_thousand_by_a_million(monkeypatch):
    free_memory(monkeypatch, 10**13)
    limits.check_size(10_000, 1_000_000)
    with pytest.raises(ValueError, match="past the limit"):
        limits.check_size(100_000, 1_000_000)


@pytest.mark.parametrize("turned", [False, True])
def test_a_text_table_needs_under_three_times_its_array(turned, tmp_path):
    cells = np.random.default_rng(0).integers(100, 999, size=(301, 5002)).astype(str).astype(object)
    cells[0] = ["sample", "class", *(f"g{j}" for j in range(5000))]
    cells[1:, :2] = [[f"s{i}", "xy"[i % 2]] for i in range(300)]
    path = write_rows(tmp_path / "t.csv", cells.T if turned else cells)
    load(path)
    tracemalloc.start()
    try:
        data = load(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert data.X.shape == (300, 5000)
    assert peak < 3 * data.X.nbytes
