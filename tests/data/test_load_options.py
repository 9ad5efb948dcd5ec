"""The label, groups, classes, and the other options of load."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from table_files import refusal, save

from gpufs import load
from gpufs.errors import GpufsWarning

TABLE = """\
sample,pair,plate,grade,A,B,age,Diagnosis
s1,1.1,p,1,0,30,51.5,tumor
s2,1.1,p,2,1,10,62.1,normal
s3,1.10,q,3,3,,47.3,tumor
s4,1.10,q,1,7,0,70.2,normal
s5,2,p,2,15,5,66.6,adenoma
s6,2,q,3,1,1,58.0,tumor
"""


@pytest.fixture
def path(tmp_path):
    return save(tmp_path / "study.v2.csv", TABLE)


def test_label_groups_and_batch_leave_the_features(path):
    data = load(path, label="diagnosis", groups="pair", batch="plate")
    assert list(data.feature_names) == ["grade", "A", "B", "age"]
    assert list(data.groups) == ["1.1", "1.1", "1.10", "1.10", "2", "2"]
    assert list(data.batch) == list("ppqqpq")
    assert [line.strip() for line in data.describe().splitlines()] == [
        "study.v2: 6 samples x 4 features",
        "Classes: tumor 3, normal 2, adenoma 1",
        "Categorical features: none. Missing cells: 1.",
        "Groups: 3",
        "Batches: p 3, q 3",
        "Read study.v2.csv as text, with samples in rows. Label: 'Diagnosis'.",
        "Set aside as sample ids or annotations: 'sample'.",
    ]
    same = load(path, label="diagnosis", groups="plate", batch="plate")
    assert_array_equal(same.groups, same.batch)


def test_a_patients_samples_are_grouped_unless_that_is_declined(tmp_path):
    rows = "".join(f"s{i},{i // 2 if i < 10 else ''},{i % 3},{'xy'[i % 2]}\n" for i in range(12))
    path = save(tmp_path / "t.csv", "sample,Patient ID,A,class\n" + rows)
    assert list(load(path).groups) == [*"0011223344", "s10", "s11"]
    assert "kept together" in load(path).describe()
    assert load(path, drop="Patient ID").groups is None
    assert "group is missing for 2 samples" in refusal(path, groups="Patient ID")


def test_without_a_label_the_candidates_are_listed(path):
    message = refusal(path)
    assert "'Diagnosis' (tumor 3, normal 2, adenoma 1)" in message
    assert "'grade' (1: 2, 2: 2, 3: 2)" in message
    assert "'age'" not in message


def test_another_label_is_no_feature(tmp_path):
    path = save(tmp_path / "t.csv", "A,class,stage\n1,0,a\n2,1,b\n3,0,a\n")
    assert list(load(path, label="stage").feature_names) == ["A"]
    both = save(tmp_path / "u.csv", "A,class,label\n1,0,a\n2,1,b\n3,0,a\n")
    assert "not clear which is the label" in refusal(both)


def test_classes_keeps_some_samples(path):
    data = load(path, label="Diagnosis", classes=["Normal", "adenoma"], groups="pair")
    assert list(data.sample_names) == ["s2", "s4", "s5"]
    assert list(data.groups) == ["1.1", "1.10", "2"]
    assert_array_equal(data.X[:, 2], [1, 7, 15])
    assert "Left out 3 samples: tumor 3." in data.describe()
    assert list(load(path, label="grade", classes=[1, 3]).y) == [1, 3, 1, 3]


def test_classes_settles_missing_labels_and_a_class_named_null(tmp_path):
    path = save(tmp_path / "t.csv", "A,class\n1,WT\n2,null\noops,\n4,null\n")
    assert "classes=" in refusal(path)
    assert list(load(path, classes=["WT", "null"]).y) == ["WT", "null", "null"]


def test_labels_spelled_as_floats_are_the_same_classes(tmp_path):
    path = save(tmp_path / "t.csv", "A,class\n1,1\n2,1.0\n3,-1\n4,+1\n")
    assert list(load(path).y) == [1, 1, -1, 1]


def test_drop_and_categorical(path):
    data = load(path, label="Diagnosis", drop=["pair", "AGE", "s6"], categorical="grade")
    assert list(data.feature_names) == ["plate", "grade", "A", "B"]
    assert_array_equal(data.categorical, [True, True, False, False])
    assert_array_equal(data.X[:, 1], [0, 1, 2, 0, 1])
    assert load(path, label="Diagnosis", categorical="all").categorical.all()


def test_mixed_levels_may_be_declared(tmp_path):
    path = save(tmp_path / "t.csv", "stage,class\n2,x\n1,y\n3a,x\n1,y\n")
    assert "categorical=" in refusal(path)
    assert_array_equal(load(path, categorical=["stage"]).X[:, 0], [1, 0, 2, 0])


def test_transforms(path):
    options = {"label": "Diagnosis", "drop": ["pair", "grade", "age"]}
    plain = load(path, **options).X
    logged = load(path, **options, transform="log2").X
    assert_array_equal(logged[:, 1], [0, 1, 2, 3, 4, 1])
    cpm = load(path, **options, transform="log_cpm").X
    assert_allclose(2 ** cpm[4, 1:] - 1, [750_000, 250_000])
    assert_allclose(np.nansum(2 ** cpm[:, 1:] - 1, axis=1), 1e6)
    for X in (logged, cpm):
        assert_array_equal(X[:, 0], plain[:, 0])
        assert_array_equal(np.isnan(X), np.isnan(plain))


@pytest.mark.parametrize("transform", ["log2", "log_cpm"])
def test_a_transform_sees_one_sample_at_a_time(transform, tmp_path):
    first, second = (
        load(save(tmp_path / "t.csv", f"A,B,class\n5,7,x\n2,1,y\n{last},x\n"), transform=transform)
        for last in ("3,3", "0,9000")
    )
    assert_array_equal(first.X[:2], second.X[:2])


@pytest.mark.parametrize(
    ("row", "transform", "cause"),
    [("-1,3", "log2", "'sample_2' has -1 for 'A'"), ("0,0", "log_cpm", "'sample_2' has no counts")],
)
def test_values_that_cannot_be_transformed(row, transform, cause, tmp_path):
    path = save(tmp_path / "t.csv", f"A,B,class\n5,7,x\n{row},y\n")
    assert cause in refusal(path, transform=transform)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "diagnose"}, "Did you mean 'Diagnosis'"),
        ({"label": "age"}, "continuous"),
        ({"label": "sample"}, "differs in every sample"),
        ({"groups": "pairs"}, "Did you mean 'pair'"),
        ({"batch": "B"}, "missing for 1 sample: 's3'"),
        ({"classes": ["tumour", "normal"]}, "Did you mean 'tumor'"),
        ({"classes": "tumor"}, "at least two"),
        ({"drop": "agee"}, "Did you mean 'age'"),
        ({"drop": ["pair", "plate", "grade", "A", "B", "age"]}, "0 features"),
        ({"categorical": "grad"}, "Did you mean 'grade'"),
        ({"transform": "zscore"}, "Choose from: log2, log_cpm"),
        ({"decimal": "dash"}, "Unknown decimal mark"),
        ({"samples": "nowhere.csv"}, "no file 'nowhere.csv'"),
    ],
)
def test_bad_options(options, cause, path):
    assert cause in refusal(path, **{"label": "Diagnosis"} | options)


def test_options_apply_to_built_in_sets():
    whole = load("srbct")
    data = load("srbct", classes=["EWS", "RMS"], drop=21652, transform="log2")
    assert_allclose(data.X, np.log2(whole.X[np.isin(whole.y, ["EWS", "RMS"]), 1:] + 1))
    assert (data.name, data.citation) == ("srbct", whole.citation)
    truth = load("s1")
    fewer = load("s1", drop="feature_1")
    assert_array_equal(fewer.relevant, truth.relevant[1:])


def test_options_for_files_and_built_in_sets():
    assert "is for files" in refusal("zoo", groups="patient")
    with pytest.warns(GpufsWarning, match="does not apply"):
        assert load("zoo", label="diagnosis", download=True, seed=3).X.shape == (101, 16)
