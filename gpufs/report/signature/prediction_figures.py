"""The figures of a signature of a numeric target or of a time to an event, and of added value."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpufs.report import drawing
from gpufs.report.charts import Level, Series, dots
from gpufs.report.drawing import NO_LINE, PALETTE, REFERENCE, Key, Look, look, style
from gpufs.report.measures import Measure

RISK_COLOURS = {"low risk": PALETTE[0], "medium risk": PALETTE[4], "high risk": PALETTE[1]}
ROW = 0.1  # of the numbers at risk, on the scale of survival


@style()
def predicted_against_observed(title: str, samples: pd.DataFrame) -> Figure:
    keys = [Key("Perfect prediction", REFERENCE)]
    figure, axes = drawing.panel(title, "Observed", "Predicted", height=2.8, left=0.6, keys=keys)
    span = drawing.limits([samples["target"], samples["predicted"]])
    drawing.scale(axes, "x", span)
    drawing.scale(axes, "y", span)
    axes.plot(span, span, **REFERENCE)
    marks: Look = look(0) | NO_LINE | {"markersize": 3.5, "alpha": 0.6, "markeredgewidth": 0}
    axes.plot(samples["target"], samples["predicted"], **marks)
    return figure


@style()
def survival_curves(title: str, curves: pd.DataFrame) -> Figure:
    """A tick marks each censored time. The numbers at risk stand in rows under the curves."""
    groups = list(curves.groupby("group", sort=False))
    keys = [Key(name.capitalize(), {"color": RISK_COLOURS[name]}) for name, _ in groups]
    figure, axes = drawing.panel(title, "Time", "Share without the event", height=2.6, keys=keys)
    drawing.scale(axes, "x", (0, curves["time"].max()), grid=False)
    drawing.scale(axes, "y", (0, 1))
    axes.set_ylim(-ROW * (len(groups) + 1.8), 1.04)
    axes.text(axes.get_xlim()[0], -1.2 * ROW, "At risk", va="center")
    for place, (name, own) in enumerate(groups):
        colour, times, at_risk = RISK_COLOURS[name], own["time"], own["at_risk"].to_numpy()
        axes.step([0, *times], [1, *own["survival"]], where="post", color=colour)
        is_censored = at_risk - own["n_events"] > np.append(at_risk[1:], 0)
        ticks: Look = {"color": colour, "marker": "|", "markeredgewidth": 0.7} | NO_LINE
        axes.plot(times[is_censored], own["survival"][is_censored], **ticks)
        for time in axes.get_xticks():
            count = np.append(at_risk, 0)[np.searchsorted(times, time)]
            row = -ROW * (place + 2.2)
            axes.text(time, row, str(count), color=colour, ha="center", va="center")
    return figure


def nested_scores(measure: Measure, scores: Mapping[str, float], chance: float) -> Figure:
    values = measure.factor * np.array(list(scores.values()))
    series = [Series("", look(0), values)]
    level = Level(measure.factor * chance, "Chance")
    span = measure.span([*values, level.value])
    return dots("Added value", measure.label(), list(scores), series, span=span, level=level)
