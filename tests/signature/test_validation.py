from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from signature_sets import PLAIN, QUICK, frame_of, planted
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import NearestCentroid

import gpufs
from gpufs.data.matching import match_features

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
PAIRS = Path(__file__).resolve().parents[2] / ".." / "shared" / "data" / "cohorts" / "pairs"


def test_a_cohort_without_labels_is_matched_by_name_in_either_orientation(tmp_path):
    data, cohort = planted(effect=4), planted(1, effect=4)
    frame = frame_of(cohort).iloc[:, 60::-1].rename(columns=str.upper)
    frame.to_csv(tmp_path / "rows.csv", index_label="id")
    frame.T.to_csv(tmp_path / "columns.csv", index_label="gene")
    frame[-1:].to_csv(tmp_path / "one.csv", index_label="id")
    for name, rows in (("rows", slice(None)), ("columns", slice(None)), ("one", slice(-1, None))):
        results = gpufs.find_signature(data, validate=tmp_path / f"{name}.csv", **QUICK | {"k": 3})
        assert list(results.validation["predicted"]) == list(cohort.y[rows])
        assert list(results.validation["sample"]) == list(cohort.sample_names[rows])
        assert "accuracy" not in results.summary["validation"]


@pytest.mark.parametrize("levels", [["AA", "AG", "GG"], [1, 2, 3]])
def test_a_cohorts_categories_are_matched_by_level_not_by_code(levels, tmp_path):
    train = pd.DataFrame({"snp": levels * 10, "age": 50.5, "class": ["a", "b", "a"] * 10})
    train.to_csv(tmp_path / "train.csv", index=False)
    train[train["snp"] != levels[0]].to_csv(tmp_path / "test.csv", index=False)
    keys = {"validate": tmp_path / "test.csv", "categorical": "snp"}
    results = gpufs.find_signature(tmp_path / "train.csv", **QUICK | keys)
    assert results.summary["validation"]["accuracy"] == 1


def test_the_signature_is_chosen_among_the_features_that_both_tables_have():
    data, cohort, keys = planted(effect=4), frame_of(planted(1, effect=4)), QUICK | {"k": 3}

    def validated(frame):
        return gpufs.find_signature(data, validate=gpufs.Dataset(frame, data.y), **keys)

    fewer = validated(cohort.iloc[:, 2:])
    by_hand = gpufs.find_signature(gpufs.Dataset(frame_of(data).iloc[:, 2:], data.y), **keys)
    assert "among the 118 of data's 120 features" in fewer.run["warnings"][0]
    for key in ("features", "balanced_accuracy", "p_value"):
        assert fewer.summary[key] == by_hand.summary[key]
    assert fewer.summary["validation"]["accuracy"] > 0.9
    with pytest.raises(gpufs.InputError, match="has none of data's features"):
        validated(cohort.add_prefix("x"))


@pytest.mark.parametrize(
    ("wanted", "names", "expected"),
    [
        (["Glucose (mg/dL)", "a"], ["a", "Urea (mg/dL)", "Glucose (mmol/L)"], [-1, 0]),
        (["TP53", "TP53_2", "a"], ["a", "TP53", "TP53_2"], [-1, -1, 0]),
        (["TP53", "TP53_2", "a"], ["TP53", "TP53_2", "a"], [0, 1, 2]),
        (["feature_1", "feature_2"], ["feature_1", "feature_2", "feature_3"], [-1, -1]),
        (["abc", "ABC", "d"], ["D", "ABC", "abc"], [2, 1, 0]),
        (
            ["ENSG00000141510.16", "ENSMUSG00000059552"],
            ["ENSMUSG00000059552.3", "ENSG00000141510.9"],
            [1, 0],
        ),
        (["ENSG00000182378.14"], ["ENSG00000182378.15_PAR_Y", "ENSG00000182378.15"], [1]),
        (["ENSG00000141510", "a"], ["ENSG00000141510.1", "ENSG00000141510.2", "a"], [-1, 2]),
        (["AC012345.1", "a"], ["AC012345.2", "a"], [-1, 1]),
    ],
)
def test_a_doubtful_name_matches_nothing(wanted, names, expected):
    assert list(match_features(wanted, None, names, None)) == expected


def test_another_platforms_probes_match_by_a_symbol_that_is_theirs_alone():
    wanted = ["p1 (TP53)", "p2 (MYC)", "p3 (KRAS)", "p4"], ["TP53", "MYC", "KRAS", ""]
    others = ["q1 (MYC)", "q2 (MYC)", "q3 (Tp53)", "p3", "p4 (X)"], ["MYC", "MYC", "Tp53", "", "X"]
    assert list(match_features(*wanted, *others)) == [2, -1, 3, 4]


def test_a_cohort_is_read_as_the_loaded_dataset_was(tmp_path):
    for seed in (0, 1):
        data = planted(seed, effect=4)
        frame = (1000 * 2 ** frame_of(data)).round()
        frame.assign(dx=data.y, reads=10.0 ** (3 + 6 * seed)).to_csv(tmp_path / f"{seed}.csv")
    data = gpufs.load(tmp_path / "0.csv", label="dx", drop="reads", transform="log_cpm")
    results = gpufs.find_signature(data, validate=tmp_path / "1.csv", **QUICK)
    assert results.summary["validation"]["accuracy"] > 0.9
    assert not results.run["warnings"]


def test_training_samples_in_the_cohort_are_not_scored():
    data, cohort = planted(), planted(1)
    cohort.X[::4] = data.X[::4]
    cohort.X[1] = np.nan
    with pytest.warns(gpufs.GpufsWarning, match="10 samples of data .* count toward no accuracy"):
        found = gpufs.find_signature(data, validate=cohort, **QUICK).summary["validation"]
    assert (found["n_samples"], found["n_in_training"], found["n_labelled"]) == (39, 10, 29)


def amounts(seed):
    data = planted(seed, effect=3)
    depths = np.random.default_rng(seed).lognormal(0, 0.3, (len(data.y), 1))
    return np.round(depths * 2 ** (frame_of(data) + 8)).add_prefix("gene "), data.y


@pytest.mark.parametrize("transform", ["none", "log_cpm", ("filter_counts", "tmm", "log2")])
@pytest.mark.parametrize("centre", [0, 8])
def test_a_logged_cohort_is_aligned_to_raw_counts(transform, centre):
    frame, y = amounts(1)
    cohort = gpufs.Dataset(np.log2(frame + 1) - centre, y)
    data = gpufs.Dataset(*amounts(0))
    found = gpufs.find_signature(data, validate=cohort, transform=transform, **PLAIN)
    assert found.summary["validation"]["aligned"]
    assert found.summary["validation"]["auc"] > 0.95
    assert found.summary["validation"]["balanced_accuracy"] > 0.8


def test_a_cohorts_extra_column_is_no_part_of_its_library_size():
    frame, y = amounts(1)
    keys = PLAIN | {"data": gpufs.Dataset(*amounts(0)), "transform": "log_cpm"}
    plain, extra = (
        gpufs.find_signature(validate=table.assign(label=y), **keys)
        for table in (frame, frame.assign(read_count=np.geomspace(1e5, 1e9, len(y))))
    )
    assert not plain.summary["validation"]["aligned"]
    pd.testing.assert_frame_equal(plain.validation, extra.validation)


def test_a_library_size_is_taken_over_the_same_features_in_both_tables():
    frame, y = amounts(1)
    cohort = frame.iloc[-4:, :30]
    found = gpufs.find_signature(
        gpufs.Dataset(*amounts(0)), validate=cohort, transform="log_cpm", **PLAIN
    )
    assert list(found.validation["predicted"]) == list(y[-4:])
    assert not found.summary["validation"]["aligned"]


def test_a_column_that_is_no_count_stays_spared_when_others_are_not_shared(tmp_path):
    rng, y = np.random.default_rng(0), np.tile(["a", "b"], 24)
    counts = rng.poisson(np.outer(rng.uniform(1, 4, 48), rng.lognormal(3, 2, 400)))
    frame = pd.DataFrame(counts).add_prefix("gene").assign(g9=rng.normal(size=48), label=y)
    frame[:24].to_csv(tmp_path / "counts.csv", index=False)
    data = gpufs.load(tmp_path / "counts.csv", transform="auto", keep="g9")
    found = gpufs.find_signature(data, validate=frame.iloc[24:, 50:], **PLAIN)
    assert found.model.steps.chain.steps[-1].spared == (350,)


def test_labels_take_no_part_in_aligning():
    cohort = planted(1, sizes=(30, 10))
    shuffled = np.random.default_rng(0).permutation(cohort.y)
    one, other = (
        gpufs.find_signature(planted(), validate=gpufs.Dataset(3 * cohort.X + 5, y), **PLAIN)
        for y in (cohort.y, shuffled)
    )
    assert one.summary["validation"]["balanced_accuracy"] > 0.85
    assert "aligned without its labels" in one.summary["methods"]
    pd.testing.assert_frame_equal(*(own.validation.drop(columns="class") for own in (one, other)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda own, other: own.round(2), "All its samples are among the training samples"),
        (lambda own, other: pd.concat([own[:30], other[30:]]), "30 of its 40 samples"),
        (
            lambda own, other: other[17:23].drop(columns="label") + 20,
            "takes 10 samples or more, not 6",
        ),
        (lambda own, other: other[:20], "one class for all: 20 samples were called 'normal'"),
        (lambda own, other: other.assign(label=""), "No label was found"),
    ],
)
def test_a_cohort_that_validates_nothing_says_so_first(change, words, tmp_path):
    data, other = planted(effect=4), planted(1, effect=4)
    cohort = change(*(frame_of(one).assign(label=one.y) for one in (data, other)))
    found = gpufs.find_signature(data, validate=cohort, output=tmp_path, **PLAIN)
    reopened = gpufs.load_results(tmp_path)
    assert words in found.summary["verdict"]
    assert words in next(iter(reopened.summary.values()))
    assert words in (tmp_path / "summary.json").read_text().splitlines()[1]
    is_scored = "cohort was not scored." not in found.summary["verdict"]
    assert ("balanced_accuracy" in found.summary["validation"]) == is_scored


def test_another_sample_of_a_training_patient_is_not_scored(tmp_path):
    rng = np.random.default_rng(0)
    patients = rng.normal(size=(60, 120))
    for seed, own in ((0, np.arange(40) // 2), (1, np.arange(40) + 10)):
        y = np.where(own % 2, "tumour", "normal")
        frame = frame_of(planted(seed, effect=0)) + patients[own]
        frame = frame.assign(owner=[f"P{n}" for n in own], dx=y).add_prefix(f"{seed}", axis=0)
        frame.to_csv(tmp_path / f"{seed}.csv", index_label="id")
    keys = PLAIN | {"label": "dx", "groups": "owner", "validate": tmp_path / "1.csv"}
    found = gpufs.find_signature(tmp_path / "0.csv", **keys)
    assert list(found.validation["in_training"]) == [True] * 10 + [False] * 30


@pytest.mark.skipif(not PAIRS.is_dir(), reason="the pairs of cohorts are not at hand")
@pytest.mark.parametrize("order", [1, -1])
def test_a_real_cohort_on_another_platform_scores_as_if_standardised_by_hand(order):
    paths = [PAIRS / "er1_vdx.csv.gz", PAIRS / "er1_nki.csv.gz"][::order]
    found = gpufs.find_signature(paths[0], validate=paths[1], **PLAIN)
    data, cohort = map(gpufs.load, paths)
    own, other = (frame_of(one)[found.summary["features"]] for one in (data, cohort))
    own, other = (((one - one.mean()) / one.std()).fillna(0) for one in (own, other))
    calls = NearestCentroid().fit(own, data.y).predict(other)
    by_hand = balanced_accuracy_score(cohort.y, calls)
    assert found.summary["validation"]["balanced_accuracy"] > by_hand - 0.03
