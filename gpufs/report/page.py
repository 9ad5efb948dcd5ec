"""What every report is made of: findings, then sections of figures and tables.

All text given here is shown as text. Nothing is taken for markup.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_OPEN = 9  # figures in a section
MOST_ROWS = 24  # a longer table is folded, or gives way to its means


class Finding(NamedTuple):
    topic: str  # a word or two, in bold
    text: str
    section: str = ""  # the anchor of the section that the topic links to


class Plot(NamedTuple):
    name: Sequence[object]  # the parts of its file's name, such as ("accuracy", dataset)
    figure: "Figure"


@dataclass
class Gallery:
    """Figures side by side, or one under another on a phone. A folded one needs a title."""

    plots: Sequence[Plot]
    title: str = ""
    folded: bool = False


@dataclass
class Listing:
    """A table, with its cells worded already. Its first `labels` columns hold text, not numbers."""

    cells: pd.DataFrame
    title: str = ""
    folded: bool = False
    labels: int = 1
    grouped: bool = False  # whether a first cell that repeats the one above is left blank


@dataclass
class Section:
    anchor: str
    title: str
    description: str = ""
    content: Sequence[Gallery | Listing] = ()
    bullets: Sequence[str] = ()
    help: Sequence[str] = ()  # paragraphs, folded away under "How to read this"
    files: Sequence[str] = ()  # of the results folder, to link to
    alert: bool = False


@dataclass
class Page:
    title: str
    subtitle: str
    findings: Sequence[Finding]
    sections: Sequence[Section]

    def figures(self) -> dict[str, "Figure"]:
        """By a name that is safe for a file, also where the file system ignores case."""
        named: dict[str, Figure] = {}
        taken: set[str] = set()
        for parts, figure in self._plots():
            stem = "-".join(re.sub(r"\W+", "_", str(part))[:40] for part in parts)
            name = stem = stem.encode()[:200].decode(errors="ignore")
            repeats = 1
            while name.casefold() in taken:
                repeats += 1
                name = f"{stem}-{repeats}"
            taken.add(name.casefold())
            named[name] = figure
        return named

    def _plots(self) -> Iterator[Plot]:
        for section in self.sections:
            for block in section.content:
                if isinstance(block, Gallery):
                    yield from block.plots


def first_open(plots: Sequence[Plot]) -> list[Gallery]:
    """Beyond `MOST_OPEN`, figures are folded away."""
    if len(plots) <= MOST_OPEN + 1:
        return [Gallery(plots)]
    rest = plots[MOST_OPEN:]
    return [Gallery(plots[:MOST_OPEN]), Gallery(rest, f"{len(rest)} more figures", folded=True)]
