"""Applies a signature's model to another cohort, whose labels, if it has any, only score it."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data import Dataset
from gpufs.data.new_samples import NewSamples
from gpufs.errors import InputError
from gpufs.metrics.classification import (
    margins,
)
from gpufs.phrases import counted, listing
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
    columns: dict[str, Any] = {
        "sample": samples.sample_names,
        **_observed(samples),
        "predicted": calls.predicted,
        "in_training": cohort.in_training,
    }
    if calls.classes:
        columns |= calls.by_class("margin for", margins(calls.decisions))
        columns |= calls.by_class("probability of", calls.probabilities)
    columns["aligned"] = calls.is_aligned
    if calls.obstacle:
        columns["reason"] = calls.obstacle
    return pd.DataFrame(columns), calls.warnings


def _observed(samples: NewSamples) -> dict[str, np.ndarray]:
    if samples.observed is None:
        return {"class": samples.labels}
    names = ["target"] if samples.observed.shape[1] == 1 else ["time", "event"]
    return dict(zip(names, samples.observed.T, strict=True))


def _calls(model: SignatureModel, samples: NewSamples) -> Calls:
    """A cohort that the steps refuse must not cost the signature, which is found by now."""
    try:
        return model.call(samples)
    except InputError as error:
        return model.no_calls(samples, str(error).rstrip("."))
