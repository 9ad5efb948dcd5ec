"""The sections on how well a signature predicts: out of fold, beside covariates, and elsewhere."""

from collections.abc import Sequence

import pandas as pd

from gpufs.report import formatting
from gpufs.report.measures import MEANINGS, Measure
from gpufs.report.page import Gallery, Listing, Plot, Section
from gpufs.report.signature import prediction_figures as figures
from gpufs.report.signature.signature_text import gain_of
from gpufs.runs.tables import Tables
from gpufs.signature.answer import Summary
from gpufs.signature.risk_groups import OUT_OF_FOLD, VALIDATION
from gpufs.signature.validation_summary import scored_rows
from gpufs.study.description import Description

ON_BALANCED = (
    "Balanced accuracy is the mean of the classes' own accuracies, so a large class can't carry it."
)
ON_RISK_GROUPS = (
    "The groups are equal shares of each fold's samples, by predicted risk. Hazard ratios are "
    "against the lowest group. Out of fold, their intervals are somewhat too narrow and a log-rank "
    "test is not valid, since the folds share training samples: the verdict's p is the test."
)


def accuracy_section(tables: Tables, summary: Summary) -> Section:
    content: Sequence[Gallery | Listing]
    notes = [
        f"{MEANINGS.get(summary.metric, ON_BALANCED)} It estimates what the whole procedure "
        "achieves on new samples like these.",
        "The interval is approximate, and wide on purpose. It counts patients, not samples.",
    ]
    if summary.classes:
        title = "Samples, as a mean over the repeats"
        content = [_confusion(summary.confusion_matrix, summary.classes, title)]
        done, saved = "classified", "every call, with its scores"
    else:
        first_repeat = tables.predictions[tables.predictions["repeat"] == 1]
        content = _predictions(tables, OUT_OF_FOLD, first_repeat)
        done, saved = "predicted", "every repeat; the figure shows the first"
        if summary.added_value:
            saved += ". The predictions are those of the features and the covariates together"
        notes += [ON_RISK_GROUPS] * (tables.risk_groups is not None)
    return Section(
        "accuracy",
        "Accuracy",
        f"Each sample was {done} by a model that had not seen it, with the selector, the size "
        f"and the features all chosen without it. predictions.csv has {saved}.",
        content,
        help=notes,
    )


def added_value_section(summary: Summary, data: Description) -> list[Section]:
    added, measure = summary.added_value, Measure(summary.metric)
    if added is None:
        return []
    scores = {"Covariates alone": added.covariates, "Features alone": added.features}
    scores["Both"] = added.both
    cells = pd.DataFrame(
        {"Model": list(scores), measure.title: map(measure.worded, scores.values())}
    )
    figure = figures.nested_scores(measure, scores, data.chance[summary.metric])
    return [
        Section(
            "added",
            "Added value",
            f"Three nested scores on the same folds. Beside {formatting.joined(data.covariates)}, "
            f"the features gain {gain_of(added, measure)}.",
            [Gallery([Plot(("added_value",), figure)]), Listing(cells)],
            help=[
                "Features alone are not adjusted, so they score well if they only echo a "
                "covariate. For both, a second small model weighs the covariates against what the "
                "adjusted features say of each training sample while it is held out.",
                "The verdict's p tests whether the features add anything. The interval says how "
                "much. It is wide on purpose, and can include 0 when p is small.",
            ],
        )
    ]


def validation_section(tables: Tables, summary: Summary) -> Section:
    found, table = summary.validation, tables.validation
    assert found is not None
    cells = table.filter(["sample", "class", "target", "time", "event", "predicted"])
    numbers = cells.select_dtypes("number").map(lambda value: f"{value:.4g}".replace("nan", ""))
    cells = cells.assign(**numbers).rename(columns=str.capitalize)
    content: list[Gallery | Listing] = []
    if found.confusion_matrix:
        content.append(_confusion(found.confusion_matrix, summary.classes, "Samples"))
    elif found.n_labelled:
        content += _predictions(tables, VALIDATION, scored_rows(table, []))
    content.append(Listing(cells, "Each sample", folded=True, labels=3 if summary.classes else 1))
    applied = "applied as it is to the other cohort."
    if found.aligned:
        applied += " That came on another scale, so it was first aligned, without its labels."
    return Section(
        "validation",
        "Validation",
        f"The model was fitted on all the samples, and {applied}",
        content,
        help=["The interval takes the cohort's samples to be independent of each other."],
    )


def _confusion(matrix: Sequence[Sequence[float]], classes: list[str], title: str) -> Listing:
    cells = pd.DataFrame(matrix, columns=[f"Called {name}" for name in classes])
    cells = cells.map(formatting.size)
    cells.insert(0, "True class", classes)
    return Listing(cells, title)


def _predictions(tables: Tables, cohort: str, samples: pd.DataFrame) -> list[Gallery | Listing]:
    if "target" in samples:
        figure = figures.predicted_against_observed(f"Predictions, {cohort}", samples)
        return [Gallery([Plot(("predictions", cohort), figure)])]
    groups, curves = (
        table[table["cohort"] == cohort] for table in (tables.risk_groups, tables.survival_curves)
    )
    figure = figures.survival_curves(f"Risk groups, {cohort}", curves)
    return [Gallery([Plot(("survival", cohort), figure)]), _risk_groups(groups)]


def _risk_groups(groups: pd.DataFrame) -> Listing:
    ratios = groups[["hazard_ratio", "interval_low", "interval_high"]].map(formatting.number)
    worded = [f"{ratio} ({low} to {high})" for ratio, low, high in ratios.to_numpy()]
    cells = {
        "Group": groups["group"].str.capitalize(),
        "Samples": groups["n_samples"].map(str),
        "Events": groups["n_events"].map(str),
        "Median time": [
            f"{time:.4g}".replace("nan", "not reached") for time in groups["median_time"]
        ],
        "Hazard ratio (95% interval)": ["1", *worded[1:]],
    }
    p = groups["log_rank_p"].iloc[0]
    return Listing(pd.DataFrame(cells), "Risk groups" + f": log-rank p = {p:.2g}" * pd.notna(p))
