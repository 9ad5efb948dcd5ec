"""The kinds of figure that reports are made of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpufs.report import drawing
from gpufs.report.drawing import DASHED, HOLLOW, NO_LINE, PLAIN, REFERENCE, Key, Look, look, style

COMPANION: Look = PLAIN | HOLLOW
LOG_SPAN = 20  # the least ratio of the largest count to the smallest, for a log scale
Span = tuple[float, float]


class Series(NamedTuple):
    """Values, each with an optional companion to be judged against, which is drawn fainter."""

    label: str
    look: Look
    values: Any
    companion: Any = None
    x: Any = None  # for `curves`


class Level(NamedTuple):
    """A dotted line to compare with. Without a label, it stays out of the legend."""

    value: float
    label: str = ""


@style()
def curves(
    title: str, x_label: str, y_label: str, series: Sequence[Series], *, span: Span | None = None,
    level: Level | None = None, companion: str = "",
) -> Figure:  # fmt: skip
    """Lines against a count, such as k. A series of one value is a point.

    Counts such as 1, 2, 5, 10, 20, 50, which would crowd at the left, get a log scale.
    """
    keys = [Key(s.label, s.look | (NO_LINE if len(s.x) == 1 else {})) for s in series]
    keys += _further_keys(series, level, Key(companion, COMPANION | DASHED))
    figure, axes = drawing.panel(title, x_label, y_label, keys=keys)
    x_span = drawing.limits(np.hstack([s.x for s in series]))
    if _are_multiples(max((s.x for s in series), key=len)):
        drawing.log_scale(axes, x_span)
    else:
        drawing.scale(axes, "x", x_span, whole=True, grid=False)
    drawing.scale(axes, "y", span or _span(series, level))
    if level:
        drawing.rules(axes, "y", [level.value], **REFERENCE)
    for place, one in enumerate(series):
        alone, step = len(one.x) == 1, max(1, len(one.x) // 4)
        marks: Look = one.look | {"markevery": (step * place // len(series), step)}
        if alone:
            marks |= {"markersize": 6.5, "zorder": 3}
        if one.companion is not None:
            faint: Look = marks | HOLLOW | DASHED | ({} if alone else {"markersize": 3.5})
            axes.plot(one.x, one.companion, **faint)
        axes.plot(one.x, one.values, **marks)
    return figure


@style()
def dots(
    title: str, x_label: str, rows: Sequence[object], series: Sequence[Series], *,
    span: Span | None = None, level: Level | None = None, companion: str = "",
) -> Figure:  # fmt: skip
    """One value of each series in each named row. A companion is hollow, and tied to its value."""
    keys = [Key(s.label, s.look | NO_LINE) for s in series if s.label]
    keys += _further_keys(series, level, Key(companion, COMPANION | NO_LINE))
    figure, axes = drawing.row_panel(
        title, x_label, rows, row_height=0.1 + 0.07 * len(series), keys=keys
    )
    drawing.scale(axes, "x", span or _span(series, level))
    if level:
        drawing.rules(axes, "x", [level.value], **REFERENCE)
    for place, one in enumerate(series):
        y = np.arange(len(rows)) + (place + 1) / (len(series) + 1) - 0.5
        if one.companion is not None:
            axes.plot(*segments(one.companion, one.values, y), color=one.look["color"], lw=0.7)
            axes.plot(one.companion, y, **one.look | HOLLOW | NO_LINE)
        axes.plot(one.values, y, **one.look | NO_LINE)
    return figure


def class_dots(
    title: str, x_label: str, rows: pd.DataFrame, classes: Sequence[str], among: str
) -> tuple[Figure, Axes]:
    """For each `feature`, a dot at its `value`: sized by `frequency`, coloured by `higher_in`.

    A class has the same look in every figure. `among` names what the frequency is a share of.
    """
    looks = {name: Key(f"Higher in {name}", look(place)) for place, name in enumerate(classes)}
    looks[""] = Key("No direction", PLAIN | HOLLOW)
    shown = {name: looks[name] for name in looks if name in set(rows["higher_in"])}
    keys = [Key(label, marks | NO_LINE) for label, marks in shown.values()]
    for share, amount in ((1, "all"), (0.25, "a quarter of")):
        marks = PLAIN | NO_LINE | {"markersize": _dot_area(share) ** 0.5}
        keys.append(Key(f"In {amount} the {among}", marks))
    figure, axes = drawing.row_panel(title, x_label, list(rows["feature"]), keys=keys)
    for name, (_, marks) in shown.items():
        places = np.flatnonzero(rows["higher_in"] == name)
        own = rows.iloc[places]
        axes.scatter(
            own["value"], places, _dot_area(own["frequency"]), marker=marks["marker"],
            facecolor=marks.get("markerfacecolor", marks["color"]), edgecolor=marks["color"],
            linewidth=0.8, zorder=3, clip_on=False,
        )  # fmt: skip
    return figure, axes


def _dot_area(frequency: Any) -> Any:
    """In square points. A frequency of zero still shows."""
    return np.maximum(72 * frequency, 3)


def lines_by(rows: pd.DataFrame, key: str, label: Callable[..., str]) -> list[Series]:
    """The `value`, and any `companion`, against `size`, for each value of `key`."""
    values, x = rows["value"].to_numpy(), rows["size"].to_numpy()
    codes, names = pd.factorize(rows[key])
    series = []
    for place, name in enumerate(names):
        own = codes == place
        companion = rows["companion"].to_numpy()[own] if "companion" in rows else None
        series.append(Series(label(name), look(place), values[own], companion, x[own]))
    return series


def segments(start: Any, end: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The x and y that draw a level segment at each y, as one line with gaps."""
    return np.column_stack([start, end, np.full(len(y), np.nan)]).ravel(), np.repeat(y, 3)


def _are_multiples(counts: np.ndarray) -> bool:
    """Whether they span a wide range, and most of them lie in its lowest quarter."""
    return bool(max(counts) >= LOG_SPAN * min(counts) and np.median(counts) < max(counts) / 4)


def _further_keys(series: Sequence[Series], level: Level | None, companion: Key) -> list[Key]:
    keys = [companion] if any(one.companion is not None for one in series) else []
    return keys + ([Key(level.label, REFERENCE)] if level and level.label else [])


def _span(series: Sequence[Series], level: Level | None) -> Span:
    values = [v for one in series for v in (one.values, one.companion) if v is not None]
    return drawing.limits(np.hstack([*values, level.value if level else []]))
