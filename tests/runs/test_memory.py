import os
import re
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import gpufs
from gpufs.backend import cpu, memory
from gpufs.backend.kernels import kernel
from gpufs.parameters import parse_bytes
from gpufs.signature.search import fitting, planning


@pytest.mark.parametrize(
    ("text", "n_bytes"), [("4GB", 4e9), ("1.5 GiB", 1.5 * 2**30), ("16g", 2**34), (10**9, 1e9)]
)
def test_sizes(text, n_bytes):
    assert parse_bytes(text) == n_bytes


@pytest.mark.parametrize("text", ["lots", "4", 4, "0GB", "-1GB", True])
def test_a_size_needs_its_unit(text):
    with pytest.raises(gpufs.InputError, match="such as 4GB"):
        parse_bytes(text)


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ((40, 20_000), {"selectors": ["fisher", "info_gain", "cfs", "l1svm"], "bags": [0, 8]}),
        ((200, 6000), {"selectors": ["relieff", "stable"]}),
        ((100, 6000), {"signature": True, "classifiers": "dlda", "permutations": 3}),
        ((60, 8000), {"transform": ["rank", "quantile"], "selectors": ["stable"]}),
        ((60, 8000), {"transform": ["filter_counts", "tmm", "log2"], "signature": True}),
        ((1500, 30), {"selectors": "relieff", "classifiers": ["nb", "knn"]}),
        ((60, 8000), {"batch": np.arange(60) % 5, "signature": True, "permutations": 3}),
    ],
)
@pytest.mark.slow
def test_work_is_refused_with_the_size_that_it_then_stays_within(shape, keys, monkeypatch):
    if keys.keys() & {"transform", "batch"}:  # halves then come one at a time, each with a table
        monkeypatch.setattr(fitting, "N_SPLITS", 2)
    X = np.random.default_rng(0).normal(size=shape)
    X = np.exp(X + 5).round() if "transform" in keys else X
    keys = keys | {"k": 10, "repeats": 1, "folds": 3}
    data = gpufs.Dataset(X, np.arange(len(X)) % 2, batch=keys.pop("batch", None))
    expected = gpufs.run_study(data, **keys)
    with pytest.raises(gpufs.InputError, match=r"needs ([\d.]+) MB .* allows 0.1 MB") as refusal:
        gpufs.run_study(data, memory="100kB", **keys)
    needed = 1e6 * float(re.search(r"needs ([\d.]+)", str(refusal.value))[1])
    for room in (1.1, 1.5, 3):
        budget = int(room * needed)
        gpufs.run_study(data, memory=budget, **keys)  # small blocks may compile other kernels
        tracemalloc.start()
        results = gpufs.run_study(data, memory=budget, **keys)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak + X.nbytes < budget
        assert results.accuracy.equals(expected.accuracy)


def test_a_refusal_comes_before_samples_are_compared_with_each_other(monkeypatch):
    monkeypatch.delattr(planning, "find_copies")
    data = gpufs.Dataset(np.random.default_rng(0).normal(size=(20_000, 40)), np.arange(20_000) % 2)
    with pytest.raises(gpufs.InputError, match=r"allows 5\.0 MB"):
        gpufs.find_signature(data, memory="5MB")


@kernel
def number(task, slot, out):
    out[task] = task


def test_a_launch_lets_go_of_its_arrays_although_the_other_thread_got_no_turn():
    """On a busy machine, many launches can end before a thread of the pool wakes."""
    released = threading.Event()
    out = np.zeros(8)
    device = cpu.CpuDevice(threads=2)
    device.launch(number, 8, np.zeros(8))  # compiling may keep its arguments for a while
    cpu._pool(os.getpid(), 2).submit(released.wait)
    try:
        device.launch(number, 8, out)
        assert out.tolist() == list(range(8))
        reference = weakref.ref(out)
        del out
        assert reference() is None
    finally:
        released.set()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": 3 * 10**9, "job/step/memory.max": "max"}),
        ("5:cpu:/x\n4:memory:/job", {"memory/job/memory.limit_in_bytes": 3 * 10**9}),
        ("0::/", {"memory.max": 3 * 10**9}),
    ],
)
def test_a_cgroups_limit_is_respected(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    assert list(memory._cgroup_limits()) == [3 * 10**9]
    assert memory.free_memory() < 3 * 10**9


@pytest.mark.parametrize(
    "limit", [{"MEM_PER_NODE": "8"}, {"MEM_PER_CPU": "4", "CPUS_ON_NODE": "2"}]
)
def test_a_slurm_jobs_limit_is_respected(limit, monkeypatch):
    data = gpufs.load("promoters")
    for name, value in limit.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with pytest.raises(gpufs.InputError, match="this process can have"):
        gpufs.run_study(data)
