"""A signature's checks of the design, and what it changes in a study's plan."""

from dataclasses import dataclass, replace

from gpufs.errors import InputError
from gpufs.phrases import counted, listing
from gpufs.study.material import Material
from gpufs.study.plan import Plan


@dataclass(frozen=True)
class SignaturePlan:
    plan: Plan  # its null model is the signature's model
    near_duplicates: list[list[str]]  # the names in each set that no declared group holds

    @classmethod
    def of(cls, plan: Plan, material: Material) -> "SignaturePlan":
        from gpufs.signature.replicates import find_copies  # SciPy's graphs are slow to import

        data = material.data
        X = material.blind()[1] if material.has_own_features else data.X
        copies = find_copies(data, X, plan.outcome.strata)
        samples = replace(plan.samples, groups=copies.groups, copies=copies.numbers)
        model = next(iter(plan.settings.models.values()))
        plan = replace(plan, samples=samples, null_model=model)
        sizes = plan.units.per_stratum()
        if sizes.min() < 2:
            smallest = plan.outcome.stratum_names[sizes.argmin()]
            raise InputError(
                f"Class {smallest!r} has one {plan.unit_name}, and a signature needs two or more "
                "of each. Leave it out with classes=."
            )
        return cls(plan, copies.undeclared)

    @property
    def warnings(self) -> list[str]:
        if not self.near_duplicates:
            return []
        sets = listing((" + ".join(names) for names in self.near_duplicates), 5)
        return [
            f"{counted(len(self.near_duplicates), 'set')} of near-duplicate samples will each be "
            f"kept together: {sets}. If they are replicates, name their column with groups=."
        ]
