"""Rough nanoseconds on one core. They size the blocks, and weigh the stages for the time left."""

from collections.abc import Sequence

from gpufs.models import Model
from gpufs.study.plan import Piece, Plan

SELECTION_COST = 1.5  # for each cell of the table, method and resample
STEP_COST = 15  # for each cell of the table and step that is learned


def fit_cost(plan: Plan) -> float:
    """Of all the methods on one resample."""
    return SELECTION_COST * len(plan.outcome) * plan.n_features * len(plan.settings.methods)


def steps_cost(plan: Plan) -> float:
    """Of making one training fold's table."""
    return STEP_COST * len(plan.outcome) * plan.n_features * (len(plan.steps.steps) + plan.adjusts)


def subset_cost(plan: Plan, models: Sequence[Model]) -> float:
    """Of these models on one subset of one fold."""
    return sum(model.cost(len(plan.outcome), plan.outcome.n_strata) for model in models)


def fold_cost(plan: Plan, models: Sequence[Model]) -> float:
    """Of selecting in one fold that has a table of its own, and testing these models."""
    selecting = (1 + plan.n_bags) * fit_cost(plan)
    return steps_cost(plan) + selecting + len(plan.cells) * subset_cost(plan, models)


def piece_cost(plan: Plan, piece: Piece) -> float:
    settings = plan.settings
    if not piece.permutation:
        models = list(settings.models.values())
        cost = fold_cost(plan, len(settings.protocols) * models)
        if plan.null_model and plan.has_fold_tables and not piece.repeat:
            cost += fold_cost(plan.for_test, [plan.null_model])
        return plan.n_folds * cost
    cost = fold_cost(plan.for_test, [plan.null_model] if plan.null_model else [])
    return plan.n_folds * (cost - steps_cost(plan) if plan.shared_folds else cost)
