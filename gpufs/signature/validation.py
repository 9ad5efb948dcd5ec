"""Applies a signature's model to another cohort, whose labels, if it has any, only score it."""

from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufs.core.outcome import Classes
from gpufs.data import Dataset
from gpufs.data.new_samples import NewSamples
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
from gpufs.phrases import counted, listing, shown
from gpufs.signature.cohorts.narrowing import narrowed
from gpufs.signature.cohorts.overlap import in_training
from gpufs.signature.cohorts.scales import looks_logged
from gpufs.signature.fitted_model import Calls, SignatureModel
from gpufs.signature.intake import Intake
from gpufs.study.material import Material
from gpufs.study.settings import Settings
from gpufs.transforming import history_of


@dataclass(frozen=True)
class Cohort:
    samples: NewSamples
    in_training: np.ndarray  # a mask of the samples that the training table has too
    warnings: list[str]

    @classmethod
    def read(
        cls, settings: Settings, material: Material, given: Dataset
    ) -> tuple["Cohort", Material]:
        """The cohort, and the material with the features that both have. It was made of `given`."""
        source, sheet = settings.validate, settings.validate_samples
        if not isinstance(source, str | PathLike | Dataset | pd.DataFrame):
            raise InputError(
                f"validate takes a path, a DataFrame or a Dataset, not a {type(source).__name__}."
            )
        samples = Intake.of(material).read(source, samples=sheet, with_labels=True)
        seen = in_training(samples, history_of(given)[0])
        shared, name, warnings = samples.has_feature, material.data.name, []
        if not shared.all():
            note = (
                f"The signature is chosen among the {shared.sum()} of {name}'s {len(shared)} "
                f"features that {samples.name} has too."
            )
            material = narrowed(material, given, settings.steps, shared, note)
            X = np.ascontiguousarray(samples.X[:, shared])
            samples = replace(samples, X=X, has_feature=shared[shared])
            warnings.append(note)
        if not looks_logged(samples.X):
            Intake.of(material).prepared(samples)  # so that a faulty cell stops the run at once
        if seen.any():
            warnings.append(
                f"{counted(int(seen.sum()), 'sample')} of {samples.name} "
                f"({listing(samples.sample_names[seen], 3)}) can be found in {name} too, by their "
                "values, id or group, and so will count toward no accuracy."
            )
        return cls(samples, seen, warnings), material


def validate(model: SignatureModel, cohort: Cohort) -> tuple[pd.DataFrame, list[str]]:
    """The table of calls, and any warnings."""
    samples = cohort.samples
    calls = _calls(model, samples)
    columns = {
        "sample": samples.sample_names,
        "class": samples.labels,
        "predicted": calls.predicted,
        "in_training": cohort.in_training,
        **calls.by_class("margin for", margins(calls.decisions)),
        **calls.by_class("probability of", calls.probabilities),
        "aligned": calls.is_aligned,
    }
    if calls.obstacle:
        columns["reason"] = calls.obstacle
    return pd.DataFrame(columns), calls.warnings


def _calls(model: SignatureModel, samples: NewSamples) -> Calls:
    """A cohort that the steps refuse must not cost the signature, which is found by now."""
    try:
        return model.call(samples)
    except InputError as error:
        return model.no_calls(samples, str(error).rstrip("."))


@dataclass(frozen=True)
class ValidationSummary:
    """Without labelled samples, it has no scores."""

    n_samples: int
    n_in_training: int
    n_labelled: int | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    interval: list[float] | None = None
    auc: float | None = None
    brier: float | None = None
    confusion_matrix: list[list[int]] | None = None
    aligned: bool = False
    caution: str = ""  # why the cohort validates nothing, if so

    @classmethod
    def of(cls, table: pd.DataFrame, classes: list[str], ranks: bool) -> "ValidationSummary":
        """From the table of calls. `ranks` says whether the model has decision values."""
        called = table["predicted"] != ""
        n_samples, n_in_training = int(called.sum()), int(table["in_training"].sum())
        known = table[table["class"].isin(classes) & called & ~table["in_training"]]
        aligned, caution = bool(np.any(table.get("aligned", False))), _caution(table, known)
        if known.empty:
            return cls(n_samples, n_in_training, aligned=aligned, caution=caution)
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
            aligned=aligned,
            caution=caution,
        )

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
        """Without labelled samples, the scores are left out."""
        content = asdict(self).items()
        return {key: value for key, value in content if self.n_labelled or value is not None}


def _caution(table: pd.DataFrame, scored: pd.DataFrame) -> str:
    sentences = []
    if scored.empty:
        sentences.append(f"The validation cohort was not scored. {_why_unscored(table)}.")
    elif 2 * table["in_training"].sum() > len(table):
        sentences.append(
            f"Most of the validation cohort was not scored: {table['in_training'].sum()} of its "
            f"{len(table)} samples are among the training samples."
        )
    calls = table["predicted"][table["predicted"] != ""] if scored.empty else scored["predicted"]
    if len(calls) > 1 and calls.nunique() == 1:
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
    if (fresh["predicted"] == "").all():
        return "No new sample has a value for any feature of the signature"
    if (fresh["class"] == "").all():
        return "No label was found for it: give one in its file, or in validate_samples="
    return "No new sample that got a call has a class of the training table"


def _decisions(margins: np.ndarray) -> np.ndarray:
    """Decision values that have these margins: those with the best class at 0."""
    return np.minimum(margins, 0)
