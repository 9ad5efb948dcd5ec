"""Folders that gpufs 0.1.0 wrote. Never write them anew: every release must open these."""

import json
import shutil
from pathlib import Path

import pytest

import gpufs
from gpufs.api import refresh

SAVED = Path(__file__).parents[1] / "reference/format_1"


@pytest.mark.parametrize("kind", ["study", "signature", "sweep"])
def test_it_opens_whole_and_its_report_can_be_drawn(kind, tmp_path):
    results = gpufs.load_results(SAVED / kind)
    assert results.run["format_version"] == 1
    assert {f"{name}.parquet" for name in results.tables} == {
        path.name for path in (SAVED / kind).glob("parquet/*")
    }
    redrawn = shutil.copytree(SAVED / kind, tmp_path / "redrawn")
    refresh(redrawn)
    for folder in (results.save(tmp_path / "copy"), redrawn):
        assert "promoters" in (folder / "report.html").read_text("utf-8")
        for path in (SAVED / kind).glob("*.csv"):
            assert (folder / path.name).read_bytes() == path.read_bytes()


def test_its_detail_still_adds_up_to_its_summaries():
    results = gpufs.load_results(SAVED / "study")
    folds = results.folds.query("bag == 0")
    assert folds["n_correct"].sum() / folds["n_test"].sum() == pytest.approx(
        results.accuracy["accuracy"].mean()
    )
    summary = json.loads((SAVED / "signature/summary.json").read_bytes())
    assert gpufs.load_results(SAVED / "signature").summary == summary
