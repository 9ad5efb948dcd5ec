"""The default signature beside cv.glmnet on the same outer folds, for numbers and survival.

    python benchmarks/outcome_quality.py FILE... [--rscript PATH] [--keep FOLDER]

Each file has a row for each sample, and a column `target`, or `time` and `event`. glmnet has
alpha 0.5 and lambda.min. Its predictions are reused from the folder given as --keep.
"""

import argparse
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import gpufs
from gpufs.core.outcome import outcome_of
from gpufs.metrics import criterion_of
from gpufs.metrics.metric import Predictions
from gpufs.models.model import rows_of


def glmnet(path, tested, rscript, saved):
    """(n_folds, n_samples): its predictions for the tested samples. And its mean list size."""
    if not saved.exists():
        folds = saved.with_suffix(".folds")
        np.savetxt(folds, tested, fmt="%d", delimiter=",")
        script = Path(__file__).with_name("peer_cv_glmnet.R")
        subprocess.run([rscript, script, path, folds, saved], check=True, capture_output=True)
    table, values = pd.read_csv(saved), np.zeros(tested.shape)
    assert tested[table["fold"], table["row"]].all(), f"{saved} is of other folds"
    values[table["fold"], table["row"]] = table["predicted"]
    return values, table.groupby("fold")["k"].first().mean()


def compare(path, rscript, folder):
    table, name = pd.read_csv(path), path.name.split(".")[0]
    columns = {
        key: table.pop(key).to_numpy() for key in ("target", "time", "event") if key in table
    }
    data = gpufs.Dataset(table.to_numpy(), **columns)
    with warnings.catch_warnings(action="ignore", category=gpufs.GpufsWarning):
        found = gpufs.find_signature(data, permutations=0)
    by_fold = found.predictions.groupby(["repeat", "fold"])
    tested = np.array([np.isin(data.sample_names, own) for _, own in by_fold["sample"]])
    values, size = glmnet(path, tested, rscript, folder / f"{name}.glmnet.csv")
    outcome, (rows, real) = outcome_of(data), rows_of(tested)
    theirs = Predictions(outcome, rows, real, np.take_along_axis(values, rows, axis=1)[:, None])
    return {
        "metric": found.summary["metric"],
        "set": name,
        "gpufs": found.summary["score"],
        "glmnet": criterion_of(outcome).score_of(theirs),
        "gpufs genes": by_fold["k"].first().mean(),
        "glmnet genes": size,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        rows = pd.DataFrame(compare(path, options.rscript, folder) for path in options.files)
    means = rows.groupby("metric", as_index=False).mean(numeric_only=True).assign(set="mean")
    table = pd.concat([rows, means]).sort_values("metric", kind="stable")
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
