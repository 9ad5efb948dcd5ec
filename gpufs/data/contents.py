"""What a reader hands over: a Grid if the format leaves the orientation open, else Contents."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufs.data.request import ROWS
from gpufs.data.spelling import Lookup
from gpufs.data.words import Words


class Annotation(NamedTuple):
    """A named text for each sample, or for each feature."""

    name: str
    texts: list[str]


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
    exact_levels: bool = False  # the format lists their levels, so none is a misspelling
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

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.columns)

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
        self.annotations = [
            Annotation(name, [texts[i] for i in places]) for name, texts in self.annotations
        ]
