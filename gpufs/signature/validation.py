"""Applies a signature's classifier, trained on all its samples, to another cohort."""

import numpy as np
import pandas as pd

from gpufs.backend import Device
from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.data import Dataset
from gpufs.data.cohort import Cohort
from gpufs.metrics.estimates import margins
from gpufs.models.model import predict_with_evidence
from gpufs.phrases import listing
from gpufs.study.detail import Tables
from gpufs.study.plan import Plan

LEAST_FOUND = 0.5  # of the signature's features, for it still to be that signature
SHRUNK = 0.1  # a spread this much smaller than in training is that of another scale


def validate(
    device: Device, plan: Plan, data: Dataset, class_names: list[str], features: np.ndarray,
    cohort: Cohort,
) -> tuple[Tables, list[str]]:  # fmt: skip
    """The table of predictions, unless too few features are there; and any warnings."""
    found, warnings = features[cohort.has_feature[features]], []
    if len(found) < len(features):
        absent = listing(data.feature_names[np.setdiff1d(features, found)])
        lacks = f"{cohort.name} lacks {len(features) - len(found)} of the {len(features)} features"
        if len(found) < LEAST_FOUND * len(features):
            return {}, [f"{lacks} of the signature ({absent}), so it was not classified."]
        warnings.append(f"{lacks} ({absent}). It was classified on the others.")
    train, test = data.X[:, found], cohort.columns(found)
    numeric = ~data.categorical[found]
    if _unlike(train[:, numeric], test[:, numeric]):
        warnings.append(
            f"{cohort.name}'s values are on another level or scale than {data.name}'s. "
            "Predictions mean little unless both are normalised alike."
        )

    padding = (0, len(test))
    counts, labels = np.pad(np.ones(len(train)), padding), np.pad(plan.labels, padding)
    order = np.arange(len(found))[None]
    predicted, evidence = predict_with_evidence(
        Table.from_host(device, np.vstack([train, test]), data.categorical[found]),
        Resamples.of_classes(counts[None], labels, plan.n_classes),
        len(train) + np.arange(len(test))[None],
        Subsets.nested(order, np.array([[len(found)]]), np.ones(order.shape)),
        plan.first_model,
    )
    blank = np.isnan(test).all(axis=1)  # nothing is known of such a sample
    table = {"sample": cohort.sample_names, "class": cohort.labels}
    table["predicted"] = np.where(blank, "", np.array(class_names, object)[predicted[0, 0]])
    table["in_training"] = cohort.in_training
    for name, margin in zip(class_names, margins(evidence[0, 0]).T, strict=True):
        table[f"margin for {name}"] = np.where(blank, np.nan, margin)
    return {"validation": pd.DataFrame(table)}, warnings


def _unlike(train: np.ndarray, test: np.ndarray) -> bool:
    """Whether most features have their median off the training range, or a far smaller spread."""
    ours, theirs = pd.DataFrame(train), pd.DataFrame(test)
    off = (theirs.median() < ours.min()) | (theirs.median() > ours.max())
    shrunk = (theirs.std() < SHRUNK * ours.std()) & (len(test) >= 5)
    return bool((off | shrunk).mean() > 0.5)
