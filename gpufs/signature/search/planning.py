"""A signature's checks of the design, and what it changes in a study's plan."""

from dataclasses import dataclass, replace

import numpy as np

from gpufs.core.outcome import Survival
from gpufs.errors import InputError
from gpufs.metrics import criterion_of
from gpufs.metrics.metric import Predictions
from gpufs.phrases import counted
from gpufs.signature.search.outer_folds import outer_folds
from gpufs.signature.search.replicates import find_copies
from gpufs.study.copies import Copies
from gpufs.study.material import Material
from gpufs.study.plan import Plan

FEWEST_UNITS = 8
FEWEST_EVENTS = 4


@dataclass(frozen=True)
class SignaturePlan:
    plan: Plan  # its null model is the signature's model
    copies: Copies

    @classmethod
    def of(cls, plan: Plan, material: Material) -> "SignaturePlan":
        data = material.data
        X = material.blind()[1] if material.has_own_features else data.X
        copies = find_copies(data, X, plan.outcome.strata)
        model = next(iter(plan.settings.models.values()))
        plan = replace(copies.kept_together(plan), null_model=model)
        sizes = plan.units.per_stratum()
        if not plan.has_classes:
            _check_size(plan)
        elif sizes.min() < 2:
            smallest = plan.outcome.stratum_names[sizes.argmin()]
            joined = " once copies are kept together" if copies.spanning else ""
            raise InputError(
                f"Class {smallest!r} has one {plan.unit_name}{joined}, and a signature needs two "
                "or more of each. Leave it out with classes=."
            )
        return cls(plan, copies)


def _check_size(plan: Plan) -> None:
    """Nested folds must leave something to learn from."""
    if plan.units.n_units < FEWEST_UNITS:
        raise InputError(
            f"{plan.name} has {counted(plan.units.n_units, plan.unit_name)}, and a signature of "
            f"{plan.outcome.noun} needs {FEWEST_UNITS} or more."
        )
    if isinstance(plan.outcome, Survival):
        n_events = len(set(plan.units.of_sample[plan.outcome.event]))
        if n_events < FEWEST_EVENTS:
            raise InputError(
                f"{plan.name} has the event in {counted(n_events, plan.unit_name)}, and a "
                f"signature needs it in {FEWEST_EVENTS} or more."
            )
        if not any(_has_pair(plan.outcome, rows) for rows in outer_folds(plan).tested):
            raise InputError(
                f"In {plan.name}, hardly any sample is followed for longer than one that has the "
                "event, so no fold has a pair to compare. Check the time, and which value is the "
                "event."
            )


def _has_pair(outcome: Survival, rows: np.ndarray) -> bool:
    """Whether a concordance is defined among these samples."""
    predictions = Predictions.of_one_model(outcome.take(rows), np.zeros(rows.sum()))
    return not np.isnan(criterion_of(outcome).score_of(predictions))
