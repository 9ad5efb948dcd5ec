import csv
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.disk import as_csv

AWKWARD = ["=1+1", "<script>", "$x^2$", "nan", "007", "'quoted", "+A1", '@é,"', "-x", "\t=2"]


@pytest.fixture(scope="module")
def results():
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    X = rng.normal(size=(24, 10)) + y[:, None]
    data = gpufs.Dataset(X, np.array(["=a", "=b"])[y], feature_names=AWKWARD, name="=set")
    return gpufs.run_study(data, selectors=["fisher", "cfs"], k=[2, 10], folds=3, repeats=2)


def test_saved_results_come_back_unchanged(results, tmp_path):
    loaded = gpufs.load_results(results.save(tmp_path / "out"))
    assert loaded.tables.keys() == results.tables.keys()
    for name, table in results.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_exact=True)
    assert set(loaded.features["feature"]) == set(AWKWARD)
    assert loaded.run["datasets"] == results.run["datasets"]
    assert (tmp_path / "out/report.html").is_file()


def test_no_text_in_a_csv_is_a_formula(results, tmp_path):
    results.save(tmp_path)
    with (tmp_path / "features.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    guarded = {"'=1+1", "'+A1", "'@é,\"", "'-x", "'\t=2"}
    assert {row["feature"] for row in rows} == guarded | set(AWKWARD[1:6])
    assert {(row["dataset"], row["higher_in"]) for row in rows} == {("'=set", "'=b")}


def test_a_csv_is_otherwise_what_pandas_writes():
    table = pd.DataFrame(
        {
            "float64": [0.1 + 0.2, -1e-7, np.nan, 50.0],
            "float32": np.float32([0.1, np.inf, -2, 0.1]),
            "whole": [1, -2, 1, 2**40],
            "flag": [True, False, True, True],
            "text": ['a "b", c', None, "two\nlines", ""],
            "mixed": [10, "auto", 10, None],
            "category": pd.Categorical(["b", "a", None, "b"]),
        },
        index=[3, 3, 1, 0],
    )
    for rows in (table, table[:0]):
        assert as_csv(rows).decode() == rows.to_csv(index=False, lineterminator="\n")


def test_a_folder_of_other_files_is_left_alone(results, tmp_path):
    (tmp_path / "accuracy.csv").write_text("mine")
    with pytest.raises(gpufs.InputError, match="holds other files"):
        results.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_results_are_left_alone(tmp_path):
    gpufs.run_study("colon", k=2, repeats=1, output=tmp_path)
    before = (tmp_path / "accuracy.csv").read_bytes()
    with pytest.raises(gpufs.InputError, match=r"other settings \(k\)"):
        gpufs.run_study("colon", k=3, repeats=1, output=tmp_path)
    with pytest.raises(gpufs.InputError, match="other data"):
        gpufs.run_study("srbct", k=2, repeats=1, output=tmp_path)
    assert (tmp_path / "accuracy.csv").read_bytes() == before


def test_folders_that_cannot_be_opened_say_why(results, tmp_path):
    with pytest.raises(gpufs.InputError, match="not a results folder"):
        gpufs.load_results(tmp_path)
    record = results.save(tmp_path) / "run.json"
    (tmp_path / "parquet/folds.parquet").write_bytes(b"PAR1")
    with pytest.raises(gpufs.InputError, match="missing or damaged"):
        gpufs.load_results(tmp_path)
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"format_version": 99}))
    with pytest.raises(gpufs.InputError, match="Upgrade gpufs"):
        gpufs.load_results(tmp_path)
