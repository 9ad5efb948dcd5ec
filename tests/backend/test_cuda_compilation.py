"""Every kernel, through `CupyDevice` and numba-cuda, as far as a packed launch of a binary."""

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

import driverless
from devices import all_kernels, launch_everything, plug_in
from driverless import GIB

from gpufs.backend import Scratch, choice, kernels
from gpufs.backend.kernels import Routine, kernel

pytestmark = pytest.mark.cuda_offline

TEAM_PRIMITIVES = {v for v in vars(kernels).values() if isinstance(v, kernels.Primitive)}
TEAM_PRIMITIVES.remove(kernels.popcount)


@kernel
def _copy_rows(task, slot, source, factor, negate, target, scratch):
    for j in range(source.shape[1]):
        scratch[slot, j] = source[task, j] * factor
        target[task, j] = -scratch[slot, j] if negate else scratch[slot, j]


@pytest.fixture
def bench(monkeypatch, tmp_path):
    return driverless.install(monkeypatch, tmp_path)


def names(routines):
    return sorted(f"{r.body.__module__}.{r.body.__name__}" for r in routines)


def copy_rows(device, source):
    target = np.zeros(source.shape)
    scratch = Scratch((source.shape[1],))
    device.launch(_copy_rows, np.int32(len(source)), source, 2.0, np.True_, target, scratch)
    return target


@pytest.mark.slow
def test_every_kernel_compiles_for_sm_90(bench, monkeypatch):
    launched = set()

    class Device(bench.Device):
        def _run(self, kernel, *args):
            launched.add(kernel)
            super()._run(kernel, *args)

    plug_in(monkeypatch, Device)
    launch_everything()
    assert names(launched) == names(all_kernels()), "extend `launch_everything` to reach them all"
    assert {launch.name for launch in bench.launches} == set(bench.binaries)
    assert len(bench.binaries) == len(launched) > 15, "a kernel has two signatures"
    for binary in bench.binaries.values():
        assert binary.startswith(b"\x7fELF")
        assert b"sm_90" in binary
    assert max(8 * len(launch.packed) for launch in bench.launches) <= 4096  # CUDA's limit


def test_only_team_kernels_use_a_team():
    """On the CPU, where a team is one lane, that mistake would go unseen."""

    def reached(routine):
        callees = {use for _, use in routine.uses() if isinstance(use, Routine)}
        return callees.union(*map(reached, callees))

    assert not names(k for k in all_kernels() if not k.team and reached(k) & TEAM_PRIMITIVES)


def test_only_the_back_end_reads_a_number_as_bits():
    """Compilers differ in how they spell it."""

    def reached(routine):
        callees = {use for _, use in routine.uses() if isinstance(use, Routine)}
        return {routine}.union(*map(reached, callees))

    routines = set().union(*map(reached, all_kernels()))
    viewing = [routine for routine in routines if "view" in routine.body.__code__.co_names]
    assert {routine.body.__module__ for routine in viewing} == {kernels.__name__}


def test_one_task_needs_no_binary_of_its_own(bench):
    """Its scratch is in C and Fortran order at once."""
    for n_tasks in (5, 1):
        copy_rows(bench.Device(), np.ones((n_tasks, 3)))
    assert len(bench.binaries) == 1


def test_a_block_uses_the_pool_whatever_allocator_was_set(bench):
    assert list(bench.Device().in_blocks(lambda block: bench.cupy.allocator, 1, 1)) == ["the pool"]
    assert bench.cupy.allocator == "another allocator"


def test_a_later_process_loads_the_binary_from_disk(bench, monkeypatch, tmp_path):
    from numba.cuda import dispatcher

    assert choice._computes(bench.Device())
    later = driverless.install(monkeypatch, tmp_path)
    monkeypatch.setattr(dispatcher, "compile_cuda", lambda *a, **k: pytest.fail("compiled again"))
    assert choice._computes(later.Device())
    assert later.binaries == bench.binaries


@pytest.mark.filterwarnings("error")
def test_a_launch_uses_the_arrays_in_place_on_the_current_stream(bench):
    source = np.ones((200, 3))
    for stream in (0, 0xBEEF):
        bench.cupy.stream.ptr = stream
        target = copy_rows(bench.Device(), source)
        launch = bench.launches[-1]
        assert launch.stream == stream
        assert (launch.shape.grid, launch.shape.block) == ((4, 1, 1), (64, 1, 1))
        whole = [value for value in launch.packed if isinstance(value, int)]
        assert {source.ctypes.data, target.ctypes.data} <= set(whole)
        assert whole[-4:] == [200, 3, 8, 200 * 8]  # the scratch: its shape, and slots innermost
    bench.cupy.stream.synchronize.assert_not_called()


def test_blocks_are_sized_from_the_free_memory_of_their_own_gpu(bench):
    assert (bench.Device().memory, bench.Device(1).memory) == (2 * GIB, GIB)
    assert bench.Device(memory=123).memory == 123
    bench.cupy.pool.free_bytes.return_value = 4 * GIB
    assert bench.Device().memory == 3 * GIB
    bench.cupy.pool.get_limit.return_value, bench.cupy.pool.used_bytes.return_value = 5 * GIB, GIB
    assert bench.Device().memory == GIB
    bench.host_memory = GIB
    assert bench.Device().memory == GIB // 4


def test_a_block_runs_with_its_own_gpu_current(bench):
    device = bench.Device(1)
    assert list(device.in_blocks(lambda block: bench.cupy.current, 1, 1)) == [1]
    assert bench.cupy.current == 0
    assert device.describe() == "Mock GPU, 8 GiB"


@pytest.mark.parametrize(
    "error",
    [
        MemoryError("Out of memory allocating 8,000 bytes"),
        RuntimeError("cudaErrorMemoryAllocation: out of memory"),
        Exception("[2] Call to cuModuleLoadData results in CUDA_ERROR_OUT_OF_MEMORY"),
        RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"),
        RuntimeError("std::bad_alloc"),
    ],
)
def test_lack_of_memory_halves_the_block_whoever_reports_it(bench, error):
    def work(block):
        if block.stop - block.start > 2:
            raise error
        return list(range(8)[block])

    assert list(bench.Device().in_blocks(work, 8, 1)) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert bench.cupy.pool.free_all_blocks.call_count == 2


def test_other_errors_and_a_single_item_that_does_not_fit_are_raised(bench):
    def failing(message):
        def work(block):
            raise RuntimeError(message)

        return list(bench.Device().in_blocks(work, 4, 1))

    with pytest.raises(RuntimeError, match="illegal"):
        failing("cudaErrorIllegalAddress: an illegal memory access was encountered")
    with pytest.raises(MemoryError, match="The GPU ran out of memory"):
        failing("cudaErrorMemoryAllocation")
