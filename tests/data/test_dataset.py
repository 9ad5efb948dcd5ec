import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gpufs.data import Dataset
from gpufs.errors import GpufsWarning, InputError

X = np.array([[1.0, 10.0], [2.0, 30.0], [0.0, 10.0], [4.0, 20.0]])
Y = ["a", "b", "a", "b"]


@pytest.mark.parametrize(
    "table",
    [X, X.astype(int), X.astype(object), X.tolist(), pd.DataFrame(X), sparse.csc_array(X)],
)
def test_any_table_becomes_c_ordered_floats(table):
    data = Dataset(table, Y)
    assert_array_equal(data.X, X)
    assert data.X.dtype == np.float64
    assert data.X.flags.c_contiguous
    assert list(data.sample_names) == ["sample_1", "sample_2", "sample_3", "sample_4"]


def test_categorical_numbers_become_codes_in_a_copy():
    data = Dataset(X, Y, feature_names=["age", "site"], categorical=["site"])
    assert_array_equal(data.X[:, 1], [0, 2, 0, 1])
    assert X[1, 1] == 30
    assert_array_equal(dataclasses.replace(data, name="again").X, data.X)


def test_a_text_column_that_differs_in_every_row_names_the_samples():
    frame = pd.DataFrame({"who": list("pqrs"), "age": X[:, 0], "site": X[:, 1]})
    data = Dataset(frame, Y, categorical=[2])
    assert list(data.sample_names) == list("pqrs")
    assert list(data.feature_names) == ["age", "site"]
    assert_array_equal(data.categorical, [False, True])
    assert "'who'" in data.describe()


def test_repeated_feature_names_are_told_apart():
    with pytest.warns(GpufsWarning, match="repeated feature name: 'g'"):
        data = Dataset(np.eye(4), Y, feature_names=["g", "g", "g_2", "g"])
    assert list(data.feature_names) == ["g", "g_3", "g_2", "g_4"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.where(X == 30, np.inf, X)}, "'sample_2' has an infinite .* 'feature_2'"),
        ({"X": X[:, 0]}, "shape"),
        ({"X": X[:, :0]}, "0 features"),
        ({"X": X.T}, "Transpose"),
        ({"X": sparse.coo_array((100_000, 1_000_000))}, "needs 800.0 GB"),
        ({"y": ["a"] * 4}, "one class"),
        ({"y": ["a", "b", None, "b"]}, "label is missing for 1 sample: 'sample_3'"),
        ({"y": X[:, 0] / 3}, "continuous"),
        ({"y": Y[:3]}, "3 labels for 4 samples"),
        ({"groups": [1, 1, np.nan, 2]}, "group is missing"),
        ({"groups": [1, 2]}, "2 groups for 4 samples"),
        ({"feature_names": ["a"]}, "1 feature names for 2"),
        ({"sample_names": list("ppqr")}, "repeated: 'p'"),
        ({"categorical": [True]}, "1 entries for 2"),
    ],
)
def test_faults_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Dataset(**{"X": X, "y": Y} | change)


def test_describe():
    table = np.where(X == 2, np.nan, X)
    data = Dataset(table, Y, categorical=[1], groups=[1, 1, 2, 2], name="toy", notes=["A note."])
    assert [line.strip() for line in data.describe().splitlines()] == [
        "toy: 4 samples x 2 features",
        "Classes: a 2, b 2",
        "Categorical features: 1 ('feature_2'). Missing cells: 1.",
        "Groups: 2",
        "A note.",
    ]


def test_the_microarray_sets_load_without_the_readers_libraries_or_the_back_end():
    code = """
import sys, gpufs, pandas
before = set(sys.modules)
for name in ("colon", "leukemia", "srbct"):
    gpufs.load(name)
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gpufs.data.sets.embedded" in loaded
    assert "gpufs.backend" not in loaded
    heavy = {"pyarrow", "pooch", "h5py", "anndata", "scipy", "sklearn", "numba", "psutil"}
    assert not heavy & {name.split(".")[0] for name in loaded}
