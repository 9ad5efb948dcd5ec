"""Trains classifiers on each fold's subsets, and counts the held-out rows that they get right."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpufs.core.resamples import Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import Classifier, predict
from gpufs.models.model import rows_of


class Tested(NamedTuple):
    """Each is (n_classifiers, n_sizes, n_folds)."""

    n_correct: np.ndarray
    balanced_correct: np.ndarray  # a row counts 1 / (its class's size times the classes)


def held_out(
    table: Table,
    folds: Resamples,
    candidates: Sequence[Subsets],
    models: Sequence[Classifier],
    advance: Callable[[int], object],
) -> Tested:
    """The candidates' sizes follow one another. `advance` hears how many subsets are done."""
    test_rows, real = rows_of(folds.counts == 0)
    truth = np.where(real, np.take_along_axis(folds.labels, test_rows, axis=1), -1)
    class_sizes = folds.per_class(np.ones_like(folds.counts))
    worth = 1 / (folds.n_classes * np.take_along_axis(class_sizes, truth, axis=1))

    starts = np.cumsum([0, *(subsets.n_sizes for subsets in candidates)])
    shape = (len(models), starts[-1], len(folds))
    tested = Tested(np.zeros(shape, np.int32), np.zeros(shape))
    for group in _groups(table, candidates, len(models) * truth.shape[1]) if models else ():
        fold = np.tile(np.arange(len(folds)), len(group))
        joined = Subsets.join([candidates[c] for c in group])
        predicted = predict(table, folds[fold], test_rows[fold], joined, models)
        for c, own in zip(group, np.split(predicted, len(group), axis=1), strict=True):
            right, sizes = own == truth[:, None], slice(starts[c], starts[c + 1])
            # Added in order, so that the padding, which varies with the block, changes no bit.
            balanced = (right * worth[:, None]).cumsum(axis=3)[..., -1]
            tested.n_correct[:, sizes] = right.sum(axis=3).swapaxes(1, 2)
            tested.balanced_correct[:, sizes] = balanced.swapaxes(1, 2)
        advance(len(joined) * joined.n_sizes)
    return tested


def _groups(table: Table, candidates: Sequence[Subsets], n_answers: int) -> Iterator[list[int]]:
    """Candidates with as many sizes run together, as far as memory allows."""
    for n_sizes in dict.fromkeys(subsets.n_sizes for subsets in candidates):
        alike = [c for c, subsets in enumerate(candidates) if subsets.n_sizes == n_sizes]
        widest = max(candidates[c].features.shape[1] for c in alike)
        fold_bytes = n_sizes * (2 * widest + 8 * n_answers) + 32 * table.n_samples
        step = max(1, table.device.memory // (16 * len(candidates[0]) * fold_bytes))
        yield from (alike[start : start + step] for start in range(0, len(alike), step))
