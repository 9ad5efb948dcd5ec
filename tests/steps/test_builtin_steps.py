"""Each built-in step against edgeR, limma or a slow reference, and what it refuses."""

import json
from pathlib import Path

import numpy as np
import pytest
from chains import apply, count_table, learn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import gmean, rankdata

from gpufs.backend import get_device
from gpufs.backend.kernels import team_kernel
from gpufs.errors import InputError
from gpufs.steps import STEPS
from gpufs.steps.order_statistics import ABSENT, middle, value_at

RECORDED = json.loads((Path(__file__).parents[1] / "reference" / "edger.json").read_text())


def slow_factor(sample, reference):
    usable = (sample > 0) & (reference > 0)
    size, other_size, n = np.nansum(sample), np.nansum(reference), usable.sum()
    own, other = sample[usable] / size, reference[usable] / other_size
    ratios, abundances = np.log2(own / other), np.log2(own) + np.log2(other)
    kept = np.ones(n, bool)
    for values, trim in ((ratios, 0.3), (abundances, 0.05)):
        cut = int(n * trim)
        kept &= (rankdata(values) >= cut + 1) & (rankdata(values) <= n - cut)
    variances = (1 - own) / own / size + (1 - other) / other / other_size
    return 2 ** np.average(ratios[kept], weights=1 / variances[kept]) if kept.any() else 1.0


@pytest.mark.parametrize("case", RECORDED["counts"])
def test_the_filter_and_tmm_give_edgers_answers(case):
    X, y = np.array(case["X"], float), np.array(case["y"])
    assert_allclose(1e6 / learn("tmm", X, y)[1].sum(axis=1), case["factors"], rtol=1e-12)
    learned, cpm = learn([STEPS["filter_counts"](**dict(case["filter"])), "tmm"], X, y)
    assert list(learned.outputs.names) == [f"g{j}" for j in case["kept"]]
    assert_allclose(1e6 / cpm.sum(axis=1), case["filtered_factors"], rtol=1e-12)
    assert_allclose(cpm[0], case["first_cpm"], rtol=1e-12)


def test_the_recorded_tables_reach_both_ways_of_choosing_a_reference():
    tables = [np.array(case["X"]) for case in RECORDED["counts"]]
    quartiles = [np.quantile(X[:, X.any(axis=0)], 0.75, axis=1) for X in tables]
    assert {bool(np.median(own) == 0) for own in quartiles} == {True, False}


@pytest.mark.parametrize("case", RECORDED["quantiles"])
def test_quantile_gives_limmas_answers(case):
    found = learn("quantile", np.array(case["X"], float))[1]
    assert_allclose(found, np.array(case["normalised"], float), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_tmm_compares_new_samples_with_the_training_reference(seed):
    X, y = count_table(seed, 12, 40 + 30 * seed, missing=0.1 * (seed % 2), level=seed % 4)
    train = X[:9]
    detected = train[:, (train > 0).any(axis=0)]
    shares = np.nanquantile(detected, 0.75, axis=1) / np.nansum(train, axis=1)
    reference = train[np.argmin(np.abs(shares - shares.mean()))]
    factors = np.array([slow_factor(sample, reference) for sample in X])
    sizes = np.nansum(X, axis=1) * factors / gmean(factors[:9])
    assert_allclose(apply(learn("tmm", train, y[:9])[0], X), X / sizes[:, None] * 1e6, rtol=1e-12)


def test_tmm_leaves_a_sample_that_it_cannot_compare_at_its_library_size():
    learned, _ = learn("tmm", np.array([[5.0, 0, 0], [7, 0, 0]]))
    X = np.array([[0.0, 1, 3], [2, 0, 0]])
    assert_allclose(apply(learned, X), [[0, 25e4, 75e4], [1e6, 0, 0]])


@team_kernel
def _select(task, slot, keys, n_keys, trim, found):
    found[task, 0] = value_at(keys, n_keys, task + 1.0)
    found[task, 3] = value_at(keys, n_keys, min(task + 1.25, n_keys))
    found[task, 1], found[task, 2] = middle(keys, n_keys, trim)


@pytest.mark.parametrize("seed", range(30))
def test_counting_finds_what_sorting_does(seed):
    rng = np.random.default_rng(seed)
    n, trim = int(rng.integers(1, 80)), float(rng.choice([0.05, 0.3]))
    values = [
        rng.integers(-2, 2, n).astype(float),
        rng.normal(size=n) * 10.0 ** rng.integers(-200, 200, n),
        1 + np.finfo(float).eps * rng.integers(0, 5, n),
    ][seed % 3]
    keys, found = rng.permutation(np.append(values, [ABSENT] * 5)), np.empty((n, 4))
    get_device("cpu").launch(_select, n, keys, float(n), trim, found)
    assert_array_equal(found[:, 0], np.sort(values))
    assert_allclose(found[:, 3], np.interp(np.arange(n) + 0.25, np.arange(n), np.sort(values)))
    ranks, cut = rankdata(values), int(n * trim)
    kept = (found[0, 1] < values) & (values <= found[0, 2])
    assert_array_equal(kept, (ranks >= cut + 1) & (ranks <= n - cut))


def test_logarithms_and_ranks_skip_missing_cells():
    X, _ = count_table(0, missing=0.1)
    assert_array_equal(learn("log2", X)[1], np.log2(X + 1))
    cpm = X / np.nansum(X, axis=1, keepdims=True) * 1e6
    assert_array_equal(learn("log_cpm", X)[1], np.log2(cpm + 1))
    ranks = rankdata(X - 9, axis=1, nan_policy="omit")
    assert_array_equal(learn("rank", X - 9)[1], ranks / np.isfinite(X).sum(axis=1, keepdims=True))


def test_clr_is_the_same_for_counts_and_proportions():
    X, _ = count_table(1, missing=0.1)
    assert (X == 0).any()
    filled = np.array([np.where(row == 0, row[row > 0].min() / 2, row) for row in X])
    proportions = X / np.nansum(X, axis=1, keepdims=True)
    for step, given, positive in [
        ("clr", X, filled),
        ("clr", proportions, filled),
        (STEPS["clr"](pseudocount=1), X, X + 1),
    ]:
        expected = np.log(positive / gmean(positive, axis=1, nan_policy="omit", keepdims=True))
        assert_allclose(learn(step, given)[1], expected, atol=1e-12)


def test_quantile_takes_samples_with_one_value_or_none():
    X = np.array([[1, 2, 6], [np.nan, 4, np.nan], [np.nan] * 3])
    learned, found = learn("quantile", X)
    assert_array_equal(learned.states[0]["profile"], [2.5, 3, 5])
    assert_array_equal(found, [[2.5, 3, 5], [np.nan, 3, np.nan], [np.nan] * 3])


def test_the_filter_counts_a_missing_cell_as_not_expressed():
    X, y = count_table(2, missing=0.2)
    expected = learn("filter_counts", np.nan_to_num(X), y)[0].states[0]["kept_columns"]
    assert 0 < len(expected) < X.shape[1]
    assert_array_equal(learn("filter_counts", X, y)[1], X[:, expected])


@pytest.mark.parametrize("name", ["log2", "log_cpm", "tmm", "filter_counts", "clr"])
def test_a_negative_value_is_refused_by_sample_and_feature(name):
    X, _ = count_table(0)
    X[3, 7] = -2
    with pytest.raises(InputError, match=f"transform={name} .* sample 's3' has -2 for 'g7'"):
        learn(name, X, categorical=[0, 2])


@pytest.mark.parametrize("name", ["log_cpm", "tmm", "filter_counts", "clr"])
def test_an_empty_sample_is_refused_by_name(name):
    X, _ = count_table(0, 6)
    X[4] = 0
    with pytest.raises(InputError, match="Sample 's4' has no"):
        learn(name, X, counts=np.array([0, 3, 2, 2, 1, 1]))


def test_a_sample_that_the_filter_empties_is_refused_as_such():
    X = np.array([[50.0, 0], [60, 0], [70, 0], [0, 9]])
    with pytest.raises(InputError, match="'s3', in the features that the earlier steps keep, has"):
        learn(["filter_counts", "tmm"], X)


def test_other_refusals():
    X, _ = count_table(0)
    with pytest.raises(InputError, match="keeps no feature"):
        learn("filter_counts", X / 1e6)
    with pytest.raises(InputError, match="has a 0"):
        learn(STEPS["clr"](pseudocount=0), X)
    with pytest.raises(InputError, match="only missing cells"):
        learn("quantile", X * np.nan)
    with pytest.raises(InputError, match="log2 needs numeric features"):
        learn("log2", X[:, :1], categorical=[0])


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("clr", "pseudocount", -1),
        ("clr", "pseudocount", "one"),
        ("filter_counts", "min_count", -1),
        ("filter_counts", "min_prop", 2),
    ],
)
def test_a_bad_parameter_is_named(name, key, value):
    with pytest.raises(InputError, match=f"{name}.{key} must be"):
        STEPS[name](**{key: value})
