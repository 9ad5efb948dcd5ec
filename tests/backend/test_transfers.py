"""The table goes up once, and nothing is moved or waited for resample by resample."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from devices import StrictDevice, mixed_data, plug_in, plug_in_strict, study
from pandas.testing import assert_frame_equal
from slow_selection import SOLVED_TO
from tables import random_counts, random_table

import gpufs
from gpufs.selection import METHODS

pytestmark = pytest.mark.cuda_offline


@pytest.fixture
def traffic(monkeypatch):
    """Counts launches, transfers, and the reads of single values that make a GPU's host wait."""
    counted = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counting(self, *args, **kwargs):
            counted[name] += 1
            if name in ("put", "get"):
                counted[name, np.shape(args[0]) if name == "put" else args[0].shape] += 1
            return original(self, *args, **kwargs)

        monkeypatch.setattr(owner, name, counting)

    for name in ("put", "get", "launch"):
        count(StrictDevice, name)
    for name in ("__bool__", "__int__", "__float__", "__index__", "__iter__", "__dlpack__"):
        count(type(StrictDevice().zeros((1,))), name)
    plug_in(monkeypatch, StrictDevice)
    return counted


def calls(traffic):
    totals = {name: n for name, n in traffic.items() if isinstance(name, str)}
    traffic.clear()
    return totals


def test_more_folds_repeats_and_bags_cost_no_more_calls(traffic):
    data = mixed_data(n_samples=60, n_features=23)
    keys = {"selectors": [name for name in METHODS if name not in SOLVED_TO], "k": [2, 5]}
    study(data, "cuda", bags=[0, 2], folds=2, repeats=1, **keys)
    few = calls(traffic)
    study(data, "cuda", bags=[0, 12], folds=5, repeats=3, **keys)
    assert traffic["put", (60, 23)] == 1
    assert not [key for key in traffic if key[0] == "get" and key[1][-2:] == (60, 23)]
    assert calls(traffic) == few
    assert min(few["put"], few["get"], few["launch"]) > 0


@pytest.mark.parametrize("selector", [gpufs.ElasticNet(), gpufs.L1SVM()])
def test_a_solver_takes_as_many_rounds_as_its_slowest_resample(traffic, monkeypatch, selector):
    X, y, _ = random_table(0, 30, 60, kinds=("numeric",))
    on_device, counts, totals = plug_in_strict(monkeypatch).put(X), random_counts(0, y, 3), []
    for n_copies in (1, 20):
        traffic.clear()
        selector.score_resamples(on_device, y, np.tile(counts, (n_copies, 1)))
        totals.append(calls(traffic))
    assert totals[0] == totals[1]


@pytest.mark.parametrize("selector", [gpufs.ReliefF(), gpufs.L1SVM(), gpufs.CFS()])
def test_a_device_table_stays_there_with_its_scores(traffic, monkeypatch, selector):
    X, y, _ = random_table(0, 30, 17, kinds=("numeric",))
    on_device, totals = plug_in_strict(monkeypatch).put(X), []
    for n_resamples in (20, 200):  # a product with fewer rows is a kernel's work
        traffic.clear()
        counts = np.resize(random_counts(0, y, 20), (n_resamples, len(y)))
        selector.score_resamples(on_device, y, counts)
        assert not [key for key in traffic if key[0] == "get" and len(key[1]) > 1]
        totals.append(calls(traffic))
    assert totals[0] == totals[1]


def test_the_stand_in_refuses_host_arrays():
    from gpufs.selection.ordering import order_keys

    device = StrictDevice()
    with pytest.raises(AssertionError, match="ndarray is not on the device"):
        order_keys(device, device.zeros((2, 3)), np.zeros((2, 3)))
    with pytest.raises(TypeError):
        device.zeros((2,)) + np.zeros(2)


@pytest.mark.filterwarnings("ignore::gpufs.GpufsWarning")
def test_a_signature_on_strict_arrays_and_in_small_blocks_equals_the_cpus(monkeypatch):
    data, keys = mixed_data(), {"permutations": 20, "repeats": 1, "k": [2, 6]}
    expected = gpufs.find_signature(data, device="cpu", **keys)
    plug_in_strict(monkeypatch)
    actual = [gpufs.find_signature(data, device="cuda", **keys)]
    monkeypatch.setattr("gpufs.backend.cpu.BLOCK_BYTES", 20_000)
    actual.append(gpufs.find_signature(data, device="cpu", **keys))
    for found in actual:
        assert_frame_equal(found.signature, expected.signature, rtol=1e-9)
        assert found.summary["p_value"] == expected.summary["p_value"]


def test_no_code_uses_the_array_functions_that_wait_for_the_device():
    """array-api-compat writes these two with boolean indexing."""
    sources = Path(gpufs.__file__).parent.rglob("*.py")
    assert not [
        path for path in sources if re.search(r"xp\.(clip|sign)\(", path.read_text("utf-8"))
    ]
