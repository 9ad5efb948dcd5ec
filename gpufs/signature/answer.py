"""The answer that `summary.json` holds, once a signature's permutations are all there."""

from typing import Any

import numpy as np
import pandas as pd

from gpufs.metrics.estimates import accuracy_interval, auc
from gpufs.runs.record import Record
from gpufs.signature import verdict
from gpufs.signature.listing import FEWEST_LABELLINGS
from gpufs.study.detail import Tables

TIE = 1e-12


def conclude_signature(tables: Tables, record: Record) -> Tables:
    """Add the permutation test to the `answer` table, and the summary to the record."""
    [answer], classes = tables["answer"].to_dict("records"), list(record["datasets"][0]["classes"])
    best = _statistics(tables["repeats"])
    testable = len(best) > 1 and answer["n_labellings"] >= FEWEST_LABELLINGS
    answer["p_value"] = float(np.mean(best >= best[0] - TIE)) if testable else np.nan
    predictions = tables["predictions"]
    sizes = predictions.groupby(["repeat", "fold"])["k"].first().value_counts().sort_index()
    summary: dict[str, Any] = {key: _or_none(value) for key, value in answer.items()}
    confusion = _confusion(predictions, classes) / predictions["repeat"].max()
    validation = _validation(tables["validation"], classes) if "validation" in tables else {}
    summary |= {
        "interval": [summary.pop("interval_low"), summary.pop("interval_high")],
        "features": list(tables["signature"]["feature"]),
        "k_by_fold": {str(k): int(n) for k, n in sizes.items()},
        "classes": classes,
        "confusion_matrix": confusion.tolist(),
        "near_duplicates": record["datasets"][0]["near_duplicates"],
        "validation": validation or None,
    }
    summary["verdict"] = verdict.verdict(summary, record)
    summary["methods"], summary["citations"] = verdict.methods(summary, record)
    record["summary"] = summary
    answer["validation_balanced_accuracy"] = validation.get("balanced_accuracy", np.nan)
    return {"answer": pd.DataFrame([answer])}


def best_scores(repeats: pd.DataFrame) -> np.ndarray:
    """The best candidate's score in one cross-validation: on the real labels, then each shuffle."""
    return _scores(repeats).max().to_numpy()


def _statistics(repeats: pd.DataFrame) -> np.ndarray:
    """With few samples, shuffles too reach a perfect score. The candidates' mean parts those."""
    best = best_scores(repeats)
    return np.where(best >= 1 - TIE, 1 + _scores(repeats).mean().to_numpy(), best)


def _scores(repeats: pd.DataFrame) -> Any:
    first = repeats[(repeats["repeat"] == 1) & (repeats["bag"] == 0)]
    return first.groupby("permutation")["balanced_accuracy"]


def _confusion(table: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """The true classes are the rows."""
    counts = pd.crosstab(table["class"], table["predicted"])
    return counts.reindex(index=classes, columns=classes, fill_value=0).to_numpy()


def _validation(table: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"n_samples": int((table["predicted"] != "").sum())}
    found["n_in_training"] = int(table["in_training"].sum())
    known = table[table["class"].isin(classes) & (table["predicted"] != "") & ~table["in_training"]]
    if known.empty:
        return found
    confusion, labels = _confusion(known, classes), pd.Index(classes).get_indexer(known["class"])
    sizes = confusion.sum(axis=1)
    balanced = float(np.mean(np.diag(confusion)[sizes > 0] / sizes[sizes > 0]))
    interval = accuracy_interval(balanced, 2 * sizes[sizes > 0])  # no folds to allow for
    scores = known[[f"margin for {name}" for name in classes]].to_numpy()
    return found | {
        "n_labelled": len(known),
        "accuracy": float(np.trace(confusion) / len(known)),
        "balanced_accuracy": balanced,
        "interval": list(interval),
        "auc": _or_none(auc(scores, labels, np.zeros_like(labels))),
        "confusion_matrix": confusion.tolist(),
    }


def _or_none(value: Any) -> Any:
    return None if pd.isna(value) else value
