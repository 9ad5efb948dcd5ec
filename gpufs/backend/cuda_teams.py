"""The primitives of `kernels`, for a CUDA thread block of one or more warps."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda
from numba.cuda import types
from numba.cuda.extending import intrinsic

from gpufs.backend import kernels

VERSION = f"_{zlib.crc32(Path(__file__).read_bytes()):x}"  # so that no cached kernel goes stale
BYTES_PER_WARP = 8  # of shared memory
SHARED_SPACE = 3  # its number among NVVM's address spaces


def primitives(
    routine: Callable[[Any], Any], lanes: int, n_warps: int
) -> dict[kernels.Routine, Any]:
    """`routine` compiles a function. `lanes` is a power of two up to 32."""
    size = lanes * n_warps

    def share(n: int) -> range:
        return range(np.int64(cuda.threadIdx.x), np.int64(n), size)

    def in_step(n: int) -> range:
        own = np.int64(cuda.threadIdx.x)
        return range(own, own + np.int64(n), size)

    bodies: dict[kernels.Routine, Any] = {
        kernels.share: share,
        kernels.in_step: in_step,
        kernels.leader: _leader,
        kernels.sync: _sync,
        kernels.team_sum: _reduction(routine(_add), np.float64, lanes, n_warps),
        kernels.team_min: _reduction(routine(_least), np.float64, lanes, n_warps),
        kernels.team_max_key: _reduction(routine(_most), np.int64, lanes, n_warps),
        kernels.team_count: _counting(lanes, n_warps),
        kernels.popcount: _popcount,
    }
    return {primitive: routine(body) for primitive, body in bodies.items()}


@intrinsic
def _shared_cells(typing_context: Any, cell: Any) -> Any:
    """The shared memory that the launch supplies, as cells of this value's type.

    numba-cuda links a routine in once for each caller, so its own shared arrays would clash.
    """
    pointer = types.CPointer(cell)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        module, name = builder.module, "gpufs_shared"
        if name not in module.globals:
            memory = ir.GlobalVariable(module, ir.ArrayType(ir.IntType(64), 0), name, SHARED_SPACE)
            memory.linkage, memory.align = "external", BYTES_PER_WARP
        return builder.addrspacecast(module.globals[name], context.get_value_type(pointer))

    return pointer(cell), build


def _leader() -> bool:
    return cuda.threadIdx.x == 0


def _sync() -> None:
    cuda.syncthreads()


def _popcount(word: int) -> np.int64:
    return np.int64(cuda.popc(word))


def _add(a: Any, b: Any) -> Any:
    return a + b


def _least(a: Any, b: Any) -> Any:
    return min(a, b)


def _most(a: Any, b: Any) -> Any:
    return max(a, b)


def _reduction(combine: Any, dtype: Any, lanes: int, n_warps: int) -> Any:
    """Lanes swap partial results in pairs. `combine` commutes, so all end with the same bits."""
    everyone, n_rounds = 2**lanes - 1, lanes.bit_length() - 1

    def reduce(value: Any) -> Any:
        result = dtype(value)
        cuda.syncthreads()  # a shuffle alone does not order the lanes' writes
        for step in range(n_rounds):
            result = combine(result, cuda.shfl_xor_sync(everyone, result, 1 << step))
        if n_warps > 1:
            of_warps = _shared_cells(result)
            if cuda.threadIdx.x % lanes == 0:
                of_warps[cuda.threadIdx.x // lanes] = result
            cuda.syncthreads()
            result = of_warps[0]
            for warp in range(1, n_warps):
                result = combine(result, of_warps[warp])
        return result

    return reduce


def _counting(lanes: int, n_warps: int) -> Any:
    everyone = 2**lanes - 1

    def count(flag: bool) -> tuple[np.int64, np.int64]:
        own_warp, lane = cuda.threadIdx.x // lanes, cuda.threadIdx.x % lanes
        cuda.syncthreads()
        flags = np.uint32(cuda.ballot_sync(everyone, flag))
        before = np.int64(cuda.popc(np.uint32(flags & ((1 << lane) - 1))))
        total = np.int64(cuda.popc(flags))
        if n_warps > 1:
            of_warps = _shared_cells(total)
            if lane == 0:
                of_warps[own_warp] = total
            cuda.syncthreads()
            total = np.int64(0)
            for warp in range(n_warps):
                before += of_warps[warp] if warp < own_warp else 0
                total += of_warps[warp]
        return before, total

    return count
