"""Figures as SVG whose text stays text, and which is the same on every run."""

import io
import re
import warnings

from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from gpufs.report.drawing import style

# Names can't be mistaken for any of these, since a "<" in text is always escaped.
_GROUP_ID = re.compile(r'<g id="[^"]*"')
_PATH = re.compile(r"<path [^>]*>")
_SURPLUS = re.compile(r"(?<=\.\d\d)\d+| ?\n")
_INDENT = re.compile(r"\n +<")


def to_svg(figure: Figure, name: str) -> str:
    """`name` keeps this figure's ids apart from those of the others on a page."""
    text = io.StringIO()
    with style(), rc_context({"svg.hashsalt": name}), warnings.catch_warnings():
        # The reader's own fonts will draw them.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        FigureCanvasSVG(figure).print_svg(
            text, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = "".join(text.getvalue().partition("<svg")[1:])
    svg = _PATH.sub(lambda path: _SURPLUS.sub("", path[0]), svg)
    return _INDENT.sub("\n<", _GROUP_ID.sub("<g", svg))
