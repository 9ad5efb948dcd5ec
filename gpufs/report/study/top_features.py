"""The section on the features that were selected most often."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpufs.report import drawing, formatting
from gpufs.report.charts import class_dots, segments
from gpufs.report.drawing import SOFT
from gpufs.report.measures import sides_of
from gpufs.report.page import Listing, Plot, Section, first_open
from gpufs.report.study.outline import Outline


def features_section(study: Outline) -> Section:
    plots = [
        Plot(("features", name), _ranks(name, top, sides_of(study.datasets[name])))
        for name, top in study.top_features.items()
    ]
    cells = pd.concat([_frequencies(study, name) for name in study.datasets])
    title = "How often each selector chose them"
    table = Listing(cells, title, folded=True, labels=3, grouped=True)
    largest = max((k for sizes in study.sizes.values() for k in sizes), default=None)
    return Section(
        "features",
        "Features",
        "The features that are in the most lists, over all folds and selectors, with "
        f"{formatting.bagged(study.bags[0])}"
        + (f" and at the largest k ({largest})." if largest else ".")
        + " A dot lies at the median rank, and its area shows the share of the lists.",
        [*first_open(plots), table],
        help=[
            "Rank 1 is a list's best feature. The bar runs from the 10th to the 90th percentile of "
            "the rank, over the lists that hold the feature. The colour says where the feature is "
            "highest; a categorical feature has none, and is hollow.",
            "Being selected often is not a test of significance. Folds share most of their rows, "
            "so even on noise some features are in every list. features.csv has all of them.",
        ],
    )


@drawing.style()
def _ranks(dataset: str, top: pd.DataFrame, classes: list[str]) -> Figure:
    rows = top.assign(value=top["median"])
    figure, axes = class_dots(dataset, "Rank in the list", rows, classes, "lists")
    drawing.scale(axes, "x", (1, max(2, top["high"].max())), whole=True)
    axes.plot(*segments(top["low"], top["high"], np.arange(len(top))), color=SOFT, linewidth=0.8)
    return figure


def _frequencies(study: Outline, dataset: str) -> pd.DataFrame:
    top, features = study.top_features[dataset], study.tables.features
    own = features[features["index"].isin(top["index"]) & (features["bags"] == study.bags[0])]
    shares = own[own["dataset"] == dataset].pivot(
        index="index", columns="selector", values="frequency"
    )
    shares = shares.reindex(index=top["index"], columns=study.selectors).fillna(0)
    worded = shares.map(formatting.percent, digits=0).rename(columns=study.title)
    names = pd.DataFrame({"Set": dataset, "Feature": top["feature"], "Higher in": top["higher_in"]})
    return pd.concat([names, worded.reset_index(drop=True)], axis=1)
