import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gpufs.data import encode_frame, encode_labels
from gpufs.errors import InputError

nan = np.nan


def test_every_kind_of_column_keeps_its_place():
    frame = pd.DataFrame(
        {
            "text": ["b", "B", None, "b"],
            "float": [0.5, nan, 2.0, 3.0],
            "flag": [True, False, True, True],
            "grade": pd.Categorical([10, 9, 100, 9], categories=[100, 10, 9, 1]),
            "nullable": pd.array([1, None, 3, 4], dtype="Int64"),
            "spelled": ["1.5", "NA", " 2", "?"],
            "objects": np.array([1, 2.5, None, 4], dtype=object),
        }
    )
    before = frame.copy()

    X, categorical = encode_frame(frame)

    assert_array_equal(categorical, [True, False, True, True, False, False, False])
    assert_array_equal(
        X.T,
        [
            [1, 0, nan, 1],
            [0.5, nan, 2, 3],
            [1, 0, 1, 1],
            [1, 0, 2, 0],
            [1, nan, 3, 4],
            [1.5, nan, 2, nan],
            [1, 2.5, nan, 4],
        ],
    )
    assert X.flags.c_contiguous
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("marked", ["b", ["b"], [1], [-1], [False, True], np.array([False, True])])
def test_marked_columns_become_codes(marked):
    frame = pd.DataFrame({"a": [5.0, 7.0, 5.0, 1.0], "b": [30.0, -2.0, nan, 30.0]})
    X, categorical = encode_frame(frame, marked)
    assert_array_equal(X.T, [[5, 7, 5, 1], [1, 0, nan, 1]])
    assert_array_equal(categorical, [False, True])
    assert frame.b[0] == 30


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.5", "2", "oops", "2"], "'x' holds numbers, but sample 2 has 'oops'"),
        (["<1", "<1", "<1", "<1", "2.5", "3.5"], "sample 0 has '<1'"),
        (["p1", "p2", "p3"], "looks like sample names"),
        (["1_1", "1_2", "1_3"], "looks like sample names"),
        (pd.date_range("2020-01-01", periods=3), "datetime"),
    ],
)
def test_columns_that_are_no_features(column, message):
    with pytest.raises(InputError, match=message):
        encode_frame(pd.DataFrame({"x": column}))


def test_mixed_levels_may_be_declared():
    X, _ = encode_frame(pd.DataFrame({"stage": ["2", "1", "3a", "1"]}), ["stage"])
    assert_array_equal(X[:, 0], [1, 0, 2, 0])


def test_unknown_column_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'grade'"):
        encode_frame(pd.DataFrame({"grade": [1, 2]}), ["grad"])


@pytest.mark.parametrize(
    "y", [["b", "a", "b"], [True, False, True], [7, 3, 7], [7.0, 3.0, 7.0], pd.Series(list("bab"))]
)
def test_labels_of_any_type(y):
    classes, codes = encode_labels(y)
    assert_array_equal(codes, [1, 0, 1])
    assert codes.dtype == np.int32
    assert list(classes[codes]) == list(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "a"], "one class"),
        (["a", None, "b"], "missing for 1 sample: row 1"),
        (["a", nan, "b"], "missing"),
        ([1, nan, 2], "missing"),
        ([0.1, 0.7, 0.3], "continuous"),
        (np.random.default_rng(0).normal(60, 10, size=200).round(), "continuous"),
        ([f"p{i}" for i in range(12)], "names, not classes"),
        (np.zeros((3, 2)), "shape"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(InputError, match=message):
        encode_labels(y)
