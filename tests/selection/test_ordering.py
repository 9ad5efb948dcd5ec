"""The best features of each resample, against a stable sort."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpufs.backend import get_device
from gpufs.selection.highest import LOWEST_KEY
from gpufs.selection.ordering import HIGHEST_KEY, best_first, best_keys

CPU = get_device("cpu")
SIZES = [(1, 1), (7, 3), (7, 7), (64, 64), (300, 256), (1000, 1), (1000, 100), (1000, 300)]
SIZES += [(1000, 900)]


def hard_rows(n_features):
    rng, position = np.random.default_rng(n_features), np.arange(n_features)
    normal = rng.normal(size=n_features)
    rows = [normal, normal.round(), np.sort(normal), -np.sort(normal), 0 * normal, -0.0 * normal]
    rows += [np.where(position % 64 == 0, 9 + normal, 0), np.where(normal > 1, np.inf, normal)]
    return np.array(rows)


@pytest.mark.parametrize(("n_features", "depth"), SIZES)
def test_features_come_by_score_then_by_the_finer_key_then_by_position(n_features, depth):
    scores = hard_rows(n_features)
    finer = np.random.default_rng(0).integers(-1, 2, scores.shape).astype(float)
    expected = np.lexsort((-finer, -scores.astype(np.float32)), axis=1)[:, :depth]
    assert_array_equal(best_first(CPU, scores, finer, depth), expected)


@pytest.mark.parametrize(("n_features", "depth"), SIZES)
def test_keys_of_any_size_are_ordered_and_left_as_they_were(n_features, depth):
    rng, lowest = np.random.default_rng(1), LOWEST_KEY + 2**32
    keys = rng.choice([lowest, -1, 0, 1, 2**40, HIGHEST_KEY], (5, n_features))
    given = keys.copy()
    expected = np.argsort(-keys, axis=1, kind="stable")[:, :depth]
    assert_array_equal(best_keys(CPU, given, depth), expected)
    assert_array_equal(given, keys)
