import numpy as np
import pandas as pd
import pytest
from signature_sets import QUICK, frame_of, planted

import gpufs
from gpufs.data.matching import match_features

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")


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


def test_a_cohort_that_lacks_features_or_has_another_scale():
    data, cohort, keys = planted(effect=4), frame_of(planted(1, effect=4)), QUICK | {"k": 3}

    def validated(frame):
        return gpufs.find_signature(data, validate=gpufs.Dataset(frame, data.y), **keys)

    fewer = validated(cohort.iloc[:, 1:])
    assert "lacks 1 of the 3 features ('feature_1')" in fewer.run["warnings"][0]
    assert fewer.summary["validation"]["accuracy"] > 0.9
    assert validated(cohort.iloc[:, 2:]).validation is None
    assert "normalised alike" in validated(cohort + 20).run["warnings"][0]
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


def test_a_logged_cohort_beside_raw_counts_draws_a_warning():
    data, cohort = planted(), planted(1)
    data.X[:] = np.round(4 ** (data.X + 2))
    cohort.X[:] = np.log2(1 + np.round(4 ** (cohort.X + 2)))
    with pytest.warns(gpufs.GpufsWarning, match="normalised alike"):
        gpufs.find_signature(data, validate=cohort, **QUICK)
