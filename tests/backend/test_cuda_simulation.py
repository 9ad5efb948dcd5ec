"""The CUDA launch path under Numba's simulator, watched for races."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

import simulator
from devices import all_kernels, assert_same_study, launch_everything, mixed_data, plug_in, study
from numpy.testing import assert_array_equal
from simulator import KernelError, SimulatedGpu

from gpufs.backend import Scratch
from gpufs.backend.kernels import (
    in_step,
    kernel,
    leader,
    share,
    sync,
    team_count,
    team_kernel,
    team_max_key,
    team_min,
    team_sum,
)
from gpufs.selection.embedded import elastic_net

pytestmark = pytest.mark.cuda_offline


@pytest.fixture
def device(monkeypatch):
    device = SimulatedGpu()
    simulator.install(monkeypatch)
    monkeypatch.setattr(elastic_net, "SHARES", np.array([1, 0.8, 0.6]))  # interpreting is slow
    plug_in(monkeypatch, lambda place, memory: device)
    return device


@pytest.mark.slow
def test_whole_studies_equal_the_cpus_and_reach_every_kernel(device):
    for simulated, expected in zip(launch_everything(), launch_everything("cpu"), strict=True):
        assert_same_study(simulated, expected)
    assert not [k.body.__name__ for k in all_kernels() - device.launched]


@pytest.mark.slow
def test_teams_with_more_lanes_than_there_are_rows_or_columns(device, monkeypatch):
    plug_in(monkeypatch, lambda place, memory: SimulatedGpu(lanes=8))
    data = mixed_data(n_samples=12, n_features=6, n_classes=2)
    keys = {"k": 3, "folds": 2, "permutations": 0}
    assert_same_study(study(data, "cuda", **keys), study(data, "cpu", **keys))


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ((200, 4, 7), {"selectors": ["chi_square", "fcbf"], "classifiers": [], "bags": [0, 1]}),
        ((30, 5, 3), {"selectors": ["fisher"], "classifiers": ["knn"], "knn": {"n_neighbors": 3}}),
        ((6, 2, 2), {"selectors": ["cfs", "l1svm"]}),
    ],
    ids=["long columns of many classes", "several neighbours", "too few rows to select on"],
)
def test_branches_that_the_tiny_studies_miss(device, shape, keys):
    data = mixed_data(0, *shape, kinds=("numeric", "numeric_missing"))
    keys = keys | {"k": 2, "folds": 2, "permutations": 0}
    assert_same_study(study(data, "cuda", **keys), study(data, "cpu", **keys))


@team_kernel
def _reduce(task, slot, values, out):
    total, least, most = 0.0, np.inf, -(2**62)
    for i in share(values.shape[1]):
        value = values[task, i]
        total, least, most = total + value, min(least, value), max(most, value)
    total, least, most = team_sum(total), team_min(least), team_max_key(most)
    for i in share(out.shape[1]):
        out[task, i, 0], out[task, i, 1], out[task, i, 2] = total, least, most


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("n_values", [1, 32, 75])
def test_every_lane_of_a_team_gets_its_result(device, n_values, wide):
    values = np.random.default_rng(0).integers(-99, 99, (5, 2 * n_values))[:, ::2]
    out = np.zeros((5, 64, 3))
    SimulatedGpu(lanes=32).launch(replace(_reduce, wide=wide), 5, values, out)
    expected = np.column_stack([values.sum(axis=1), values.min(axis=1), values.max(axis=1)])
    assert_array_equal(out, np.repeat(expected[:, None], 64, axis=1))


@team_kernel
def _list_marked(task, slot, marks, out):
    n_listed = 0
    for i in in_step(len(marks)):
        is_marked = i < len(marks) and marks[i]
        before, n_more = team_count(is_marked)
        if is_marked:
            out[n_listed + before] = i
        n_listed += n_more


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("n_marks", [1, 64, 150])
def test_a_team_lists_marked_places_in_order(device, n_marks, wide):
    marks, out = np.random.default_rng(0).random(n_marks) < 0.7, np.full(n_marks, -1)
    SimulatedGpu(lanes=32).launch(replace(_list_marked, wide=wide), 1, marks, out)
    assert_array_equal(out[out >= 0], np.flatnonzero(marks))


@kernel
def _note_slot(task, slot, out, scratch):
    out[task] = slot


def test_scratch_is_held_to_the_memory_budget(device):
    out = np.full(9, -1)
    SimulatedGpu(memory=4 * 800 * 3 + 10).launch(_note_slot, 9, out, Scratch((100,)))
    assert_array_equal(out, np.arange(9) % 3)


@team_kernel
def _reads_too_early(task, slot, out):
    if leader():
        out[0] = 1.0
    for i in share(4):
        out[1 + i] = out[0]


@team_kernel
def _overwrites_too_early(task, slot, out):
    for i in share(4):
        out[i] = out[i + 1] + 1


@team_kernel
def _waits_alone(task, slot, out):
    if leader():
        sync()


@kernel
def _shares_a_cell(task, slot, out):
    out[0] += 1


@kernel
def _overruns(task, slot, out):
    out[task + 4] = 1.0


@pytest.mark.parametrize(
    ("faulty", "n_tasks", "complaint"),
    [
        (_reads_too_early, 1, "Race: the read"),
        (_overwrites_too_early, 1, "Race: the write"),
        (_waits_alone, 1, "different barriers"),
        (_shares_a_cell, 2, "Race"),
        (_overruns, 2, "out of bounds"),
    ],
)
def test_the_simulation_catches_planted_faults(device, faulty, n_tasks, complaint):
    with pytest.raises(KernelError, match=complaint):
        device.launch(faulty, n_tasks, np.zeros(5))
