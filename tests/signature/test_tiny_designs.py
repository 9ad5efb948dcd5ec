"""With few samples, every distinct labelling is tried once, and p can't go under one in them."""

import numpy as np
import pytest

import gpufs
from gpufs.core.exchanges import Exchanges
from gpufs.core.outcome import Classes
from gpufs.core.permutations import Permutations
from gpufs.core.resamples import by_appearance

pytestmark = pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")


def planted(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 100))
    X[:, :10] += 8 * y[:, None]
    return gpufs.Dataset(X, y)


@pytest.mark.parametrize("seed", range(30))
def test_the_count_is_that_of_the_partitions_that_shuffles_reach(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(6 + seed % 2) % (2 + seed % 3 // 2))
    groups = rng.integers(0, 6, len(labels)) if seed % 4 else None
    batches = rng.integers(0, 2, len(labels)) if seed % 5 < 2 else None
    exchanges = Exchanges.of(Classes.of(labels), groups, batches)
    drawn = {tuple(by_appearance(labels[exchanges.shuffled(rng)])) for _ in range(1200)}
    assert exchanges.n_distinct == len(drawn)
    every = Permutations(exchanges, seed, 999)
    listed = [tuple(by_appearance(labels[every[n]])) for n in range(len(drawn))]
    assert set(listed) == drawn
    assert listed[0] == tuple(by_appearance(labels))


@pytest.mark.parametrize(("sizes", "ways"), [((3, 3), 10), ((2, 2, 2), 15), ((2, 4), 15)])
def test_too_few_labellings_give_no_p(sizes, ways):
    summary = gpufs.find_signature(planted(sizes), k=5, repeats=1).summary
    assert summary["p_value"] is None
    assert f"only {ways} ways" in summary["verdict"]


@pytest.mark.parametrize("transform", ["none", "quantile"])
@pytest.mark.parametrize(("sizes", "ways"), [((4, 4), 35), ((3, 5), 56), ((5, 5), 126)])
def test_a_plain_difference_gets_an_exact_p_under_every_seed(sizes, ways, transform):
    keys = {"selectors": "moderated_f", "k": [2, 10], "repeats": 1, "transform": transform}
    for seed in range(2):
        summary = gpufs.find_signature(planted(sizes), seed=seed, **keys).summary
        n_as_good = summary["p_value"] * ways  # quantiles blur the planted genes
        assert n_as_good in [pytest.approx(n) for n in ((1,) if transform == "none" else (1, 2))]
        assert f"all {ways - 1} permutations" in summary["methods"]
