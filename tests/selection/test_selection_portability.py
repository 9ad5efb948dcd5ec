"""The methods use only the array API, and their kernels have no races between lanes."""

import threading
from functools import cached_property

import array_api_strict
import numpy as np
import pytest
from engine import assert_same, batch_of, ranking
from numpy.testing import assert_array_equal
from tables import KINDS, random_counts, random_table

from gpufs.backend import Scratch, kernels
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.kernels import map_arguments, share
from gpufs.selection import METHODS
from gpufs.selection.embedded import elastic_net
from gpufs.selection.method import Evaluation
from gpufs.selection.ordering import best_first
from gpufs.selection.relief import relieff


class StrictDevice(CpuDevice):
    xp = array_api_strict
    place = array_api_strict.Device("device1")

    def get(self, array):
        return np.from_dlpack(array)

    def launch(self, kernel, n_tasks, *args):
        super().launch(kernel, n_tasks, *map_arguments(self.unwrapped, args))

    def unwrapped(self, arg):
        assert not isinstance(arg, np.ndarray)
        return getattr(arg, "_array", arg)


class TakingTurns(CpuDevice):
    """Interprets kernels. Each lane runs alone up to its next barrier, in the order given."""

    def __init__(self, order):
        super().__init__(1)
        self.order, self.own, self.values = order, threading.local(), [0] * len(order)

    @cached_property
    def interpreted(self):
        primitives = {
            kernels.share: lambda n: range(self.own.lane, n, self.lanes),
            kernels.in_step: lambda n: range(self.own.lane, self.own.lane + n, self.lanes),
            kernels.team_count: lambda flag: self.reduce(self.counted, flag),
            kernels.leader: lambda: self.own.lane == 0,
            kernels.sync: self.sync,
            kernels.team_sum: lambda value: self.reduce(np.sum, value),
            kernels.team_min: lambda value: self.reduce(np.min, value),
            kernels.team_max_key: lambda value: self.reduce(np.max, value),
            kernels.popcount: lambda word: int(word).bit_count(),
        }
        return kernels.Compiler(lambda function, *_: function, primitives)

    def launch(self, kernel, n_tasks, *args):
        args = map_arguments(self.filled, args)
        order = self.order if kernel.team else [0]
        self.lanes, self.errors = len(order), []
        self.turns = [threading.Semaphore(lane == order[0]) for lane in range(self.lanes)]
        self.next = dict(zip(order, order[1:] + order[:1], strict=True))
        work = (self.interpreted(kernel), n_tasks, args)
        threads = [threading.Thread(target=self.run, args=(lane, *work)) for lane in order]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if self.errors:
            raise self.errors[0]

    def filled(self, arg):
        return np.full((1, *arg.shape), 77, arg.dtype) if isinstance(arg, Scratch) else arg

    def run(self, lane, body, n_tasks, args):
        self.own.lane = lane
        try:
            self.wait()
            with np.errstate(divide="ignore", invalid="ignore"):
                for task in range(n_tasks):
                    body(task, 0, *args)
                    self.sync()
        except Exception as error:
            self.errors.append(error)
        self.turns[self.next[lane]].release()

    def wait(self):
        assert self.turns[self.own.lane].acquire(timeout=60), "a lane missed a barrier"
        assert not self.errors

    def sync(self):
        self.turns[self.next[self.own.lane]].release()
        self.wait()

    def counted(self, flags):
        return sum(map(bool, flags[: self.own.lane])), sum(map(bool, flags))

    def reduce(self, combine, value):
        self.values[self.own.lane] = value
        self.sync()
        result = combine(self.values)
        self.sync()
        return result


@pytest.fixture(params=[*METHODS, "shortlist", "rough"])
def name(request, monkeypatch):
    if request.param == "rough":
        monkeypatch.setattr(relieff, "WIDE", 1)
        return "relieff"
    if request.param == "shortlist":
        monkeypatch.setattr(relieff, "pays", lambda *_: True)
        return "relieff"
    return request.param


@pytest.mark.parametrize("kinds", [KINDS, ["numeric"], ["categorical"]])
def test_strict_arrays_on_another_device(name, kinds):
    X, y, categorical = random_table(1, 70, kinds=kinds)
    case = (X * np.where(np.arange(18) == 0, 1e200, 1), y, categorical, random_counts(1, y))
    device = StrictDevice(1)
    result = METHODS[name]().evaluate(batch_of(*case, device))
    on_host = Evaluation(*(a if a is None else device.get(a) for a in vars(result).values()))
    assert_same(name, on_host, METHODS[name]().evaluate(batch_of(*case)))
    assert_array_equal(
        device.get(best_first(device, result.scores, result.finer)), ranking(on_host)
    )


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_three_lanes_in_either_order(name, order, monkeypatch):
    monkeypatch.setattr(elastic_net, "SHARES", np.array([1, 0.6, 0.3]))  # interpreting is slow
    X, y, categorical = random_table(4, 22, 12)
    case = (X, y, categorical, random_counts(4, y, 3)[::2])
    actual = METHODS[name]().evaluate(batch_of(*case, TakingTurns(order)))
    assert_same(name, actual, METHODS[name]().evaluate(batch_of(*case)))


def test_taking_turns_shows_a_missing_barrier():
    @kernels.team_kernel
    def racy(task, slot, out):
        for i in share(3):
            out[i] = out[(i + 1) % 3] + 1

    results = np.zeros((2, 3))
    for order, out in zip([[0, 1, 2], [2, 1, 0]], results, strict=True):
        TakingTurns(order).launch(racy, 1, out)
    assert results.tolist() == [[1, 1, 2], [3, 2, 1]]
