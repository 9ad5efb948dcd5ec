"""A folder that gpufs 0.2.0 wrote. Never write it anew: every release must open it."""

import json
from pathlib import Path

import pandas as pd
from pandas.testing import assert_frame_equal
from tables import random_counts_table
from test_format_1 import assert_holds

import gpufs

SAVED = Path(__file__).parents[1] / "reference/format_2/signature"


def test_it_opens_whole_and_its_report_can_be_drawn(tmp_path):
    results = gpufs.load_results(SAVED)
    old = json.loads((SAVED / "run.json").read_bytes())
    assert old.pop("format_version") == 2
    assert_holds(results.run, old)
    for path in SAVED.glob("parquet/*"):
        table = pd.read_parquet(path)
        assert_frame_equal(results.stored.tables.named()[path.stem][table.columns], table)
    page = (results.save(tmp_path / "copy") / "report.html").read_text("utf-8")
    assert "TMM" in page


def test_its_model_repeats_its_validation():
    results = gpufs.load_results(SAVED)
    calls = results.model.predict(gpufs.Dataset(*random_counts_table(1, 16, 14))).iloc[:, 1:]
    assert_frame_equal(calls, results.validation[calls.columns], check_dtype=False)
