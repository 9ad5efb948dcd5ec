"""What the solver is asked: for each problem, a loss on the rows that one resample draws."""

import math
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.core.outcome import Numbers, Survival
from gpufs.core.resamples import Resamples
from gpufs.core.spans import basis_of
from gpufs.solvers.penalised.losses import COX, LOGISTIC, MULTINOMIAL, SQUARED, SQUARED_HINGE

VECTOR = 8  # rows are padded to a multiple of this, with a weight of 0


class Problems(NamedTuple):
    """The first axis of each array runs over the problems. See `Loss` for the rows' values."""

    resample: Array  # its place in the batch
    loss: Array
    n_outputs: Array  # 0 where there is nothing to fit, such as a single class
    n_rows: Array
    n_unpenalised: Array
    rows: Array  # (n_problems, most_rows) int64: the samples
    weight: Array  # (n_problems, most_rows), as are the next two
    target: Array
    deaths: Array
    unpenalised: Array  # (n_problems, most columns, most_rows): any intercept, then covariates

    def take(self, which: slice | np.ndarray) -> "Problems":
        return Problems._make(array[which] for array in self)


def likelihoods(resamples: Resamples) -> Problems:
    """One problem for each resample, with the loss that suits the outcome.

    A numeric target is standardised. Classes are numbered among those that the resample draws.
    """
    outcome = resamples.outcome
    if isinstance(outcome, Survival):
        return _cox(resamples, outcome)
    problems = _drawn(resamples, SQUARED)
    if isinstance(outcome, Numbers):
        target = _of_rows(outcome.target, resamples, problems)
        centre, spread = target_scales(resamples, problems)
        target = (target - centre[:, None]) / np.where(spread > 0, spread, 1)[:, None]
        return problems._replace(n_outputs=(spread > 0).astype(np.int64), target=target)
    is_drawn = resamples.class_sizes > 0
    numbers, n_classes = is_drawn.cumsum(axis=1) - 1, is_drawn.sum(axis=1)
    labels = _of_rows(outcome.strata, resamples, problems)
    return problems._replace(
        loss=np.where(n_classes > 2, MULTINOMIAL, LOGISTIC),
        n_outputs=np.where(n_classes > 2, n_classes, n_classes - 1),
        target=np.take_along_axis(numbers, labels, axis=1).astype(float),
    )


def one_against_rest(resamples: Resamples) -> Problems:
    """Squared hinge losses: one for each resample and class, or for each resample of two classes.

    Where a resample draws two, the second would be the first one mirrored, and is left out.
    """
    n_each = resamples.n_classes if resamples.n_classes > 2 else 1
    is_drawn = resamples.class_sizes > 0
    n_drawn = is_drawn.sum(axis=1, keepdims=True)
    is_fitted = is_drawn & ((n_drawn > 2) | (is_drawn.cumsum(axis=1) < n_drawn))
    resample, own_class = np.divmod(np.arange(len(resamples) * n_each), n_each)
    problems = _drawn(resamples, SQUARED_HINGE)
    problems = problems.take(resample) if n_each > 1 else problems
    labels = _of_rows(resamples.outcome.strata, resamples, problems)
    return problems._replace(
        n_outputs=is_fitted[resample, own_class].astype(np.int64),
        target=np.where(labels == own_class[:, None], 1.0, -1.0),
    )


def target_scales(resamples: Resamples, problems: Problems) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of a numeric target in each problem; or else 0 and 1."""
    if not isinstance(resamples.outcome, Numbers):
        return np.zeros(len(problems.rows)), np.ones(len(problems.rows))
    target = _of_rows(resamples.outcome.target, resamples, problems)
    shifted = target - target[:, :1]  # so that a constant has a spread of exactly 0
    shift = np.sum(problems.weight * shifted, axis=1)
    spread = np.hypot.reduce(np.sqrt(problems.weight) * (shifted - shift[:, None]), axis=1)
    return target[:, 0] + shift, spread


def _cox(resamples: Resamples, outcome: Survival) -> Problems:
    problems = _drawn(resamples, COX, order_by=-outcome.time[resamples.sources])
    time = _of_rows(outcome.time, resamples, problems)
    event = _of_rows(outcome.event, resamples, problems).astype(float)
    is_last = np.ones(time.shape, bool)  # of its time
    is_last[:, :-1] = time[:, :-1] != time[:, 1:]
    ends = np.flatnonzero(is_last)
    deaths = np.zeros(time.shape)
    deaths[is_last] = np.add.reduceat((problems.weight * event).ravel(), np.r_[0, ends[:-1] + 1])
    return problems._replace(
        n_outputs=deaths.any(axis=1).astype(np.int64), target=event, deaths=deaths
    )


def _drawn(resamples: Resamples, loss: int, order_by: np.ndarray | None = None) -> Problems:
    """With the rows, their weights and the unpenalised columns. The first row is the padding."""
    counts, n_resamples = resamples.counts, len(resamples)
    n_distinct = np.count_nonzero(counts, axis=1)
    n_rows = -(-n_distinct // VECTOR) * VECTOR
    keys = [counts == 0] if order_by is None else [order_by, counts == 0]
    places = np.arange(n_rows.max())
    is_real = places < n_distinct[:, None]
    each = np.arange(n_resamples)[:, None]
    rows = np.lexsort(keys)[each, places * is_real]
    weight = counts[each, rows] * is_real / counts.sum(axis=1, keepdims=True)

    n_intercepts = int(loss != COX)
    covariates = resamples.covariates
    n_covariates = 0 if covariates is None else covariates.shape[1]
    unpenalised = np.ones((n_resamples, 1 + n_covariates, len(places)))
    n_unpenalised = np.full(n_resamples, n_intercepts)
    if covariates is not None:
        for b, own in enumerate(rows):
            draws = counts[b, own] * is_real[b]
            basis = basis_of(covariates[own], draws).T * math.sqrt(draws.sum())
            n_unpenalised[b] += len(basis)
            unpenalised[b, n_intercepts : n_unpenalised[b]] = basis
    return Problems(
        resample=np.arange(n_resamples),
        loss=np.full(n_resamples, loss),
        n_outputs=np.ones(n_resamples, np.int64),
        n_rows=n_rows,
        n_unpenalised=n_unpenalised,
        rows=rows,
        weight=weight,
        target=np.zeros(rows.shape),
        deaths=np.zeros(rows.shape),
        unpenalised=unpenalised,
    )


def _of_rows(values: np.ndarray, resamples: Resamples, problems: Problems) -> np.ndarray:
    """(n_problems, most_rows): a part of the outcome, as each resample has it."""
    return values[resamples.sources[problems.resample[:, None], problems.rows]]
