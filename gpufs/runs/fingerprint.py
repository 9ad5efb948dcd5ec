"""A digest of the code that a study runs, so that work saved by other code is never reused.

gpufs counts by its source, an installed library by its version, and everything else by what is in
memory: bytecode, and all the values that it can reach. Whatever can't be read gives a new digest
each time, so that the work is done again.

A hash of a pickle would not do. `joblib.hash` sees only the name of a function that can be
imported, and cloudpickle writes file names, line numbers and a random id for each class.
"""

import copyreg
import dis
import hashlib
import importlib
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import (
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np
import pandas as pd

from gpufs.selection import METHODS

PACKAGE = Path(__file__).parents[1]
HEAP_TYPE = 1 << 9  # among a class's flags, unless it is a fixed type written in C

_LOOKED_INTO = (None, "gpufs")  # the user's modules, and ours, whose registries hold their classes
_PLAIN = (type(None), type(...), bool, float, complex, str, bytes)
# Locks hold no values, and weak containers are caches.
_STATELESS = (
    type(threading.Lock()),
    type(threading.RLock()),
    weakref.WeakKeyDictionary,
    weakref.WeakSet,
    weakref.WeakValueDictionary,
)
# These say where a class or a module is and how it is documented, or are filled in by first use.
_INCIDENTAL = {
    "__annotations__",
    "__builtins__",
    "__cached__",
    "__dataclass_fields__",
    "__dict__",
    "__doc__",
    "__file__",
    "__firstlineno__",
    "__loader__",
    "__module__",
    "__path__",
    "__slotnames__",
    "__spec__",
    "__warningregistry__",
    "__weakref__",
    "_abc_impl",
}


def fingerprint(parts: Iterable[object]) -> str:
    """Sixteen hex digits that change with gpufs's source, and with the parts' code and values."""
    described = [_own_source(), *parts]
    while True:
        n_modules = len(sys.modules)
        digest = _digest(described, {})
        # A module that was imported on the way is a new attribute of a package already described.
        if len(sys.modules) == n_modules:
            return digest[:16]


@cache
def _own_source() -> str:
    hashed = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        hashed.update(path.read_bytes())
    return hashed.hexdigest()


def _digest(root: object, seen: dict[int, tuple[int, object]]) -> str:
    """`seen` numbers the objects met so far, and keeps them alive so that no id is used twice."""
    hashed, waiting = hashlib.sha256(), [root]
    while waiting:
        value: Any = waiting.pop()
        kind = type(value)
        if kind in _PLAIN:
            word = ascii(value)
        elif kind is int:
            word = hex(value)
        elif kind is tuple:
            word = f"tuple of {len(value)}"
            waiting.extend(value)
        elif kind is frozenset:
            word = f"set of {sorted(_digest(member, seen.copy()) for member in value)}"
        elif id(value) in seen:
            word = f"object {seen[id(value)][0]}"
        else:
            word = "new object"
            seen[id(value)] = (len(seen), value)
            try:
                waiting.append(_contents(value))
            except Exception:  # it refuses to be read, as an open file or a generator does
                waiting.append(os.urandom(16))
        hashed.update(f"{word}\n".encode())
    return hashed.hexdigest()


def _contents(value: Any) -> tuple[Any, ...]:
    """The values that decide how this one behaves."""
    kind = type(value)
    if kind is list:
        return "list", tuple(value)
    if kind in (dict, MappingProxyType):
        return "dict", tuple(value.items())
    if isinstance(value, set | frozenset):
        return kind, frozenset(value), _attributes(value)
    if kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
        return _array(np.asarray(value))
    if kind is pd.Series:
        return kind, value.name, value.index, value.dtype, value.to_numpy()
    if kind is pd.DataFrame:
        return _frame(value)
    if isinstance(value, _STATELESS):
        return (kind,)
    if isinstance(value, ModuleType):
        return _module(value)
    if isinstance(value, FunctionType):
        return _function(value)
    if name := _name_in_library(value):
        return name
    if isinstance(value, type):
        return _class(value)
    return _callable_wrapper(value) or _instance(value)


def _array(array: np.ndarray) -> tuple[Any, ...]:
    if array.dtype.names:  # the padding between its fields holds anything
        return "records", tuple((name, array[name]) for name in array.dtype.names)
    if array.dtype.hasobject:
        return "objects", array.shape, tuple(array.flat)
    cells = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return "array", array.shape, array.dtype.str, hashlib.sha256(cells.data).digest()


def _frame(frame: pd.DataFrame) -> tuple[Any, ...]:
    """By its values, since pandas regroups the arrays that hold them as it is used."""
    dtypes = tuple(frame.dtypes)
    if len(set(dtypes)) == 1:
        values = [frame.to_numpy()]
    else:
        values = [column.to_numpy() for _, column in frame.items()]
    return pd.DataFrame, frame.index, frame.columns, dtypes, values


def _instance(value: Any) -> tuple[Any, ...]:
    """What a pickle would hold, and any attributes that a user's class leaves out of one."""
    kind = type(value)
    reducer: Any = copyreg.dispatch_table.get(kind)
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return _compiled_global(value, reduced)
    rebuild, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if isinstance(state, dict):
        state = _without_caches(kind, state) or None
    own = () if _name_in_library(kind) else _attributes(value)
    members = tuple(items or ()), tuple(pairs or ())
    return kind, rebuild, arguments, state, members, own, _registered_method(kind)


def _registered_method(kind: type) -> object:
    """A selector of gpufs holds only the name of its method, which may be the user's own."""
    name = getattr(kind, "method", None)
    return METHODS.get(name) if isinstance(name, str) else None


def _attributes(value: object) -> tuple[Any, ...]:
    return _without_caches(type(value), getattr(value, "__dict__", {}))


def _without_caches(kind: type, state: Mapping[Any, Any]) -> tuple[Any, ...]:
    cached = {
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if isinstance(member, cached_property)
    }
    return tuple((name, state[name]) for name in sorted(state, key=str) if name not in cached)


def _members(namespace: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple((name, namespace[name]) for name in sorted(namespace.keys() - _INCIDENTAL))


def _class(kind: type) -> tuple[Any, ...]:
    if not kind.__flags__ & HEAP_TYPE:
        return kind.__qualname__, _library(kind.__module__) or _module(sys.modules[kind.__module__])
    return kind.__qualname__, type(kind), kind.__bases__, _members(vars(kind))


def _module(module: ModuleType) -> tuple[Any, ...]:
    if library := _library_of(vars(module)):
        return module.__name__, library
    file = vars(module).get("__file__") or ""
    if file.endswith(tuple(EXTENSION_SUFFIXES)):
        return "compiled", hashlib.sha256(Path(file).read_bytes()).digest()
    return "module", _members(vars(module))


def _callable_wrapper(value: Any) -> tuple[Any, ...] | None:
    """For what holds a function, and either can't be pickled or fills a cache as it is called."""
    kind = type(value)
    if isinstance(value, MethodType):
        return kind, value.__func__, value.__self__
    if isinstance(value, property):
        return kind, value.fget, value.fset, value.fdel
    if isinstance(value, staticmethod | classmethod):
        return kind, value.__func__
    if isinstance(value, cached_property):
        return kind, value.func
    if kind is np.vectorize:
        return kind, value.pyfunc, value.otypes, value.excluded, value.signature
    if kind.__module__ == "functools" and hasattr(value, "cache_info"):
        return kind, value.__wrapped__
    if kind.__module__.startswith("numba") and hasattr(value, "__wrapped__"):
        declared = [] if getattr(value, "_can_compile", True) else value.signatures
        options = getattr(value, "targetoptions", None)
        return kind, value.__wrapped__, options, str(getattr(value, "locals", "")), str(declared)
    return None


def _function(function: FunctionType) -> tuple[Any, ...]:
    """A library's decorator holds the user's function in a closure, so that is always followed."""
    scope, code = function.__globals__, function.__code__
    # What dataclasses and namedtuple generate has no file, whichever module's globals it is given.
    library = None if code.co_filename.startswith("<string") else _library_of(scope)
    if library and (name := _name_in_library(function)):
        return name
    closure = tuple(_held(cell) for cell in function.__closure__ or ())
    bound = closure, function.__defaults__, function.__kwdefaults__, _attributes(function)
    if library:
        return scope["__name__"], code.co_qualname, library, bound
    return sys.implementation.cache_tag, _bytecode(code), tuple(_uses(code, scope)), bound


def _held(cell: CellType) -> tuple[Any, ...]:
    with suppress(ValueError):
        return (cell.cell_contents,)
    return ()


def _bytecode(code: CodeType) -> tuple[Any, ...]:
    """All but its file and its line numbers."""
    constants = tuple(
        _bytecode(constant) if isinstance(constant, CodeType) else constant
        for constant in code.co_consts
    )
    signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_exceptiontable, constants, signature, names


def _uses(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """The globals that the code reads and the modules that it imports, nested functions' too."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, names = steps[place - 2].argval, steps[place - 1].argval
            yield _imported("." * level + step.argval, names or (), scope)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            if step.argval in scope:
                yield _attribute_read(scope[step.argval], steps[place + 1 :])
            elif step.argval in ("globals", "eval", "exec"):  # any global may be read
                yield _members(scope)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _uses(constant, scope)


def _attribute_read(value: Any, following: list[dis.Instruction]) -> Any:
    """Of a user's module, only `module.name` counts where that is how it is used."""
    for step in following:
        is_open = isinstance(value, ModuleType) and _library_of(vars(value)) in _LOOKED_INTO
        is_read = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        if not (is_open and is_read and hasattr(value, step.argval)):
            break
        value = getattr(value, step.argval)
    return value


def _imported(name: str, names: tuple[str, ...], scope: dict[str, Any]) -> Any:
    """A user's module is imported now, or it would count only once the function had been called."""
    try:
        name = resolve_name(name, scope.get("__package__"))
        if (library := _library(name)) not in _LOOKED_INTO:
            return library
        module = importlib.__import__(name, fromlist=names)
    except ImportError:
        return None
    return tuple(getattr(module, each, None) for each in names) or module


def _name_in_library(value: Any) -> tuple[str, str, str] | None:
    """The module, name and version of something that gpufs or a library defines."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str) and (library := _library(module))):
        return None
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return (module, name, library) if found is value else None


def _compiled_global(value: object, name: str) -> tuple[Any, ...]:
    """Something that is pickled by its name alone, with the module that has held it longest."""
    for module in list(sys.modules.values()):
        if isinstance(module, ModuleType) and vars(module).get(name) is value:
            is_compiled = str(vars(module).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))
            if is_compiled or _library_of(vars(module)):
                return name, _module(module)
    raise LookupError(f"No library or compiled module holds {name}.")


def _library_of(scope: Mapping[str, Any]) -> str | None:
    """A user's file that was loaded by its path may have the name of a library."""
    name = scope.get("__name__", "")
    return _library(name) if getattr(sys.modules.get(name), "__dict__", None) is scope else None


def _library(module: str) -> str | None:
    """What stands for the code of this module, or None if it is the user's own."""
    package = module.partition(".")[0]
    if package == "gpufs":
        return package
    if package in ("", "__main__", "__mp_main__"):
        return None
    if package in sys.modules:
        spec = getattr(sys.modules[package], "__spec__", None)
    else:
        spec = find_spec(package)
    if spec is None:
        return None
    return _installed(package, spec.origin or next(iter(spec.submodule_search_locations or [""])))


@cache
def _installed(package: str, origin: str) -> str | None:
    """An editable install lies outside the folders of installed packages, so it has no version."""
    path = Path(origin)
    if {"site-packages", "dist-packages"}.isdisjoint(path.parts):
        is_standard = origin in ("built-in", "frozen") or path.is_relative_to(sys.base_prefix)
        return "python" if is_standard and package in sys.stdlib_module_names else None
    versions = []
    for name in sorted(set(_distributions().get(package, ()))):
        distribution = metadata.distribution(name)
        versions.append(f"{name} {distribution.version}")
        if distribution.read_text("direct_url.json"):  # built from a folder, under any version
            versions.append(distribution.read_text("RECORD") or "")
    return "\n".join(versions) or None


@cache
def _distributions() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()
