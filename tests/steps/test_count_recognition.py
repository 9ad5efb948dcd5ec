"""Which tables hold raw counts, and which of their columns do not."""

import numpy as np
import pytest
from chains import sequenced
from sklearn.datasets import load_breast_cancer, load_digits

import gpufs
from gpufs.data.sets.embedded import EMBEDDED
from gpufs.steps.counts.detection import holds_counts, other_columns

SHAPE = (60, 200)


@pytest.mark.parametrize("estimated", [False, True])
@pytest.mark.parametrize("level", [-1, 3.5, 5])
@pytest.mark.parametrize("shape", [1, 1000])
@pytest.mark.parametrize(("sizes", "n_genes"), [((3, 3), 2000), ((30, 30), 60), ((250, 20), 300)])
def test_counts_are_recognised(sizes, n_genes, shape, level, estimated):
    X, _ = sequenced(0, sizes, n_genes, level=level, shape=shape, estimated=estimated)
    assert holds_counts(X)
    X[np.random.default_rng(0).random(X.shape) < 0.03] = np.nan
    assert holds_counts(X)


@pytest.mark.parametrize("mean", [2, 50, 300])
def test_so_are_counts_of_equally_abundant_features(mean):
    depths = np.repeat([1, 2], 30)[:, None]
    assert holds_counts(np.random.default_rng(0).poisson(mean * depths, SHAPE).astype(float))


def test_so_are_counts_that_were_scaled_by_transcript_length():
    X, _ = sequenced(0, shape=1)
    assert holds_counts(X * np.random.default_rng(0).uniform(0.8, 1.2, X.shape))


def per_million(X):
    return 1e6 * X / X.sum(axis=1, keepdims=True)


NOT_COUNTS = {
    "logged counts": lambda rng: np.log2(sequenced(0)[0] + 1),
    "logged sparse counts": lambda rng: np.log2(sequenced(0, level=-1)[0] + 1),
    "counts per million": lambda rng: per_million(sequenced(0)[0]),
    "rounded counts per million": lambda rng: per_million(sequenced(0)[0]).round(),
    "proportions": lambda rng: per_million(sequenced(0)[0]) / 1e6,
    "genotypes": lambda rng: rng.binomial(2, 0.3, SHAPE),
    "mutations": lambda rng: rng.random(SHAPE) < 0.05,
    "grades": lambda rng: np.clip(rng.normal(rng.normal(3, 1, (60, 1)), 1, SHAPE).round(), 1, 5),
    "rounded measurements": lambda rng: rng.normal(100, 15, SHAPE).round(),
    "scores with a common factor": lambda rng: rng.normal(
        rng.normal(60, 8, (60, 1)), 10, SHAPE
    ).round(),
    "intensities": lambda rng: rng.lognormal(rng.normal(5, 1, 200) + rng.normal(0, 0.3, (60, 1))),
    "whole intensities, with 0 for missing": lambda rng: (
        rng.lognormal(rng.normal(12, 2, 200), 0.5, SHAPE).round() * (rng.random(SHAPE) > 0.2)
    ),
    "pixels": lambda rng: load_digits().data,
    "shapes of nuclei": lambda rng: load_breast_cancer().data,
    "zeros": lambda rng: np.zeros(SHAPE),
    "nothing": lambda rng: np.full(SHAPE, np.nan),
}


@pytest.mark.parametrize("kind", NOT_COUNTS)
def test_other_tables_are_not(kind):
    assert not holds_counts(NOT_COUNTS[kind](np.random.default_rng(0)).astype(float))


@pytest.mark.parametrize("name", EMBEDDED)
def test_no_built_in_set_is_changed(name):
    assert np.array_equal(gpufs.load(name, transform="auto").X, gpufs.load(name).X, equal_nan=True)


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_ignore_the_depth_are_told_from_genes(seed):
    (X, y), rng = sequenced(seed, (30, 30), fold=4), np.random.default_rng(seed)
    assert not len(other_columns(X, y))
    X[:, 50] = rng.normal(60, 8, 60).round()
    X[:, 51] = rng.normal(0, 1, 60)
    X[:, 52] = rng.normal(25, 4, 60).round(1)
    assert holds_counts(X)
    assert other_columns(X, y).tolist() == [50, 51, 52]
