import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import random_counts, random_table

import gpufs

RANKERS = [
    gpufs.Fisher,
    gpufs.ReliefF,
    gpufs.InfoGain,
    gpufs.GainRatio,
    gpufs.ChiSquare,
    gpufs.L1SVM,
]
RANKERS += [gpufs.Stable, gpufs.ModeratedF, gpufs.MRMR, gpufs.MultiSURF]
RANKERS += [gpufs.ScoreTest, gpufs.Variance, gpufs.ElasticNet]
PLAIN = [*(ranker(k=2) for ranker in RANKERS), gpufs.CFS(), gpufs.FCBF()]
SELECTORS = [*PLAIN, gpufs.Bagging(gpufs.Fisher(k=2), bags=3), gpufs.Bagging(gpufs.CFS(), bags=3)]
SELECTORS += [gpufs.StabilitySelection(gpufs.Fisher(k=2), pairs=3)]
every_selector = pytest.mark.parametrize("selector", SELECTORS, ids=repr)
pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")


def counts_table():
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2
    return rng.poisson(1 + 4 * y[:, None] * (np.arange(8) % 3), (30, 8)), y


@parametrize_with_checks(SELECTORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", PLAIN, ids=repr)
def test_resamples_equal_fits_on_repeated_rows(selector):
    X, y, categorical = random_table(4)
    selector = clone(selector).set_params(categorical_features=categorical)
    counts = random_counts(4, y)
    labels = np.array([np.random.default_rng(b).permutation(y) if b % 2 else y for b in range(4)])
    scores = selector.score_resamples(X, labels, counts)
    masks = selector.select_resamples(X, labels, counts)
    for b, draws in enumerate(counts):
        fitted = clone(selector).fit(X.repeat(draws, axis=0), labels[b].repeat(draws))
        assert_allclose(
            scores[b], fitted.scores_, rtol=1e-9, atol=1e-4 if "L1" in repr(fitted) else 1e-12
        )
        assert_array_equal(masks[b], fitted.get_support())


@every_selector
def test_one_table_in_any_container_gives_equal_scores(selector):
    X, y = counts_table()
    expected = clone(selector).fit(X.astype(float), y).scores_
    forms = [X, X.astype("float32"), np.asfortranarray(X), X.astype(object), X.tolist()]
    forms += [pd.DataFrame(X), pd.DataFrame(X).convert_dtypes(), X.astype(str)]
    for form in [*forms, sparse.csr_matrix(X), sparse.csc_array(X)]:
        assert_array_equal(clone(selector).fit(form, y).scores_, expected)


@every_selector
def test_the_names_of_the_classes_do_not_matter(selector):
    X, y = counts_table()
    expected = clone(selector).fit(X, y).scores_
    for names in (["tumour", "normal"], [True, False], [3, 7], [3.0, 7.0]):
        fitted = clone(selector).fit(X, np.array(names)[y])
        assert_allclose(fitted.scores_, expected, atol=1e-6)
        assert list(fitted.classes_) == sorted(names)


@every_selector
def test_input_is_left_unmodified(selector):
    X, y, categorical = random_table(0)
    before, inner = X.copy(), "selector__" * hasattr(selector, "selector")
    clone(selector).set_params(**{f"{inner}categorical_features": categorical}).fit(X, y)
    assert_array_equal(X, before)


@pytest.mark.parametrize("selector", PLAIN, ids=repr)
def test_text_and_category_columns_are_categorical(selector):
    X, y, categorical = random_table(2, kinds=["numeric", "categorical_missing"])
    frame = pd.DataFrame(X).add_prefix("f")
    for n, name in enumerate(frame.columns[categorical]):
        words = frame[name].map("level {}".format, na_action="ignore")
        frame[name] = words.astype("category") if n % 2 else words
    declared = clone(selector).set_params(categorical_features=np.flatnonzero(categorical))
    assert_allclose(clone(selector).fit(frame, y).scores_, declared.fit(X, y).scores_)


@every_selector
def test_only_the_last_column_is_informative(selector):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    frame = pd.DataFrame(rng.normal(size=(40, 12))).add_prefix("gene")
    frame["gene11"] += 8 * y
    fitted = clone(selector).fit(frame, y)
    assert fitted.ranking_[11] == 1
    assert fitted.scores_[11] == fitted.scores_.max()
    assert fitted.get_support(indices=True)[-1] == 11
    assert fitted.get_feature_names_out()[-1] == "gene11"
    assert_array_equal(fitted.transform(frame)[:, -1], frame["gene11"])
    assert sorted(fitted.ranking_) == list(range(1, 13))


@every_selector
def test_one_missing_cell_loses_no_row(selector):
    X, y = counts_table()
    X = np.where(np.arange(X.size).reshape(X.shape) == 1, np.nan, X)
    fitted = clone(selector).fit(X, y)
    assert np.isfinite(fitted.scores_).all()
    assert len(fitted.transform(X)) == len(X)


def test_an_infinite_cell_is_named():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 2, np.inf, 4]}, index=list("wxyz"))
    with pytest.raises(gpufs.InputError, match=r"Sample 'y' .* feature 'b'"):
        gpufs.Fisher(1).fit(frame, [0, 0, 1, 1])
    with pytest.raises(gpufs.InputError, match=r"Sample 2 .* feature 1"):
        gpufs.Fisher(1).fit(frame.to_numpy(), [0, 0, 1, 1])


def test_a_stray_word_among_numbers_is_named():
    frame = pd.DataFrame({"a": [1, 2, "high", 4]}, index=list("wxyz"))
    with pytest.raises(gpufs.InputError, match=r"'a' holds numbers, but sample 'y' has 'high'"):
        gpufs.Fisher(1).fit(frame, [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 4, "one class"),
        (["a", "b", np.nan, "a"], "label is missing"),
        ([0, 1, np.nan, 0], "label is missing"),
        ([0.1, 0.7, 0.2, 1.5], "continuous"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.Fisher(1).fit(np.eye(4), y)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, 1, 1, 1], "shape"),
        ([[1, 1, 1]], "shape"),
        ([[1, -1, 1, 1]], "whole numbers"),
        ([[1, 0.5, 1, 1]], "whole numbers"),
        ([[1, 1, 1, 1], [0, 0, 0, 0]], "Resample 1 draws no sample"),
    ],
)
def test_bad_counts(counts, message):
    with pytest.raises(gpufs.InputError, match=message):
        gpufs.Fisher(1).score_resamples(np.eye(4), [0, 0, 1, 1], counts)


@pytest.mark.parametrize(
    "selector",
    [gpufs.Fisher(0), gpufs.Fisher(2.5), gpufs.ReliefF(n_neighbors=0), gpufs.L1SVM(C=-1)],
)
def test_bad_parameters(selector):
    with pytest.raises(gpufs.InputError, match="must be"):
        selector.fit(*counts_table())


def test_ten_features_from_five_are_five_with_a_warning():
    X, y = counts_table()
    with pytest.warns(gpufs.GpufsWarning, match="more than the 5 features"):
        assert gpufs.Fisher(10).fit(X[:, :5], y).get_support().sum() == 5


def test_a_penalty_that_removes_everything_warns_and_is_counted():
    with pytest.warns(gpufs.GpufsWarning, match="every selected feature zero"):
        assert gpufs.L1SVM(3, C=1e-6).fit(*counts_table()).n_zero_scored_ == 3


def test_different_indexes_pair_by_position_with_a_warning():
    X, y = counts_table()
    with pytest.warns(gpufs.GpufsWarning, match="paired by position"):
        fitted = gpufs.Fisher(2).fit(pd.DataFrame(X), pd.Series(y, index=range(29, -1, -1)))
    assert_array_equal(fitted.scores_, gpufs.Fisher(2).fit(X, y).scores_)


def test_matched_is_the_larger_of_the_two_subsets():
    X, y, _ = random_table(5, n_samples=80, n_features=40)
    counts = random_counts(5, y)
    cfs, fcbf, matched = (
        selector.select_resamples(X, y, counts).sum(axis=1)
        for selector in (gpufs.CFS(), gpufs.FCBF(), gpufs.ReliefF("matched"))
    )
    assert_array_equal(matched, np.maximum(cfs, fcbf))


def test_a_grid_search_predicts_the_original_labels():
    X, y = counts_table()
    labels = np.array(["normal", "tumour"])[y]
    pipeline = make_pipeline(gpufs.Fisher(), GaussianNB())
    search = GridSearchCV(pipeline, {"fisher__k": [1, 3]}, cv=3).fit(X, labels)
    assert np.mean(search.predict(X) == labels) > 0.9


def test_a_sparse_table_too_large_to_densify_is_refused_with_its_size():
    X = sparse.csr_array((2000, 20_000_000))
    with pytest.raises(gpufs.InputError, match=r"320\.0 GB"):
        gpufs.Fisher().fit(X, np.arange(2000) % 2)


@pytest.mark.parametrize("selector", PLAIN, ids=repr)
def test_a_wide_table_needs_no_matrix_of_feature_pairs(selector):
    X, y = np.random.default_rng(0).normal(size=(100, 50_000)), np.arange(100) % 2
    clone(selector).fit(X[:, :50], y)
    tracemalloc.start()
    clone(selector).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.nbytes


def test_a_thousand_fits_leave_memory_flat():
    (X, y), selector = counts_table(), gpufs.InfoGain(2)
    selector.fit(X, y)
    tracemalloc.start()
    for _ in range(1000):
        selector.fit(X, y)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1_000_000
