"""Which of another table's features are a dataset's own, by name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpufs.names import numbered

MADE_UP = re.compile(r"feature_\d+")
_LATER_COPY = re.compile(r"(.+)_\d+")
# A _PAR_Y after the version stays: it marks the Y chromosome's copy of a gene on X.
_VERSIONED = re.compile(r"(ens[a-z]*\d{6,})\.\d+(?:_\d+)?")

Names = Sequence[str] | np.ndarray


@dataclass
class KnownFeatures:
    """A model's features, by which a table of new samples is understood.

    `name in known` tells quickly whether a name could be one of them; `match_features` decides.
    """

    names: list[str]
    symbols: list[str] | None
    levels: set[str]  # those of all its categorical features, folded
    dropped: list[str]  # the columns of the training table that were no features

    @cached_property
    def _spellings(self) -> set[str]:
        names = list(self.names)
        if self.symbols is not None:
            pairs = zip(self.names, self.symbols, strict=True)
            names += [name.removesuffix(f" ({symbol})") for name, symbol in pairs] + self.symbols
        return set(map(_loosely, names)) - {""}

    def __contains__(self, name: str) -> bool:
        return _loosely(name) in self._spellings

    def count(self, names: Names) -> int:
        """How many different ones of these names could be features."""
        return len(self._spellings.intersection(map(_loosely, names)))

    @cached_property
    def made_up(self) -> list[str] | None:
        """If gpufs made up the names, those of all the training columns, dropped ones included."""
        if not all(map(MADE_UP.fullmatch, self.names)):
            return None
        names = {*self.names, *filter(MADE_UP.fullmatch, self.dropped)}
        first = 0 if "feature_0" in names else 1
        in_order = [f"feature_{j}" for j in range(first, first + len(names))]
        return in_order if names == set(in_order) else None

    @property
    def widths(self) -> set[int]:
        """The numbers of columns that a matrix without names can have."""
        return {len(self.names), len(self.made_up or self.names)}


def match_features(
    wanted: Names, wanted_symbols: Names | None, names: Names, symbols: Names | None
) -> np.ndarray:
    """For each wanted feature, its place in `names`, or -1. A doubtful match is none.

    Whole names come first; then, regardless of case and of an Ensembl id's version, an id or a gene
    symbol that one feature alone has in each table. A repeated name matches only where the two
    lists are the same throughout.
    """
    if list(wanted) == list(names):
        return np.arange(len(names))
    if all(list(own) == numbered("feature", len(own)) for own in (wanted, names)):
        return np.full(len(wanted), -1)  # names that we made up, for tables of two widths
    our_firsts, their_firsts = _first_copies(wanted), _first_copies(names)
    if len(set(our_firsts)) == len(wanted) and len(set(their_firsts)) == len(names):
        whole = {name: j for j, name in enumerate(names)}
        if all(name in whole for name in wanted):
            return np.array([whole[name] for name in wanted])
    ours, theirs = _keys(our_firsts, wanted_symbols), _keys(their_firsts, symbols)
    places = {key: j for j, own in enumerate(theirs) for key in own}
    return np.array([next((places[key] for key in own if key in places), -1) for own in ours])


def _loosely(name: str) -> str:
    name = name.strip().casefold()
    return _VERSIONED.sub(r"\1", name) if name.startswith("ens") else name


def _first_copies(names: Names) -> list[str]:
    """The names, without the _2 or _3 that tells a repeated one from the first."""
    known = set(names)
    copies = map(_LATER_COPY.fullmatch, names)
    return [
        copy[1] if copy and copy[1] in known else name
        for name, copy in zip(names, copies, strict=True)
    ]


def _keys(names: Names, symbols: Names | None) -> list[list[tuple[str, str]]]:
    """Each feature's keys, best first, bar those that another feature has too."""
    keys = []
    for name, symbol in zip(names, [""] * len(names) if symbols is None else symbols, strict=True):
        parts = [name.removesuffix(f" ({symbol})"), symbol] if symbol else [name]
        loose = dict.fromkeys(("part", _loosely(part)) for part in parts)
        keys.append([("whole", name), *loose])
    counts = Counter(key for own in keys for key in own)
    return [[key for key in own if counts[key] == 1] for own in keys]
