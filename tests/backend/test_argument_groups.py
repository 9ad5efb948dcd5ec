"""Kernels take named groups of arguments, on every device."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pytest
from devices import StrictDevice, all_kernels
from numpy.testing import assert_array_equal

from gpufs.backend import Scratch
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.kernels import Routine, routine, share, team_kernel


class Line(NamedTuple):
    slope: float
    offset: int
    negate: bool


class Source(NamedTuple):
    values: Any
    line: Line


class Pair(NamedTuple):
    first: Any
    second: Any


@routine
def _apply(line, rows):
    for j in share(len(rows.first)):
        value = rows.first[j] * line.slope + line.offset
        rows.second[j] = -value if line.negate else value


@team_kernel
def _apply_twice(task, slot, source, work, out):
    _apply(source.line, Pair(source.values[task], work.first[slot]))
    _apply(source.line, Pair(work.first[slot], work.second[slot]))
    for j in share(out.shape[1]):
        out[task, j] = work.second[slot, j]


_apply_to_any = replace(_apply_twice, variant="_any")


@pytest.fixture(params=["cpu", "strict", "simulated", "driverless"])
def device(request, monkeypatch, tmp_path):
    if request.param == "cpu":
        return CpuDevice(2)
    if request.param == "strict":
        return StrictDevice()
    pytest.importorskip("numba_cuda")
    import driverless
    import simulator

    if request.param == "driverless":
        return driverless.install(monkeypatch, tmp_path).Device()
    simulator.install(monkeypatch)
    return simulator.SimulatedGpu()


def test_groups_hold_arrays_numbers_scratch_and_other_groups(device):
    values, out = np.arange(70.0).reshape(7, 10), device.empty((7, 5))
    source = Source(device.put(values)[:, ::2], Line(np.float64(2), 3, np.True_))
    work = Pair(Scratch((5,)), Scratch((5,)))
    device.launch(_apply_twice, 7, source, work, out)
    assert_array_equal(device.get(out), 4 * values[:, ::2] + 3)
    assert device.scratch_bytes((source, Pair(work, Scratch((3,), "int32")))) == 92


def test_a_kernel_launched_with_other_types_runs_code_for_those():
    source, device = Source(np.ones((40, 2)), Line(0.5, 0, False)), CpuDevice(1)
    for dtype in ("float64", "float32", "float64"):
        out = np.zeros((40, 2), dtype)
        device.launch(_apply_to_any, 40, source, Pair(Scratch((2,)), Scratch((2,))), out)
        assert_array_equal(out, 0.25)


def test_no_kernel_or_routine_takes_ten_arguments():
    def reached(routine):
        callees = [use for _, use in routine.uses() if isinstance(use, Routine)]
        return {routine.body}.union(*map(reached, callees))

    bodies = set().union(*map(reached, all_kernels()))
    long = [body for body in bodies if body.__code__.co_argcount >= 10]
    assert sorted(f"{body.__module__}.{body.__name__}" for body in long) == []
