"""What a reader hands over: a Grid if the format leaves the orientation open, else Contents."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufs.data.request import ROWS
from gpufs.data.spelling import Lookup
from gpufs.data.text_cells import Words
from gpufs.names import make_unique, numbered


class Annotation(NamedTuple):
    """A named text for each sample, or for each feature."""

    name: str
    texts: list[str]

    def take(self, places: Iterable[int]) -> "Annotation":
        return Annotation(self.name, [self.texts[i] for i in places])


@dataclass
class Grid:
    """A header and the cells below it. `cells` holds floats and the stand-ins of `words`."""

    header: list[str]
    cells: np.ndarray
    words: Words
    nominal: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def column(self, j: int) -> Annotation:
        return Annotation(self.header[j], self.words.texts(self.cells[:, j]))


@dataclass
class Sheet:
    """A sample sheet. A CLS file is one without ids, whose format pairs by position."""

    name: str
    columns: list[Annotation]
    by_position: bool = False

    def __len__(self) -> int:
        return len(self.columns[0].texts)


@dataclass
class Contents:
    """A file with its samples along the first axis, before the label and features are chosen.

    `cells` is never copied on the way: `rows` and `aside` say which parts of it still count.
    Sample names and annotations have one entry for each of `rows`.
    """

    cells: np.ndarray
    columns: list[str]
    _: KW_ONLY
    words: Words = field(default_factory=Words)
    sample_names: list[str] | None = None
    annotations: list[Annotation] = field(default_factory=list)
    symbols: list[str] | None = None
    nominal: set[int] = field(default_factory=set)  # columns that the format calls categorical
    exact_levels: bool = False  # it lists their levels, so none is misspelt or means missing
    label: str | None = None  # the format's own class
    typed: bool = False  # the format says which columns are features
    orientation: str = ROWS
    notes: list[str] = field(default_factory=list)
    aside: set[int] = field(default_factory=set)
    unused: list[str] = field(default_factory=list)  # names of feature annotations
    levels: dict[int, list[str]] = field(default_factory=dict)  # of the features, once encoded
    rows: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.rows = np.arange(len(self.cells))

    @property
    def decimal(self) -> str | None:
        """The table's decimal mark, if its numbers show one or the user gave it."""
        notation = self.words.notation
        return notation.decimal if notation.grouped or notation.decimal == "," else None

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.columns)

    @cached_property
    def full_names(self) -> list[str]:
        """Each column's id with its gene symbol, as in "ENSG00000141510 (TP53)"."""
        if self.symbols is None:
            return self.columns
        return [
            f"{name} ({symbol})" if name and symbol else name or symbol
            for name, symbol in zip(self.columns, self.symbols, strict=True)
        ]

    @cached_property
    def _other_lookups(self) -> tuple[Lookup, Lookup]:
        return Lookup(self.symbols or []), Lookup(make_unique(self.full_names))

    def find_feature(self, name: str) -> list[int]:
        """The columns with this id, else this gene symbol, else this name in the results."""
        if found := self.lookup.find(name):
            return found
        by_symbol, by_full_name = self._other_lookups
        return by_symbol.find(name) or by_full_name.find(name)

    def kept_columns(self) -> np.ndarray:
        return np.delete(np.arange(len(self.columns)), list(self.aside))

    def sample_ids(self) -> list[str]:
        """The samples' own names, or else numbered ones."""
        return self.sample_names or numbered("sample", len(self.rows))

    def names_of(self, columns: np.ndarray) -> np.ndarray:
        return np.array(self.full_names, dtype=object)[columns]

    def symbols_of(self, columns: np.ndarray) -> np.ndarray | None:
        return None if self.symbols is None else np.array(self.symbols, dtype=object)[columns]

    def column(self, j: int) -> Annotation:
        return Annotation(self.columns[j], self.words.texts(self.cells[self.rows, j]))

    def named(self, name: str) -> list[Annotation]:
        """The annotations and columns of this name."""
        found = Lookup([annotation.name for annotation in self.annotations]).find(name)
        columns = [self.column(j) for j in self.lookup.find(name) if j not in self.aside]
        every = [self.annotations[i] for i in found] + columns
        return [annotation for annotation in every if annotation.name == name] or every

    def keep_samples(self, keep: np.ndarray) -> None:
        places = np.flatnonzero(keep).tolist()
        self.rows = self.rows[places]
        if self.sample_names is not None:
            self.sample_names = [self.sample_names[i] for i in places]
        self.annotations = [annotation.take(places) for annotation in self.annotations]
