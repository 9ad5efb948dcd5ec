"""The row for Cox score tests on 110 resamples, beside a loop over R's coxph.fit."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import speed_floors as floors
from speed_common import Absent, Row, best_time, folds_and_bags
from speed_selectors import same_scores

import gpufs
from gpufs.core.outcome import Survival

STRIDE = 10  # the peer takes every so-manyth resample


def drawn_survival(y):
    """Whole months, so with ties. Each class has its own hazard, and about a third is censored."""
    rng = np.random.default_rng(0)
    months, followed = rng.exponential(24 / (1 + y)), rng.exponential(36, len(y))
    return Survival.of(np.ceil(np.minimum(months, followed)), months <= followed)


def by_coxph(X, outcome, counts):
    """The seconds and the statistics of each resample."""
    if not shutil.which("Rscript"):
        raise Absent("R is not installed")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "columns"
        np.vstack([outcome.time, outcome.event, X.T, counts]).tofile(path)
        script = Path(__file__).with_name("cox_peer.R")
        subprocess.run(["Rscript", script, path, *map(str, X.shape)], check=True)
        answers = np.fromfile(path).reshape(len(counts), -1)
    return answers[:, 0], answers[:, 1:]


def cox(name, X, y):
    outcome, selector = drawn_survival(y), gpufs.ScoreTest()
    counts = folds_and_bags(outcome.strata)
    tried = counts[::STRIDE]
    seconds, theirs = by_coxph(X, outcome, tried)
    agreement, agrees = same_scores(1e-8)(selector, X, outcome.values, tried, theirs)
    return Row(
        work=f"Cox score test, {len(counts)} resamples",
        table=name,
        peer="coxph.fit",
        goal=100,
        ours=best_time(lambda: selector.score_resamples(X, outcome.values, counts))[0],
        theirs=seconds.mean() * len(counts),
        floor=floors.selection("cox", X.shape[1], counts),
        agreement=agreement,
        agrees=agrees,
    )
