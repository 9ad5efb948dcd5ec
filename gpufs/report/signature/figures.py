"""The figures of a signature's report."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from gpufs.report import drawing
from gpufs.report.charts import NO_LINE
from gpufs.report.drawing import INK, PALETTE, SOFT, Key, look, style

EXTREME = 2  # standard deviations at which the heat map's colours end


@style()
def heat_map(expression: pd.DataFrame, genes: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """Each feature standardised, with the samples by class under a strip of their classes."""
    values = expression.pivot(index="feature", columns="sample", values="value")
    of_sample = expression.groupby("sample", sort=False)["class"].first()
    codes = pd.Series(pd.Index(classes).get_indexer(of_sample), of_sample.index)
    codes = codes.sort_values(kind="stable")
    values = values.loc[genes["feature"], codes.index]
    z = values.sub(values.mean(axis=1), axis=0).div(values.std(axis=1).replace(0, 1), axis=0)
    colours, square = colormaps["RdBu_r"].with_extremes(bad="#bbbbbb"), {"marker": "s"} | NO_LINE
    keys = [Key(name, look(c) | NO_LINE) for c, name in enumerate(classes)]
    ends = {f"{EXTREME} deviations low": 0.0, f"{EXTREME} high": 1.0}
    keys += [Key(label, square | {"color": colours(end)}) for label, end in ends.items()]
    figure, axes = drawing.row_panel(
        "Values in each sample", "Samples, by class", ["", *genes["feature"]], keys=keys
    )
    axes.imshow(
        z, colours, vmin=-EXTREME, vmax=EXTREME, aspect="auto", interpolation="none",
        extent=(0, len(codes), len(genes) + 0.5, 0.5),
    )  # fmt: skip
    edges = np.searchsorted(codes, np.arange(len(classes) + 1))
    for c in range(len(classes)):
        lo, hi = edges[c : c + 2]
        axes.plot([lo, hi], [0, 0], color=look(c)["color"], linewidth=3, solid_capstyle="butt")
        axes.plot([(lo + hi) / 2], [0], markersize=8, markeredgecolor="white", **look(c))
    drawing.rules(axes, "x", edges[1:-1], color="white", linewidth=1.5)
    axes.set(xlim=(0, len(codes)), ylim=(len(genes) + 0.5, -0.5), xticks=[])
    return figure


@style()
def dot_plot(genes: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """The size of each effect, coloured by its direction and sized by selection frequency."""
    looks = {name: look(c) for c, name in enumerate(classes)} | {"": {"color": SOFT, "marker": "o"}}
    used = [name for name in looks if name in set(genes["higher_in"])]
    keys = [Key(f"Higher in {n}" if n else "No direction", looks[n] | NO_LINE) for n in used]
    for share in (0.25, 1):
        size = {"color": SOFT, "marker": "o", "markersize": _diameter(share)}
        keys.append(Key(f"In {share:.0%} of halves", size | NO_LINE))
    figure, axes = drawing.row_panel(
        "Effect and frequency", "Standard deviations", list(genes["feature"]), keys=keys
    )
    span = drawing.limits([0, *genes["effect_size"]], 1)
    drawing.scale(axes, "x", (0, span[1]))
    effects = genes["effect_size"].fillna(0).clip(upper=span[1])
    for name in used:
        own = np.flatnonzero(genes["higher_in"] == name)
        areas = _diameter(genes["frequency"].to_numpy()[own]) ** 2
        axes.scatter(effects.iloc[own], own, areas, linewidths=0, **looks[name])
    return figure


def _diameter(frequency: float | np.ndarray) -> np.ndarray:
    return np.sqrt(8 + 82 * np.asarray(frequency))


@style()
def bars(title: str, x_label: str, counts: Mapping[str, int]) -> Figure:
    figure, axes = drawing.panel(title, x_label, "Folds")
    drawing.scale(axes, "y", (0, max(counts.values())), whole=True)
    axes.bar(range(len(counts)), list(counts.values()), 0.6, color=PALETTE[0])
    step = -(-len(counts) // 10)
    axes.set_xticks(range(0, len(counts), step), list(counts)[::step])
    axes.set_xlim(-1, len(counts))
    return figure


@style()
def null_histogram(real: float, null: np.ndarray) -> Figure:
    line = {"color": INK, "linewidth": 1.6}
    keys = [Key("Shuffled", {"color": PALETTE[5], "marker": "s"} | NO_LINE), Key("Real", line)]
    figure, axes = drawing.panel("The permutation test", "Test statistic", "Shuffles", keys=keys)
    span = drawing.limits([real, *null], 0.1)
    counts, edges = np.histogram(null, 20, span)
    axes.stairs(counts, edges, fill=True, color=PALETTE[5])
    drawing.scale(axes, "x", span, grid=False)
    drawing.scale(axes, "y", (0, counts.max()), whole=True)
    drawing.rules(axes, "x", [real], **line)
    return figure
