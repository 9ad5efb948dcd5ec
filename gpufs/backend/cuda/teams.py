"""The primitives of `kernels`, for a CUDA thread block of one or more warps."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from gpufs.backend import kernels
from gpufs.backend.cuda.intrinsics import dealing, shared_cells


def primitives(
    routine: Callable[[Any], Any], lanes: int, n_warps: int
) -> dict[kernels.Routine, Any]:
    """`routine` compiles a function. `lanes` is a power of two up to 32."""
    bodies: dict[kernels.Routine, Any] = {
        kernels.leader: _leader,
        kernels.sync: _sync,
        kernels.team_sum: _reduction(routine(_add), np.float64, lanes, n_warps),
        kernels.team_min: _reduction(routine(_least), np.float64, lanes, n_warps),
        kernels.team_max_key: _reduction(routine(_most), np.int64, lanes, n_warps),
        kernels.team_count: _counting(lanes, n_warps),
        kernels.popcount: _popcount,
    }
    size = lanes * n_warps
    loops = {kernels.share: dealing(size, False), kernels.in_step: dealing(size, True)}
    return loops | {primitive: routine(body) for primitive, body in bodies.items()}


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
            of_warps = shared_cells(result)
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
            of_warps = shared_cells(total)
            if lane == 0:
                of_warps[own_warp] = total
            cuda.syncthreads()
            total = np.int64(0)
            for warp in range(n_warps):
                before += of_warps[warp] if warp < own_warp else 0
                total += of_warps[warp]
        return before, total

    return count
