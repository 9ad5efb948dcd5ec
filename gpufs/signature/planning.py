"""A signature's checks of the design, and what it changes in a study's plan."""

from dataclasses import dataclass, replace

from gpufs.errors import InputError
from gpufs.signature.replicates import find_copies
from gpufs.study.copies import Copies
from gpufs.study.material import Material
from gpufs.study.plan import Plan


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
        if sizes.min() < 2:
            smallest = plan.outcome.stratum_names[sizes.argmin()]
            joined = " once copies are kept together" if copies.spanning else ""
            raise InputError(
                f"Class {smallest!r} has one {plan.unit_name}{joined}, and a signature needs two "
                "or more of each. Leave it out with classes=."
            )
        return cls(plan, copies)
