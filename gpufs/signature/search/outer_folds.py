"""Each outer fold chooses its own selector and size, from its training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpufs.core.outcome import Classes
from gpufs.metrics.metric import Predictions
from gpufs.signature.search.blend import Blend, values_of
from gpufs.signature.search.candidates import choose_cells
from gpufs.study.cross_validation import Work, cross_validate
from gpufs.study.plan import Cell, Folds, Piece, Plan


@dataclass(frozen=True)
class Search:
    """What each outer fold chose, and what its features' model then predicted."""

    outer: Folds
    cells: list[Cell]
    sizes: np.ndarray
    predictions: Predictions
    held_out: np.ndarray | None  # (n_folds, n_samples, n_values), for a blend to learn from

    @classmethod
    def run(cls, work: Work, for_blend: bool) -> "Search":
        plan, outer = work.plan, outer_folds(work.plan)

        def inner(number: int) -> Folds:
            inside, key = outer.training.counts[number] > 0, (0, *divmod(number, plan.n_folds))
            repeats = range(plan.settings.repeats)
            return Folds.join([plan.inner_folds(inside, (*key, repeat)) for repeat in repeats])

        def choose(block: slice) -> tuple[list[Cell], np.ndarray | None]:
            searches = [inner(number) for number in range(block.start, block.stop)]
            cells = choose_cells(work, searches)
            return cells, held_out_values(work, searches, cells) if for_blend else None

        search_bytes = plan.settings.repeats * plan.n_folds * work.resample_bytes
        blocks = list(work.device.in_blocks(choose, len(outer), search_bytes))
        cells = [cell for own, _ in blocks for cell in own]
        held_out = np.concatenate([values for _, values in blocks]) if for_blend else None
        sizes, predictions = predicted(work, outer, cells)
        return cls(outer, cells, sizes, predictions, held_out)

    def blended(self, covariates: np.ndarray, with_features: bool = True) -> Predictions:
        """Each fold's predictions after a blend with these covariates, or from those alone."""
        assert self.held_out is not None
        predictions, used = self.predictions, slice(None if with_features else 0)
        outcome, values, by_fold = predictions.outcome, values_of(predictions), []
        for fold, counts in enumerate(self.outer.training.counts):
            rows, tested = np.flatnonzero(counts), predictions.sources[fold]
            blend = Blend.fit(outcome.take(rows), covariates[rows], self.held_out[fold, rows, used])
            by_fold.append(blend.decision(covariates[tested], values[fold, :, used]))
        decisions = np.stack(by_fold)[:, None]
        if isinstance(outcome, Classes):
            return replace(predictions, values=decisions.argmax(axis=3), decisions=decisions)
        return replace(predictions, values=decisions)


def outer_folds(plan: Plan) -> Folds:
    """They are those of the study's own tables."""
    return Folds.join([plan.folds(Piece(0, repeat)) for repeat in range(plan.settings.repeats)])


def predicted(work: Work, folds: Folds, cells: Sequence[Cell]) -> tuple[np.ndarray, Predictions]:
    """With one cell for each fold: the sizes of their lists, and their predictions."""
    assert work.plan.null_model is not None
    found = cross_validate(work, folds, [work.plan.null_model], cells=cells)
    assert found.predictions is not None
    return found.subsets[0].sizes[:, 0], found.predictions


def held_out_values(work: Work, searches: Sequence[Folds], cells: Sequence[Cell]) -> np.ndarray:
    """(n_searches, n_samples, n_values): under each search's cell, as a mean over the repeats."""
    search = np.repeat(np.arange(len(searches)), [len(own) for own in searches])
    _, predictions = predicted(
        work, Folds.join(searches), [cells[number] for number in search.tolist()]
    )
    values, real = values_of(predictions), predictions.real
    sums = np.zeros((len(searches), len(work.plan.outcome), values.shape[2]))
    np.add.at(sums, (search[np.nonzero(real)[0]], predictions.sources[real]), values[real])
    return sums / work.plan.settings.repeats
