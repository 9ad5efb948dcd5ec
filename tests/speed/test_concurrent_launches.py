"""Kernels may be launched from several threads at once, and from forked or spawned workers."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import gpufs

X = np.random.default_rng(0).normal(size=(40, 3000))
y = np.arange(40) % 2
X[:, :10] += y[:, None]


@pytest.fixture(autouse=True)
def _two_threads(monkeypatch):
    monkeypatch.setattr("gpufs.backend.cpu.default_threads", lambda: 2)


def scores(seed):
    counts = np.random.default_rng(seed).integers(3, size=(8, len(y)))
    return gpufs.Fisher().score_resamples(X, y, counts)


def test_threads_get_the_same_answers():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(scores, range(16))), list(map(scores, range(16))))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_children_forked_after_a_launch_get_the_same_answers():
    expected = list(map(scores, range(4)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(scores, range(4)).get(timeout=120), expected)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_parallel_grid_search_gets_the_same_answers(backend):
    def search(n_jobs):
        model = make_pipeline(gpufs.Fisher(), GaussianNB())
        grid = GridSearchCV(model, {"fisher__k": [2, 10]}, cv=3, n_jobs=n_jobs, error_score="raise")
        return grid.fit(X, y).cv_results_["mean_test_score"]

    expected = search(1)
    with joblib.parallel_config(backend):
        assert_array_equal(search(2), expected)
