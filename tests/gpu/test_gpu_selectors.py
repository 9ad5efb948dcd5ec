"""Selectors given device arrays, against the same selectors given NumPy's."""

import pickle

import numpy as np
import pytest
import slow_selection as slow
from numpy.testing import assert_allclose, assert_array_equal
from slow_penalised import random_problem
from slow_selection import SOLVED_TO
from tables import KINDS, random_counts, random_outcome, random_table

import gpufs
from gpufs.backend import device_of, get_device, to_host
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.selection import METHODS
from gpufs.selection.ordering import best_first
from gpufs.selection.relief.distances import distances
from gpufs.selection.score_test import score_tests
from gpufs.selectors.filters import MethodSelector

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")

SELECTORS = {
    kind.method: kind
    for kind in (getattr(gpufs.selectors, name) for name in gpufs.selectors.__all__)
    if issubclass(kind, MethodSelector)
}


def assert_scores(name, actual, expected):
    assert_allclose(actual, expected, rtol=1e-9, atol=SOLVED_TO.get(name, 1e-12))


def assert_same_on_resamples(gpu, name, selector, X, y, counts):
    inputs = [gpu.put(array) for array in (X, y, counts)]
    scores, masks = selector.score_resamples(*inputs), selector.select_resamples(*inputs)
    assert device_of(scores).name == device_of(masks).name == "cuda"
    assert_scores(name, to_host(scores), selector.score_resamples(X, y, counts))
    assert_array_equal(to_host(masks), selector.select_resamples(X, y, counts))


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(("seed", "n_samples", "n_features"), [(0, 40, 18), (4, 70, 300)])
def test_every_kind_of_column(gpu, name, seed, n_samples, n_features):
    X, y, categorical = random_table(seed, n_samples, n_features)
    selector = SELECTORS[name](categorical_features=categorical)
    assert_same_on_resamples(gpu, name, selector, X, y, random_counts(seed, y))


@pytest.mark.parametrize("name", METHODS)
def test_a_microarray_with_shuffled_labels(gpu, name):
    data = gpufs.load("srbct")
    y = np.unique(data.y, return_inverse=True)[1]
    labels = np.stack([y, y, y, np.random.default_rng(0).permutation(y)])
    assert_same_on_resamples(gpu, name, SELECTORS[name](), data.X, labels, random_counts(0, y))


@pytest.mark.parametrize("kind", ["classes", "number", "survival"])
@pytest.mark.parametrize("adjusted", [False, True])
def test_every_outcome_with_and_without_covariates(gpu, kind, adjusted):
    X, y, categorical = random_table(1, 50, 600, kinds=["numeric"] * 5 + list(KINDS))
    outcome, covariates = random_outcome(1, kind, y)
    resamples = Resamples.of(random_counts(1, y), outcome, None, covariates if adjusted else None)
    batches = [
        Batch(Table.from_host(device, X, categorical), resamples)
        for device in (gpu, get_device("cpu"))
    ]
    assert_allclose(*map(score_tests, batches), rtol=1e-8, atol=1e-10)
    for name in ("stable", "moderated_f", "variance", "elastic_net"):
        if isinstance(outcome, METHODS[name].outcomes):
            actual, expected = map(METHODS[name]().scores, batches)
            assert_scores(name, gpu.get(actual), expected)


@pytest.mark.parametrize("aggregate", ["vote", "mean", "rank"])
@pytest.mark.parametrize(
    "selector", [gpufs.InfoGain(k=7), gpufs.Fisher(k=280), gpufs.ReliefF(k="matched"), gpufs.CFS()]
)
def test_bagged_fits(gpu, selector, aggregate):
    X, y, _ = random_table(2, 40, 300, kinds=("numeric", "tied", "numeric_missing"))
    bagged = gpufs.Bagging(selector, bags=5, aggregate=aggregate)
    expected = pickle.loads(pickle.dumps(bagged)).fit(X, y)
    bagged.fit(gpu.put(X), gpu.put(y))
    assert_scores(selector.method, bagged.scores_, expected.scores_)
    assert_array_equal(bagged.ranking_, expected.ranking_)
    assert_array_equal(bagged.support_, expected.support_)


def test_stability_selection(gpu):
    X, y, _ = random_table(0, 40, 60, kinds=("numeric",))
    fits = [gpufs.StabilitySelection(gpufs.Fisher(5), pairs=6).fit(x, y) for x in (gpu.put(X), X)]
    assert_array_equal(*(fit.scores_ for fit in fits))
    assert_array_equal(*(fit.support_ for fit in fits))
    assert fits[0].support_.any()


def test_a_fitted_selector_holds_numpy_and_transforms_where_its_input_lives(gpu):
    X, y, _ = random_table(0, kinds=("numeric",))
    selector = gpufs.Fisher(k=3)
    kept = selector.fit_transform(gpu.put(X), np.array(["ill", "well"])[y])
    assert device_of(kept).name == "cuda"
    assert_array_equal(to_host(kept), X[:, selector.support_])
    saved = pickle.dumps(selector)
    assert not any(word in saved for word in (b"cupy", b"array_api", b"backend"))
    assert_array_equal(pickle.loads(saved).transform(X), to_host(kept))


@pytest.mark.parametrize("dtype", ["float32", "int32", "float64"])
def test_views_and_other_types_are_read_and_left_alone(gpu, dtype):
    X, y, _ = random_table(1, 30, 24, kinds=("tied",))
    stored = gpu.put(X.T, dtype)
    scores = gpufs.ReliefF().fit(stored.T[:, ::2], y).scores_
    assert_scores("relieff", scores, gpufs.ReliefF().fit(X[:, ::2], y).scores_)
    assert_array_equal(gpu.get(stored), X.T)


def test_an_infinite_cell_is_named(gpu):
    X, y, _ = random_table(0, kinds=("numeric",))
    X[3, 5] = np.inf
    with pytest.raises(gpufs.InputError, match=r"Sample 3 .* feature 5"):
        gpufs.Fisher().fit(gpu.put(X), y)


@pytest.mark.parametrize("n_samples", [255, 256, 257])
def test_relieff_finds_the_same_neighbours_around_a_power_of_two(gpu, n_samples):
    X, y, categorical = random_table(3, n_samples, 9, n_classes=3, kinds=("numeric", "tied"))
    scores = gpufs.ReliefF(k=3).fit(gpu.put(X), y).scores_
    assert_scores("relieff", scores, slow.relieff(X, y, categorical))


@pytest.mark.parametrize("n_resamples", [3, 64])
def test_relieff_on_a_wide_table(gpu, n_resamples):
    """Many resamples share a matrix product, and few go through a kernel."""
    X, y, _ = random_table(0, 24, 600, kinds=("numeric", "tied"))
    counts = random_counts(0, y, n_resamples)
    assert_same_on_resamples(gpu, "relieff", gpufs.ReliefF(k=5), X, y, counts)


@pytest.mark.parametrize("depth", [1, 100, 300, 900])
def test_the_best_features_come_in_order_among_ties(gpu, depth):
    scores, finer = np.random.default_rng(0).integers(-2, 9, (2, 3, 1000)).astype(float)
    order = best_first(gpu, gpu.put(scores), gpu.put(finer), depth)
    assert_array_equal(gpu.get(order), np.lexsort((-finer, -scores), axis=1)[:, :depth])


def test_relieff_on_a_tall_table(gpu):
    X, y, categorical = random_table(0, 1700, 12)
    selector = gpufs.ReliefF(k=3, categorical_features=categorical)
    assert_same_on_resamples(gpu, "relieff", selector, X, y, random_counts(0, y, 2))


def test_large_single_precision_values_keep_their_small_differences(gpu):
    rng = np.random.default_rng(0)
    X, y = (10_000 + 0.1 * rng.integers(20, size=(48, 12))).astype(np.float32), np.arange(48) // 24
    exact = X.astype(float)
    scores = gpufs.ReliefF(n_neighbors=1).fit(gpu.put(X), y).scores_
    assert_scores("relieff", scores, slow.relieff(exact, y, np.zeros(12, bool), n_neighbors=1))

    batch = Batch(Table.from_host(gpu, X), Resamples.of_classes(np.ones((1, 48)), y, 2))
    found = gpu.get(distances(batch, slice(0, 48)))[0]
    gaps = np.abs(exact[:, None] - exact) / np.ptp(exact, axis=0)
    assert_allclose(found, gaps.sum(axis=2), rtol=1e-12)
    assert not found.diagonal().any()


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox"])
def test_a_path_is_the_cpus(gpu, family):
    X, y, strata = random_problem(0, family, 40, 500)
    keys = {"lambdas": np.geomspace(0.5, 0.05, 18), "counts": random_counts(0, strata, 3)}
    actual, expected = (gpufs.elastic_net_path(x, y, family, 0.5, **keys) for x in (gpu.put(X), X))
    for b, i in np.ndindex(3, 18):
        assert_allclose(actual.coef(b, i), expected.coef(b, i), atol=1e-5)


def test_the_l1svm_reaches_the_same_objective(gpu):
    data = gpufs.load("colon")
    y = np.unique(data.y, return_inverse=True)[1]
    resamples, objectives = Resamples.of_classes(random_counts(0, y), y, 2), []
    for device in (gpu, get_device("cpu")):
        solution = METHODS["l1svm"]().solve(Batch(Table.from_host(device, data.X), resamples))
        objectives.append(device.get(solution.objective))
    assert_allclose(*objectives, rtol=1e-8)
