"""Folders that gpufs 0.1.0 wrote. Never write them anew: every release must open these."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import gpufs
from gpufs.api import refresh

SAVED = Path(__file__).parents[1] / "reference/format_1"


@pytest.mark.parametrize("kind", ["study", "signature", "sweep"])
def test_it_opens_whole_and_its_report_can_be_drawn(kind, tmp_path):
    results = gpufs.load_results(SAVED / kind)
    assert results.run["format_version"] == 2
    assert {f"{name}.parquet" for name in results.tables} == {
        path.name for path in (SAVED / kind).glob("parquet/*")
    }
    redrawn = shutil.copytree(SAVED / kind, tmp_path / "redrawn")
    refresh(redrawn)
    for folder in (results.save(tmp_path / "copy"), redrawn):
        assert "promoters" in (folder / "report.html").read_text("utf-8")
        for path in (SAVED / kind).glob("*.csv"):
            old = pd.read_csv(path, dtype=str)
            new = pd.read_csv(folder / path.name, dtype=str)
            assert_frame_equal(new.iloc[:, : old.shape[1]], old)
        for name, table in gpufs.load_results(folder).tables.items():
            assert_frame_equal(table, results.tables[name], check_exact=True)
    for path in (SAVED / kind).glob("parquet/*"):
        old = pd.read_parquet(path)
        assert_frame_equal(results.stored.tables.named()[path.stem][old.columns], old)


@pytest.mark.parametrize("kind", ["study", "signature", "sweep"])
def test_its_record_keeps_every_entry(kind):
    old = json.loads((SAVED / kind / "run.json").read_bytes())
    assert old["settings"]["transform"] is None
    old["settings"]["transform"] = "none"  # what it meant; today, no value means auto
    assert_holds(gpufs.load_results(SAVED / kind).run, old | {"format_version": 2})


def assert_holds(new, old):
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_it_gains_the_columns_that_every_outcome_has():
    results = gpufs.load_results(SAVED / "study")
    for table in (results.accuracy, results.single_bags):
        assert set(table["metric"]) == {"balanced_accuracy"}
        assert table["score"].equals(table["balanced_accuracy"])
    assert results.run["datasets"][0]["outcome"] == "classes"


def test_its_signature_says_why_it_has_no_model():
    with pytest.raises(gpufs.InputError, match="older than model files"):
        gpufs.load_results(SAVED / "signature").model  # noqa: B018


def test_its_command_runs_again_into_its_folder_with_the_same_answer(tmp_path):
    folder = shutil.copytree(SAVED / "signature", tmp_path / "signature")
    old = gpufs.load_results(folder)
    keys = {"selectors": "fisher", "k": [1, 2], "folds": 3, "repeats": 1, "permutations": 19}
    with pytest.warns(gpufs.GpufsWarning, match="near-duplicate"):
        new = gpufs.find_signature("promoters", output=folder, **keys)
    assert new.run["id"] == old.run["id"]
    for name, table in old.tables.items():
        assert_frame_equal(new.tables[name][table.columns], table, rtol=1e-12)
    assert gpufs.load_results(folder).model.features == old.summary["features"]


def test_its_detail_still_adds_up_to_its_summaries():
    results = gpufs.load_results(SAVED / "study")
    folds = results.folds.query("bag == 0")
    assert folds["n_correct"].sum() / folds["n_test"].sum() == pytest.approx(
        results.accuracy["accuracy"].mean()
    )
    summary = json.loads((SAVED / "signature/summary.json").read_bytes())
    added = {"metric": "balanced_accuracy", "score": summary["balanced_accuracy"]}
    assert gpufs.load_results(SAVED / "signature").summary == summary | added
