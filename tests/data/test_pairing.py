"""What pandas has indexed is paired with the samples by id."""

import numpy as np
import pandas as pd
import pytest
from described_samples import labels, noise
from numpy.testing import assert_array_equal

import gpufs
from gpufs import Dataset, InputError

X = noise(np.random.default_rng(0), 12, 5)
ABOUT = pd.DataFrame(
    {"y": labels(12), "unit": np.arange(12) // 2, "run": np.arange(12) % 2, "age": np.arange(12.0)},
    X.index,
)
ORDER = np.random.default_rng(1).permutation(12)


@pytest.mark.parametrize(
    ("table", "options"),
    [(X, {}), (X.reset_index(), {}), (X.to_numpy(), {"sample_names": X.index})],
)
def test_all_that_is_indexed_is_paired_by_id(table, options):
    about = ABOUT.iloc[ORDER]
    data = Dataset(
        table, about.y, groups=about.unit, batch=about.run, covariates=about[["age"]], **options
    )
    assert_array_equal(data.y, ABOUT.y)
    assert_array_equal(data.groups, ABOUT.unit)
    assert_array_equal(data.batch, ABOUT.run)
    assert_array_equal(data.covariates["age"], ABOUT.age)
    assert "labels are paired with the samples by id" in data.describe()


def test_ids_may_be_numbers_and_labels_may_be_left_over():
    ids = np.arange(12) + 500
    y = ABOUT.y.set_axis(ids.astype(str)).iloc[ORDER]
    data = Dataset(X.set_axis(ids).iloc[2:], y)
    assert_array_equal(data.y, ABOUT.y[2:])
    assert "2 are not used" in data.describe()


def test_without_shared_ids_position_counts():
    y = ABOUT.y.iloc[ORDER]
    for table, given in [(X, y.reset_index(drop=True)), (X.to_numpy(), y), (X, y.to_numpy())]:
        assert_array_equal(Dataset(table, given).y, y)


@pytest.mark.parametrize(
    ("table", "y", "words"),
    [
        (X, ABOUT.y.rename({"S03": "S99"}), "lacks 1 sample of the table: 'S03'"),
        (X, ABOUT.y.rename({"S03": "S04"}), "repeats 'S04'"),
        (X.reset_index(drop=True), ABOUT.y.reset_index(drop=True).iloc[ORDER], "sort_index"),
    ],
)
def test_unclear_pairs_are_refused(table, y, words):
    with pytest.raises(InputError, match=words):
        Dataset(table, y)


def test_selectors_refuse_another_order():
    with pytest.raises(InputError, match=r"Give y.loc\[X.index\]"):
        gpufs.Fisher(k=2).fit(X, ABOUT.y.iloc[ORDER])
