"""Compiles kernels for the CPU, where a team is one lane."""

from contextlib import suppress
from typing import Any, NamedTuple

from numba import njit, types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from gpufs.backend import kernels
from gpufs.backend.caching import cached


class Driver(NamedTuple):
    """A kernel's loop over tasks, compiled."""

    checked: Any  # finds the types of its arguments, and the code for them
    direct: Any  # the code for the types that it was first called with


body: Any = None  # each driver sees its own kernel here
drivers: dict[kernels.Kernel, Driver] = {}  # of the kernels launched so far

# Kernels allocate nothing, so they need no reference counting, which is most of a call's cost.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def _jit(function: Any, finite: bool = False, inlined: bool = True) -> Any:
    return njit(
        fastmath=True if finite else {"reassoc", "contract", "nsz"},
        forceinline=inlined,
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
        kernels.in_step: range,
        kernels.leader: _jit(lambda: True),
        kernels.sync: _jit(lambda: None),
        kernels.team_sum: _own_value,
        kernels.team_min: _own_value,
        kernels.team_max_key: _own_value,
        kernels.team_count: _jit(lambda flag: (0, 1 if flag else 0)),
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
    """`run(start, stop, args)`, which releases the interpreter lock and is cached on disk.

    It is for arguments of these types alone, so that Numba need not find their types at each call.
    """
    if kernel not in drivers:
        with global_compiler_lock:  # of threads that ask at once, one loads it
            drivers[kernel] = drivers.get(kernel) or _loaded(kernel, args)
    checked, direct = drivers[kernel]
    checked(0, 0, args)  # a call without tasks, which compiles again if the types are new
    return direct if len(checked.overloads) == 1 else checked


def _loaded(kernel: kernels.Kernel, args: kernels.Arguments) -> Driver:
    source = _compiler.driver(_loop, kernel, args)
    options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
    checked = cached(lambda on_disk: njit(cache=on_disk, **options)(source))
    with event.install_listener("numba:compile", _Announcer()):
        checked(0, 0, args)
    return Driver(checked, checked.get_overload(checked.signatures[0]))
