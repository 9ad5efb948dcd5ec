"""Checks on the values that users give to settings and to methods' parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from gpufs.errors import InputError, unknown


def check_whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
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
