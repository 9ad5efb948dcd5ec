"""Checks on the values that users give to settings and to methods' parameters."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from numbers import Integral, Real
from typing import Any

from gpufs.errors import InputError, unknown

MOST_SIZES = 100_000  # and entries of any list
MOST_BAGS = 100_000
MOST_SEED = 2**128 - 1
LARGEST = 10**9  # of a whole number that costs nothing, since the data cap it


def check_whole(name: str, value: object, least: int, most: int = LARGEST) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, not {int(value):,}. Give a smaller one.")
    return int(value)


def check_number(name: str, value: object, above: float = -math.inf) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not above < float(value) < math.inf
    ):
        bound = f" above {above:g}" if above > -math.inf else ""
        raise InputError(f"{name} must be a number{bound}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def as_tuple(key: str, value: Any, may_be_empty: bool = False) -> tuple[Any, ...]:
    single = isinstance(value, str | Mapping) or hasattr(value, "fit")
    entries = value if isinstance(value, Iterable) and not single else [value]
    values = tuple(islice(entries, MOST_SIZES + 1))
    if len(values) > MOST_SIZES:
        raise InputError(f"{key} can have at most {MOST_SIZES:,} entries. Give fewer.")
    if not values and not may_be_empty:
        raise InputError(f"{key} is empty. Give at least one.")
    return values


def parse_sizes(k: Any) -> tuple[int, ...]:
    sizes: set[int] = set()
    for entry in as_tuple("k", k):
        span = _span(entry) if isinstance(entry, str) else [check_whole("k", entry, 1)]
        sizes.update(span[: MOST_SIZES + 1])
        if len(sizes) > MOST_SIZES:
            raise InputError(f"k can have at most {MOST_SIZES:,} sizes. Give fewer.")
    return tuple(sorted(sizes))


def _span(entry: str) -> range:
    found = re.fullmatch(r"(\d+)(?:\.\.(\d+))?", entry.strip())
    span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not span or span.start < 1:
        raise InputError(
            f"k can't be {entry!r}. Give a size of 1 or more, a list such as [10,50], a rising "
            "range such as 1..100, or matched on its own."
        )
    check_whole("k", span[-1], 1)
    return span


def parse_bytes(memory: Any) -> int:
    """Such as 500MB or 4GiB. A single letter is a power of 1024, as it is to Slurm."""
    if isinstance(memory, Integral) and int(memory) >= 2**16:
        return int(memory)
    found = re.fullmatch(r"(\d+\.?\d*) ?([kmgt])(b|ib|)", str(memory).strip().lower())
    if not found or not float(found[1]):
        raise InputError(f"memory must be a size with its unit, such as 4GB, not {memory!r}.")
    number, prefix, unit = found.groups()
    base = 1000 if unit == "b" else 1024
    return int(float(number) * base ** (1 + "kmgt".index(prefix)))
