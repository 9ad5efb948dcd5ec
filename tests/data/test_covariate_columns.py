"""Reading covariates: named ones, the default ones, and those given in memory."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from described_samples import LAYOUTS, cases, labels, loaded, mostly_cases, noise
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

from gpufs import Dataset, InputError, load
from gpufs.data.contents import Annotation
from gpufs.data.infer.columns.association import column_p_value
from gpufs.data.infer.columns.response import Response
from gpufs.data.infer.columns.sample_column import SampleColumn

MALE = mostly_cases(60, every=6)
AGE = 40 + np.arange(60) % 17 + 12 * cases(60)


@pytest.fixture
def X():
    return noise(np.random.default_rng(0), p=40)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sex", np.where(MALE, "M", "F")),
        ("Gender", MALE + 1),
        ("is_male", MALE.astype(int)),
        ("chromosomes", np.where(MALE, "XY", "XX")),
        ("q7", np.where(MALE, "male", "Female")),
        ("age", AGE),
        ("AgeAtDiagnosis", AGE + 0.5),
        ("age_group", np.where(MALE, "old", "young")),
    ],
)
def test_age_and_sex_that_predict_the_label_are_covariates(tmp_path, X, layout, name, values):
    data = loaded(tmp_path, layout, X, {name: values})
    assert list(data.covariates) == [name]
    assert_array_equal(data.covariates[name], values)
    assert list(data.feature_names) == list(X)
    assert "covariates=[]" in data.describe()
    declined = loaded(tmp_path, layout, X, {name: values}, covariates=[])
    assert declined.covariates is None
    assert f"Other columns that predict the outcome: {name!r}" in declined.describe()


def test_balanced_ones_are_not_and_other_predictors_are_listed(tmp_path, X):
    columns = {
        "sex": np.resize(["M", "F"], 60),
        "age": 40 + np.arange(60) % 30,
        "smoker": np.where(MALE, "yes", "no"),
        "crp": AGE / 7,
    }
    data = loaded(tmp_path, "sheet", X, columns)
    assert data.covariates is None
    assert "Other columns that predict the outcome: 'smoker', 'crp'." in data.describe()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_named_covariates_have_one_form_which_a_copy_keeps(tmp_path, X, layout):
    columns = {
        "sex": np.where(MALE, "M", "F"),
        "dose": [np.nan, *np.arange(1, 60) / 8],
        "ward": ["unknown", *np.resize(["east", "West", "west", "west"], 59)],
        "centre": np.resize([3, 7, 12], 60),
    }
    names = ["dose", "ward", "centre"]
    data = loaded(tmp_path, layout, X, columns, covariates=names, categorical="centre")
    assert list(data.feature_names) == list(X)
    assert list(data.covariates) == names
    assert isinstance(data.covariates.index, pd.RangeIndex)
    assert data.covariates["dose"].dtype == np.float64
    assert_array_equal(data.covariates["dose"], columns["dose"])
    assert data.covariates["ward"].isna().tolist() == [True] + [False] * 59
    assert data.covariates["ward"].nunique() == 2
    assert set(data.covariates["centre"]) == {"3", "7", "12"}
    copy = replace(data)
    assert_frame_equal(copy.covariates, data.covariates)
    assert copy.notes == data.notes


def test_ages_as_people_type_them(tmp_path, X):
    typed = ["n.d.", ">89", "18 months", "#DIV/0!", "\uff14\uff0e\uff15"]
    typed += [f"{age} years" for age in AGE[5:]]
    data = loaded(tmp_path, "sheet", X, {"age": typed})
    assert_allclose(data.covariates["age"], [np.nan, 89, 1.5, np.nan, 4.5, *AGE[5:]])


def test_covariates_in_memory_survive_a_copy_of_shuffled_rows(X):
    order = np.random.default_rng(0).permutation(60)
    frame = X.reset_index(drop=True).iloc[order]
    given = pd.DataFrame({"score": AGE / 7, "age_band": pd.Categorical(AGE // 20)}).iloc[order]
    data = Dataset(frame, labels(60)[order], covariates=given)
    assert_array_equal(data.covariates["score"], AGE[order] / 7)
    assert set(data.covariates["age_band"]) == {"2", "3"}
    assert_frame_equal(replace(data).covariates, data.covariates)


def test_a_feature_of_a_built_in_set_can_be_a_covariate():
    whole, data = load("dermatology"), load("dermatology", covariates="Age")
    assert_array_equal(data.covariates.iloc[:, 0], whole.X[:, -1])
    assert_array_equal(data.X, whole.X[:, :-1])


@pytest.mark.parametrize(
    ("named", "words"),
    [
        ("aeg", "Did you mean 'age'"),
        ("diagnosis", "names the label"),
        ("sample", "differs in every sample"),
        ("blank", "has no value"),
    ],
)
def test_bad_covariates_are_named(tmp_path, X, named, words):
    with pytest.raises(InputError, match=words):
        loaded(tmp_path, "sheet", X, {"age": AGE, "blank": ""}, covariates=named)


def test_bad_covariates_in_memory(X):
    with pytest.raises(InputError, match="59 rows of covariates for 60 samples"):
        Dataset(X, labels(60), covariates=AGE[1:])
    with pytest.raises(InputError, match="'dose'"):
        Dataset(X, labels(60), covariates={"dose": np.where(MALE, np.inf, 1)})


@pytest.mark.parametrize("seed", range(5))
def test_the_screen_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    classes = np.arange(90) % 3
    numbers = (rng.normal(size=90) + 0.3 * classes).round(1)
    words = np.where(numbers > 0, "up", "down")
    quartiles = np.ceil(4 * stats.rankdata(numbers) / 90)

    def p_value(values):
        return column_p_value(
            SampleColumn.of(Annotation("x", list(map(str, values)))), Response(classes)
        )

    def pearson(levels):
        return stats.chi2_contingency(pd.crosstab(levels, classes), correction=False).pvalue

    trend = stats.kruskal(*(numbers[classes == c] for c in range(3))).pvalue
    assert p_value(words) == pytest.approx(pearson(words), rel=0.1, abs=1e-3)
    assert p_value(numbers) == pytest.approx(min(trend, pearson(quartiles)), rel=0.1, abs=1e-3)
