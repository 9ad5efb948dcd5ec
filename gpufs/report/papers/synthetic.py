"""Aldehim and Wang, section 5: figures 11 to 15."""

from collections.abc import Iterator

import pandas as pd

from gpufs.papers import claims
from gpufs.report.charts import Level
from gpufs.report.formatting import GAP, OPTIMISTIC, number, percent, points
from gpufs.report.page import Finding, Gallery, Listing, Plot, Section
from gpufs.report.papers import Additions, comparison
from gpufs.report.papers.across_sets import (
    accuracy_plots,
    across_sets,
    ati_plot,
    scores_of,
)
from gpufs.report.study.outline import Outline


def additions(study: Outline) -> Additions:
    with_nb = study.has_gap and "nb" in study.classifiers
    scores = scores_of(study, "nb").groupby("dataset").mean(numeric_only=True) if with_nb else None
    content: list[Gallery | Listing] = [
        comparison(_stated(study, scores)),
        _by_set(study, scores),
        Gallery([*_truth_plots(study), ati_plot(study, 13)], "Similarity and stability"),
    ]
    if with_nb:
        content.append(Gallery(accuracy_plots(study, "nb", 14), "Accuracy"))
    section = Section(
        "paper",
        "Beside the paper",
        "The figures of Aldehim and Wang's section 5, redrawn. The paper states no mean or spread "
        f"for its features: here they are {study.settings.mean:g} and "
        f"{study.settings.spread:g}. Tables give means over the filters.",
        content,
        help=[
            "IATI is the Jaccard overlap between a list and the ten features that the class really "
            "depends on. Their weights rise from 0.01 to 0.19, and the weakest are hard to find.",
            "Each set is one random draw, and the paper's draws can't be repeated, so expect the "
            "pattern to agree, not the digits. Sets of 100 samples vary a lot with the seed.",
        ],
    )
    return Additions(_findings(study, scores), [section], [claims.ALDEHIM_AND_WANG])


def _stated(study: Outline, scores: pd.DataFrame | None) -> Iterator[tuple[str, str, str]]:
    for name, stated in claims.SYNTHETIC_IATI.items():
        if name in study.datasets:
            ours = number(study.means["iati_truth_part"][name])
            yield f"IATI with the true features under PART, {name}", number(stated), ours
    if scores is None:
        return
    for name, stated in claims.SYNTHETIC_GAP.items():
        if name in study.datasets:
            yield f"{GAP}: {name}", points(stated), points(scores["gap"][name])
    for name, stated in claims.SYNTHETIC_ALL.items():
        if name in study.datasets:
            ours = percent(scores["optimistic"][name], 2)
            yield f"Accuracy under {OPTIMISTIC}, {name}", percent(stated, 2), ours
    yield "Most accurate set under PART", claims.SYNTHETIC_BEST, str(scores["accuracy"].idxmax())
    yield "Least accurate set under PART", claims.SYNTHETIC_WORST, str(scores["accuracy"].idxmin())


def _by_set(study: Outline, scores: pd.DataFrame | None) -> Listing:
    columns = {
        "Set": list(study.datasets),
        "Samples": [described.n_samples for described in study.datasets.values()],
        "Features": [described.n_features for described in study.datasets.values()],
        "IATI, PART": list(study.means["iati_truth_part"].map(number)),
        f"IATI, {OPTIMISTIC}": list(study.means["iati_truth_all"].map(number)),
    }
    if scores is not None:
        columns[GAP] = [points(scores["gap"][name]) for name in study.datasets]
    return Listing(pd.DataFrame(columns), "Each set")


def _truth_plots(study: Outline) -> Iterator[Plot]:
    rows = study.summary
    part, whole = rows["iati_truth_part"], rows["iati_truth_all"]
    if part.isna().all():
        return
    yield across_sets(
        study, ("figure", 11, "iati"), "Figure 11. Overlap with the true features",
        "IATI under PART", rows, part, whole, companion=OPTIMISTIC, span=(0, 1),
    )  # fmt: skip
    yield across_sets(
        study, ("figure", 12, "iati_gap"), "Figure 12. The gap in that overlap",
        f"IATI, {OPTIMISTIC} minus PART", rows, whole - part, level=Level(0),
    )  # fmt: skip


def _findings(study: Outline, scores: pd.DataFrame | None) -> list[Finding]:
    sentences = []
    if len(found := study.means["iati_truth_part"].dropna()):
        sentences.append(
            f"The lists overlap the true features by {number(found.max())} at most "
            f"({found.idxmax()}) and {number(found.min())} at least ({found.idxmin()})."
        )
    if scores is not None:
        sentences += [
            f"On {name}, {OPTIMISTIC} minus PART is {points(scores['gap'][name])} points here, "
            f"and {points(stated)} in the paper."
            for name, stated in claims.SYNTHETIC_GAP.items()
            if name in study.datasets
        ]
    return [Finding("The paper", " ".join(sentences), "paper")] if sentences else []
