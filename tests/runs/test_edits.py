"""A rerun loses nothing that the user has made of a results folder's files."""

import warnings

import numpy as np
import pytest

import gpufs
from gpufs.api import refresh
from gpufs.runs import record
from gpufs.runs.edits import LOG, publish, withdraw

NOTE = b"order primers for the first three\n"


def find(folder):
    X = np.random.default_rng(0).normal(size=(20, 6))
    keys = {"k": 2, "repeats": 1, "permutations": 3, "selectors": "fisher"}
    return gpufs.find_signature(gpufs.Dataset(X, np.arange(20) % 2), output=folder, **keys)


def edit(path):
    path.write_bytes(path.read_bytes() + NOTE)
    return path.read_bytes()


def test_edits_stay_in_place_and_deleted_files_come_back(tmp_path, monkeypatch):
    found = find(tmp_path)
    tables = {path: edit(path) for path in tmp_path.glob("*.csv")}
    others = [tmp_path / "summary.json", tmp_path / "report.html", *tmp_path.glob("figures/*")]
    edited = tables | {path: edit(path) for path in others}
    assert tmp_path / "signature.csv" in edited
    find(tmp_path)
    found.save(tmp_path)
    refresh(tmp_path)
    assert {path: path.read_bytes() for path in edited} == edited
    assert not (tmp_path / "kept").exists()

    (tmp_path / "signature.csv").unlink()
    monkeypatch.setattr(record, "fingerprint", lambda parts: "a later release")
    with warnings.catch_warnings(action="ignore"):  # the report, which has the time, makes way
        find(tmp_path)
    assert (tmp_path / "signature.csv").read_bytes() + NOTE == tables[tmp_path / "signature.csv"]
    assert (tmp_path / "accuracy.csv").read_bytes().endswith(NOTE)


def test_a_folder_without_its_log_keeps_what_differs_and_says_where(tmp_path):
    find(tmp_path)
    edited = edit(tmp_path / "signature.csv")
    (tmp_path / LOG).unlink()
    with pytest.warns(gpufs.GpufsWarning, match=r"They are now 'kept/signature\.csv'\."):
        find(tmp_path)
    assert (tmp_path / "kept/signature.csv").read_bytes() == edited


def test_new_results_replace_the_old_but_move_each_edit_aside(tmp_path):
    path = tmp_path / "table.csv"
    publish(tmp_path, path.name, b"0")
    publish(tmp_path, path.name, b"1")
    for content in (b"2", b"3"):
        edit(path)
        publish(tmp_path, path.name, content)
        assert path.read_bytes() == content
    withdraw(tmp_path, path.name)
    publish(tmp_path, path.name, b"4")
    edit(path)
    withdraw(tmp_path, path.name)
    assert not path.exists()
    kept = {path.name: path.read_bytes() for path in tmp_path.glob("kept/*")}
    assert kept == {
        "table.csv": b"1" + NOTE,
        "table-2.csv": b"2" + NOTE,
        "table-3.csv": b"4" + NOTE,
    }
