"""Alelyani's figures 8 to 12: bagged accuracy against a box of the bags, each used alone."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpufs.papers.boxes import BOX
from gpufs.papers.claims import CASE
from gpufs.report import drawing, formatting
from gpufs.report.charts import segments
from gpufs.report.drawing import NO_LINE, SOFT, Key, Look
from gpufs.report.study.outline import Outline

BOX_LOOK: Look = {"color": "#c9d1d8", "linewidth": 8, "solid_capstyle": "butt"}
MEDIAN_LOOK: Look = {"color": SOFT, "marker": "|", "markersize": 8} | NO_LINE


@drawing.style()
def box_plot(study: Outline, title: str, rows: pd.DataFrame) -> Figure:
    """For one selector's rows of the table `bagged_accuracy`."""
    boxes = rows.drop_duplicates(CASE)
    names = [f"{row.dataset}, {study.title(str(row.classifier))}" for row in boxes.itertuples()]
    looks = {n: drawing.look(study.bags.index(n)) | NO_LINE for n in sorted(set(rows["bags"]))}
    keys = [Key(formatting.bagged(n).capitalize(), look) for n, look in looks.items()]
    keys.append(Key("Single bags", BOX_LOOK))
    label = f"{study.accuracy_label}, %"
    figure, axes = drawing.row_panel(title, label, names, row_height=0.34, keys=keys)
    values = 100 * rows[["accuracy", "least", "most"]].to_numpy()
    drawing.scale(axes, "x", drawing.limits(values, 5, most=100))
    y, box = np.arange(len(boxes)), 100 * boxes[list(BOX)]
    axes.plot(*segments(box["least"], box["most"], y), color=SOFT, linewidth=0.8)
    axes.plot(*segments(box["lower"], box["upper"], y), **BOX_LOOK)
    axes.plot(box["median"], y, **MEDIAN_LOOK)
    for place, (n, look) in enumerate(looks.items()):
        shift = (place + 1) / (len(looks) + 1) - 0.5
        axes.plot(100 * rows.loc[rows["bags"] == n, "accuracy"], y + shift, **look)
    return figure
