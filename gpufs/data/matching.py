"""Which of another table's features are a dataset's own, by name."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gpufs.names import numbered

_LATER_COPY = re.compile(r"(.+)_\d+")

Names = Sequence[str] | np.ndarray


def match_features(
    wanted: Names, wanted_symbols: Names | None, names: Names, symbols: Names | None
) -> np.ndarray:
    """For each wanted feature, its place in `names`, or -1. A doubtful match is none.

    Whole names come first; then, regardless of case, an id or a gene symbol that one feature alone
    has in each table. A repeated name matches only where the two lists are the same throughout.
    """
    if list(wanted) == list(names):
        return np.arange(len(names))
    if all(list(own) == numbered("feature", len(own)) for own in (wanted, names)):
        return np.full(len(wanted), -1)  # names that we made up, for tables of two widths
    ours, theirs = _keys(wanted, wanted_symbols), _keys(names, symbols)
    places = {key: j for j, own in enumerate(theirs) for key in own}
    return np.array([next((places[key] for key in own if key in places), -1) for own in ours])


def _keys(names: Names, symbols: Names | None) -> list[list[tuple[str, str]]]:
    """Each feature's keys, best first, bar those that another feature has too."""
    known, keys = set(names), []
    for name, symbol in zip(names, [""] * len(names) if symbols is None else symbols, strict=True):
        copy = _LATER_COPY.fullmatch(name)
        first = copy[1] if copy and copy[1] in known else name
        parts = [first.removesuffix(f" ({symbol})"), symbol] if symbol else [first]
        loose = dict.fromkeys(("part", part.strip().casefold()) for part in parts)
        keys.append([("whole", first), *loose])
    counts = Counter(key for own in keys for key in own)
    return [[key for key in own if counts[key] == 1] for own in keys]
