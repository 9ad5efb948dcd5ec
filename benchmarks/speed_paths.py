"""Rows for the lasso's path of 100 lambdas: alone, and on 110 resamples.

Each peer runs in a process of its own, on the same lambdas, with repeated rows as weights, which is
its quicker way. A row shows the faster one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import speed_floors as floors
from speed_common import ROOT, Absent, Row, best_time, folds_and_bags

import gpufs

sys.path.append(str(ROOT / "tests" / "support"))
from slow_penalised import objective, survival

FAMILIES = ("gaussian", "binomial", "multinomial", "cox")
CHECKED = np.arange(0, 100, 11)  # the lambdas at which objectives are compared
STRIDE = 10  # a peer takes every so-manyth resample; 1 in 11 of them is a plain fold
HERE = Path(__file__).parent
PEERS = {
    "glmnet": ["Rscript", HERE / "peer_glmnet.R"],
    "adelie": [os.environ.get("ADELIE_PYTHON", sys.executable), HERE / "peer_adelie.py"],
}
ABSENT = 3  # a peer's exit status where its package is not installed


def outcome(family, X, classes):
    """The table's own two classes; or else one made from 20 of its columns and as much noise."""
    if family == "binomial":
        return classes
    rng = np.random.default_rng(0)
    some = X[:, rng.choice(X.shape[1], 20, replace=False)]
    signal = np.sum((some - some.mean(axis=0)) / some.std(axis=0), axis=1)
    signal /= signal.std()
    if family == "cox":
        time, censored = rng.exponential(np.exp(-signal)), rng.exponential(2, len(X))
        return survival(np.minimum(time, censored), time < censored)
    target = signal + rng.normal(size=len(X))
    return target if family == "gaussian" else target.argsort().argsort() * 3 // len(X)


def ask(peer, family, X, y, counts, lambdas):
    """Mean seconds for a path, and (n_resamples, checked, n_outputs, 1 + n_features) fits."""
    if not shutil.which(PEERS[peer][0]):
        return None
    columns = [y["time"], y["event"]] if family == "cox" else [y]
    given = {"X": X, "y": np.column_stack(columns), "counts": counts.T, "lambdas": lambdas}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (given | {"checked": CHECKED}).items():
            np.asarray(values.T, float).tofile(Path(folder, name))  # column by column
        command = [*PEERS[peer], folder, family, str(len(X))]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == ABSENT:
            return None
        if done.returncode:
            raise RuntimeError(f"{peer} failed:\n{done.stderr}")
        seconds, fits = (np.fromfile(Path(folder, name)) for name in ("seconds", "fits"))
    return seconds.mean(), fits.reshape(len(counts), len(CHECKED), -1, 1 + X.shape[1])


def contest(work, goal, family, name, X, classes, counts):
    y, tried = outcome(family, X, classes), np.arange(0, len(counts), STRIDE)
    ours, path = best_time(lambda: gpufs.elastic_net_path(X, y, family, counts=counts))
    answers = {peer: ask(peer, family, X, y, counts[tried], path.lambdas) for peer in PEERS}
    answers = {peer: answer for peer, answer in answers.items() if answer}
    if not answers:
        raise Absent("neither glmnet nor adelie is installed")
    fastest = min(answers, key=lambda peer: answers[peer][0])
    ratios = []
    for place, b in enumerate(tried):
        drawn = family, X.repeat(counts[b], axis=0), y.repeat(counts[b])
        for step, i in enumerate(CHECKED):
            own = objective(*drawn, path.coef(b, i), path.intercept(b, i), path.lambdas[i], 1)
            for fit in (fits[place, step] for _, fits in answers.values()):
                ratios.append(own / objective(*drawn, fit[:, 1:], fit[:, 0], path.lambdas[i], 1))
    excess = np.nanmax(ratios)  # a peer may give up before the last lambda
    return Row(
        work=f"Lasso path, {family}, {work}",
        table=name,
        peer=fastest if len(answers) == len(PEERS) else f"{fastest} alone",
        goal=goal,
        ours=ours,
        theirs=answers[fastest][0] * len(counts),
        floor=floors.selection("l1svm", X.shape[1], counts),
        agreement=f"objective at most {excess:.5f} of either peer's",
        agrees=excess <= 1 + 1e-6,
    )


def one_path(family, name, X, y):
    return contest("one fit", 2, family, name, X, y, np.ones((1, len(y)), int))


def on_resamples(family, name, X, y):
    counts = folds_and_bags(y)
    return contest(f"{len(counts)} resamples", 10, family, name, X, y, counts)
