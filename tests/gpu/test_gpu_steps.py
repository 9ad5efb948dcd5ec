"""Steps give the CPU's states and values on a GPU."""

import numpy as np
import pytest
from chains import apply, count_table, learn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from tables import random_counts

from gpufs.backend import device_of
from gpufs.errors import InputError
from gpufs.steps import STEPS
from gpufs.steps.chain import Chain

TRANSFORMS = [
    *STEPS,
    ["filter_counts", "tmm", "log_cpm"],
    make_pipeline(VarianceThreshold(9), StandardScaler(), SimpleImputer()),
    make_pipeline(SimpleImputer(), PCA(3)),
    FunctionTransformer(np.sqrt),
]


def assert_same_on_both(gpu, transform, X, y, categorical=()):
    counts = random_counts(0, y)[2]
    expected, expected_values = learn(transform, X, y, counts, categorical)
    learned, values = learn(transform, gpu.put(X), y, counts, categorical)
    assert_array_equal(learned.outputs.names, expected.outputs.names)
    for found in (values, apply(expected, gpu.put(X))):
        assert device_of(found).name == "cuda"
        assert_allclose(gpu.get(found), expected_values, rtol=1e-11, atol=1e-11)
    for state, expected_state in zip(learned.states, expected.states, strict=True):
        for name in state.keys() - {"fitted"}:
            assert isinstance(state[name], np.ndarray)
            assert_allclose(state[name], expected_state[name], rtol=1e-11)


@pytest.mark.parametrize("transform", TRANSFORMS, ids=lambda t: "+".join(Chain.parse(t).names))
def test_a_step_gives_the_same_on_both_devices(gpu, transform):
    assert_same_on_both(gpu, transform, *count_table(0, 10, 150))
    assert_same_on_both(gpu, transform, *count_table(1, 10, 70, missing=0.1), categorical=[2, 9])


@pytest.mark.parametrize("level", [-3, 0, 1])
def test_tmm_trims_the_same_ties_among_low_counts(gpu, level):
    assert_same_on_both(gpu, "tmm", *count_table(2, 40, 400, level=level))


@pytest.mark.parametrize("level", [-2, 2.5])
def test_raw_counts_with_another_column_and_an_empty_library(gpu, level):
    X, y = count_table(3, 12, 80, level=level)
    X[4], X[:, 5] = 0, np.linspace(-1, 1, 12)
    depth = np.median(X.sum(axis=1))
    steps = [STEPS["thin"](depth, spared=(5,)), STEPS["normalise_counts"](spared=(5,))]
    assert_same_on_both(gpu, steps, X, y)


def test_a_refusal_names_the_cell(gpu):
    X, _ = count_table(0)
    X[3, 7] = -2
    with pytest.raises(InputError, match="sample 's3' has -2 for 'g7'"):
        learn("tmm", gpu.put(X))
