from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import slow_classifiers as slow
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from plans import plan_of
from tables import random_table

import gpufs
from gpufs.backend import cpu
from gpufs.selection import METHODS
from gpufs.study.plan import Piece

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
EVERYTHING = {
    "selectors": list(METHODS),
    "bags": [0, 1, 4],
    "protocols": ["part", "all"],
    "k": [1, 3, 8],
    "folds": 4,
    "repeats": 2,
}


def dataset(seed=0, **shape):
    X, y, categorical = random_table(seed, **shape)
    return gpufs.Dataset(X, y, categorical=categorical)


def noise(seed, n_samples=60, n_features=5000):
    X = np.random.default_rng(seed).normal(size=(n_samples, n_features))
    return gpufs.Dataset(X, np.arange(n_samples) % 2, name=f"noise{seed}")


def jaccard(one, other):
    return (one & other).sum() / (one | other).sum()


def test_the_tables_equal_a_plain_loop_over_the_folds():
    data, keys = dataset(1), {"selectors": "relieff", "classifiers": "knn", "k": [2, 5], "folds": 5}
    data.relevant = np.arange(18) < 4
    results = gpufs.run_study(data, protocols=["part", "all"], repeats=2, **keys)
    plan = plan_of(data, **keys)
    X, y = data.X, data.y
    for k in (2, 5):
        selector = gpufs.ReliefF(k, categorical_features=data.categorical)
        whole, rows = selector.fit(X, y).get_support(), []
        for repeat in range(2):
            folds = plan.folds(Piece(0, repeat)).training.counts > 0
            masks = [selector.fit(X[train], y[train]).get_support() for train in folds]
            row = {
                "jaccard": np.mean([jaccard(*pair) for pair in combinations(masks, 2)]),
                "nogueira": gpufs.stability(masks),
                "iati_all": np.mean([jaccard(mask, whole) for mask in masks]),
                "iati_truth_part": np.mean([jaccard(mask, data.relevant) for mask in masks]),
                "iati_truth_all": jaccard(whole, data.relevant),
            }
            for protocol, own in (("part", masks), ("all", [whole] * 5)):
                right = np.empty(len(y))
                for train, mask in zip(folds, own, strict=True):
                    columns, kinds = X[:, mask], data.categorical[mask]
                    votes = slow.knn_votes(columns[train], y[train], columns[~train], kinds, 3, 1)
                    right[~train] = (votes + 1e-3 * np.bincount(y[train])).argmax(1) == y[~train]
                row[f"{protocol} accuracy"] = right.mean()
                row[f"{protocol} balanced_accuracy"] = np.mean(
                    [right[y == c].mean() for c in range(3)]
                )
            rows.append(row)
        for name, expected in pd.DataFrame(rows).mean().items():
            protocol, _, column = name.rpartition(" ")
            table = (
                results.accuracy.query("protocol == @protocol") if protocol else results.stability
            )
            assert table.query("k == @k")[column].item() == pytest.approx(expected), name


def test_on_noise_part_is_at_chance_and_all_far_above_it():
    sets = [noise(seed) for seed in range(10)]
    results = gpufs.run_study(sets, k=20, protocols=["part", "all"], repeats=1)
    means = results.accuracy.groupby(["protocol", "classifier"])["accuracy"].mean()
    assert means["part"].between(0.4, 0.6).all()
    assert (means["all"] - means["part"] > 0.25).all()
    assert results.accuracy["optimistic"].equals(results.accuracy["protocol"] == "all")
    stability = results.stability[["nogueira", "nogueira_null"]].mean()
    assert stability["nogueira"] == pytest.approx(stability["nogueira_null"], abs=0.05)


def test_block_size_and_threads_change_no_table(monkeypatch):
    expected = gpufs.run_study(dataset(1), threads=4, **EVERYTHING)
    monkeypatch.setattr(cpu, "BLOCK_BYTES", 20_000)
    for name, table in gpufs.run_study(dataset(1), threads=1, **EVERYTHING).tables.items():
        assert_frame_equal(table, expected.tables[name], check_exact=True)


def test_a_variant_does_not_depend_on_what_else_is_run():
    alone = gpufs.run_study(dataset(), **EVERYTHING | {"selectors": "chi_square", "bags": 4})
    among = gpufs.run_study(dataset(), **EVERYTHING)
    for name in ("accuracy", "stability", "features"):
        own = among.tables[name].query("selector == 'chi_square' and bags == 4")
        assert_frame_equal(alone.tables[name], own.reset_index(drop=True), check_dtype=False)


def test_every_name_runs_its_own_selector():
    data = dataset(3, n_samples=70, n_features=40)
    whole = gpufs.run_study(data, selectors=list(METHODS), k=6, classifiers=[], repeats=1)
    whole = whole.selections.query("protocol == 'all'")
    for selector in gpufs.selectors.filters.MethodSelector.__subclasses__():
        kinds = selector.__subclasses__() or [selector]
        for kind in [kind for kind in kinds if kind.__module__.startswith("gpufs.")]:
            fitted = kind(categorical_features=data.categorical)
            fitted.set_params(**{"k": 6} if "k" in fitted.get_params() else {}).fit(data.X, data.y)
            own = whole[whole["selector"] == kind.method]
            assert sorted(own["index"]) == list(fitted.get_support(indices=True))
            assert list(own["rank"]) == list(fitted.ranking_[own["index"]])
            assert_allclose(own["score"], fitted.scores_[own["index"]], rtol=1e-6)


def test_bagging_on_all_rows_is_the_bagging_estimator():
    data = dataset(kinds=["numeric"], n_features=50)
    results = gpufs.run_study(data, bags=10, k=8, seed=5, repeats=1)
    bagged = gpufs.Bagging(gpufs.Fisher(8), bags=10, random_state=5).fit(data.X, data.y)
    assert list(results.selections.query("fold == 0")["index"]) == list(
        bagged.ranking_.argsort()[:8]
    )


def test_only_the_last_column_is_informative_in_every_output():
    data = noise(0, 40, 15)
    data.X[:, -1] += 9 * data.y
    results = gpufs.run_study(data, **EVERYTHING | {"k": 1})
    best = results.selections.query("rank == 1")
    assert set(zip(best["feature"], best["index"], best["higher_in"], strict=True)) == {
        ("feature_15", 14, "1")
    }
    first = results.features.groupby(["selector", "bags"]).first()
    assert len(first) == 3 * len(METHODS)
    assert set(zip(first["feature"], first["frequency"], strict=True)) == {("feature_15", 1.0)}
    assert (results.accuracy.query("k == 1")["balanced_accuracy"] == 1).all()


def test_sizes_are_as_asked_and_own_sizes_are_labelled():
    results = gpufs.run_study(dataset(), selectors=["fisher", "cfs"], k=["2..3", 7], repeats=1)
    assert list(results.stability["k"]) == [2, 3, 7, "auto"]
    assert list(results.stability["size"][:3]) == [2, 3, 7]
    assert results.features.query("selector == 'fisher'")["frequency"].sum() == pytest.approx(7)


def test_matched_follows_the_larger_subset_in_each_fold():
    keys = {"selectors": ["relieff", "cfs", "fcbf"], "classifiers": "nb", "k": "matched"}
    folds = gpufs.run_study(dataset(5, n_samples=80, n_features=40), **keys).folds
    sizes = folds.pivot(index=["repeat", "fold"], columns=["k", "selector"], values="size")
    assert list(sizes["matched", "relieff"]) == list(sizes["auto"].max(axis=1))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"aggregate": "mean"},
        {"resample": "subsample"},
        {"l1svm": {"C": 1}},
        {"knn.n_neighbors": 5},
    ],
)
def test_each_setting_has_an_effect(change):
    keys = {"selectors": "l1svm", "classifiers": "knn", "bags": 5, "k": "1..5", "repeats": 1}
    before, after = (gpufs.run_study(dataset(), **keys | own).accuracy for own in ({}, change))
    assert not before.equals(after)


def test_the_first_single_bag_is_the_one_bag_ensemble():
    results = gpufs.run_study(dataset(), bags=1, k=4, single_bags=3, single_bag_k=4)
    by_bag = results.single_bags.groupby("bag")["accuracy"].agg(list)
    assert by_bag[1] == list(results.accuracy["accuracy"]) != by_bag[2]
    assert len(results.stability) == 1


def test_replicates_inflate_accuracy_unless_they_are_grouped():
    base = noise(0, 40, 500)
    X, y = base.X.repeat(3, axis=0), base.y.repeat(3)
    X += np.random.default_rng(1).normal(0, 0.1, X.shape)
    apart, together = (
        gpufs.run_study(gpufs.Dataset(X, y, groups=groups), k=30, classifiers="knn").accuracy
        for groups in (None, np.arange(40).repeat(3))
    )
    assert apart["accuracy"].item() > 0.95
    assert together["accuracy"].item() < 0.7


def test_a_class_of_two_runs_with_a_warning_that_names_it():
    data = gpufs.Dataset(noise(0, 32, 20).X, ["rare"] * 2 + ["a", "b"] * 15)
    with pytest.warns(gpufs.GpufsWarning, match=r"class 'rare' \(2\) has fewer samples"):
        results = gpufs.run_study(data, **EVERYTHING | {"folds": 10})
    assert results.accuracy["balanced_accuracy"].between(0, 1).all()
    assert "'rare'" in results.run["warnings"][0]


def test_more_features_or_folds_than_there_are():
    with pytest.warns(gpufs.GpufsWarning) as caught:
        results = gpufs.run_study(noise(0, 6, 5), k=10)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "5 features, so k stops there" in messages
    assert "gets 6 folds" in messages
    assert set(results.accuracy["k"]) == {5}


def test_scores_of_zero_warn_and_fake_no_stability():
    data = noise(0, 60, 300)
    with pytest.warns(gpufs.GpufsWarning, match="l1svm scored every feature zero in 100%"):
        gpufs.run_study(data, selectors="l1svm", l1svm={"C": 1e-6}, k=5)
    keys = {"selectors": ["fisher", "l1svm"], "l1svm.C": 1e-6, "k": 5}
    fisher, blank = gpufs.run_study(data, **keys).stability.itertuples()
    assert (fisher.zero_scored, blank.zero_scored) == (0, 5)
    assert blank.jaccard <= fisher.jaccard < 0.7


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"selector": "fisher"}, "Unknown key 'selector'. Did you mean 'selectors'"),
        ({"selectors": ["relief"]}, "Did you mean 'relieff'"),
        ({"selectors": []}, "selectors is empty"),
        ({"classifiers": ["SVN"]}, "Did you mean 'svm'"),
        ({"classifiers": [3]}, "not a classifier"),
        ({"l1svm": {"c": 1}}, "Did you mean 'l1svm.C'"),
        ({"l1svm": 1}, "l1svm.C, l1svm.tol"),
        ({"fisher.k": 1}, "fisher has no parameters"),
        ({"knn.n_neighbors": 0}, "whole number, 1 or more"),
        ({"k": 0}, "k must be"),
        ({"k": "100..1"}, "rising range"),
        ({"k": ["matched", 3]}, "matched on its own"),
        ({"folds": 1}, "folds must be"),
        ({"bags": [-1]}, "bags must be"),
        ({"protocols": "parts"}, "Did you mean 'part'"),
        ({"device": "gpu"}, "cuda"),
        ({"groups": "patient"}, "loaded already"),
    ],
)
def test_bad_settings(keys, message):
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.run_study(dataset(), **keys)
