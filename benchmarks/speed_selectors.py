"""Rows for the selectors: on 110 resamples, and in one plain fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import speed_floors as floors
import speed_peers as peers
from speed_common import Row, best_time, folds_and_bags

import gpufs
from gpufs.backend import get_device
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.selection import METHODS


def same_scores(tolerance, least_share=1.0):
    def check(selector, X, y, counts, theirs):
        ours = selector.score_resamples(X, y, counts)
        share = np.isclose(ours, theirs, rtol=tolerance, atol=tolerance).mean()
        return f"{np.floor(1e4 * share) / 100:g}% of scores within {tolerance:g}", (
            share >= least_share
        )

    return check


def same_subsets(selector, X, y, counts, theirs):
    """Weka orders tied features by its quicksort, so the subsets may part where scores tie."""
    ours = [set(np.flatnonzero(mask)) for mask in selector.select_resamples(X, y, counts)]
    shares = [len(own & set(other)) / len(own) for own, other in zip(ours, theirs, strict=True)]
    return f"{np.mean(shares):.0%} of features shared", np.mean(shares) >= 0.5


def as_low_objective(selector, X, y, counts, theirs):
    batch = Batch(
        Table.from_host(get_device("cpu"), X), Resamples.of_classes(counts, y, y.max() + 1)
    )
    excess = (METHODS["l1svm"](peers.C).solve(batch).objective / theirs).max()
    return f"objective at most {excess:.5f} of the peer's", excess <= 1 + 1e-9


class Contest(NamedTuple):
    selector: type
    peer_name: str
    peer: Callable
    check: Callable
    goal: float | None  # on resamples
    stride: int  # the peer takes every so-manyth resample; 1 in 11 of them is a plain fold


def _against_weka(selector, name, goal):
    peer = peers.by_weka("score", name)
    return Contest(selector, "Weka", peer, same_scores(1e-9, 0.999), goal, 10)


NEAR = same_scores(1e-3, 0.99)  # fast-select works in float32, which can swap two neighbours
CONTESTS = {
    "fisher": Contest(gpufs.Fisher, "scikit-learn", peers.fisher, same_scores(1e-9), 15, 1),
    "relieff": Contest(
        gpufs.ReliefF, "fast-select", peers.by_fast_select("ReliefF", n_neighbors=10), NEAR, 10, 5
    ),
    "info_gain": _against_weka(gpufs.InfoGain, "info_gain", 50),
    "gain_ratio": _against_weka(gpufs.GainRatio, "gain_ratio", 50),
    "chi_square": _against_weka(gpufs.ChiSquare, "chi_square", 50),
    "fcbf": _against_weka(gpufs.FCBF, "fcbf", 30),
    "cfs": Contest(gpufs.CFS, "Weka", peers.by_weka("cfs"), same_subsets, 100, 10),
    "l1svm": Contest(gpufs.L1SVM, "liblinear", peers.l1svm, as_low_objective, 20, 5),
    "multisurf": Contest(
        gpufs.MultiSURF, "fast-select", peers.by_fast_select("MultiSURF"), NEAR, None, 5
    ),
}


def on_resamples(method, name, X, y):
    contest, counts = CONTESTS[method], folds_and_bags(y)
    selector, tried = contest.selector(), counts[:: contest.stride]
    if contest.peer_name != "Weka":
        contest.peer(X, y, counts[0])  # it may compile
    times, answers = zip(*(contest.peer(X, y, row) for row in tried), strict=True)
    call = selector.select_resamples if METHODS[method].chooses_size else selector.score_resamples
    return Row(
        f"{METHODS[method].title}, {len(counts)} resamples", name, contest.peer_name,
        contest.goal, best_time(lambda: call(X, y, counts))[0], np.mean(times) * len(counts),
        floors.selection(method, X.shape[1], counts),
        *contest.check(selector, X, y, tried, answers),
    )  # fmt: skip


def one_fit(method, name, X, y):
    contest, counts = CONTESTS[method], np.ones((1, len(y)), int)
    runs = [contest.peer(X, y, counts[0])]
    while len(runs) < 2 - (contest.peer_name == "Weka") or sum(run[0] for run in runs) < 0.5:
        runs.append(contest.peer(X, y, counts[0]))
    return Row(
        f"{METHODS[method].title}, one fit", name, contest.peer_name, 2,
        best_time(lambda: contest.selector().fit(X, y), 0.2)[0], min(run[0] for run in runs),
        floors.selection(method, X.shape[1], counts),
        *contest.check(contest.selector(), X, y, counts, [runs[0][1]]),
    )  # fmt: skip
