"""A GPU made of Numba's CUDA simulator, which interprets the kernels through the real launcher.

Left alone, the simulator lets a block's threads run freely, which is slow and finds a race only by
luck. Here they take turns between barriers, and every cell that they touch is watched: a launch
fails on a race, on an index out of bounds, and on lanes that wait at different barriers. Memory
starts out poisoned. The simulator has no warp shuffle or ballot, so those are supplied.
"""

import sys
import threading
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

import array_api_compat.numpy
import numpy as np

from gpufs.backend.cuda import teams
from gpufs.backend.cuda.compiler import CudaCompiler
from gpufs.backend.device import Scratch
from gpufs.backend.gpu import GpuDevice

POISON = 0x7F  # in every byte: a float near 1e306, or an index beyond any array


class KernelError(AssertionError):
    pass


class SimulatedGpu(GpuDevice):
    """Small in every way, so that tiny tables need several chunks and tasks must share slots."""

    span, block_threads, most_blocks, wide_warps = 8, 2, 3, 2
    xp = array_api_compat.numpy

    def __init__(self, place=None, memory=None, lanes=4):
        self.memory, self.launched, self._touched = memory or 2**30, set(), {}
        self.lanes = lanes
        self._compiler = cache(lambda n_warps: CudaCompiler(lanes, n_warps, _simulator_jit))

    def describe(self):
        return "Numba's simulator"

    def get(self, array):
        return np.array(array)

    def empty(self, shape, dtype="float64"):
        return _poisoned(np.empty(shape, dtype))

    def _argument(self, arg, n_slots, team):
        passed = super()._argument(arg, n_slots, team)
        if isinstance(arg, Scratch):
            _poisoned(passed.cells)
        return passed

    def _view(self, array, order):
        assert array.flags[order]
        offsets = sum(i * s for i, s in zip(np.indices(array.shape), array.strides, strict=True))
        return Watched(array, array.ctypes.data + offsets, self._touched)

    def _run(self, kernel, grid, *args):
        self.launched.add(kernel)
        self._touched.clear()
        try:
            self._compiler(self.n_warps(kernel))(kernel, args[-1])[grid](*args)
        except Exception as error:
            raise KernelError(f"{kernel.body.__name__}: {error!r}") from error

    def _release(self):
        pass


def install(monkeypatch):
    from numba.cuda.simulator import kernel, kernelapi

    monkeypatch.setattr(kernel, "BlockManager", Block)
    monkeypatch.setattr(kernelapi.FakeCUDAModule, "shfl_xor_sync", _shuffle, raising=False)
    monkeypatch.setattr(kernelapi.FakeCUDAModule, "ballot_sync", _ballot, raising=False)
    monkeypatch.setattr(teams, "shared_cells", _shared_cells)
    monkeypatch.setattr(teams, "dealing", _dealing)


def _simulator_jit(device=False, **options):
    from numba.cuda.simulator import jit

    def decorate(function):
        """The simulator's wrapper is slow, and only serves functions that refer to `cuda`."""
        needed = not device or "cuda" in function.__code__.co_names
        return jit(function, device=device) if needed else function

    return decorate


def _poisoned(array):
    array.ravel("K").view(np.uint8)[...] = 1 if array.dtype == bool else POISON
    return array


class Watched:
    """An array that notes who last wrote and read each address, and between which barriers."""

    def __init__(self, cells, addresses, touched):
        self.cells, self.addresses, self.touched = cells, addresses, touched
        self.shape, self.size, self.ndim = cells.shape, cells.size, cells.ndim

    def __len__(self):
        return len(self.cells)

    def __getitem__(self, index):
        value = self.cells[index]
        if isinstance(value, np.ndarray):
            return Watched(value, self.addresses[index], self.touched)
        self._touch(index, False)
        narrow = isinstance(value, np.integer) and value.itemsize < 8
        return np.int64(value) if narrow else value  # Numba's arithmetic is 64 bits wide

    def __setitem__(self, index, value):
        before = self.cells[index]
        self.cells[index] = value
        if before.tobytes() != self.cells[index].tobytes():  # the same bits again harm no one
            self._touch(index, True)

    def _touch(self, index, writes):
        me = threading.current_thread().moment
        address = int(self.addresses[index])
        writer, readers = self.touched.get(address) or (None, set())
        for other in [writer, *readers] if writes else [writer]:
            if other and other != me and (other.block != me.block or other.phase == me.phase):
                what = "write" if writes else "read"
                raise KernelError(
                    f"Race: the {what} of {index} by {me} is not ordered with {other}"
                )
        if writes:
            self.touched[address] = (me, set())
        else:
            readers.add(me)
            self.touched[address] = (writer, readers)


class Moment(NamedTuple):
    block: int
    lane: int
    phase: int  # the barriers passed


class Block:
    """Runs one block's threads in turn, each as far as its next barrier or shuffle."""

    def __init__(self, function, grid, block, debug):
        self.function, self.n_lanes, self.error = function, block[0], None
        self.shared, self.touched = {}, {}

    def run(self, place, *args):
        self.lanes = [Lane(self, place[0], lane, args) for lane in range(self.n_lanes)]
        for lane in self.lanes:
            lane.start()
        self.lanes[0].turn.release()
        for lane in self.lanes:
            lane.join()
        if self.error:
            raise self.error

    def hand_on(self, lane):
        if lane.threadIdx.x == self.n_lanes - 1:
            stops = {other.stop for other in self.lanes}
            if len(stops) > 1 and not self.error:
                self.error = KernelError(f"Lanes wait at different barriers: {stops}")
            self.offered = [other.offer for other in self.lanes]
        later = self.lanes[lane.threadIdx.x + 1 :] + self.lanes[: lane.threadIdx.x + 1]
        if waiting := [other for other in later if other.stop != "end"]:
            waiting[0].turn.release()


class Lane(threading.Thread):
    def __init__(self, block, number, lane, args):
        super().__init__(daemon=True)
        self.block, self.args, self.stop, self.offer = block, args, "start", None
        self.blockIdx, self.threadIdx = _position(number), _position(lane)
        self.moment, self.turn = Moment(number, lane, 0), threading.Lock()
        self.turn.acquire()

    def run(self):
        try:
            self._await_turn()
            with np.errstate(all="ignore"):
                self.block.function(*self.args)
        except Exception as error:
            self.block.error = self.block.error or error
        self.stop = "end"
        self.block.hand_on(self)

    def pause(self):
        frame, lines = sys._getframe(), []
        while frame := frame.f_back:
            lines.append(frame.f_lineno)
        self.stop = tuple(lines)
        self.block.hand_on(self)
        self._await_turn()

    def syncthreads(self):
        self.pause()
        self.moment = self.moment._replace(phase=self.moment.phase + 1)

    def _await_turn(self):
        self.turn.acquire()
        if self.block.error:
            raise self.block.error


def _position(x):
    return SimpleNamespace(x=x, y=0, z=0)


def _offers(mask, value):
    """What each lane of this one's warp offers, and its place among them. It orders no memory."""
    lane, width = threading.current_thread(), int(mask).bit_length()
    assert mask == 2**width - 1
    assert lane.block.n_lanes % width == 0
    lane.offer = value
    lane.pause()
    warp, place = divmod(lane.threadIdx.x, width)
    return lane.block.offered[warp * width : (warp + 1) * width], place


def _shuffle(module, mask, value, distance):
    offers, place = _offers(mask, value)
    return offers[place ^ distance]


def _ballot(module, mask, flag):
    return sum(bool(offer) << place for place, offer in enumerate(_offers(mask, flag)[0]))


def _dealing(n_lanes, in_step):
    def deal(n):
        lane = np.int64(threading.current_thread().threadIdx.x)
        return range(lane, n + lane * in_step, n_lanes)

    return deal


def _shared_cells(cell):
    block, dtype = threading.current_thread().block, cell.dtype
    if dtype not in block.shared:
        cells = _poisoned(np.empty(block.n_lanes, dtype))
        addresses = cells.ctypes.data + cells.itemsize * np.arange(block.n_lanes)
        block.shared[dtype] = Watched(cells, addresses, block.touched)
    return block.shared[dtype]
