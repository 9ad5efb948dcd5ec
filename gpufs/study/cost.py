"""Rough nanoseconds on one core. They size the blocks, and weigh the stages for the time left."""

from collections.abc import Sequence

from gpufs.models import Classifier
from gpufs.study.plan import Piece, Plan

SELECTION_COST = 1.5  # for each cell of the table, method and resample


def fit_cost(plan: Plan) -> float:
    """Of all the methods on one resample."""
    return SELECTION_COST * len(plan.labels) * plan.n_features * len(plan.settings.methods)


def subset_cost(plan: Plan, models: Sequence[Classifier]) -> float:
    """Of these classifiers on one subset of one fold."""
    return sum(model.cost(len(plan.labels), plan.n_classes) for model in models)


def piece_cost(plan: Plan, piece: Piece) -> float:
    """What `Computation` reports to `advance` for this piece, in all."""
    settings, models = plan.settings, list(plan.settings.models.values())
    if piece.permutation:
        classifying = subset_cost(plan, models[: settings.signature])
    else:
        classifying = len(settings.protocols) * subset_cost(plan, models)
    return plan.n_folds * ((1 + plan.n_bags) * fit_cost(plan) + plan.n_cells * classifying)
