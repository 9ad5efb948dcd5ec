"""The steps that `transform=auto` gives to raw counts. `test_chain.py` has their contract."""

from dataclasses import replace

import numpy as np
import pytest
from chains import apply, learn, sequenced
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kruskal, ks_2samp, poisson

from gpufs.errors import InputError
from gpufs.steps.chain import LearnedChain
from gpufs.steps.counts.normalising import NormaliseCounts
from gpufs.steps.counts.thinning import Thin, common_depth


def test_deep_counts_get_edgers_filter_and_tmm_on_another_scale():
    X, y = sequenced(0, ratio=1, fold=5)
    learned, logs = learn("normalise_counts", X, y)
    plain, per_million = learn(["filter_counts", "tmm"], X, y)
    assert_array_equal(learned.outputs.names, plain.outputs.names)
    assert len(plain.outputs.names) < X.shape[1]

    kept = X[:, learned.states[0]["kept_columns"]]
    sizes = kept.max(axis=1) / per_million.max(axis=1)
    depths = sizes / np.quantile(sizes, 0.25)
    deep = depths >= 1
    assert_allclose(logs[deep], np.log2(kept / depths[:, None] + 1)[deep])


@pytest.mark.parametrize("mean", [5, 20, 100])
def test_a_shallow_sample_does_not_seem_low_in_rare_features(mean):
    """The expected logarithm is summed exactly over a Poisson count, beside one plentiful gene."""
    state = {
        "kept_columns": np.array([1]),
        "anchors": np.array([0]),
        "reference_counts": np.zeros(1),
        "depth": np.array(1000.0),
        "typical_counts": np.array([float(mean)]),
    }
    counts = np.arange(300.0)

    def expected_log(depth):
        logs = NormaliseCounts().apply(state, np.c_[np.full(300, 1000 * depth), counts])
        return poisson.pmf(counts, mean * depth) @ logs[:, 0]

    uncorrected = poisson.pmf(counts, mean / 4) @ np.log2(4 * counts + 1)
    assert abs(expected_log(0.25) - expected_log(1)) < abs(uncorrected - expected_log(1)) / 3


def test_a_sparse_table_keeps_the_markers_that_the_filter_would_drop():
    X, y = sequenced(0, (40, 40), 400, ratio=1, level=-2.5)
    X[:, 0] = np.where(y == 1, np.arange(80) % 2, 0)
    assert "g0" in learn("normalise_counts", X, y)[0].outputs.names


def test_an_empty_library_becomes_missing_and_changes_no_other():
    X, y = sequenced(0)
    learned, logs = learn("normalise_counts", X, y)
    X[3] = 0
    with_empty = apply(learned, X)
    assert np.isnan(with_empty[3]).all()
    assert_array_equal(np.delete(with_empty, 3, 0), np.delete(logs, 3, 0))
    assert np.isnan(learn("normalise_counts", X, y)[1]).any(axis=1).sum() == 1
    with pytest.raises(InputError, match="no counts"):
        learn("normalise_counts", 0 * X, y)


def test_spared_columns_pass_through_and_shape_nothing():
    X, y = sequenced(0)
    others = np.random.default_rng(0).normal(0, 1e4, (len(X), 2))
    mixed = np.c_[others[:, 0], X, others[:, 1]]
    spared = (0, X.shape[1] + 1)
    steps = [Thin(5000, spared=spared), NormaliseCounts(spared=spared)]
    learned, values = learn(steps, mixed, y)
    assert_array_equal(values[:, [0, -1]], others)
    assert_array_equal(values[:, 1:-1], learn([Thin(5000), "normalise_counts"], X, y)[1])
    assert_array_equal(apply(LearnedChain.restore(learned.stored(), learned.inputs), mixed), values)
    mixed[2, 5] = -1
    with pytest.raises(InputError, match="'s2' has a negative count"):
        apply(learned, mixed)
    with pytest.raises(InputError, match="spared must name"):
        learn(NormaliseCounts(spared=(999,)), X, y)


def test_a_state_that_drops_a_spared_column_is_not_restored():
    X, y = sequenced(0)
    learned, _ = learn(NormaliseCounts(spared=(0,)), X, y)
    [step] = learned.stored()
    dropped = np.setdiff1d(np.arange(X.shape[1]), step.state["kept_columns"])[0]
    with pytest.raises(InputError, match="spared"):
        LearnedChain.restore([replace(step, parameters={"spared": [dropped]})], learned.inputs)


@pytest.mark.parametrize("scale", [1, 1.5])
def test_thinning_keeps_each_features_share(scale):
    rng = np.random.default_rng(0)
    shares = np.array([0.001, 0.009, 0.09, 0.9])
    X = scale * rng.poisson(5000 * shares, (2000, 4))
    thinned = learn(Thin(500), X)[1]
    assert_allclose(thinned.mean(axis=0), 500 * shares, rtol=0.1)
    assert_array_equal(thinned, thinned.round())
    assert_array_equal(learn(Thin(9000), X)[1], X)


def test_a_thinned_library_is_like_one_that_was_sequenced_less():
    rng = np.random.default_rng(0)
    means = rng.lognormal(0, 1, 300)
    deep, shallow = rng.poisson(10 * means, (100, 300)), rng.poisson(means, (100, 300))
    thinned = learn(Thin(means.sum()), deep.astype(float))[1]
    assert ks_2samp(thinned.ravel(), shallow.ravel()).statistic < 0.01


def test_a_sample_is_thinned_alike_alone_and_in_any_order():
    X, _ = sequenced(0, estimated=True)
    learned, thinned = learn(Thin(5000), X)
    assert not np.array_equal(thinned, X)
    assert_array_equal(apply(learned, X[::-1])[::-1], thinned)
    assert_array_equal(apply(learned, X[-1:]), thinned[-1:])


def test_depths_that_do_not_go_with_the_classes_need_no_cap():
    assert common_depth(np.arange(1000.0, 1040), np.arange(40) % 2) is None
    assert common_depth(np.full(40, 1000.0), np.arange(40) % 2) is None


@pytest.mark.parametrize("sizes", [(3, 3), (30, 30), (55, 5), (20, 20, 20)])
@pytest.mark.parametrize("ratio", [0.1, 3])
def test_under_the_cap_depths_do_not_go_with_the_classes(sizes, ratio):
    X, y = sequenced(1, sizes, ratio=ratio)
    depths = X.sum(axis=1)
    cap = common_depth(depths, y)
    assert depths.min() <= cap < np.median(depths[y == int(ratio > 1)])
    capped = np.minimum(depths, cap)
    assert capped.std() == 0 or kruskal(*(capped[y == c] for c in set(y))).pvalue > 0.3


def test_a_failed_library_does_not_drag_the_others_down():
    depths, y = np.repeat([1000.0, 3000.0], 20), np.repeat([0, 1], 20)
    depths[[0, 1]] = 0, 5
    assert common_depth(depths, y) == 1000


def test_a_difference_that_shows_only_within_patients_is_capped():
    patient, y = np.repeat(np.arange(20), 2), np.arange(40) % 2
    depths = np.geomspace(1000, 9000, 20)[patient] * (1 + 0.2 * y)
    assert common_depth(depths, y) is None
    assert common_depth(depths, y, [patient]) < 9000
