"""The work of a signature beside its study: the list, nested cross-validation and half-samples."""

from dataclasses import dataclass

import numpy as np

from gpufs.core.outcome import Classes, Numbers, Outcome
from gpufs.metrics import stability
from gpufs.metrics.metric import Predictions
from gpufs.signature.search.added_value import AddedValue
from gpufs.signature.search.candidates import choose_cells
from gpufs.signature.search.feature_tests import FeatureTests, feature_tests
from gpufs.signature.search.outer_folds import Search, held_out_values, outer_folds, predicted
from gpufs.signature.search.probabilities import fit_sharpness
from gpufs.study.cost import fold_cost
from gpufs.study.cross_validation import Work, cross_validate
from gpufs.study.plan import Cell, Folds, Piece, Plan

N_SPLITS = 50  # into halves, on the real outcome and again on shuffled ones


@dataclass(frozen=True)
class Nested:
    """What each outer fold chose, and what it predicted. The arrays are as in `Predictions`."""

    cells: list[Cell]
    sizes: np.ndarray
    rows: np.ndarray
    real: np.ndarray
    values: np.ndarray
    decisions: np.ndarray | None
    added_value: AddedValue | None  # with covariates

    def predictions(self, outcome: Outcome) -> Predictions:
        return Predictions(outcome, self.rows, self.real, self.values, self.decisions)


@dataclass(frozen=True)
class Halves:
    stability: float
    stability_null: float
    frequency: np.ndarray  # of each listed feature


@dataclass(frozen=True)
class Choice:
    """What the procedure makes of all the samples."""

    cell: Cell
    features: np.ndarray  # the list, best first
    scores: np.ndarray  # the selector's, of those features
    sharpness: float | None  # for classes: turns the model's decision values into probabilities
    held_out: np.ndarray | None  # (n_samples, 1), if the model has a blend to learn


@dataclass(frozen=True)
class Fit:
    choice: Choice
    nested: Nested
    halves: Halves
    tests: FeatureTests


def signature_cost(plan: Plan) -> float:
    assert plan.null_model is not None
    n_inner = n_outer = plan.settings.repeats * plan.n_folds
    searching, selecting = fold_cost(plan, [plan.null_model]), fold_cost(plan, [])
    n_searches = 1 + plan.has_covariates
    n_blends = n_searches if isinstance(plan.outcome, Numbers) else n_searches - 1
    n_chosen = (n_searches + n_blends * n_inner) * n_outer + n_inner + 4 * N_SPLITS
    return (n_searches * n_outer + 1) * n_inner * searching + n_chosen * selecting


def fit_signature(work: Work) -> Fit:
    choice = choose(work)
    return Fit(
        choice,
        nested=_nested(work),
        halves=_halves(work, choice.cell, choice.features),
        tests=feature_tests(work, choice.features),
    )


def choose(work: Work) -> Choice:
    plan, folds = work.plan, outer_folds(work.plan)
    [cell] = choose_cells(work, [folds])
    chosen = work.on_all_rows[cell.variant].at_size(cell.size)
    listed = chosen.inside[0, 0]
    sharpness = held_out = None
    if isinstance(plan.outcome, Classes):
        sharpness = fit_sharpness(predicted(work, folds, [cell] * len(folds))[1])
    elif _has_blend(plan):
        [held_out] = held_out_values(work, [folds], [cell])
    return Choice(cell, chosen.features[0, listed], chosen.scores[0, listed], sharpness, held_out)


def _has_blend(plan: Plan) -> bool:
    """A number needs its scale put right, and a risk only its weight beside any covariates.

    Classes are called from the features alone, so that no confounder makes the diagnosis.
    """
    if isinstance(plan.outcome, Classes):
        return False
    return isinstance(plan.outcome, Numbers) or plan.has_covariates


def _nested(work: Work) -> Nested:
    plan, covariates = work.plan, work.tables.material.known
    search = Search.run(work, for_blend=_has_blend(plan) or plan.has_covariates)
    found = search.blended(covariates) if _has_blend(plan) else search.predictions
    added_value = AddedValue.of(work, search, covariates) if plan.has_covariates else None
    arrays = (found.sources, found.real, found.values, found.decisions)
    return Nested(search.cells, search.sizes, *arrays, added_value)


def _halves(work: Work, cell: Cell, features: np.ndarray) -> Halves:
    """Pairs of halves share no sample, so their overlap is not inflated as the folds' is."""
    real = [Piece(0, n) for n in range(N_SPLITS)]
    shuffled = [Piece(1 + n, 0) for n in range(N_SPLITS)]
    halves = Folds.join([work.plan.halves(piece) for piece in real + shuffled])
    [subsets] = cross_validate(work, halves, cells=[cell] * len(halves)).subsets
    overlaps = stability.jaccard(subsets.overlaps(work.device, 2), work.plan.n_features)
    on_real = subsets[: 2 * N_SPLITS]
    members = on_real.features[on_real.inside[:, 0]]
    frequency = np.bincount(members, minlength=work.plan.n_features)[features] / len(on_real)
    return Halves(float(overlaps[:N_SPLITS].mean()), float(overlaps[N_SPLITS:].mean()), frequency)
