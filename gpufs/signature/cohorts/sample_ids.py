"""Which ids two tables share for a reason, and not because both count their samples from 1."""

import re
from collections import defaultdict

import numpy as np

from gpufs.data.spelling import fold

LONG_NUMBER = 10_000  # no one counts their samples so far
SHORTEST_NAME = 4  # characters
FEWEST_NAMES = 5
LEVEL = 1e-3

_ACCESSION = re.compile(r"(?:tcga|target|gtex) .+|(?:gsm|[sed]r[rsx]|sam[nde]a?)\d+")
_NUMBER = re.compile(r"\d+")
_COUNTER = re.compile(r"\d+|(?<![a-z])[a-z](?![a-z])|\b[ivx]+\b")
_SEPARATOR = re.compile(r"[\s.-]+")
_ADDED_BY_R = re.compile(r"^x(?=\d)")


def as_keys(ids: np.ndarray) -> np.ndarray:
    """The ids as they are compared: TCGA-A1 is TCGA.A1, and X007 is 007."""
    keys = [_ADDED_BY_R.sub("", _SEPARATOR.sub(" ", fold(str(name)))) for name in ids]
    return np.array(keys, dtype=object)


def distinctive(ours: set[str], theirs: set[str]) -> set[str]:
    """The keys that both have, and that unrelated tables would not share."""
    shared = ours & theirs
    found = {key for key in shared if _ACCESSION.fullmatch(key) or _has_long_number(key)}
    series: dict[str, list[str]] = defaultdict(list)
    for key in ours:
        series[_COUNTER.sub("#", key)].append(key)
    if len(series) >= max(FEWEST_NAMES, 0.75 * len(ours)):  # names, as cell lines have
        found |= {key for key in shared if len(key) >= SHORTEST_NAME}
    for keys in series.values():
        if _is_beyond_chance(keys, shared, len(theirs)):
            found |= shared.intersection(keys)
    return found


def _has_long_number(key: str) -> bool:
    """A count that starts after a round number, as 100001 does, is no long number."""
    numbers = [int(digits[-18:]) for digits in _NUMBER.findall(key)]
    is_bare = len(_NUMBER.sub("", key)) <= 1
    return any(
        number >= LONG_NUMBER and not (is_bare and number % LONG_NUMBER < 1000)
        for number in numbers
    )


def _is_beyond_chance(series: list[str], shared: set[str], n_theirs: int) -> bool:
    """Whether its numbers are so scattered that another table would not hit on so many."""
    n_shared = len(shared.intersection(series))
    if not n_shared:
        return False
    numbers = {int(found[-1][-18:]) for found in map(_NUMBER.findall, series) if found}
    if len(numbers) < max(FEWEST_NAMES, len(series)):
        return False
    from scipy.special import bdtrc  # slow to import

    density = 1 / np.median(np.diff(sorted(numbers)))
    return bool(density < 0.1 and bdtrc(n_shared - 1, n_theirs, density) < LEVEL)
