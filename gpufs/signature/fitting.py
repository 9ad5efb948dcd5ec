"""The work of a signature beside its study: the list, nested cross-validation and half-samples."""

from dataclasses import dataclass

import numpy as np

from gpufs.core.outcome import Outcome
from gpufs.metrics import stability
from gpufs.metrics.metric import Predictions
from gpufs.signature.candidates import choose_cells
from gpufs.signature.feature_tests import FeatureTests, feature_tests
from gpufs.signature.probabilities import fit_sharpness
from gpufs.study.cost import fold_cost
from gpufs.study.cross_validation import Validated, Work, cross_validate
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
    decisions: np.ndarray

    def predictions(self, outcome: Outcome) -> Predictions:
        return Predictions(outcome, self.rows, self.real, self.values, self.decisions)


@dataclass(frozen=True)
class Halves:
    stability: float
    stability_null: float
    frequency: np.ndarray  # of each listed feature


@dataclass(frozen=True)
class Fit:
    cell: Cell
    features: np.ndarray  # the list, best first
    scores: np.ndarray  # the selector's, of those features
    sharpness: float  # turns the model's decision values into probabilities
    nested: Nested
    halves: Halves
    tests: FeatureTests


def signature_cost(plan: Plan) -> float:
    assert plan.null_model is not None
    n_inner = n_outer = plan.settings.repeats * plan.n_folds
    searching = (n_outer + 1) * n_inner * fold_cost(plan, [plan.null_model])
    return searching + (n_outer + n_inner + 4 * N_SPLITS) * fold_cost(plan, [])


def fit_signature(work: Work) -> Fit:
    plan = work.plan
    folds = _outer_folds(plan)
    [cell] = choose_cells(work, [folds])
    chosen = work.on_all_rows[cell.variant].at_size(cell.size)
    listed = chosen.inside[0, 0]
    features = chosen.features[0, listed]
    _, predictions = _predicted(work, folds, [cell] * len(folds))
    return Fit(
        cell=cell,
        features=features,
        scores=chosen.scores[0, listed],
        sharpness=fit_sharpness(predictions),
        nested=_nested(work, folds),
        halves=_halves(work, cell, features),
        tests=feature_tests(work, features),
    )


def _outer_folds(plan: Plan) -> Folds:
    """They are those of the study's own tables."""
    return Folds.join([plan.folds(Piece(0, repeat)) for repeat in range(plan.settings.repeats)])


def _predicted(work: Work, folds: Folds, cells: list[Cell]) -> tuple[Validated, Predictions]:
    assert work.plan.null_model is not None
    found = cross_validate(work, folds, [work.plan.null_model], cells=cells)
    assert found.predictions is not None
    return found, found.predictions


def _nested(work: Work, outer: Folds) -> Nested:
    """Each outer fold chooses its own selector and size, from its training rows alone."""
    plan = work.plan

    def search(number: int) -> Folds:
        inside, key = outer.training.counts[number] > 0, (0, *divmod(number, plan.n_folds))
        inner_repeats = range(plan.settings.repeats)
        return Folds.join([plan.inner_folds(inside, (*key, repeat)) for repeat in inner_repeats])

    def choose(block: slice) -> list[Cell]:
        return choose_cells(work, [search(number) for number in range(block.start, block.stop)])

    search_bytes = plan.settings.repeats * plan.n_folds * work.resample_bytes
    blocks = work.device.in_blocks(choose, len(outer), search_bytes)
    cells = [cell for block in blocks for cell in block]
    found, predictions = _predicted(work, outer, cells)
    assert predictions.decisions is not None
    return Nested(
        cells,
        sizes=found.subsets[0].sizes[:, 0],
        rows=predictions.sources,
        real=predictions.real,
        values=predictions.values,
        decisions=predictions.decisions,
    )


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
