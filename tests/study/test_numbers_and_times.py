"""Comparisons whose outcome is a number, or a time to an event."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from plans import plan_of
from problems import noisy_outcome
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, root_mean_squared_error

import gpufs
from gpufs.core.outcome import Numbers, Survival
from gpufs.runs.conclusion import conclude
from gpufs.runs.run import Study
from gpufs.runs.storage import Stored, write_results
from gpufs.runs.tables import Tables
from gpufs.study.detail import Detail
from gpufs.study.plan import Piece
from gpufs.study.settings import Settings

each_kind = pytest.mark.parametrize("kind", [Numbers, Survival])


def planted(kind, strength=1.0, n_samples=62, **more):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_samples, 300))
    outcome = noisy_outcome(kind, rng, strength * (X[:, 0] - X[:, 1]))
    return gpufs.Dataset(X, **outcome.columns(), **more)


def keys_for(kind, **more):
    usual = {"selectors": ["score_test"], "classifiers": [kind.default_model], "device": "cpu"}
    return usual | {"k": [2, 20], "folds": 4, "repeats": 2} | more


@each_kind
def test_planted_features_are_found_and_predict(kind):
    results = gpufs.run_study(planted(kind, 2), **keys_for(kind, k=2, bags=[0, 5]))
    assert set(results.accuracy["metric"]) == {kind.criterion}
    assert results.accuracy["score"].min() > 0.75
    assert set(results.features.query("frequency == 1")["index"]) == {0, 1}


@each_kind
def test_noise_looks_good_only_when_selection_sees_all_the_rows(kind):
    results = gpufs.run_study(planted(kind, 0), **keys_for(kind, k=20, protocols=["part", "all"]))
    part, optimistic = results.accuracy["score"] - results.record.datasets[0].chance[kind.criterion]
    assert part < 0.1 < 0.25 < optimistic


def test_the_scores_are_those_of_a_plain_loop():
    data = planted(Numbers)
    keys = keys_for(Numbers, k=3, repeats=1, classifiers=[LinearRegression()])
    predicted = np.zeros(len(data.X))
    for counts in plan_of(data, **keys).folds(Piece(0, 0)).training.counts:
        X, target = data.X[counts > 0], data.target[counts > 0]
        best = np.argsort(-np.abs(np.corrcoef(target, X.T)[0, 1:]))[:3]
        model = LinearRegression().fit(X[:, best], target)
        predicted[counts == 0] = model.predict(data.X[counts == 0][:, best])
    [row] = gpufs.run_study(data, **keys).accuracy.itertuples()
    assert row.r2 == pytest.approx(r2_score(data.target, predicted))
    assert row.rmse == pytest.approx(root_mean_squared_error(data.target, predicted))


@each_kind
@pytest.mark.parametrize("in_folds", [False, True], ids=["plain", "steps, groups and covariates"])
def test_shards_merge_to_the_single_run_and_its_tables_are_stored(kind, in_folds, tmp_path):
    age = pd.DataFrame({"age": np.linspace(30, 80, 62)})
    data = planted(kind, **({"groups": np.arange(62) // 2, "covariates": age} if in_folds else {}))
    keys = keys_for(kind, bags=[0, 3], protocols=["part", "all"], permutations=2)
    keys["transform"] = "quantile" if in_folds else None
    whole = gpufs.run_study(data, **keys)
    parts = [
        Study(Settings.parse({"data": data, **keys, "shards": 3, "shard": shard})).run(None, float)
        for shard in range(3)
    ]
    detail = Detail.stack([part.tables.group(Detail) for part in parts])
    write_results(tmp_path, conclude(Stored(Tables().plus(detail), whole.record)))
    loaded = gpufs.load_results(tmp_path)
    assert (loaded.run["format_version"], loaded.record.datasets) == (2, whole.record.datasets)
    assert loaded.accuracy[list(kind.metrics)].notna().all(axis=None)
    for name, table in whole.tables.items():
        assert_frame_equal(loaded.tables[name], table, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "model", "message"),
    [
        (Numbers, "cox", "cox takes a time to an event, not a numeric target"),
        (Numbers, "knn", "knn takes classes, not a numeric target"),
        (Numbers, LogisticRegression(), "LogisticRegression takes classes"),
        (Survival, "ridge", "ridge takes a numeric target, not a time to an event"),
        (Survival, LinearRegression(), "LinearRegression takes a numeric target"),
    ],
)
def test_a_model_that_cannot_take_the_outcome_is_refused_by_the_plan(kind, model, message):
    with pytest.raises(gpufs.InputError, match=message):
        plan_of(planted(kind), **keys_for(kind, classifiers=[model]))


def test_sets_with_different_kinds_of_outcome_are_refused():
    with pytest.raises(gpufs.InputError, match="a numeric target and some a time to an event"):
        gpufs.run_study([planted(Numbers), planted(Survival)], **keys_for(Numbers, classifiers=[]))


def test_a_regressor_that_predicts_nan_is_refused():
    class Blank(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.full(len(X), np.nan)

    with pytest.raises(gpufs.InputError, match="predicted NaN"):
        gpufs.run_study(planted(Numbers), **keys_for(Numbers, classifiers=[Blank()]))


def test_a_fold_keeps_enough_samples_to_compare():
    with pytest.warns(gpufs.GpufsWarning, match="gets 5 folds, not 20. A concordance compares"):
        results = gpufs.run_study(planted(Survival, n_samples=20), **keys_for(Survival, folds=20))
    assert results.accuracy["concordance"].notna().all()


def test_a_concordance_without_pairs_is_not_reported_as_zero():
    data = gpufs.Dataset(planted(Survival).X, time=np.arange(62), event=np.arange(62) == 61)
    assert gpufs.run_study(data, **keys_for(Survival)).accuracy["score"].isna().all()
