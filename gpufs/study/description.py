"""What results keep of each dataset, so that they can be read without it."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpufs.core.outcome import OUTCOMES, Outcome, Survival
from gpufs.data import Dataset
from gpufs.metrics import metrics_of
from gpufs.names import decoded
from gpufs.study.material import Material
from gpufs.study.plan import Plan


@dataclass(frozen=True)
class StepDescription:
    name: str
    title: str
    in_folds: bool  # whether each training fold learned it, or a step before it
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Description:
    name: str
    n_samples: int
    n_features: int
    outcome: str  # its kind
    classes: dict[str, int]  # the size of each stratum, by name
    n_groups: int | None
    n_batches: int | None
    steps: list[StepDescription]
    validation_sha256: str | None
    description: str
    citation: str
    sha256: str
    covariates: list[str] = field(default_factory=list)  # the features are adjusted for these
    adjusted_for_batch: bool = False
    chance: dict[str, float] = field(default_factory=dict)  # each metric's level without features
    # These follow from a plan.
    n_permutations: int | None = None  # fewer than were asked for, if that is all there are
    n_folds: int = 0
    n_units: int = 0
    shuffled_within_folds: bool = False
    tests_every_repeat: bool = False  # or else the test takes only the first
    untested: list[str] = field(default_factory=list)  # the selectors that the test omits
    near_duplicates: list[list[str]] = field(default_factory=list)

    @classmethod
    def of(cls, material: Material, validation_sha256: str | None) -> "Description":
        data, outcome = material.data, material.outcome
        sizes = outcome.stratum_sizes.tolist()
        terms = material.covariates.terms if material.covariates else []
        return cls(
            name=data.name,
            n_samples=data.X.shape[0],
            n_features=data.X.shape[1],
            outcome=outcome.kind,
            classes=dict(zip(outcome.stratum_names, sizes, strict=True)),
            n_groups=None if data.groups is None else len(np.unique(data.groups)),
            n_batches=None if data.batch is None else len(np.unique(data.batch)),
            steps=_steps(material),
            validation_sha256=validation_sha256,
            description=decoded(material.describe()),
            citation=data.citation,
            sha256=_checksum(data),
            covariates=[term.name for term in terms if not term.is_batch],
            adjusted_for_batch=any(term.is_batch for term in terms),
            chance={metric.name: metric.chance(outcome) for metric in metrics_of(outcome)},
        )

    def under(self, plan: Plan, near_duplicates: list[list[str]]) -> "Description":
        return replace(
            self,
            n_folds=plan.n_folds,
            n_units=plan.units.n_units,
            n_permutations=len(plan.fold_permutations),
            shuffled_within_folds=bool(plan.shared_folds and plan.shared_folds.hold_shuffles),
            tests_every_repeat=not (plan.has_fold_tables or plan.fold_permutations.is_exact),
            untested=plan.untested,
            near_duplicates=near_duplicates,
        )

    @property
    def held_fixed(self) -> str:
        """What the shuffles keep, such as "sex, age and the batches"; or ""."""
        *others, last = self.covariates + ["the batches"] * bool(self.n_batches) or [""]
        return f"{', '.join(others)} and {last}" if others else last

    @property
    def outcome_kind(self) -> type[Outcome]:
        return OUTCOMES[self.outcome]

    @property
    def stratum_sizes(self) -> np.ndarray:
        return np.array(list(self.classes.values()))

    @property
    def margin(self) -> float:
        """About two standard errors of an R² or a concordance that is due to chance."""
        if self.outcome_kind is not Survival:
            return 4 / self.n_units  # the square of two standard errors of a correlation
        return 2 / math.sqrt(12 * self.n_events * self.n_units / self.n_samples)

    @property
    def n_events(self) -> int:
        return sum(size for name, size in self.classes.items() if name.endswith(" event"))

    @property
    def identity(self) -> list[Any]:
        """All of it that a result depends on. Steps that are applied once show in the checksum."""
        learned = [(step.name, step.parameters) for step in self.steps if step.in_folds]
        return [self.name, self.sha256, self.validation_sha256, *learned]


def _steps(material: Material) -> list[StepDescription]:
    chain, n_once = material.history.steps, len(material.history.per_sample.steps)
    parts = zip(chain.steps, chain.parameters(), strict=True)
    return [
        StepDescription(title=step.title, in_folds=place >= n_once, **named)
        for place, (step, named) in enumerate(parts)
    ]


def _checksum(data: Dataset) -> str:
    hashed = hashlib.sha256(np.ascontiguousarray(data.X).data)
    rest = (data.y, data.feature_names, data.categorical, data.groups, data.batch, data.relevant)
    hashed.update(json.dumps([data.X.shape, data.sample_names, *rest], default=as_plain).encode())
    for values in (data.target, data.time, data.event):
        hashed.update(b"" if values is None else values.tobytes())
    if data.covariates is not None:
        hashed.update(data.covariates.to_csv().encode())
    return hashed.hexdigest()


def as_plain(value: Any) -> Any:
    """What stands in JSON for a value that it has no form for. It is the same in any process."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return (
        value.name if isinstance(value, Dataset) else re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))
    )
