"""Rows that go through `run_study` and `find_signature`, tables of results included."""

import numpy as np
import speed_floors as floors
from sklearn import config_context
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.model_selection import permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from speed_common import Absent, Row, best_time, n_folds, sizes_label, timed
from speed_peers import weka

import gpufs
from gpufs.models import MODELS
from gpufs.runs.run import Study
from gpufs.study.plan import Piece
from gpufs.study.settings import SIGNATURE, Settings

PEERS = {
    "nb": GaussianNB(),
    "knn": KNeighborsClassifier(1, algorithm="brute"),
    "svm": SVC(kernel="linear"),
}
PART = {"selectors": ["fcbf", "cfs", "relieff", "gain_ratio"], "k": "matched", "repeats": 10}
PEER_FOLDS, WEKA_FOLDS, PEER_PERMUTATIONS = 10, 2, 24


def _study(X, y, **keys):
    """The seconds, the results, and the training folds of the first repeat."""
    keys = {"data": gpufs.Dataset(X, y), "device": "cpu", "permutations": 0} | keys
    seconds, results = best_time(lambda: gpufs.run_study(**keys), least=2)
    return seconds, results, Study(Settings.parse(keys)).plans[0].folds(Piece(0, 0)).training.counts


def every_k(classifier, name, X, y):
    """110 folds, each ranked by Fisher's score. The peer ranks and scales once in a fold."""
    seconds, results, folds = _study(X, y, classifiers=[classifier], k="1..100", repeats=11)

    def ranked(train):
        return np.argsort(-np.nan_to_num(f_classif(X[train], y[train])[0]))[:100]

    def loop(train):
        best = ranked(train)
        Z = MinMaxScaler().fit(X[train][:, best]).transform(X[:, best])
        fitted = (PEERS[classifier].fit(Z[train, :k], y[train]) for k in range(1, 101))
        return [np.sum(m.predict(Z[~train, : m.n_features_in_]) == y[~train]) for m in fitted]

    with config_context(assume_finite=True, skip_parameter_validation=True):
        loop(folds[0] > 0)
        theirs, right = timed(lambda: [loop(fold > 0) for fold in folds[:PEER_FOLDS]])
    judge, tolerance = "", 0.01
    if classifier == "nb":  # GaussianNB does not round values, so it is only a similar model
        try:
            lists = (" ".join(map(str, ranked(fold > 0))) for fold in folds)
            right = [weka().ask(X, y, fold, "bayes", next(lists))[1] for fold in folds[:PEER_FOLDS]]
            judge = " from Weka's"
        except Absent:
            judge, tolerance = " from GaussianNB's, a similar model", 0.05
    own = results.folds.query("repeat == 1").pivot(index="fold", columns="k", values="n_correct")
    gap = np.abs(own.to_numpy()[:PEER_FOLDS] - right).sum() / (100 * len(y))
    n_repeats = results.folds["repeat"].nunique()
    every = np.tile(folds, (n_repeats, 1))
    floor = floors.selection("fisher", X.shape[1], every)
    floor += floors.classifier(classifier, len(own.columns), every)
    return Row(
        f"{MODELS[classifier].title}, {sizes_label(results)}", name, "scikit-learn", 30,
        seconds, theirs * len(every) / len(right), floor,
        f"accuracies {gap:.2%} apart{judge}", gap < tolerance,
    )  # fmt: skip


def part(name, X, y):
    """Weka's ranking by symmetrical uncertainty stands in for FCBF, and is not compared."""
    peer = weka()
    seconds, results, folds = _study(X, y, classifiers=list(PEERS), **PART)
    times, gaps = [], []
    for fold in range(WEKA_FOLDS):
        own = results.folds.query(f"repeat == 1 and fold == {fold + 1}")
        own = own.set_index(["selector", "classifier"]).loc[PART["selectors"]]
        took, right = peer.ask(X, y, folds[fold], "part", own.loc["relieff", "size"].iloc[0])
        times.append(took)
        gaps += (np.abs(own["n_correct"] - right) / own["n_test"]).tolist()[len(PEERS) :]
    n_repeats = results.folds["repeat"].nunique()
    every = np.tile(folds, (n_repeats, 1))
    floor = sum(floors.selection(method, X.shape[1], every) for method in ("relieff", "cfs"))
    return Row(
        f"PART protocol, {n_repeats} x {n_folds(results)} folds", name, "Weka", 100,
        seconds, len(every) * np.mean(times), floor,
        f"accuracies {np.mean(gaps):.2%} apart", np.mean(gaps) < 0.05,
    )  # fmt: skip


def permutations(name, X, y):
    """Fisher's best 50 and a linear SVM in 5 folds. gpufs gives the rest of a signature too."""
    keys = {"selectors": ["fisher"], "classifiers": ["svm"], "k": [50], "repeats": 1}
    seconds, results, folds = _study(X, y, **SIGNATURE | keys)
    model = make_pipeline(SelectKBest(f_classif, k=50), MinMaxScaler(), PEERS["svm"])
    splits = [(np.flatnonzero(fold), np.flatnonzero(fold == 0)) for fold in folds]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        theirs, (score, null, _) = timed(
            lambda: permutation_test_score(
                model, X, y, cv=splits, scoring="balanced_accuracy",
                n_permutations=PEER_PERMUTATIONS,
            )
        )  # fmt: skip
    own = results.repeats.sort_values("permutation")["balanced_accuracy"].to_numpy()
    gap, null_gap = abs(own[0] - score), abs(own[1:].mean() - null.mean())
    every = np.tile(folds, (len(own), 1))
    return Row(
        f"{len(own) - 1} permutations", name, "scikit-learn", 30, seconds,
        theirs * len(own) / (1 + PEER_PERMUTATIONS),
        floors.selection("fisher", X.shape[1], every) + floors.classifier("svm", 50, every),
        f"scores {gap:.2%} apart, null means {null_gap:.1%}", gap < 0.01 and null_gap < 0.05,
    )  # fmt: skip
