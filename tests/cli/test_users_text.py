"""Names and paths stay as they are written, in any sweep and on any terminal."""

import io
import os
import sys

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from hydra.core.override_parser.overrides_parser import OverridesParser

import gpufs
from gpufs.cli.arguments import as_typed, for_hydra

QUICK = ["k=2", "repeats=1", "permutations=1", "selectors=fisher"]
GENE = "TNF-\N{GREEK SMALL LETTER ALPHA}"
ESCAPED = r"TNF-\u03b1"


def table(label):
    X = np.random.default_rng(0).normal(size=(20, 3))
    X[::2, 0] += 9
    return pd.DataFrame(X, columns=[GENE, "b", "c"]).assign(**{label: ["x", "y"] * 10})


@pytest.mark.slow
def test_interpolations_stay_text_in_a_sweep_of_shards_whose_edits_a_rerun_keeps(tmp_path):
    cwd = tmp_path / "${here}"
    cwd.mkdir()
    files = ["${seed}.csv", "a${.csv"]
    for name in files:
        table("${oc.env:HOME}").to_csv(cwd / name, index=False)
    keys = ["-m", f"data={','.join(files)}", "label=${oc.env:HOME}", "output=${k}", "shards=2"]
    done = gpufs_command(*keys, *QUICK, cwd=cwd)
    assert done.returncode == 0, done.stderr
    results = gpufs.load_results(cwd / "${k}")
    assert results.run["settings"]["label"] == "${oc.env:HOME}"
    assert list(results.accuracy["data"]) == files

    (cwd / "${k}/accuracy.csv").write_text("mine")
    assert gpufs_command(*keys, *QUICK, cwd=cwd).returncode == 0
    assert (cwd / "${k}/accuracy.csv").read_text() == "mine"


@pytest.mark.parametrize("text", ["${a}", "\\${a}", "a\\\\${${", "$a\\b"])
def test_a_swept_value_is_shown_as_it_was_typed(text):
    _, override = OverridesParser.create().parse_overrides(for_hydra([f"label={text}"]))
    assert as_typed(override.value()) == text


def test_a_working_folder_that_hydra_cannot_hold_is_named(tmp_path):
    (tmp_path / "a${").mkdir()
    [line] = gpufs_command("data=colon", cwd=tmp_path / "a${").stderr.splitlines()
    assert "from another folder" in line


@pytest.mark.parametrize(
    "terminal",
    [
        {"PYTHONIOENCODING": "cp1252"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
def test_a_terminal_that_is_not_utf_8_gets_escapes_and_the_files_get_the_names(terminal, tmp_path):
    table("類").to_csv(tmp_path / "表.csv", index=False)
    keys = ["data=表.csv", "label=類", "output=果", *QUICK]
    done = gpufs_command(*keys, cwd=tmp_path, env=os.environ | terminal, errors="replace")
    assert done.returncode == 0, done.stderr
    assert ESCAPED in done.stdout
    first = pd.read_csv(tmp_path / "果/features.csv").iloc[0]
    assert (first["dataset"], first["feature"]) == ("表", GENE)


def test_results_can_be_printed_on_any_terminal(monkeypatch):
    X = table("label")
    data = gpufs.Dataset(X, X.pop("label"))
    found = gpufs.find_signature(data, k=2, repeats=1, permutations=1, selectors="fisher")
    assert GENE in str(found)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    print(found)
    assert ESCAPED.encode() in sys.stdout.buffer.getvalue()
