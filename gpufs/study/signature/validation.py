"""Applies a signature's classifier, trained on all its samples, to another cohort."""

import numpy as np
import pandas as pd

from gpufs.backend import Device
from gpufs.classify.classifier import predict_with_evidence
from gpufs.data import Dataset
from gpufs.data.cohort import Cohort
from gpufs.data.wording import listing
from gpufs.measures.estimates import margins
from gpufs.resampling import Resamples
from gpufs.study.detail import Tables
from gpufs.study.plan import Plan
from gpufs.subsets import Subsets
from gpufs.table import Table

LEAST_FOUND = 0.5  # of the signature's features, for it still to be that signature
MOST_OUTSIDE = 0.3  # of the cohort's values beyond the training range, before scales look unlike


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
    outside = (test < np.nanmin(train, axis=0)) | (test > np.nanmax(train, axis=0))
    if numeric.any() and outside[:, numeric].mean() > MOST_OUTSIDE + 2 / len(train):
        warnings.append(
            f"{outside[:, numeric].mean():.0%} of {cohort.name}'s values lie outside the range of "
            f"{data.name}'s. Predictions mean little unless both are normalised alike."
        )

    padding = (0, len(test))
    counts, labels = np.pad(np.ones(len(train)), padding), np.pad(plan.labels, padding)
    order = np.arange(len(found))[None]
    predicted, evidence = predict_with_evidence(
        Table.from_host(device, np.vstack([train, test]), data.categorical[found]),
        Resamples.of(counts[None], labels, plan.n_classes),
        len(train) + np.arange(len(test))[None],
        Subsets.nested(order, np.array([[len(found)]]), np.ones(order.shape)),
        plan.first_model,
    )
    blank = np.isnan(test).all(axis=1)  # nothing is known of such a sample
    table = {"sample": cohort.sample_names, "class": cohort.labels}
    table["predicted"] = np.where(blank, "", np.array(class_names, object)[predicted[0, 0]])
    for name, margin in zip(class_names, margins(evidence[0, 0]).T, strict=True):
        table[f"margin for {name}"] = np.where(blank, np.nan, margin)
    return {"validation": pd.DataFrame(table)}, warnings
