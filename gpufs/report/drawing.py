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
from matplotlib.ticker import MaxNLocator

from gpufs.report.words import columns_taken, printable

# Okabe and Ito's colours for colour-blind readers, with wine for their yellow, which is too pale.
# Each series has a marker of its own too, so that it can be told apart in print.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
MARKERS = "os^DvPX<p>*"
INK, SOFT, FAINT = "#1c2329", "#55606a", "#e4e8eb"

WIDTH = 3.7
CHARACTER = 0.066  # a generous mean width
LINE = 0.165
LABEL_COLUMNS = 22

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8.5,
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
REFERENCE: Look = {"color": SOFT, "linestyle": (0, (1, 2)), "linewidth": 1.2}
HOLLOW: Look = {"markerfacecolor": "white", "markeredgewidth": 0.9}
DASHED: Look = {"linestyle": (0, (3, 2)), "linewidth": 0.8}


class Key(NamedTuple):
    """One entry of a legend."""

    label: str
    look: Look


def look(place: int) -> Look:
    """The colour and marker of a figure's series number `place`."""
    return {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}


@contextmanager
def style() -> Iterator[None]:
    """Draw inside this, or under `@style()`. It is also what keeps `$x^2$` from being typeset."""
    with rc_context(_STYLE):
        yield


def fitted(name: object, columns: int = LABEL_COLUMNS, lines: int = 2) -> str:
    """Broken over `lines`, at spaces if that fits. What is still too long loses its middle."""
    text = printable(name)
    if columns_taken(text) <= columns:
        return text
    if len(parts := _broken(text, columns, at_spaces=True)) <= lines:
        return "\n".join(parts)
    kept = min(len(text), columns * lines) // 2
    while len(parts := _broken(text, columns, at_spaces=False)) > lines:
        kept -= 1
        text = f"{text[:kept]}\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"
    return "\n".join(parts)


def _broken(text: str, columns: int, at_spaces: bool) -> list[str]:
    parts = []
    while columns_taken(text[: columns + 1]) > columns:
        end = next(n for n in range(columns, 0, -1) if columns_taken(text[:n]) <= columns)
        end = (at_spaces and text.rfind(" ", 1, end + 1) + 1) or end
        parts.append(text[:end].rstrip())
        text = text[end:]
    return [*parts, text]


def text_width(text: str) -> float:
    """An estimate, since the font is the reader's. Capitals are wider, and so are M and W."""
    return CHARACTER * max(
        columns_taken(line) + sum(0.3 * c.isupper() + 0.45 * (c in "MWmw@%") for c in line)
        for line in text.split("\n")
    )


def panel(
    title: str, x_label: str, y_label: str = "", *, height: float = 1.75, left: float = 0.5,
    keys: Sequence[Key] = (), width: float = WIDTH,
) -> tuple[Figure, Axes]:  # fmt: skip
    """`height` is that of the axes; the title goes above them, and the legend below."""
    heading = fitted(title, int(width / CHARACTER / 1.25), 3)
    keys = [Key(fitted(label, int(width / CHARACTER / 1.35), 1), look) for label, look in keys]
    places = list(_flow(keys, width))
    legend = LINE * (places[-1][1] + 1) + 0.06 if places else 0
    bottom, top = legend + 0.42, 0.14 + LINE * (1 + heading.count("\n"))
    total = bottom + height + top
    figure = Figure((width, total))
    figure.set_label(printable(title))
    axes = figure.add_axes(
        (left / width, bottom / total, 1 - (left + 0.16) / width, height / total)
    )
    inches = figure.dpi_scale_trans
    figure.text(0.03, total - 0.04, heading, transform=inches, va="top", size=9.5, weight="bold")
    axes.set_xlabel(x_label)
    axes.set_ylabel(y_label)
    middle = min(left + (width - left - 0.16) / 2, width - text_width(x_label) / 2)
    axes.xaxis.set_label_coords(middle, bottom - 0.22, inches)
    axes.yaxis.set_label_coords(0.16, bottom + height / 2, inches)
    for (label, look), (x, row) in zip(keys, places, strict=True):
        y = legend - 0.06 - LINE * (row + 0.5)
        sample: Look = look | {"markevery": [1], "transform": inches}
        figure.add_artist(Line2D([x, x + 0.1, x + 0.2], [y] * 3, **sample))
        figure.text(x + 0.25, y - 0.04, label, transform=inches)
    return figure, axes


def _flow(keys: Sequence[Key], width: float) -> Iterator[tuple[float, int]]:
    """Each key's left edge and row."""
    x, row = 0.05, 0
    for key in keys:
        taken = 0.25 + text_width(key.label)
        if x > 0.05 and x + taken > width:
            x, row = 0.05, row + 1
        yield x, row
        x += taken + 0.1


def limits(values: Any, least_span: float = 0) -> tuple[float, float]:
    """The range of the values that are finite, widened to `least_span`."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    more = max(least_span - (high - low), 0) / 2
    return float(low - more), float(high + more)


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


def rules(axes: Axes, which: Literal["x", "y"], values: Any, **look: Any) -> None:
    """Lines right across the axes at these values of x or y, as a single artist."""
    along, across = np.repeat(values, 3), np.tile([0, 1, np.nan], len(values))
    if which == "x":
        axes.add_artist(Line2D(along, across, transform=axes.get_xaxis_transform(), **look))
    else:
        axes.add_artist(Line2D(across, along, transform=axes.get_yaxis_transform(), **look))


def row_panel(
    title: str, x_label: str, rows: Sequence[object], *, row_height: float = 0.2,
    keys: Sequence[Key] = (), width: float = WIDTH,
) -> tuple[Figure, Axes]:  # fmt: skip
    """A panel with named rows, which lie at y = 0, 1, 2 and so on from the top."""
    labels = [fitted(row) for row in rows]
    row_height = max(row_height, 0.32 if any("\n" in label for label in labels) else 0.2)
    left = 0.14 + max(map(text_width, labels))
    figure, axes = panel(
        title, x_label, height=row_height * len(rows), left=left, keys=keys, width=width
    )
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    rules(axes, "y", np.arange(1, len(rows)) - 0.5, color=FAINT, linewidth=0.7, zorder=0)
    return figure, axes
