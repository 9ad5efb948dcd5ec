"""Covariates and batches: what features add to them, in signatures and in comparisons."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from plans import plan_of

import gpufs
from gpufs.study.plan import Piece

pytestmark = [
    pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning"),
    pytest.mark.usefixtures("few_halves"),
]
CASE = np.arange(60) >= 30
QUICK = {"selectors": ["moderated_f"], "k": [2, 10], "repeats": 1, "permutations": 99}


def confounded(kind, effect, seed=0, every=6):
    """The last 40 features follow the confounder, and the first 10 the class."""
    rng = np.random.default_rng(seed)
    X = rng.normal(8, 1, (60, 200))
    X[CASE, :10] += effect
    leaning = CASE ^ (np.arange(60) % every == 0)
    if kind == "age":
        leaning = rng.normal(size=60) + 1.5 * CASE
    X[:, -40:] += 3 * leaning[:, None]
    if kind == "batch":
        return gpufs.Dataset(X, CASE, batch=np.where(leaning, "May", "June"))
    values = 50 + 10 * leaning if kind == "age" else np.where(leaning, "M", "F").astype(object)
    return gpufs.Dataset(X, CASE, covariates=pd.DataFrame({kind: values}))


@pytest.mark.parametrize("kind", ["sex", "age", "batch"])
def test_a_confounder_alone_gives_no_signal_no_accuracy_and_no_gene(kind):
    found = gpufs.find_signature(confounded(kind, 0), **QUICK)
    assert found.summary["verdict"].startswith("No evidence of signal beyond ")
    assert kind in found.summary["verdict"]
    assert found.summary["balanced_accuracy"] < 0.65
    assert found.summary["baseline"] == pytest.approx(0.5, abs=0.03)
    assert found.signature.query("q_value < 0.1 and `index` >= 160").empty
    compared = gpufs.run_study(confounded(kind, 0), k=10, classifiers=["dlda", "svm"])
    assert compared.accuracy["accuracy"].max() < 0.65


@pytest.mark.parametrize("kind", ["sex", "age", "batch"])
def test_a_real_effect_beside_it_is_found_whole(kind):
    found = gpufs.find_signature(confounded(kind, 2.5), **QUICK | {"k": 10})
    assert found.summary["p_value"] == 0.01
    assert found.summary["balanced_accuracy"] > 0.93
    assert set(found.signature["index"]) == set(range(10))
    assert found.signature["q_value"].max() < 0.05
    assert found.signature["difference"].mean() == pytest.approx(2.5, abs=0.3)
    assert "No held-out label was used" in found.summary["methods"]


def test_a_batch_that_hides_an_effect_is_corrected():
    data = confounded("batch", 1.5, every=2)
    data.X[data.batch == "May"] += 10
    keys = {"k": 10, "classifiers": "dlda", "repeats": 1}
    assert gpufs.run_study(data, **keys).accuracy["accuracy"].item() > 0.9
    assert gpufs.run_study(gpufs.Dataset(data.X, data.y), **keys).accuracy["accuracy"].item() < 0.7


def test_tied_values_do_not_rank_by_the_covariate():
    data = confounded("sex", 0)
    male = (data.covariates["sex"] == "M").to_numpy()
    data.X[:, :20] = np.random.default_rng(0).random((60, 20)) < 0.02 + 0.2 * male[:, None]
    found = gpufs.find_signature(data, **QUICK | {"k": 200})
    assert found.signature.query("`index` < 20")["q_value"].min() > 0.1


@pytest.mark.parametrize("kind", ["sex", "age", "batch"])
def test_shuffles_keep_the_tie_to_the_outcome(kind):
    data = confounded(kind, 0)
    plan, values = plan_of(data, folds=5, permutations=50), data.X[:, -40:].mean(axis=1)
    labellings = [plan.folds(Piece(1 + n, 0)).training.labels[0] for n in range(50)]
    ties = [np.corrcoef(values, labels)[0, 1] for labels in labellings]
    assert np.mean(ties) == pytest.approx(np.corrcoef(values, CASE)[0, 1], abs=0.04)
    assert np.mean(np.not_equal(labellings, CASE)) > 0.15


def test_the_test_treats_the_real_labels_as_it_treats_a_shuffle():
    """Run a shuffle as if it were real. Its statistic must be the one that it had as a shuffle."""
    data, keys = confounded("age", 3), QUICK | {"permutations": 1}
    data.covariates["age"] = (data.covariates["age"].rank() // 16).astype(str).astype(object)
    data.batch = np.arange(60) % 3
    plan = plan_of(data, folds=5, **keys)
    assert not plan.shared_folds.hold_shuffles
    relabelled = CASE[plan.fold_permutations[1]]
    other = gpufs.Dataset(data.X, relabelled, covariates=data.covariates, batch=data.batch)
    as_shuffle = gpufs.find_signature(data, **keys).repeats.query("permutation == 1")
    as_real = gpufs.find_signature(other, **keys).repeats.query("permutation == 0")
    for name in ("balanced_accuracy", "score_within_blocks"):
        assert list(as_real[name]) == pytest.approx(list(as_shuffle[name]))


def test_a_covariate_that_is_the_label_gives_no_verdict():
    X = confounded("sex", 3).X
    data = gpufs.Dataset(X, CASE, covariates=pd.DataFrame({"treated": CASE * 1.0}))
    summary = gpufs.find_signature(data, **QUICK).summary
    assert summary["p_value"] is None
    assert "the label can't be told from treated" in summary["verdict"]


def test_other_covariates_are_another_study_and_blocks_change_nothing(monkeypatch):
    data, keys = confounded("age", 1), QUICK | {"permutations": 9, "transform": "quantile"}
    expected = gpufs.find_signature(data, **keys)
    monkeypatch.setattr("gpufs.backend.cpu.BLOCK_BYTES", 20_000)
    for name, table in gpufs.find_signature(data, **keys).tables.items():
        assert_frame_equal(table, expected.tables[name], rtol=1e-9)
    data.covariates.loc[0, "age"] = np.nan
    assert gpufs.find_signature(data, **keys).run["id"] != expected.run["id"]
