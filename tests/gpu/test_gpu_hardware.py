"""What only a real GPU can show: streams, memory, a second card, and cuML's training."""

import gc

import numpy as np
import pytest
from devices import LIBRARY, study
from numpy.testing import assert_allclose
from tables import random_counts, random_table

import gpufs
from gpufs.backend import get_device, libraries, to_host

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy(real_gpu):
    import cupy

    return cupy


@pytest.fixture
def pool(cupy):
    """CuPy's own pool, which importing cuML sets aside."""
    pool = cupy.get_default_memory_pool()
    gc.collect()
    pool.free_all_blocks()
    with cupy.cuda.using_allocator(pool.malloc):
        yield pool
    pool.set_limit(size=0)


@pytest.fixture(scope="module")
def problem():
    X, y, _ = random_table(0, 60, 2000, kinds=("numeric",))
    counts = random_counts(0, y, 200)
    return X, y, counts, gpufs.ReliefF().score_resamples(X, y, counts)


def test_work_keeps_its_order_on_a_stream_of_the_users(cupy, problem):
    X, y, counts, expected = problem
    with cupy.cuda.Stream(non_blocking=True):
        busy = cupy.ones((4000, 4000))
        late = cupy.asarray(X) + (busy @ busy)[0, 0] * 0  # ready only once the product is
        scores = to_host(gpufs.ReliefF().score_resamples(late, y, counts))
    assert_allclose(scores, expected, rtol=1e-9, atol=1e-12)


def test_an_array_on_another_gpu_is_worked_on_there(cupy, problem):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    X, y, counts, expected = problem
    with cupy.cuda.Device(1):
        elsewhere = cupy.asarray(X)
    scores = gpufs.ReliefF().score_resamples(elsewhere, y, counts)
    assert (scores.device.id, cupy.cuda.Device().id) == (1, 0)
    assert_allclose(to_host(scores), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("step", ["allocate", "sort"])
def test_a_block_that_does_not_fit_is_halved(cupy, pool, step):
    device, tried = get_device("cuda", memory=2**40), []
    pool.set_limit(size=pool.total_bytes() + 100 * 2**20)

    def work(block):
        tried.append(block.stop - block.start)
        values = device.zeros((tried[-1], 2**17))  # 1 MiB a row
        return len(values if step == "allocate" else device.xp.argsort(values, axis=1))

    n_items = 400 if step == "allocate" else 30  # the sort fails on its own workspace
    assert sum(device.in_blocks(work, n_items, 1)) == tried[0] == n_items
    assert tried[1] == n_items // 2


def test_a_thousand_fits_hold_no_more_memory_than_ten(cupy, pool):
    X, y, _ = random_table(0, kinds=("numeric",))
    X, held = cupy.asarray(X), []
    for n_fits in (10, 1000):
        for _ in range(n_fits):
            gpufs.Fisher(k=3).fit(X, y)
        gc.collect()
        held.append(pool.used_bytes())
    assert held[1] <= held[0]


@pytest.mark.parametrize("name", LIBRARY)
@pytest.mark.parametrize("data", ["leukemia", "srbct"])
def test_cuml_classifies_about_as_well_as_scikit_learn(real_gpu, name, data):
    """The libraries' solvers and trees differ, so a few predictions may."""
    if libraries.cuml_fault():
        pytest.skip(libraries.cuml_fault())
    keys = {"selectors": ["fisher"], "classifiers": [name], "k": [20, 50], "permutations": 0}
    results, expected = study(data, "cuda", **keys), study(data, "cpu", **keys)
    assert results.run["ran_on"][name] == "cuml on cuda"
    assert np.all(results.accuracy["accuracy"] > 0.8)
    assert_allclose(results.accuracy["accuracy"], expected.accuracy["accuracy"], atol=0.07)
