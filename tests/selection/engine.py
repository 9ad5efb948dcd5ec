"""Runs the selection methods on host arrays."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from slow_selection import SOLVED_TO

from gpufs.backend.cpu import CpuDevice
from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.selection import METHODS
from gpufs.selection.ordering import best_first


def batch_of(X, y, categorical=None, counts=None, device=None):
    counts = np.ones((1, len(X)), int) if counts is None else np.atleast_2d(counts)
    table = Table.from_host(device or CpuDevice(1), np.asarray(X), categorical)
    return Batch(table, Resamples.of_classes(counts, y, int(np.max(y)) + 1))


def evaluate(name, *args, **kwargs):
    return METHODS[name]().evaluate(batch_of(*args, **kwargs))


def ranking(result):
    return best_first(CpuDevice(1), result.scores, result.finer)


def assert_scores(name, actual, expected):
    """Filters agree to rounding error, and solvers as far as their tolerances allow."""
    assert_allclose(actual, expected, rtol=1e-9, atol=SOLVED_TO.get(name, 1e-12))
    assert not np.isnan(actual).any()


def assert_same(name, actual, expected):
    """The same scores and, for a filter, the same order and subset."""
    assert_scores(name, actual.scores, expected.scores)
    if name != "l1svm":
        assert_array_equal(ranking(actual), ranking(expected))
        assert_array_equal(actual.chosen, expected.chosen)
