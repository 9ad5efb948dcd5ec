"""Chooses a selector and a size by cross-validation within some of the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpufs.core.resamples import Purpose, Resamples, stream
from gpufs.core.subsets import Subsets
from gpufs.models import predict
from gpufs.models.model import rows_of
from gpufs.study.cross_validation import Computation

TIE = 1e-12


class Candidates(NamedTuple):
    """Each is (n_cells,), over the cells of the plan."""

    accuracy: np.ndarray  # balanced; minus infinity for a bag tried alone, which is no candidate
    error: np.ndarray  # its binomial standard error, counting groups
    size: np.ndarray
    steadiness: np.ndarray  # the Jaccard index between folds

    def choose(self) -> int:
        """The shortest list within a standard error of the best; the steadiest among equals."""
        best = np.argmax(self.accuracy)
        near = np.flatnonzero(self.accuracy >= self.accuracy[best] - self.error[best] - TIE)
        order = np.lexsort((-self.accuracy[near], -self.steadiness[near], self.size[near]))
        return int(near[order[0]])


def try_candidates(
    work: Computation, insides: np.ndarray, keys: Sequence[tuple[int, ...]]
) -> list[Candidates]:
    """Within each of these (n, n_samples) masks. A key names an outer fold, or () the whole table.

    On the whole table, the folds and bags are those of the study's own tables.
    """
    plan, seed, n_folds = work.plan, work.plan.settings.seed, work.plan.n_folds
    runs = [(i, r) for i in range(len(keys)) for r in range(plan.settings.repeats)]
    paths = [(0, *keys[i], r) for i, r in runs]
    on_folds, on_bags = (
        (Purpose.INNER_FOLDS, Purpose.INNER_BAGS) if keys[0] else (Purpose.FOLDS, Purpose.FOLD_BAGS)
    )
    counts = np.concatenate(
        [
            plan.units.folds(n_folds, stream(seed, on_folds, *path), insides[i])
            for (i, _), path in zip(runs, paths, strict=True)
        ]
    )
    folds = Resamples.of_classes(counts, plan.labels, plan.n_classes)
    subsets = work.select(
        folds,
        lambda f: plan.bags(plan.units, counts[f], on_bags, *paths[f // n_folds], f % n_folds),
    )
    tested = np.repeat(insides, len(counts) // len(keys), axis=0) & (counts == 0)
    test_rows, real = rows_of(tested)
    truth = np.where(real, plan.labels[test_rows], -1)
    right = [_right_by_class(work, folds, test_rows, truth, own) for own in subsets]
    hits = np.concatenate(right, axis=1).reshape(len(keys), -1, plan.n_cells, plan.n_classes)
    sizes = np.hstack([own.sizes for own in subsets]).reshape(len(keys), -1, plan.n_cells)
    agreement = work.agreement(subsets)["jaccard"].reshape(len(keys), -1, plan.n_cells)
    return [
        _candidates(work, *parts) for parts in zip(insides, hits, sizes, agreement, strict=True)
    ]


def _right_by_class(
    work: Computation, folds: Resamples, test_rows: np.ndarray, truth: np.ndarray, subsets: Subsets
) -> np.ndarray:
    """(n_folds, n_sizes, n_classes): the test rows of each class that are classified right."""
    [predicted] = predict(work.table, folds, test_rows, subsets, [work.plan.first_model])
    of_class = truth[:, :, None] == np.arange(folds.n_classes)
    return (predicted == truth[:, None]).astype(float) @ of_class


def _candidates(
    work: Computation, inside: np.ndarray, hits: np.ndarray, sizes: np.ndarray, jaccard: np.ndarray
) -> Candidates:
    plan = work.plan
    n_samples = np.bincount(plan.labels[inside], minlength=plan.n_classes)
    n_units = plan.units.holds[np.unique(plan.units.of_sample[inside])].sum(axis=0)
    present = n_samples > 0
    recall = hits.sum(axis=0)[:, present] / (plan.settings.repeats * n_samples[present])
    error = np.sqrt((recall * (1 - recall) / n_units[present]).sum(axis=1)) / present.sum()
    accuracy = np.where(plan.is_candidate, recall.mean(axis=1).round(12), -np.inf)
    return Candidates(accuracy, error, sizes.mean(axis=0), jaccard.mean(axis=0))
