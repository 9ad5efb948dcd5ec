"""A signature's outcome as tables: its genes, its predictions and its figures of merit."""

import numpy as np
import pandas as pd

from gpufs.data import Dataset
from gpufs.metrics.estimates import accuracy_interval, auc, margins, q_values
from gpufs.signature.fitting import nested_accuracy
from gpufs.study.cross_validation import Outcome
from gpufs.study.detail import Tables
from gpufs.study.plan import Plan

FEWEST_LABELLINGS = 20  # with fewer, no p can be as low as 0.05
MOST_LABELLINGS = 10**15  # as many as are worth counting


def signature_tables(plan: Plan, data: Dataset, class_names: list[str], found: Outcome) -> Tables:
    n_labellings = min(plan.exchanges.count(), MOST_LABELLINGS)
    testable = n_labellings >= FEWEST_LABELLINGS and plan.settings.permutations > 0
    names, features = np.array(class_names, object), found["features"]
    p_values = found["p_values"] if testable else np.full(len(features), np.nan)
    genes = pd.DataFrame(
        {
            "feature": data.feature_names[features],
            "rank": np.arange(1, len(features) + 1),
            "frequency": found["frequency"],
            **_effects(data.X[:, features], data.categorical[features], plan.labels, names),
            "q_value": q_values(p_values, plan.n_features) if testable else p_values,
            "p_value": p_values,
            "kruskal_wallis": found["statistic"],
            "score": found["scores"].astype(np.float32),
            "index": features,
        }
    )
    sample, gene = np.indices((len(data.X), len(features))).reshape(2, -1)
    values = {"feature": data.feature_names[features][gene], "sample": data.sample_names[sample]}
    values |= {"class": names[plan.labels[sample]], "value": data.X[:, features].ravel()}
    return {
        "signature": genes,
        "answer": pd.DataFrame([_answer(plan, found) | {"n_labellings": n_labellings}]),
        "predictions": _predictions(plan, data, names, found),
        "expression": pd.DataFrame(values),
    }


def _effects(
    X: np.ndarray, categorical: np.ndarray, labels: np.ndarray, names: np.ndarray
) -> dict[str, np.ndarray]:
    """Between the classes with the highest and the lowest mean. A category has no direction."""
    classes = pd.DataFrame(np.where(categorical, np.nan, X)).groupby(labels)
    means, counts = classes.mean(), classes.count()
    variance = (classes.var().fillna(0) * (counts - 1)).sum() / (counts.sum() - (counts > 0).sum())
    difference = means.max() - means.min()
    differs = (difference > 0).to_numpy()
    return {
        "higher_in": np.where(differs, names[means.fillna(-np.inf).to_numpy().argmax(axis=0)], ""),
        "lower_in": np.where(differs, names[means.fillna(np.inf).to_numpy().argmin(axis=0)], ""),
        "difference": difference.to_numpy(),
        "effect_size": (difference / variance**0.5).to_numpy(),
    }


def _answer(plan: Plan, found: Outcome) -> dict[str, object]:
    variant, labels = plan.variants[plan.locate(int(found["cell"]))[0]], plan.labels
    truth, accuracy = labels[found["tested_row"]], nested_accuracy(plan, found)
    low, high = accuracy_interval(accuracy, plan.units.holds.sum(axis=0))
    return {
        "dataset": plan.name,
        "selector": variant.selector,
        "bags": variant.bags,
        "k": len(found["features"]),
        "balanced_accuracy": accuracy,
        "interval_low": low,
        "interval_high": high,
        "baseline": float(found["baseline"]),
        "auc": auc(margins(found["evidence"]), truth, found["tested_fold"]),
        "stability": found["overlaps"][0].mean(),
        "stability_null": found["overlaps"][1].mean(),
    }


def _predictions(plan: Plan, data: Dataset, names: np.ndarray, found: Outcome) -> pd.DataFrame:
    """Every sample's out-of-fold prediction in each repeat, with what that fold chose."""
    rows, fold = found["tested_row"], found["tested_fold"]
    variants = [plan.variants[plan.locate(cell)[0]] for cell in found["outer_cell"]]
    table = pd.DataFrame(
        {
            "sample": data.sample_names[rows],
            "class": names[plan.labels[rows]],
            "predicted": names[found["predicted"]],
            "repeat": fold // plan.n_folds + 1,
            "fold": fold % plan.n_folds + 1,
            "selector": np.array([variant.selector for variant in variants], object)[fold],
            "bags": np.array([variant.bags for variant in variants])[fold],
            "k": found["outer_size"][fold],
        }
    )
    return table.iloc[np.lexsort((rows, fold // plan.n_folds))].reset_index(drop=True)
