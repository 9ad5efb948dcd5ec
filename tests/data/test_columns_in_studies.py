"""Columns about the samples fool neither a signature nor a comparison under default settings."""

import numpy as np
import pytest
from described_samples import cases, mostly_cases, noise, planted, shifted, written

import gpufs

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning"),
    pytest.mark.usefixtures("few_halves"),
]
QUICK = {"selectors": ["moderated_f"], "k": [2, 10], "repeats": 1}


def design(kind):
    """A table with no effect of the class, and the column that seems to give it one."""
    rng = np.random.default_rng(0)
    X = noise(rng)
    if kind == "units":
        return shifted(X, np.arange(60) // 3, rng), {"origin": np.arange(60) // 3}
    if kind == "runs":
        runs = np.where(mostly_cases(60), "B1", "B2")
        return shifted(X, runs, rng), {"wave": runs}
    if kind == "sex":
        male = mostly_cases(60, every=6)
        return X + 4 * np.outer(male, np.arange(200) >= 192), {"gender": np.where(male, "m", "f")}
    return X, {"pfs_days": np.where(cases(60), 100, 900) + rng.integers(0, 700, 60)}


@pytest.mark.parametrize(
    ("kind", "layout"), [("units", "rows"), ("runs", "sheet"), ("sex", "columns"), ("fact", "rows")]
)
def test_noise_is_no_signal_and_signal_is_found(tmp_path, kind, layout):
    X, columns = design(kind)

    def p_value(table, **keys):
        keys |= written(tmp_path, layout, table, columns)
        return gpufs.find_signature(**keys, **QUICK, permutations=99).summary["p_value"]

    def accuracy(**keys):
        keys |= written(tmp_path, layout, X, columns)
        return gpufs.run_study(**keys, **QUICK, classifiers=["dlda"]).accuracy.accuracy.max()

    declined = {"keep" if kind == "fact" else "drop": list(columns)}
    assert p_value(X, **declined) <= 0.02
    assert p_value(X) > 0.05
    assert p_value(planted(X, 3)) <= 0.02
    assert accuracy() < accuracy(**declined) - 0.1


def test_the_report_lists_the_columns_that_predict_the_label(tmp_path):
    X, columns = design("sex")
    keys = written(tmp_path, "sheet", X, {**columns, "<b>crp": cases(60) + np.arange(60) % 7 / 9})
    gpufs.find_signature(**keys, **QUICK, permutations=19, output=tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Other columns that predict the outcome" in page
    assert "&lt;b&gt;crp" in page
    assert "<b>crp" not in page
