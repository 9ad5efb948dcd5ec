"""Writes a page as one HTML file that needs no network, with its figures beside it."""

from pathlib import Path

import jinja2

from gpufs.report.page import Page
from gpufs.report.svg import to_svg
from gpufs.runs.edits import publish

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gpufs.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(folder: Path, page: Page) -> None:
    """The page goes last, so whatever it links to is there."""
    drawn = {}
    for name, figure in page.figures().items():
        drawn[figure] = to_svg(figure, name)
        _write(folder, f"figures/{name}.svg", drawn[figure])
    html = _TEMPLATES.get_template("page.html").render(page=page, drawn=drawn)
    _write(folder, "report.html", html)


def _write(folder: Path, name: str, text: str) -> None:
    publish(folder, name, text.encode(errors="replace"))
