"""Presence is evidence, a handful of values is not, and a signature serves every class."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kruskal
from signature_sets import QUICK, frame_of

import gpufs

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning"),
    pytest.mark.usefixtures("few_halves"),
]


def noise(seed, sizes, n_features=150, missing=0.1):
    rng, y = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    X = rng.normal(8, 1, (len(y), n_features))
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def absent_from_controls(seed, sizes=(20, 20), n_absent=3, **more):
    X, y = noise(seed, sizes, **more)
    X[y == 0, :n_absent] = np.nan
    return gpufs.Dataset(X, np.where(y, "case", "control"))


def one_class_with_many_markers(seed, sizes, n_many=100):
    """Each other class `c` has features 4c to 4c + 3."""
    X, y = noise(seed, sizes, 60 + n_many, missing=0)
    X[y == 0, 60:] += 6
    for c in range(1, len(sizes)):
        X[y == c, 4 * c : 4 * c + 4] += 3.5
    return X, y


@pytest.mark.parametrize(
    ("sizes", "n_absent", "missing"),
    [((30, 30), 5, 0.1), ((6, 6), 3, 0), ((50, 8), 2, 0.05), ((8, 50), 1, 0), ((20, 20), 60, 0.3)],
)
def test_features_absent_from_one_class_make_the_signature(sizes, n_absent, missing):
    data = absent_from_controls(0, sizes, n_absent, missing=missing)
    found = gpufs.find_signature(data, **QUICK)
    assert found.summary["p_value"] <= 0.05
    assert found.summary["balanced_accuracy"] > 0.85
    best = found.tables["signature"].iloc[0]
    assert best["index"] < n_absent
    assert (best["higher_in"], best["lower_in"], best["by_presence"]) == ("case", "control", True)
    assert best["n_measured"] == np.sum(~np.isnan(data.X[:, best["index"]]))
    assert np.isnan(best["difference"])


@pytest.mark.parametrize(("n_each", "n_values"), [(24, 2), (30, 4), (10, 3), (60, 8)])
def test_a_handful_of_values_does_not_reach_the_list(n_each, n_values):
    X, y = noise(1, (n_each, n_each), missing=0)
    X[:, :5] += 0.8 * y[:, None]
    lots = np.random.default_rng(1).random((len(y), 100)).argsort(axis=0)
    X[:, 50:][lots >= n_values] = np.nan
    keys = QUICK | {"k": 20, "permutations": 0}
    for selector in ("stable", "moderated_f", "fisher"):
        found = gpufs.find_signature(gpufs.Dataset(X, y), **keys | {"selectors": [selector]})
        assert list(found.tables["signature"]["n_measured"]) == [len(y)] * 20


def test_q_is_of_ranks_with_the_gaps_last_and_the_report_shows_them(tmp_path):
    data = absent_from_controls(2)
    found = gpufs.find_signature(data, **QUICK | {"k": 3}, output=tmp_path)
    genes = pd.read_csv(tmp_path / "signature.csv")
    lowest = np.nan_to_num(data.X[:, genes["index"]], nan=-100)
    assert_allclose(genes["kruskal_wallis"], kruskal(lowest[:20], lowest[20:]).statistic)
    assert genes["q_value"].max() < 0.05
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "case (by presence)" in page
    assert "Measured" in page
    assert sorted(found.summary["features"]) == sorted(data.feature_names[:3])


def test_a_saved_model_calls_by_presence(tmp_path):
    model = gpufs.find_signature(absent_from_controls(3), **QUICK | {"k": 3}).model
    saved = gpufs.load_model(model.save(tmp_path / "model.json"))
    new = absent_from_controls(4, missing=0)
    table = frame_of(new)
    pd.testing.assert_frame_equal(saved.predict(table), model.predict(table))
    assert_array_equal(saved.predict(table)["predicted"], new.y)
    assert_array_equal(saved.predict(table[model.features])["predicted"], new.y)
    assert_array_equal(saved.predict(table.drop(columns=model.features[0]))["predicted"], new.y)
    table.iloc[0] = np.nan  # this sample was not assayed
    assert saved.predict(table)["predicted"][0] == ""


@pytest.mark.parametrize("key", ["batch", "covariates"])
def test_gaps_that_follow_a_batch_or_a_covariate_are_no_evidence(key):
    X, y = noise(5, (30, 30), missing=0.02)
    side = np.where(y ^ (np.arange(60) % 6 == 0), "a", "b")
    X[side == "b", 100:110] = np.nan
    given = {key: side if key == "batch" else pd.DataFrame({"sex": side})}
    keys = QUICK | {"k": 5, "permutations": 19}
    genes = gpufs.find_signature(gpufs.Dataset(X, y, **given), **keys).tables["signature"]
    assert not genes.query("100 <= `index` < 110")["by_presence"].any()
    assert genes["q_value"].min() > 0.1

    X[y == 0, :3] = np.nan
    found = gpufs.find_signature(gpufs.Dataset(X, y, **given), **keys)
    assert set(found.tables["signature"]["index"][:3]) == {0, 1, 2}
    assert found.summary["p_value"] <= 0.05


def test_gaps_alone_predict_nothing_on_noise():
    """Reading held-out rows' gaps with their labels would lift this far above a half."""
    tables = [gpufs.Dataset(*noise(seed, (12, 12), 300, missing=0.5)) for seed in range(10)]
    results = gpufs.run_study(tables, selectors="stable", classifiers="dlda", k=10, permutations=0)
    assert abs(results.accuracy["balanced_accuracy"].mean() - 0.5) < 0.1


@pytest.mark.parametrize("sizes", [(20, 8, 8, 8, 8, 8), (8, 30, 10), (12, *[6] * 9)])
@pytest.mark.parametrize("selector", ["stable", "moderated_f", "fisher", "info_gain"])
def test_a_class_with_many_markers_does_not_take_the_list(sizes, selector):
    data = gpufs.Dataset(*one_class_with_many_markers(0, sizes))
    keys = {"selectors": [selector], "k": 3 * len(sizes), "permutations": 0}
    found = gpufs.find_signature(data, **QUICK | keys)
    assert found.summary["balanced_accuracy"] > 0.85
    assert found.tables["signature"]["higher_in"].nunique() >= len(sizes) - 1


def test_a_small_class_is_served_by_presence_alone():
    X, y = one_class_with_many_markers(1, (20, 20, 7, 7))
    X[:, 12:16] = np.where(y[:, None] == 3, X[:, 12:16], np.nan)
    found = gpufs.find_signature(gpufs.Dataset(X, y), **QUICK | {"k": 12, "permutations": 0})
    assert found.summary["balanced_accuracy"] > 0.9
    assert set(found.tables["signature"].query("by_presence")["n_measured"]) == {7}


def test_a_comparison_arranges_our_selectors_and_leaves_the_papers():
    X, y = one_class_with_many_markers(2, (20, 8, 8, 8, 8))
    keys = {"classifiers": "dlda", "k": 15, "folds": 4, "repeats": 1, "permutations": 0}
    results = gpufs.run_study(gpufs.Dataset(X, y), selectors=["stable", "fisher"], **keys)
    accuracy = results.accuracy.set_index("selector")["balanced_accuracy"]
    assert accuracy["stable"] > 0.9
    assert results.features.query("selector == 'fisher'")["index"].min() >= 60
