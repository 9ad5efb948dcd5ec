"""Facts about the samples are no features, and features are no such facts."""

import numpy as np
import pandas as pd
import pytest
from described_samples import cases, labels, loaded, mostly_cases, noise

from gpufs import Dataset, InputError, load

LAYOUTS = ["rows", "columns", "frame"]


def facts(rng, X):
    n, case = len(X), cases(len(X))
    months = np.where(case, rng.uniform(2, 30, n), rng.uniform(25, 120, n)).round(1)
    record = 4_000_000 + np.cumsum(rng.integers(1, 900, n))
    return {
        "os_months": months,
        "Days to death": (30 * months).round(),
        "time": months,
        "MRN": record,
        "Akte": record,
        "Injection order": rng.permutation(n) + 1,
        "status": case.astype(int),
        "xq": case + 1,
        "Group": np.where(case, "T", "N"),
        "relapse": mostly_cases(n).astype(int),
        "Total": X.sum(axis=1),
    }


def genes(rng, scale, n, p):
    X = noise(rng, n, p)
    if scale == "counts":
        X[:] = rng.poisson(np.exp(rng.normal(3.5, 1.8, p)) * rng.lognormal(0, 0.4, (n, p)))
    elif scale == "intensities":
        X[:] = rng.lognormal(rng.normal(6, 2, p), 0.5, (n, p)).round(2)
    return X


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("scale", "n", "p"), [("logs", 60, 200), ("counts", 24, 100), ("intensities", 16, 30)]
)
def test_each_fact_is_set_aside_and_keep_brings_it_back(tmp_path, layout, scale, n, p):
    rng = np.random.default_rng(0)
    X = genes(rng, scale, n, p)
    for name, values in facts(rng, X).items():
        data = loaded(tmp_path, layout, X, {name: values})
        assert list(data.feature_names) == list(X), name
        assert repr(name) in data.describe()
        kept = loaded(tmp_path, layout, X, {name: values}, keep=name)
        assert set(kept.feature_names) == {*X, name}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_many_facts_at_once(tmp_path, layout):
    rng = np.random.default_rng(1)
    X = noise(rng)
    data = loaded(tmp_path, layout, X, facts(rng, X), keep=["time"])
    assert set(data.feature_names) == {*X, "time"}


def test_facts_in_the_middle_of_the_genes():
    rng = np.random.default_rng(2)
    X = noise(rng)
    for name, values in facts(rng, X).items():
        mixed = X.copy()
        mixed.insert(100, name, values)
        assert list(Dataset(mixed, labels(60)).feature_names) == list(X), name


@pytest.mark.parametrize("name", ["Total", "all"])
def test_a_sum_of_the_samples_is_no_sample(tmp_path, name):
    X = noise(np.random.default_rng(0), 12, 30)
    table = X.T.assign(**{name: X.sum()})
    table.loc["class"] = [*labels(12), ""]
    table.to_csv(tmp_path / "table.csv")
    assert list(load(tmp_path / "table.csv").sample_names) == list(X.index)


@pytest.mark.parametrize("scale", ["logs", "counts", "intensities"])
@pytest.mark.parametrize(
    "first",
    [
        ["KIT", "TANK", "EFS", "PTCH1", "AGER"],
        ["Collagen type I", "Lachnospiraceae NK4A136 group", "time to peak"],
    ],
)
def test_features_whose_names_have_telling_words_stay(scale, first):
    X = genes(np.random.default_rng(0), scale, 40, 100)
    X.columns = [*first, *X.columns[len(first) :]]
    assert list(Dataset(X, labels(40)).feature_names) == list(X)


def test_a_perfect_marker_stays():
    rng = np.random.default_rng(0)
    X = genes(rng, "counts", 40, 100).rename(columns={"G099": "XIST"})
    X["XIST"] = np.where(cases(40), rng.poisson(900, 40), 0)
    assert list(Dataset(X, labels(40)).feature_names) == list(X)


def test_nearly_silent_genes_stay():
    rng = np.random.default_rng(0)
    X = genes(rng, "counts", 40, 300)
    for name in ["te(cuc)i", "tk(cuu)c", "tq(cug)m"]:
        X[name] = rng.binomial(1, 0.2, 40)
    assert list(Dataset(X, labels(40)).feature_names) == list(X)


def test_a_clinical_table_keeps_its_traits_and_loses_its_bookkeeping():
    rng = np.random.default_rng(0)
    traits = pd.DataFrame(
        {
            "age": rng.integers(30, 60, 60) + 15 * cases(60),
            "sex": np.where(mostly_cases(60), "M", "F"),
            "stage": rng.integers(1, 5, 60),
            "bmi": rng.normal(25, 3, 60),
            "glucose": rng.normal(5, 1, 60),
        }
    )
    table = traits.assign(MRN=rng.integers(1e6, 9e6, 60), os_months=rng.uniform(1, 90, 60))
    data = Dataset(table.assign(ill=cases(60).astype(int)), labels(60))
    assert list(data.feature_names) == list(traits)
    assert data.covariates is None


def test_what_keep_cannot_do(tmp_path):
    X = noise(np.random.default_rng(0), 12, 30)
    columns = {"age": np.arange(12) % 5 + 40}
    for layout, options, words in [
        ("rows", {"keep": "aeg"}, "Did you mean 'age'"),
        ("rows", {"keep": "age", "covariates": "age"}, "another key names"),
        ("sheet", {"keep": "age"}, "list it in covariates="),
    ]:
        with pytest.raises(InputError, match=words):
            loaded(tmp_path, layout, X, columns, **options)
