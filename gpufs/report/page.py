"""The shell of every report: findings, then sections, in one file that needs no network.

All text given here is shown as text. Nothing is taken for markup.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jinja2
import pandas as pd

from gpufs.study.folder import writing
from gpufs.study.storage import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT = "report.html"
FIGURES = "figures"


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
    files: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # CSV files to write and link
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

    def write(self, folder: Path) -> None:
        """The page goes last, so whatever it links to is there."""
        from gpufs.report.svg import to_svg

        drawn = {}
        for name, figure in self.figures().items():
            drawn[figure] = to_svg(figure, name)
            _write(folder / FIGURES / f"{name}.svg", drawn[figure])
        for section in self.sections:
            for name, table in section.files.items():
                write_csv(folder / name, table)
        _write(folder / REPORT, _template().render(page=self, drawn=drawn))

    def _plots(self) -> Iterator[Plot]:
        for section in self.sections:
            for block in section.content:
                if isinstance(block, Gallery):
                    yield from block.plots


def _write(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode(errors="replace"))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpufs.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
