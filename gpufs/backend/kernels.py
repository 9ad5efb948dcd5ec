"""Loops written once in plain Python, and compiled by Numba for CPU threads or for CUDA.

A kernel is `body(task, slot, *args)`. `Device.launch` calls it once for each task; `slot` indexes
the first axis of its `Scratch` arguments. A body allocates nothing, and calls only `math`, NumPy's
scalar types, routines and the primitives below.

An argument is an array, a number, a `Scratch`, or a group: a `NamedTuple` of any of these, defined
at the top of a module. A body reads a group's fields by name, and may make groups of its own to
hand to routines. It can't call a group's methods or properties.

A team kernel gives each task to several lanes: one on a CPU, a warp on a GPU. All lanes
run the whole body and must take the same branches around `sync` and the team reductions. Loops
over `share(n)` are dealt out among them, always alike, so a lane may read back what it wrote in
such a loop; anything another lane wrote needs a `sync` or a team reduction first.

A wide team is several warps. It suits a kernel that has few tasks and long loops in each.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

at = np.uint64  # an index wrapped in this skips the test for a negative value

on_first_compile: list[Callable[[], object]] = []  # each is called once, if the cache falls short


Arguments = tuple[Any, ...]


def map_arguments(convert: Callable[[Any], Any], args: Arguments) -> Arguments:
    """The arguments with `convert` applied to each, and to each member of a group."""
    converted = [
        map_arguments(convert, arg) if isinstance(arg, tuple) else convert(arg) for arg in args
    ]
    return tuple.__new__(type(args), converted)


def _layout(group: Any) -> str:
    """What compiled code assumes of a group's class."""
    return f"{group.__module__}.{group.__qualname__}{group._fields}{group._field_defaults}"


def _layouts(args: Arguments) -> str:
    """Those of all the groups among these arguments."""
    return "".join(_layout(type(arg)) + _layouts(arg) for arg in args if isinstance(arg, tuple))


@dataclass(frozen=True, eq=False)
class Routine:
    """A function that kernels may call."""

    body: Any
    finite: bool = False  # never meets NaN or infinity, which lets minima be vectorised
    inlined: bool = True  # on a CPU

    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.body.__name__} runs only inside a launched kernel.")

    def uses(self) -> Iterator[tuple[str, Any]]:
        """The module-level names that the body refers to, with their values."""
        scope = self.body.__globals__
        return ((name, scope[name]) for name in self.body.__code__.co_names if name in scope)

    def fingerprint(self, args: Arguments = ()) -> str:
        """A digest of all that the compiled code depends on, bar the types that Numba checks.

        That is the source of the body and of its callees, the constants that they read, and the
        fields of the groups that they make or that are among `args`.
        """
        digest = hashlib.sha256(Path(self.body.__code__.co_filename).read_bytes())
        digest.update(_layouts(args).encode())
        for _, value in self.uses():
            if isinstance(value, Routine):
                digest.update(value.fingerprint().encode())
            elif isinstance(value, int | float):
                digest.update(repr(value).encode())
            elif isinstance(value, type) and issubclass(value, tuple):
                digest.update(_layout(value).encode())
        return digest.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Kernel(Routine):
    """A routine that can be launched, always with the same types.

    For other types, make a `variant`. Numba's cache can mix up the signatures of one function that
    two processes compile at once.
    """

    team: bool = False
    wide: bool = False
    variant: str = ""


class Primitive(Routine):
    """A routine that each device implements in its own way."""


def routine(body: Callable[..., Any]) -> Routine:
    return Routine(body)


def finite_routine(body: Callable[..., Any]) -> Routine:
    return Routine(body, finite=True)


def large_routine(body: Callable[..., Any]) -> Routine:
    """One that is called rather than copied into its callers, which then compile sooner."""
    return Routine(body, inlined=False)


def kernel(body: Callable[..., None]) -> Kernel:
    return Kernel(body)


def team_kernel(body: Callable[..., None]) -> Kernel:
    return Kernel(body, team=True)


def wide_team_kernel(body: Callable[..., None]) -> Kernel:
    return Kernel(body, team=True, wide=True)


def with_globals(function: Any, replacements: Mapping[str, Any]) -> Any:
    """A copy of `function` that sees `replacements` in place of those module-level names."""
    return FunctionType(function.__code__, {**function.__globals__, **replacements})


class Compiler:
    """Turns routines into one target's compiled functions, each once."""

    def __init__(self, jit: Callable[..., Any], primitives: Mapping[Routine, Any]) -> None:
        self._jit = jit
        self._compiled = dict(primitives)

    def __call__(self, source: Routine) -> Any:
        if source not in self._compiled:
            callees = {name: self(use) for name, use in source.uses() if isinstance(use, Routine)}
            body = with_globals(source.body, callees)
            self._compiled[source] = self._jit(body, source.finite, source.inlined)
        return self._compiled[source]

    def driver(self, loop: Any, source: Kernel, args: Arguments, target: str = "") -> Any:
        """`loop`, calling `source` as its global `body`, and named so that no cache goes stale."""
        driver = with_globals(loop, {"body": self(source)})
        name = f"{source.body.__name__}{source.variant}{target}_{source.fingerprint(args)}"
        driver.__name__ = driver.__qualname__ = name
        return driver


@Primitive
def share(n: int) -> Any:
    """This lane's part of `range(n)`."""


@Primitive
def in_step(n: int) -> Any:
    """As `share`, but all lanes go round equally often, so some get indices of `n` or more."""


@Primitive
def leader() -> Any:
    """True in exactly one lane."""


@Primitive
def sync() -> None:
    """Wait for all lanes, and make their writes visible."""


@Primitive
def team_sum(value: float) -> Any:
    """The sum of every lane's float."""


@Primitive
def team_min(value: float) -> Any:
    """The least of every lane's float."""


@Primitive
def team_max_key(key: int) -> Any:
    """The greatest of every lane's 64-bit integer."""


@Primitive
def team_count(flag: bool) -> Any:
    """How many earlier lanes have a true flag, and how many lanes in all."""


@Primitive
def popcount(word: int) -> Any:
    """The number of set bits in an unsigned 64-bit word, as a signed integer."""


@routine
def bits_of(value: float) -> Any:
    """A float64's bits, as a signed integer."""
    return np.float64(value).view(np.int64)


@routine
def single_bits_of(value: float) -> Any:
    """The same, of the value rounded to float32."""
    return np.int64(np.float32(value).view(np.int32))


@routine
def from_bits(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@routine
def store(array: Any, index: int, value: float) -> None:
    """`array[index] = value`, for a value that all lanes agree on and all may read."""
    sync()
    if leader():
        array[index] = value
    sync()


@routine
def dot(left: Any, right: Any, n: int) -> float:
    total = 0.0
    for i in share(n):
        total += left[i] * right[i]
    return team_sum(total)


@routine
def add_scaled(target: Any, factor: float, source: Any, n: int) -> None:
    for i in share(n):
        target[i] += factor * source[i]


@routine
def fill(target: Any, value: float, n: int) -> None:
    for i in share(n):
        target[i] = value
