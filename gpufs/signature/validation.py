"""Applies a signature's model to another cohort, whose labels, if it has any, only score it."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufs.core.outcome import Classes
from gpufs.data import Dataset
from gpufs.data.new_samples import NewSamples, in_training
from gpufs.errors import InputError
from gpufs.metrics.classification import (
    AUC,
    Accuracy,
    BalancedAccuracy,
    Brier,
    confusion_matrix,
    margins,
)
from gpufs.metrics.metric import Predictions
from gpufs.phrases import counted, listing
from gpufs.signature.fitted_model import SignatureModel
from gpufs.signature.intake import Intake
from gpufs.study.material import Material


@dataclass(frozen=True)
class Cohort:
    samples: NewSamples
    in_training: np.ndarray  # a mask of the samples that the training table has too
    training_name: str

    @classmethod
    def read(cls, source: Any, sheet: Any, material: Material) -> "Cohort":
        if not isinstance(source, str | PathLike | Dataset | pd.DataFrame):
            raise InputError(
                f"validate takes a path, a DataFrame or a Dataset, not a {type(source).__name__}."
            )
        samples = Intake.of(material).read(source, samples=sheet, with_labels=True)
        return cls(samples, in_training(samples, material.data), material.data.name)

    @property
    def warnings(self) -> list[str]:
        seen = self.samples.sample_names[self.in_training]
        if not len(seen):
            return []
        return [
            f"{counted(len(seen), 'sample')} of {self.samples.name} ({listing(seen, 3)}) can be "
            f"found in {self.training_name} too, and so will count toward no accuracy."
        ]


def validate(model: SignatureModel, cohort: Cohort) -> tuple[pd.DataFrame | None, list[str]]:
    """The table of calls, unless too few features are there; and any warnings."""
    samples = cohort.samples
    if refusal := model.refusal(samples):
        return None, [f"{refusal}, so it was not classified."]
    calls = model.call(samples)
    columns = {
        "sample": samples.sample_names,
        "class": samples.labels,
        "predicted": calls.predicted,
        "in_training": cohort.in_training,
        **calls.by_class("margin for", margins(calls.decisions)),
        **calls.by_class("probability of", calls.probabilities),
    }
    return pd.DataFrame(columns), calls.warnings


@dataclass(frozen=True)
class ValidationSummary:
    """Without labelled samples, it has the two counts alone."""

    n_samples: int
    n_in_training: int
    n_labelled: int | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    interval: list[float] | None = None
    auc: float | None = None
    brier: float | None = None
    confusion_matrix: list[list[int]] | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, classes: list[str], ranks: bool) -> "ValidationSummary":
        """From the table of calls. `ranks` says whether the model has decision values."""
        called = table["predicted"] != ""
        n_samples, n_in_training = int(called.sum()), int(table["in_training"].sum())
        known = table[table["class"].isin(classes) & called & ~table["in_training"]]
        if known.empty:
            return cls(n_samples, n_in_training)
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
        return cls(
            n_samples,
            n_in_training,
            n_labelled=len(known),
            accuracy=Accuracy().score_of(predictions),
            balanced_accuracy=balanced,
            interval=list(BalancedAccuracy().interval(balanced, outcome.stratum_sizes)),
            auc=None if np.isnan(auc) else auc,
            brier=Brier().score_of(predictions),
            confusion_matrix=confusion_matrix(predictions).tolist(),
        )


def _decisions(margins: np.ndarray) -> np.ndarray:
    """Decision values that have these margins: those with the best class at 0."""
    return np.minimum(margins, 0)
