"""Rao's score test of each feature, added alone to the outcome's model on the covariates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array
from gpufs.core.batch import Batch, Result
from gpufs.core.outcome import Classes, Numbers, Survival
from gpufs.core.table import Table
from gpufs.selection.method import Evaluation, Method
from gpufs.selection.null_models import n_weight_rows, null_model
from gpufs.selection.products import Statistics, score_statistics

HOST_BYTES = 2**30  # for null models, however much memory the device has


@dataclass(frozen=True)
class ScoreTest(Method):
    """The score is the chi-square statistic."""

    title = "Score test"
    outcomes = (Classes, Numbers, Survival)

    def evaluate(self, batch: Batch) -> Evaluation:
        table = batch.table

        def of_part(part: Batch) -> Array:
            null = null_model(part.resamples)
            return _by_feature(table, score_statistics(part, null, table.n_indicators > 0))

        parts = _in_parts(batch, of_part)
        scores = parts[0] if len(parts) == 1 else batch.device.xp.concat(parts, axis=0)
        return Evaluation(scores, scores)


class ScoreTests(NamedTuple):
    """Each is (n_resamples, n_features), on the host."""

    statistic: np.ndarray
    p_values: np.ndarray


def score_tests(batch: Batch) -> ScoreTests:
    """Each feature's signed statistic, which is the root of its score, and its two-sided p value.

    It is positive where higher values go with the second of two classes, a higher target, or an
    earlier event. With more classes, and for a categorical feature, it is never negative.

    For numbers, p is that of the t test. Otherwise it is from the chi-square distribution, which
    needs more than a few samples of each class, or events. Both take samples to be independent.
    """
    parts = _in_parts(batch, _with_p_values)
    return ScoreTests._make(map(np.concatenate, zip(*parts, strict=True)))


def _in_parts(batch: Batch, work: Callable[[Batch], Result]) -> list[Result]:
    """A null model grows with the covariates and the classes, which a study's blocks ignore."""
    device, resamples = batch.device, batch.resamples

    def run(block: slice) -> Result:
        is_whole = block.stop - block.start == len(resamples)
        return work(batch if is_whole else Batch(batch.table, resamples[block]))

    n_bytes = 8 * n_weight_rows(resamples) * (6 * batch.table.n_samples + device.span)
    return list(device.in_blocks(run, len(resamples), n_bytes * max(1, device.memory / HOST_BYTES)))


def _with_p_values(batch: Batch) -> ScoreTests:
    from scipy.special import betainc, chdtrc

    table, device, resamples = batch.table, batch.device, batch.resamples
    null = null_model(resamples)
    found = score_statistics(batch, null)
    scores = device.get(_by_feature(table, found))
    # The places past the numeric columns hold indicators, which have no sign to give.
    slopes = device.get(table.ungroup(found.score[:, : table.n_features]))
    is_classes = isinstance(resamples.outcome, Classes)
    is_signed = ~table.categorical & (not is_classes or resamples.n_classes <= 2)
    statistic = np.where(is_signed & (slopes < 0), -1, 1) * np.sqrt(scores)
    if isinstance(resamples.outcome, Numbers):
        freedom = null.scale[:, None]
        unexplained = (1 - scores / freedom.clip(min=1)).clip(0, 1)
        p_values = np.where(freedom > 1, betainc((freedom - 1) / 2, 0.5, unexplained), 1.0)
    elif is_classes:
        n_present = np.count_nonzero(resamples.class_sizes, axis=1, keepdims=True)
        p_values = chdtrc((n_present - 1).clip(min=1), scores)
    else:
        p_values = chdtrc(1, scores)
    return ScoreTests(statistic, p_values)


def _by_feature(table: Table, found: Statistics) -> Array:
    """A categorical column has the mean of its indicators, weighted by their variances."""
    if not table.n_indicators:
        return table.ungroup(found.statistic)
    xp = table.device.xp
    weighted = table.merge_levels(found.statistic * found.total, xp.add)
    total = table.merge_levels(found.total, xp.add)
    return table.ungroup(weighted / xp.where(total > 0.0, total, 1.0))
