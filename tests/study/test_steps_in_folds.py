"""`transform=` in studies and signatures: every step is learned from training rows alone."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from plans import plan_of
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import FunctionTransformer, QuantileTransformer, StandardScaler
from tables import random_counts_table

import gpufs
from gpufs.backend import cpu
from gpufs.core.outcome import Classes, Outcome
from gpufs.study.material import Material
from gpufs.study.plan import Piece, Plan
from gpufs.study.settings import Settings
from gpufs.transforming import columns_of

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
COUNTS = ["filter_counts", "tmm", "log2"]
SMALL = {"selectors": ["moderated_f"], "k": [2, 6], "folds": 4, "repeats": 2}
SIGNATURE = SMALL | {"repeats": 1, "permutations": 19}


def counts(seed=0, **more):
    return gpufs.Dataset(*random_counts_table(seed, **more))


@pytest.mark.parametrize(
    "transform",
    [COUNTS, ["log2", "quantile"], ["clr", QuantileTransformer(n_quantiles=9)], SelectKBest(k=20)],
    ids=["counts", "quantile", "transformer", "supervised"],
)
def test_a_study_equals_a_plain_loop_on_real_and_shuffled_labels(transform):
    data, keys = counts(), SIGNATURE | {"transform": transform, "classifiers": "knn", "k": 6}
    results, plan = gpufs.find_signature(data, **keys), plan_of(data, **keys)
    steps = Settings.parse(keys).steps
    for permutation in (0, 7):
        folds, right = plan.folds(Piece(permutation, 0)).training, np.empty(len(data.y))
        y = folds.labels[0]
        for number, train in enumerate(folds.counts > 0):
            rows = (Classes.of(y[train]), np.ones(train.sum(), int), data.sample_names[train])
            learned, X = steps.learn(data.X[train], columns_of(data), *rows)
            chosen = gpufs.ModeratedF(6).fit(X, y[train]).get_support()
            test = learned.apply(data.X[~train], data.sample_names[~train])[:, chosen]
            gaps = (test[:, None] - X[:, chosen]) / np.ptp(X[:, chosen], axis=0)
            right[~train] = y[train][(gaps**2).sum(axis=2).argmin(axis=1)] == y[~train]
            if not permutation:
                listed = results.selections[results.selections["fold"] == number + 1]
                assert set(listed["feature"]) == set(learned.outputs.names[chosen])
                assert list(data.feature_names[listed["index"]]) == list(listed["feature"])
        score = results.repeats.query("permutation == @permutation")["balanced_accuracy"].item()
        assert score == pytest.approx(np.mean([right[y == c].mean() for c in (0, 1)]))


def test_a_step_that_looks_at_the_labels_leaks_under_all_alone():
    rng = np.random.default_rng(0)
    noise = gpufs.Dataset(rng.normal(size=(40, 3000)), np.arange(40) % 2)
    keys = {"transform": SelectKBest(k=20), "k": 20}
    study = gpufs.run_study(noise, protocols=["part", "all"], classifiers="dlda", **keys)
    accuracy = study.accuracy.set_index("protocol")["accuracy"]
    assert accuracy["part"] < 0.7
    assert accuracy["all"] > 0.9
    found = gpufs.find_signature(noise, **SIGNATURE | keys)
    assert found.summary["p_value"] > 0.05
    assert found.signature["q_value"].min() > 0.1


def test_held_out_samples_change_nothing_in_their_fold():
    data, keys = counts(), SIGNATURE | {"transform": COUNTS}
    before = gpufs.find_signature(data, **keys).predictions
    tested = np.flatnonzero(before["fold"] == 1)
    data.X[tested[1:]] = 7 * np.random.default_rng(5).permuted(data.X[tested[1:]], axis=1)
    after = gpufs.find_signature(data, **keys).predictions
    assert_frame_equal(after.iloc[tested[:1]], before.iloc[tested[:1]], check_exact=True)


def test_shuffles_within_the_folds_keep_groups_batches_and_strata():
    X, y = random_counts_table(0, n_samples=120)
    groups = np.arange(120) // 4 * 2 + y
    data = gpufs.Dataset(X, y, groups=groups, batch=np.arange(120) // 60)
    plan = plan_of(data, transform="quantile", folds=3)
    real, shuffled = (plan.folds(Piece(permutation, 0)).training for permutation in (0, 1))
    assert_array_equal(shuffled.counts, real.counts)
    assert_array_equal(shuffled.class_sizes, real.class_sizes)
    labels = pd.Series(shuffled.labels[0])
    assert (labels != y).any()
    assert labels.groupby(groups).nunique().max() == 1
    assert list(labels.groupby(data.batch).sum()) == [30, 30]


def test_too_few_shuffles_within_the_folds_give_way_to_new_folds():
    plan = plan_of(counts(n_samples=10), transform="quantile", folds=5)
    real, shuffled = (plan.folds(Piece(permutation, 0)).training for permutation in (0, 1))
    assert np.any(shuffled.counts != real.counts)


def test_block_size_threads_and_loading_with_the_steps_change_no_table(monkeypatch, tmp_path):
    data, keys = counts(), SMALL | {"bags": [0, 3], "protocols": ["part", "all"], "permutations": 3}
    pd.DataFrame(data.X, columns=data.feature_names).assign(label=data.y).to_csv(
        tmp_path / "data.csv", index=False
    )
    expected = gpufs.run_study(data, transform=COUNTS, threads=2, **keys)
    loaded = gpufs.load(tmp_path / "data.csv", transform=COUNTS)
    assert loaded.X.shape[1] < data.X.shape[1]
    monkeypatch.setattr(cpu, "BLOCK_BYTES", 20_000)
    for name, table in gpufs.run_study(loaded, threads=1, **keys).tables.items():
        assert_frame_equal(table, expected.tables[name], check_exact=True)
    with pytest.raises(gpufs.InputError, match="already, when it was loaded"):
        gpufs.run_study(loaded, transform="tmm")
    loaded.X[0, 0] += 1
    with pytest.raises(gpufs.InputError, match="was edited after steps"):
        gpufs.run_study(loaded)


def test_a_step_that_learns_nothing_is_the_same_as_transformed_data():
    data = counts()
    given = data.X.copy()
    results = gpufs.run_study(data, transform="log2", **SMALL)
    expected = gpufs.run_study(gpufs.Dataset(np.log2(given + 1), data.y), **SMALL)
    for name, table in results.tables.items():
        assert_frame_equal(table, expected.tables[name], check_exact=True)
    assert_array_equal(data.X, given)


@pytest.mark.parametrize("aggregate", ["vote", "mean", "rank"])
def test_lists_stop_at_the_features_that_a_fold_keeps(aggregate):
    keys = {"k": [2, 30], "bags": [0, 2], "aggregate": aggregate, "selectors": ["fisher"]}
    results = gpufs.run_study(counts(), transform=SelectKBest(k=5), **SMALL | keys)
    assert list(results.stability["size"]) == [2, 5, 2, 5]


def test_new_columns_are_the_features():
    found = gpufs.find_signature(counts(fold_change=30), transform=["log_cpm", PCA(4)], **SIGNATURE)
    assert set(found.features["feature"]) == {"pca0", "pca1", "pca2", "pca3"}
    assert found.summary["balanced_accuracy"] > 0.8


def test_other_steps_are_other_settings_and_other_code_is_run_again(tmp_path):
    def run(transform):
        return gpufs.run_study(counts(), transform=transform, output=tmp_path, **SMALL).accuracy

    first = run(FunctionTransformer(lambda X: np.log1p(X)))
    assert not run(FunctionTransformer(lambda X: np.sin(X))).equals(first)
    with pytest.raises(gpufs.InputError, match=r"other settings \(transform\)"):
        run(StandardScaler())


@pytest.mark.slow
def test_the_command_line_takes_steps_their_keys_and_transformers_in_shards(tmp_path):
    data = counts()
    pd.DataFrame(data.X, columns=data.feature_names).assign(label=data.y).to_csv(
        tmp_path / "data.csv", index=False
    )
    done = gpufs_command(
        "data=data.csv",
        "transform=[filter_counts,tmm,log_cpm,scaler]",
        "filter_counts.min_count=40",
        "+scaler={_target_:sklearn.preprocessing.StandardScaler}",
        *(f"{key}={value}".replace(" ", "") for key, value in SIGNATURE.items()),
        "shards=2",
        "output=out",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert "In each training fold, the values are filtered" in done.stdout
    keys = {"transform": [*COUNTS, StandardScaler()], "filter_counts": {"min_count": 40}}
    expected, found = (
        gpufs.find_signature(data, **SIGNATURE | keys),
        gpufs.load_results(tmp_path / "out"),
    )
    assert found.summary == expected.summary
    assert "Robinson and Oshlack 2010" in found.summary["methods"]
    assert_allclose(*(own.model.predict(data).iloc[:, 2:] for own in (found, expected)))


@dataclass(frozen=True)
class Numbers(Outcome):
    """A kind of outcome that no method takes."""

    kind, noun = "numbers", "a number"
    strata = values = np.zeros(40, np.int32)
    stratum_names = ("all",)
    design = take = columns = shown = None


def test_a_method_refuses_an_outcome_that_it_does_not_list():
    settings = Settings.parse({})
    material = Material.of(counts(), settings.steps)
    material = replace(material, outcome=Numbers())
    with pytest.raises(gpufs.InputError, match="fisher takes classes, not a number"):
        Plan.of(settings, material)
