"""A signature's model: all that is needed to call a new sample without the training data."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpufs.core.outcome import OUTCOMES
from gpufs.core.rows import Rows, State
from gpufs.data.new_samples import NewSamples
from gpufs.errors import InputError, warn
from gpufs.models.model import Model, likeliest
from gpufs.phrases import counted, listing, shown
from gpufs.signature.calls import Calls
from gpufs.signature.cohorts.alignment import UnalignableError, aligned, is_on_scale
from gpufs.signature.cohorts.correction import Correction
from gpufs.signature.cohorts.profile import Profile
from gpufs.signature.cohorts.scales import looks_logged
from gpufs.signature.intake import Intake
from gpufs.signature.search.blend import Blend
from gpufs.signature.search.fitting import Choice
from gpufs.signature.search.probabilities import probabilities
from gpufs.steps.chain import LearnedChain
from gpufs.study.material import Material
from gpufs.study.presence import stand_ins

LEAST_FOUND = 0.5  # of the features, for it still to be the same model
ENOUGH_TO_NORMALISE = 1000  # features, however many the training table had
SHRUNK = 0.1  # a spread this much smaller than in training is that of another scale


@dataclass(frozen=True)
class Ranges:
    """Of each listed feature in the training samples, after the steps. A category's are NaN."""

    low: np.ndarray
    high: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Ranges":
        table = pd.DataFrame(values)
        return cls(table.min().to_numpy(), table.max().to_numpy(), table.std().to_numpy())

    def are_unlike(self, values: np.ndarray) -> bool:
        """Whether most features have their median off the range, or a far smaller spread."""
        table = pd.DataFrame(values)
        medians = table.median().to_numpy()
        off = (medians < self.low) | (medians > self.high)
        shrunk = (table.std().to_numpy() < SHRUNK * self.spread) & (len(table) >= 5)
        n_compared = np.count_nonzero(~np.isnan(medians + self.low))
        return bool(np.count_nonzero(off | shrunk) > n_compared / 2)


@dataclass(frozen=True, eq=False, repr=False)
class SignatureModel:
    """A signature's steps and classifier, fitted on all its samples.

    Get one from `find_signature(...).model` or from `gpufs.load_model`.

    Attributes
    ----------
    features : list of str
        The signature's features, best first.
    classes : list of str
        Empty for a numeric target, and for a time to an event.
    """

    intake: Intake
    steps: LearnedChain  # these follow the intake's
    features: list[str]  # among the columns that the steps give
    classifier_name: str
    classifier: Model
    state: State
    class_sizes: np.ndarray  # for other outcomes, of the strata
    sharpness: float | None  # for classes
    ranges: Ranges
    stand_ins: np.ndarray  # for each feature's missing cells; NaN where they say nothing
    profile: Profile | None = None  # without one, no cohort is aligned
    correction: Correction | None = None  # for covariates and batches
    blend: Blend | None = None  # turns the model's value and the covariates into the prediction

    @classmethod
    def fit(cls, material: Material, choice: Choice, name: str, model: Model) -> "SignatureModel":
        features, blend = choice.features, None
        if choice.held_out is not None:
            blend = Blend.fit(material.outcome, material.known, choice.held_out)
        columns = material.columns_of(features)
        n_levels = material.learned.outputs.n_levels[columns]
        X, gap_values = material.X[:, columns], stand_ins(material, features)
        numeric = material.learned.outputs.n_levels == 0
        intake = Intake.of(material)
        profile = Profile.of(material.unadjusted, material.outcome.strata, numeric, columns)
        return cls(
            intake=intake,
            steps=material.learned,
            features=list(material.features[features]),
            classifier_name=name,
            classifier=model,
            state=model.fit(Rows(np.where(np.isnan(X), gap_values, X), material.outcome, n_levels)),
            class_sizes=material.outcome.stratum_sizes,
            sharpness=choice.sharpness,
            ranges=Ranges.of(material.measurements(features)),
            stand_ins=gap_values,
            profile=profile,
            correction=Correction.of(material, intake.schema, columns, profile),
            blend=blend,
        )

    @property
    def classes(self) -> list[str]:
        return self.intake.schema.classes

    def predict(
        self,
        data: Any,
        *,
        samples: Any = None,
        orientation: str | None = None,
        decimal: str | None = None,
        drop: Any = None,
    ) -> pd.DataFrame:
        """Call each sample of a table.

        On the training scale, each is called on its own values alone. A table on another scale is
        first aligned as a whole, with a warning. If it can't be, no sample gets a call.

        Parameters
        ----------
        data : path, DataFrame, Series, Dataset or array
            Values as the training file had them, before any step. Features are matched by name,
            and an array's by position. No label is needed.
        samples : path
            A sample sheet, with any of the model's covariates or batches that the table lacks.
        orientation, decimal, drop
            As for `gpufs.load`.

        Returns
        -------
        DataFrame
            `sample`, the `predicted` class as text, and a "probability of NAME" for each class. A
            sample in which none of the signature's features was measured gets no call, unless
            their absence is itself what the model goes by. For other outcomes, `predicted` is the
            target, or the risk as a log hazard ratio to the mean training sample.
        """
        options = {"samples": samples, "orientation": orientation, "decimal": decimal, "drop": drop}
        new = self.intake.read(data, **options)
        if refusal := self.refusal(new):
            raise InputError(f"{refusal}, so it can't be classified.")
        calls = self.call(new)
        for message in calls.warnings:
            warn(message)
        return calls.table()

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the model as JSON for `gpufs.load_model`, and return the path."""
        from gpufs.signature.model_file import save_model

        return save_model(self, Path(path).expanduser())

    def refusal(self, new: NewSamples) -> str:
        """Why these samples can't be called, as a clause, or "" if they can."""
        absent = self._absent(new)
        if 1 - absent.mean() < LEAST_FOUND:
            return f"{self._lacks(new, absent)} of the signature ({self._listed(absent)})"
        n_needed = min(LEAST_FOUND * len(new.has_feature), ENOUGH_TO_NORMALISE)
        if self.intake.typical is not None and new.has_feature.sum() < n_needed:
            return f"{self._lacks(new, ~new.has_feature)} that the model normalises samples by"
        return ""

    def call(self, new: NewSamples) -> Calls:
        """`new` comes from the intake."""
        absent = self._absent(new)
        try:
            X, is_aligned = self._on_training_scale(new)
        except UnalignableError as error:
            return self.no_calls(new, f"{self._is_elsewhere(new)}, and {error}")
        X = X[:, _places(self.features, self.steps.outputs.names)]
        filled = np.where(np.isnan(X) & ~absent, self.stand_ins, X)
        called = self._were_measured(new) & ~np.isnan(filled).all(axis=1)
        state = self.classifier.without(self.state, absent) if absent.any() else self.state
        decisions = self.classifier.decision(state, filled)
        if self.sharpness is None:
            values = self.blended(decisions, new.facts)
            decisions = chances = np.empty((len(X), 0))
        else:
            values = likeliest(self.classifier.votes(state, filled), self.class_sizes)
            chances = probabilities(decisions, self.sharpness)
        warnings = self._warnings(new, absent, X, called, is_aligned)
        return Calls(new, self.classes, called, values, decisions, chances, warnings, is_aligned)

    def blended(self, values: np.ndarray, facts: pd.DataFrame) -> np.ndarray:
        """Predictions, from the values of the features' model and the samples' covariates."""
        if self.blend is None:
            return values
        known = self.correction.known(facts) if self.correction else np.empty((len(values), 0))
        return self.blend.decision(known, values[:, None])

    def no_calls(self, new: NewSamples, obstacle: str) -> Calls:
        none, unknown = np.zeros(len(new.X), int), np.zeros((len(new.X), len(self.classes)))
        warnings = [f"{obstacle}. No sample got a call."]
        return Calls(new, self.classes, none > 0, none, unknown, unknown, warnings, False, obstacle)

    def _on_training_scale(self, new: NewSamples) -> tuple[np.ndarray, bool]:
        """The values after the steps and the correction, and whether they had to be aligned."""
        if self.profile is None:
            return self._corrected(self._after_steps(new), new), False
        steps = self.intake.steps.steps[new.n_steps :] + self.steps.chain.steps
        takes_amounts = not all(step.takes_negatives for step in steps)
        is_past_steps = takes_amounts and looks_logged(new.X)
        X = None if is_past_steps and np.any(new.X < 0) else self._after_steps(new)
        target = (self.correction and self.correction.batch_free) or self.profile
        if X is not None:
            corrected = self._corrected(X, new)
            if is_on_scale(self.profile, X) or (self.correction and is_on_scale(target, corrected)):
                return corrected, False
        if X is None or is_past_steps:
            X = self._without_steps(new)
        evens_depth = is_past_steps and any(step.mixes_columns for step in steps)
        if self.correction:
            return self.correction.after_aligning(target, X, new.facts, evens_depth), True
        return aligned(target, X, evens_depth), True

    def _corrected(self, X: np.ndarray, new: NewSamples) -> np.ndarray:
        return self.correction.applied(X, new.facts) if self.correction else X

    def _without_steps(self, new: NewSamples) -> np.ndarray:
        """The columns that the steps would keep, as they are given."""
        sources = _places(self.steps.outputs.names, self.steps.inputs.names)
        if np.any(sources < 0):
            raise UnalignableError("its values look logged, where the model's steps need raw ones")
        return new.X[:, sources]

    def _after_steps(self, new: NewSamples) -> np.ndarray:
        """An absent feature is NaN, whatever stood in for it on the way."""
        X = self.intake.prepared(new)
        X = self.steps.apply(X, new.sample_names) if self.steps.chain else X
        return np.where(self._absent(new, self.steps.outputs.names), np.nan, X)

    def _absent(self, new: NewSamples, names: Any = None) -> np.ndarray:
        """Which of these, or of the listed features, the table lacks. Not one that steps make."""
        sources = _places(self.features if names is None else names, self.steps.inputs.names)
        return (sources >= 0) & ~new.has_feature[sources]

    def _were_measured(self, new: NewSamples) -> np.ndarray:
        """Which samples have a value for the model to go by, before any step fills one in.

        Where gaps are evidence, a sample needs only a value for some feature, to show that it was
        assayed. A table of the listed features alone can't show that, and is taken on trust.
        """
        if np.any(~np.isnan(self.stand_ins) & ~self._absent(new)):
            has_others = new.has_feature.sum() > np.sum(~self._absent(new))
            return ~np.isnan(new.X[:, new.has_feature]).all(axis=1) | (not has_others)
        sources = _places(self.features, self.steps.inputs.names)
        used = np.arange(len(new.has_feature)) if np.any(sources < 0) else sources
        return ~np.isnan(new.X[:, used[new.has_feature[used]]]).all(axis=1)

    def _warnings(
        self,
        new: NewSamples,
        absent: np.ndarray,
        X: np.ndarray,
        called: np.ndarray,
        is_aligned: bool,
    ) -> list[str]:
        found = []
        if absent.any():
            lacks = self._lacks(new, absent)
            found.append(f"{lacks} ({self._listed(absent)}). It was classified on the others.")
        if self.intake.typical is not None and not new.has_feature.all():
            found.append(
                f"{self._lacks(new, ~new.has_feature)} that the model normalises samples by. "
                "Their typical values in training stood in for them."
            )
        for name, count in (
            self.correction.n_unknown(new.facts) if self.correction else {}
        ).items():
            found.append(
                f"{shown(name)} is unknown, or unlike any in training, for "
                f"{counted(count, 'sample')} of {new.name}. The training mean stood in for it."
            )
        if is_aligned:
            found.append(
                f"{self._is_elsewhere(new)}, so they were aligned to it, feature by feature. Each "
                "call then depends on the other samples too."
            )
        elif self.ranges.are_unlike(X):
            found.append(
                f"{self._is_elsewhere(new)}. Predictions mean little unless both are normalised "
                "alike."
            )
        if not called.all():
            found.append(
                f"{new.name} has no value for any feature of the signature in "
                f"{counted(int(np.sum(~called)), 'sample')}, which got no call: "
                f"{listing(new.sample_names[~called], 3)}."
            )
        return found

    def _is_elsewhere(self, new: NewSamples) -> str:
        return f"The values of {new.name} are on another scale than the training table's"

    def _lacks(self, new: NewSamples, absent: np.ndarray) -> str:
        return f"{new.name} lacks {absent.sum()} of the {len(absent)} features"

    def _listed(self, mask: np.ndarray) -> str:
        return listing(np.array(self.features, object)[mask])

    def __repr__(self) -> str:
        noun = OUTCOMES[self.intake.schema.outcome].noun
        return (
            f"<SignatureModel of {self.intake.schema.name}: {self.classifier_name} on "
            f"{counted(len(self.features), 'feature')}, for {listing(self.classes) or noun}>"
        )


def _places(wanted: list[str] | np.ndarray, names: np.ndarray) -> np.ndarray:
    return pd.Index(names, object).get_indexer(wanted)
