"""The scores of a validation cohort, from its table of calls."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufs.core.outcome import Classes, Numbers, Outcome, Survival
from gpufs.metrics import criterion_of, metrics_of
from gpufs.metrics.classification import AUC, Accuracy, BalancedAccuracy, Brier, confusion_matrix
from gpufs.metrics.metric import Predictions
from gpufs.phrases import counted, shown

OBSERVED = ("class", "target", "time", "event")  # the columns that may hold the outcome


@dataclass(frozen=True)
class ValidationSummary:
    """Without labelled samples, it has no scores."""

    n_samples: int
    n_in_training: int
    n_labelled: int | None = None
    score: float | None = None  # by the signature's metric, which the interval is of too
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    r2: float | None = None
    rmse: float | None = None
    concordance: float | None = None
    uno_concordance: float | None = None
    interval: list[float] | None = None
    auc: float | None = None
    brier: float | None = None
    confusion_matrix: list[list[int]] | None = None
    aligned: bool = False
    caution: str = ""  # why the cohort validates nothing, if so

    @classmethod
    def of(cls, table: pd.DataFrame, classes: list[str], ranks: bool) -> "ValidationSummary":
        """`classes` is empty for other outcomes. `ranks`: whether there are decision values."""
        known = scored_rows(table, classes)
        summary = cls(
            n_samples=int(_is_called(table).sum()),
            n_in_training=int(table["in_training"].sum()),
            aligned=bool(np.any(table.get("aligned", False))),
            caution=_caution(table, known),
        )
        if known.empty:
            return summary
        summary = replace(summary, n_labelled=len(known))
        return summary._of_classes(known, classes, ranks) if classes else summary._of_values(known)

    def _of_classes(
        self, known: pd.DataFrame, classes: list[str], ranks: bool
    ) -> "ValidationSummary":
        codes = pd.Index(classes).get_indexer
        outcome = Classes(codes(known["class"]), tuple(classes))
        predictions = Predictions.of_one_model(
            outcome,
            codes(known["predicted"]),
            _decisions(known[[f"margin for {name}" for name in classes]].to_numpy()),
            known[[f"probability of {name}" for name in classes]].to_numpy(),
        )
        balanced = BalancedAccuracy().score_of(predictions)
        auc = AUC().score_of(predictions) if ranks else np.nan
        return replace(
            self,
            score=balanced,
            accuracy=Accuracy().score_of(predictions),
            balanced_accuracy=balanced,
            interval=list(BalancedAccuracy().interval(balanced, outcome.stratum_sizes)),
            auc=None if np.isnan(auc) else auc,
            brier=Brier().score_of(predictions),
            confusion_matrix=confusion_matrix(predictions).tolist(),
        )

    def _of_values(self, known: pd.DataFrame) -> "ValidationSummary":
        outcome = _outcome(known)
        predictions = Predictions.of_one_model(outcome, known["predicted"].to_numpy())
        scores: dict[str, Any] = {
            own.name: own.score_of(predictions) for own in metrics_of(outcome)
        }
        if not np.isfinite(scores[outcome.criterion]):
            reason = "Its outcomes are too alike for any order to be right or wrong"
            caution = f"The validation cohort was not scored. {reason}."
            return replace(self, n_labelled=None, caution=caution)
        interval = list(criterion_of(outcome).interval_of(predictions))
        return replace(self, score=scores[outcome.criterion], interval=interval, **scores)

    @property
    def methods(self) -> str:
        """Its part of the methods paragraph."""
        text = "For validation, only features that the other cohort has too were candidates."
        if self.aligned:
            text += (
                " That cohort was on another scale, and was aligned without its labels: each "
                "feature was given the mean and variance that the training samples have at the "
                "cohort's class mix, which was estimated from its values."
            )
        if self.n_in_training:
            text += (
                f" Its {counted(self.n_in_training, 'sample')} known from training went unscored."
            )
        return text

    def as_json(self) -> dict[str, Any]:
        """Without the scores that it lacks."""
        kept = ["auc"] * bool(self.confusion_matrix)
        return {key: own for key, own in asdict(self).items() if own is not None or key in kept}


def scored_rows(table: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """The new samples that got a call, and whose outcome is known."""
    is_known = table["class"].isin(classes) if classes else _has_outcome(table)
    return table[is_known & _is_called(table) & ~table["in_training"]]


def _is_called(table: pd.DataFrame) -> pd.Series:
    return table["predicted"].notna() & (table["predicted"] != "")


def _has_outcome(table: pd.DataFrame) -> pd.Series:
    observed = table.filter(OBSERVED)
    return (observed.notna() & (observed != "")).all(axis=1)


def _outcome(known: pd.DataFrame) -> Outcome:
    if "target" in known:
        return Numbers.of(known["target"])
    return Survival.of(known["time"], known["event"])


def _caution(table: pd.DataFrame, scored: pd.DataFrame) -> str:
    sentences = []
    if scored.empty:
        sentences.append(f"The validation cohort was not scored. {_why_unscored(table)}.")
    elif 2 * table["in_training"].sum() > len(table):
        sentences.append(
            f"Most of the validation cohort was not scored: {table['in_training'].sum()} of its "
            f"{len(table)} samples are among the training samples."
        )
    calls = table["predicted"][_is_called(table)] if scored.empty else scored["predicted"]
    if "class" in table and len(calls) > 1 and calls.nunique() == 1:
        sentences.append(
            f"The validation cohort got one class for all: {len(calls)} samples were called "
            f"{shown(calls.iloc[0])}."
        )
    return " ".join(sentences)


def _why_unscored(table: pd.DataFrame) -> str:
    fresh = table[~table["in_training"]]
    if fresh.empty:
        return "All its samples are among the training samples, by their values, id or group"
    if "reason" in table:
        return f"{table['reason'].iloc[0]}, so none was called"
    if not _is_called(fresh).any():
        return "No new sample has a value for any feature of the signature"
    if not _has_outcome(fresh).any():
        return "No label was found for it: give one in its file, or in validate_samples="
    if "class" not in table:
        return "No new sample that got a call has a known outcome"
    return "No new sample that got a call has a class of the training table"


def _decisions(margins: np.ndarray) -> np.ndarray:
    """Decision values that have these margins: those with the best class at 0."""
    return np.minimum(margins, 0)
