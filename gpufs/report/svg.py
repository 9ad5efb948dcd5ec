"""Figures as SVG whose text stays text, and which is the same on every run."""

import io
import re
import warnings
from functools import lru_cache
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from gpufs.report.drawing import style
from gpufs.report.text_fit import POINTS

# Names can't be mistaken for any of these, since a "<" in text is always escaped.
_GROUP_ID = re.compile(r'<g id="[^"]*"')
_PATH = re.compile(r"<path [^>]*>")
_SURPLUS = re.compile(r"(?<=\.\d\d)\d+| ?\n")
_INDENT = re.compile(r"\n +<")
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

_extent = lru_cache(4096)(text_to_path.get_text_width_height_descent)


class _Renderer(RendererSVG):
    """Measures a text once for all figures. Most of their labels are the same."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        return _extent(s, prop.copy(), ismath)


def to_svg(figure: Figure, name: str) -> str:
    """`name` keeps this figure's ids apart from those of the others on a page."""
    text = io.StringIO()
    figure.set_dpi(POINTS)
    width, height = figure.get_size_inches() * POINTS
    with style(), rc_context({"svg.hashsalt": name}), warnings.catch_warnings():
        # The reader's own fonts will draw them.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        renderer = _Renderer(width, height, text, metadata=_NO_METADATA)
        figure.draw(renderer)
        renderer.finalize()
    svg = "".join(text.getvalue().partition("<svg")[1:])
    svg = _PATH.sub(lambda path: _SURPLUS.sub("", path[0]), svg)
    return _INDENT.sub("\n<", _GROUP_ID.sub("<g", svg))
