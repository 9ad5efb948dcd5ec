"""The palette and the frame that every figure shares. Lengths are in inches.

A figure is one panel, narrow enough for a phone. Its margins are worked out from its text, since
matplotlib's layout engines and legends take longer than all the rest.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from gpufs.report.formatting import printable
from gpufs.report.text_fit import FONT_SIZE, fitted, text_width

# Okabe and Ito's colours for colour-blind readers, less their pale yellow, then eight of Tol's.
# Each series has a marker of its own too, so that it can be told apart in print.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#332288", "#999933", "#117733", "#888888", "#44AA99", "#AA4499", "#663333"),
)
MARKERS = "os^DvPX<*>dphH8"
INK, SOFT, FAINT = "#1c2329", "#55606a", "#e4e8eb"

WIDTH = 3.7
LINE = 0.165  # of text
RIGHT_MARGIN = 0.16
SAMPLE = 0.25  # a legend's mark, and the gap before its label
TITLE_STRETCH = 1.27  # how much wider text is as a title
ROW_COLUMNS = 22  # in each of the two lines of a row's name

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": FONT_SIZE,
    "text.usetex": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.grid": False,
    "axes.titley": 1.0,  # or its place is worked out anew at each drawing
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    **dict.fromkeys(("text.color", "ytick.labelcolor", "xtick.labelcolor"), INK),
    **dict.fromkeys(("axes.labelcolor", "axes.edgecolor"), SOFT),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
    **dict.fromkeys(("xtick.bottom", "ytick.left"), False),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
}

Look = dict[str, Any]  # keywords of a Line2D
PLAIN: Look = {"color": SOFT, "marker": "o"}
REFERENCE: Look = {"color": SOFT, "linestyle": (0, (1, 2)), "linewidth": 1.2}
NO_LINE: Look = {"linestyle": "none"}
HOLLOW: Look = {"markerfacecolor": "white", "markeredgewidth": 0.9}
DASHED: Look = {"linestyle": (0, (3, 2)), "linewidth": 0.8}


class Key(NamedTuple):
    """One entry of a legend."""

    label: str
    look: Look


def look(place: int) -> Look:
    """The colour and marker of a figure's series number `place`."""
    lap, colour = divmod(place, len(PALETTE))
    return {"color": PALETTE[colour], "marker": MARKERS[(colour + lap) % len(MARKERS)]}


@contextmanager
def style() -> Iterator[None]:
    """Draw inside this, or under `@style()`. It is also what keeps `$x^2$` from being typeset."""
    with rc_context(_STYLE):
        yield


def panel(
    title: str, x_label: str, y_label: str = "", *, height: float = 1.75, left: float = 0.5,
    keys: Sequence[Key] = (),
) -> tuple[Figure, Axes]:  # fmt: skip
    """`height` is that of the axes; the title goes above them, and the legend below."""
    heading, legend = fitted(title, WIDTH / TITLE_STRETCH, 3, text_width), list(_flow(keys))
    legend_height = LINE * (legend[-1].row + 1) + 0.06 if legend else 0
    width, bottom = WIDTH - left - RIGHT_MARGIN, legend_height + 0.42
    total = bottom + height + 0.14 + LINE * (1 + heading.count("\n"))
    figure = Figure((WIDTH, total))
    figure.set_label(printable(title))
    axes = figure.add_axes((left / WIDTH, bottom / total, width / WIDTH, height / total))
    inches = figure.dpi_scale_trans
    figure.text(0.03, total - 0.04, heading, transform=inches, va="top", size=9.5, weight="bold")
    axes.set_xlabel(x_label)
    axes.set_ylabel(y_label)
    middle = min(left + width / 2, WIDTH - 0.03 - text_width(x_label) / 2)
    axes.xaxis.set_label_coords(middle, bottom - 0.22, inches)
    axes.yaxis.set_label_coords(0.16, bottom + height / 2, inches)
    for key, x, row in legend:
        y = legend_height - 0.06 - LINE * (row + 0.5)
        sample: Look = key.look | {"markevery": [1], "transform": inches}
        figure.add_artist(Line2D([x, x + 0.1, x + 0.2], [y] * 3, **sample))
        figure.text(x + SAMPLE, y - 0.04, key.label, transform=inches)
    return figure, axes


class _Placed(NamedTuple):
    key: Key
    left: float
    row: int


def _flow(keys: Sequence[Key]) -> Iterator[_Placed]:
    """Lays a legend out like the words of a paragraph."""
    indent = 0.05
    x, row = indent, 0
    for key in keys:
        label = fitted(key.label, WIDTH - 2 * indent - SAMPLE, 1, text_width)
        taken = SAMPLE + text_width(label)
        if x > indent and x + taken > WIDTH:
            x, row = indent, row + 1
        yield _Placed(Key(label, key.look), x, row)
        x += taken + 0.1


def limits(values: Any, least_span: float = 0, most: float = np.inf) -> tuple[float, float]:
    """The range of the values that are finite, widened to `least_span` but not beyond `most`."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    more = max(least_span - (high - low), 0)
    above = min(more / 2, max(most - high, 0))
    return float(low - (more - above)), float(high + above)


def scale(
    axes: Axes, which: Literal["x", "y"], span: tuple[float, float], *, whole: bool = False,
    grid: bool = True,
) -> None:  # fmt: skip
    """Show `span` and a margin, with a few round ticks."""
    low, high = span if span[0] < span[1] else (span[0] - 1, span[1] + 1)
    margin = 0.04 * (high - low)
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    ticks = ticks[(ticks >= low - margin) & (ticks <= high + margin)]
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_ticks(ticks, [f"{round(tick, 10) + 0:g}" for tick in ticks])
    (axes.set_xlim if which == "x" else axes.set_ylim)(low - margin, high + margin)
    if grid:
        rules(axes, which, ticks, color=FAINT, linewidth=0.7, zorder=0)


def log_scale(axes: Axes, span: tuple[float, float]) -> None:
    """For x, with ticks at 1, 2 and 5 times the powers of ten, or over a wide span at those."""
    low, high = span
    margin = max(high / low, 2) ** 0.04
    ticks = LogLocator(subs=(1, 2, 5) if high <= 200 * low else (1,)).tick_values(low, high)
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(low / margin, high * margin)


def rules(axes: Axes, which: Literal["x", "y"], values: Any, **look: Any) -> None:
    """Lines right across the axes at these values of x or y, as a single artist."""
    along, across = np.repeat(values, 3), np.tile([0, 1, np.nan], len(values))
    if which == "x":
        axes.add_artist(Line2D(along, across, transform=axes.get_xaxis_transform(), **look))
    else:
        axes.add_artist(Line2D(across, along, transform=axes.get_yaxis_transform(), **look))


def row_panel(
    title: str, x_label: str, rows: Sequence[object], *, row_height: float = 0.2,
    keys: Sequence[Key] = (),
) -> tuple[Figure, Axes]:  # fmt: skip
    """A panel with named rows, which lie at y = 0, 1, 2 and so on from the top."""
    labels = [fitted(row, ROW_COLUMNS, 2) for row in rows]
    row_height = max(row_height, 0.32 if any("\n" in label for label in labels) else 0.2)
    left = 0.1 + max(map(text_width, labels))
    figure, axes = panel(title, x_label, height=row_height * len(rows), left=left, keys=keys)
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    rules(axes, "y", np.arange(1, len(rows)) - 0.5, color=FAINT, linewidth=0.7, zorder=0)
    return figure, axes
