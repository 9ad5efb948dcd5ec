"""The section on the features that were selected most often."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpufs.report import drawing, words
from gpufs.report.charts import NO_LINE, segments
from gpufs.report.drawing import SOFT, Key
from gpufs.report.page import Gallery, Listing, Plot, Section, first_open
from gpufs.report.study.outline import Outline

LARGEST_DOT = 8.5  # points across, for a feature that is in every list


def features_section(study: Outline) -> Section:
    content: list[Gallery | Listing] = []
    content += first_open(
        [
            Plot(("features", name), _ranks(name, top, list(study.datasets[name]["classes"])))
            for name, top in study.top_features.items()
        ]
    )
    table = pd.concat([_frequencies(study, name) for name in study.datasets])
    content.append(Listing(table, "How often each selector chose them", True, 3, grouped=True))
    largest = max((k for sizes in study.sizes.values() for k in sizes), default=None)
    return Section(
        "features",
        "Features",
        "The features that are in the most lists, over all folds and selectors, with "
        f"{words.bagged(study.bags[0])}"
        + (f" and at the largest k ({largest})." if largest else ".")
        + " A dot lies at the median rank, and its area shows the share of the lists.",
        content,
        help=[
            "Rank 1 is a list's best feature. The bar runs from the 10th to the 90th percentile of "
            "the rank, over the lists that hold the feature. The colour names the class with the "
            "highest mean; a categorical feature has none, and is hollow.",
            "Being selected often is not a test of significance. Folds share most of their rows, "
            "so even on noise some features are in every list. features.csv has all of them.",
        ],
    )


@drawing.style()
def _ranks(dataset: str, top: pd.DataFrame, classes: list[str]) -> Figure:
    shown = [name for name in classes if name in set(top["higher_in"])]
    looks = {name: drawing.look(place) | NO_LINE for place, name in enumerate(shown)}
    plain = {"color": SOFT, "marker": "o"} | NO_LINE
    keys = [Key(f"Higher in {name}", look) for name, look in looks.items()]
    keys += [
        Key(label, plain | {"markersize": LARGEST_DOT * share**0.5})
        for label, share in (("In every list", 1), ("In a quarter", 0.25))
    ]
    figure, axes = drawing.row_panel(dataset, "Rank in the list", list(top["feature"]), keys=keys)
    drawing.scale(axes, "x", (1, max(2, top["high"].max())), whole=True)
    axes.plot(*segments(top["low"], top["high"], np.arange(len(top))), color=SOFT, linewidth=0.8)
    for name, rows in top.groupby("higher_in"):
        look = looks.get(str(name), plain)
        axes.scatter(
            rows["median"], rows.index, s=LARGEST_DOT**2 * rows["frequency"], marker=look["marker"],
            facecolor=look["color"] if name in looks else "white", edgecolor=look["color"],
            linewidth=0.8, zorder=3, clip_on=False,
        )  # fmt: skip
    return figure


def _frequencies(study: Outline, dataset: str) -> pd.DataFrame:
    top, features = study.top_features[dataset], study.tables["features"]
    own = features[features["index"].isin(top["index"]) & (features["bags"] == study.bags[0])]
    shares = own[own["dataset"] == dataset].pivot(
        index="index", columns="selector", values="frequency"
    )
    shares = shares.reindex(index=top["index"], columns=study.selectors).fillna(0)
    worded = shares.map(words.percent, digits=0).rename(columns=study.title)
    names = pd.DataFrame({"Set": dataset, "Feature": top["feature"], "Higher in": top["higher_in"]})
    return pd.concat([names, worded.reset_index(drop=True)], axis=1)
