"""Compiles kernels for the CPU, where a team is one lane."""

from contextlib import suppress
from typing import Any

from numba import njit, types
from numba.core import event
from numba.extending import intrinsic

from gpufs.backend import kernels
from gpufs.backend.caching import cached

body: Any = None  # each driver sees its own kernel here
drivers: dict[kernels.Kernel, Any] = {}  # of the kernels launched so far

# Kernels allocate nothing, so they need no reference counting, which is most of a call's cost.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def _jit(function: Any, finite: bool = False) -> Any:
    return njit(
        fastmath=True if finite else {"reassoc", "contract", "nsz"},
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        **_OPTIONS,
    )(function)


@intrinsic
def _popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, args: builder.ctpop(args[0])


_own_value = _jit(lambda value: value)
_compiler = kernels.Compiler(
    _jit,
    {
        kernels.share: range,
        kernels.leader: _jit(lambda: True),
        kernels.sync: _jit(lambda: None),
        kernels.team_sum: _own_value,
        kernels.team_min: _own_value,
        kernels.team_max_key: _own_value,
        kernels.popcount: _popcount,
    },
)


class _Announcer(event.Listener):
    def on_start(self, happening: Any) -> None:
        with suppress(IndexError):
            kernels.on_first_compile.pop()()

    def on_end(self, happening: Any) -> None:
        pass


def _loop(start: int, stop: int, args: tuple[Any, ...]) -> None:
    for task in range(start, stop):
        body(task, 0, *args)


def compiled(kernel: kernels.Kernel, args: kernels.Arguments) -> Any:
    """`run(start, stop, args)`, which releases the interpreter lock and is cached on disk."""
    if kernel not in drivers:
        driver = _compiler.driver(_loop, kernel, args)
        options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
        run = drivers[kernel] = cached(lambda on_disk: njit(cache=on_disk, **options)(driver))
        with event.install_listener("numba:compile", _Announcer()):
            run(0, 0, args)  # a call without tasks loads the code, or compiles it
    return drivers[kernel]
