"""The memory that a study needs, and the size of block that its budget leaves room for."""

from collections.abc import Sequence

from gpufs.backend.cpu import CpuDevice
from gpufs.backend.memory import free_memory
from gpufs.core.table import Table
from gpufs.errors import InputError
from gpufs.selection.ensemble.bagging import least_bytes
from gpufs.study.material import Material
from gpufs.study.plan import Plan

ROW_BYTES = 200  # for a row of a detail table, while it is made and summarised
BASE_BYTES = 2_000_000  # what even the smallest study takes
MODEL_BYTES = 2_000_000  # while a signature's model takes its profile of the training values
STEP_COPIES = 5  # of the table, while a fold's steps are learned and applied
NESTING = 4  # blocks of pieces hold blocks of bags, which hold a method's own, and a copy it keeps


def block_bytes(budget: int | None, plans: Sequence[Plan], materials: Sequence[Material]) -> int:
    """The most that one block may take. The budget covers the data, the work and the results."""
    loaded = sum(map(_loaded_bytes, materials))
    layouts, least = map(max, zip(*map(_working_bytes, plans, materials), strict=True))
    fixed = BASE_BYTES + loaded + layouts + sum(map(_result_bytes, plans))
    fixed += MODEL_BYTES * any(plan.settings.signature for plan in plans)
    allowed = min(budget or 2**63, free_memory() + loaded)
    if fixed + least > allowed:
        limit = "memory= allows" if allowed == budget else "this process can have"
        raise InputError(
            f"This study needs {_worded(fixed + least)} of memory, and {limit} {_worded(allowed)}. "
            "Give it more, or study fewer sets, features, sizes, repeats or permutations."
        )
    return int(max(1, (allowed - fixed - least) // NESTING))


def _loaded_bytes(material: Material) -> int:
    n_copies = bool(material.steps) + (material.covariates is not None)
    return material.data.X.nbytes + n_copies * material.X.nbytes


def _working_bytes(plan: Plan, material: Material) -> tuple[float, float]:
    """The table's layouts, and the smallest block."""
    categorical = material.learned.outputs.n_levels > 0
    table = Table.from_host(CpuDevice(plan.settings.threads), material.X, categorical)
    ensembles = [variant.ensemble for variant in plan.variants]
    copies = sum((table.n_plain < table.n_features, table.n_indicators > 0))
    cells = table.n_samples * (copies * table.n_features + 4 * table.n_indicators)
    layouts = 8 * cells + max(ensemble.method.table_bytes(table) for ensemble in ensembles)
    if material.has_fold_tables:  # a fold's table has layouts of its own, beside those of all rows
        layouts += layouts + STEP_COPIES * max(material.data.X.nbytes, material.X.nbytes)
    classifying = 40 * table.n_samples * _largest(plan) * bool(plan.settings.models)
    return layouts, max(least_bytes(table, ensembles), classifying)


def _largest(plan: Plan) -> int:
    sizes = [k for variant in plan.variants for k in variant.k if isinstance(k, int)]
    return max(sizes, default=min(100, plan.n_features))


def _result_bytes(plan: Plan) -> int:
    settings = plan.settings
    per_fold = len(plan.cells) * len(settings.protocols) * len(settings.models)
    per_fold += len(plan.variants) * _largest(plan)
    n_pieces = settings.repeats + settings.permutations
    rows = settings.repeats * plan.n_folds * per_fold + n_pieces * len(plan.cells)
    return ROW_BYTES * rows


def _worded(n_bytes: float) -> str:
    unit, size = ("GB", 1e9) if n_bytes >= 1e9 else ("MB", 1e6)
    return f"{n_bytes / size:,.{1 if n_bytes >= 1e5 else 3}f} {unit}"
