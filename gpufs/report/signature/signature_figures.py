"""The figures of a signature's report."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpufs.report import drawing
from gpufs.report.charts import class_dots
from gpufs.report.drawing import INK, NO_LINE, PALETTE, Key, Look, look, style

EXTREME = 2  # standard deviations at which the heat map's colours end


@style()
def heat_map(expression: pd.DataFrame, genes: pd.DataFrame, bands: pd.Series) -> Figure:
    """Each feature standardised, under a strip of the samples' categories in `bands`."""
    codes, classes = bands.cat.codes.sort_values(kind="stable"), bands.cat.categories
    values = expression.pivot(index="sample", columns="feature", values="value")
    values = values.loc[codes.index, genes["feature"]]
    z = (values - values.mean()) / values.std().replace(0, 1)
    keys = [Key(name, look(place) | NO_LINE) for place, name in enumerate(classes)]
    figure, axes = drawing.row_panel(
        f"Values in each sample, by {bands.name}", "Standard deviations from the feature's mean",
        ["", *genes["feature"], ""], keys=keys,
    )  # fmt: skip
    strip, scale_row = 0, len(genes) + 1
    _tiles(axes, z.T, (0, len(codes), scale_row - 0.5, strip + 0.5))
    edges = np.searchsorted(codes, np.arange(len(classes) + 1))
    for place, (start, end) in enumerate(pairwise(edges)):
        band: Look = {"markevery": [1], "markersize": 8, "markeredgecolor": "white"}
        band |= {"linewidth": 3, "solid_capstyle": "butt"}
        axes.plot(np.linspace(start, end, 3), [strip] * 3, **band | look(place))
    axes.vlines(edges[1:-1], strip - 0.5, scale_row - 0.5, color="white", linewidth=1.5)
    # The last row is the key to the colours, with the x axis as its scale.
    shades = np.linspace(-EXTREME, EXTREME, 41)
    _tiles(axes, [shades], (0, len(codes), scale_row + 0.5, scale_row + 0.1))
    ticks = range(-EXTREME, EXTREME + 1)
    axes.set_xticks(np.linspace(0, len(codes), len(ticks)), [f"{tick}" for tick in ticks])
    axes.set(xlim=(0, len(codes)), ylim=(scale_row + 0.5, strip - 0.5))
    return figure


def _tiles(axes: Axes, z: Any, extent: tuple[float, float, float, float]) -> None:
    colours = colormaps["RdBu_r"].with_extremes(bad="#bbbbbb")
    axes.imshow(
        z, colours, vmin=-EXTREME, vmax=EXTREME, aspect="auto", interpolation="none", extent=extent
    )


@style()
def dot_plot(genes: pd.DataFrame, classes: Sequence[str], label: str) -> Figure:
    """The size of each effect. An infinite one lies at the edge."""
    _, largest = drawing.limits([0, *genes["effect_size"]], 1)
    rows = genes.assign(value=genes["effect_size"].fillna(0).clip(upper=largest))
    figure, axes = class_dots("Effect and frequency", label, rows, classes, "halves")
    drawing.scale(axes, "x", (0, largest))
    return figure


@style()
def bars(title: str, x_label: str, counts: Mapping[str, int]) -> Figure:
    figure, axes = drawing.panel(title, x_label, "Folds")
    drawing.scale(axes, "y", (0, max(counts.values())), whole=True)
    axes.bar(range(len(counts)), list(counts.values()), 0.6, color=PALETTE[0])
    step = math.ceil(len(counts) / 10)
    axes.set_xticks(range(0, len(counts), step), list(counts)[::step])
    axes.set_xlim(-1, len(counts))
    return figure


@style()
def null_histogram(real: float, null: np.ndarray) -> Figure:
    line = {"color": INK, "linewidth": 1.6}
    keys = [Key("Shuffled", {"color": PALETTE[5], "marker": "s"} | NO_LINE), Key("Real", line)]
    figure, axes = drawing.panel("The permutation test", "Test statistic", "Shuffles", keys=keys)
    span = drawing.limits([real, *null], 0.1, most=1)
    counts, edges = np.histogram(null, 20, span)
    axes.stairs(counts, edges, fill=True, color=PALETTE[5])
    drawing.scale(axes, "x", span, grid=False)
    drawing.scale(axes, "y", (0, counts.max()), whole=True)
    drawing.rules(axes, "x", [real], **line)
    return figure
