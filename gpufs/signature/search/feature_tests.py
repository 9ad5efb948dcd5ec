"""Each listed feature's rank statistic, against all features' on shuffled outcomes.

It is Kruskal and Wallis's for classes, and else the score test of the feature's ranks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gpufs.backend import Array
from gpufs.core.batch import Batch
from gpufs.core.covariates import Covariates
from gpufs.core.outcome import Classes, Outcome
from gpufs.core.resamples import Resamples
from gpufs.core.table import DenseTable, Table
from gpufs.selection import kruskal_wallis
from gpufs.selection.lists.arranging import arranging_bytes
from gpufs.selection.lists.evidence import UNUSABLE, evidence
from gpufs.selection.lists.gaps import adjust_presence
from gpufs.selection.moments import between_shares
from gpufs.selection.score_test import ScoreTest
from gpufs.steps.adjustment import adjust
from gpufs.study.cross_validation import Work

TIE = 1e-9  # relative, between statistics
FEWEST_LABELLINGS = 20  # with fewer, no p can be as low as 0.05

Statistics = Callable[[np.ndarray], Array]  # from some permutations to (n_permutations, n_features)


@dataclass(frozen=True)
class FeatureTests:
    """One entry for each listed feature, which is NaN where there can be no test."""

    statistic: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray


def feature_tests(work: Work, features: np.ndarray) -> FeatureTests:
    """On values that no label has shaped, or the shuffles would not be like the real labels."""
    plan, material = work.plan, work.tables.material
    untested = np.full(len(features), np.nan)
    names, X = material.blind()
    columns = pd.Index(names.names, object).get_indexer(material.features[features])
    if np.any(columns < 0):
        return FeatureTests(untested, untested, untested)
    if X is material.X:
        table = work.tables.whole.table
    else:
        table = Table.from_host(work.device, X, names.n_levels > 0)
    real, doubt = plan.permutations[0][None], 0.0
    if plan.has_classes and table.has_missing.any():
        whole = _batch(work.tables.whole.table, plan.outcome, real)
        [doubt] = work.device.get(evidence(whole).doubt)
    statistics = partial(
        _statistics, outcome=plan.outcome, covariates=material.covariates, doubt=doubt
    )
    [observed] = work.device.get(statistics(table.columns(columns))(real))
    n_permutations = len(plan.permutations)
    if not n_permutations or plan.exchanges.n_distinct < FEWEST_LABELLINGS:
        return FeatureTests(observed, untested, untested)
    shuffles = np.array([plan.permutations[1 + n] for n in range(n_permutations)], np.int32)
    n_as_high = _count_as_high(table, plan.outcome, statistics, shuffles, observed * (1 - TIE))
    p_values = (1 + n_as_high) / (1 + n_permutations * table.n_features)
    return FeatureTests(observed, p_values, q_values(p_values, table.n_features))


def q_values(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Benjamini and Hochberg's, where the tests that are not given have p = 1."""
    from scipy.stats import false_discovery_control

    padded = np.pad(p_values, (0, n_tests - len(p_values)), constant_values=1)
    return false_discovery_control(padded)[: len(p_values)]


def _count_as_high(
    table: Table,
    outcome: Outcome,
    statistics: Callable[[DenseTable], Statistics],
    shuffles: np.ndarray,
    bars: np.ndarray,
) -> np.ndarray:
    """For each bar, the statistics of any feature on any shuffle that reach it."""
    device = table.device

    def among_columns(block: slice) -> np.ndarray:
        part = table.columns(np.arange(block.start, block.stop))
        of_part = statistics(part)

        def among_shuffles(block: slice) -> np.ndarray:
            null = of_part(shuffles[block])
            high = np.sort(device.get(null[null >= float(bars.min())]))
            return len(high) - np.searchsorted(high, bars)

        shuffle_bytes = kruskal_wallis.bytes_per_resample(part)
        shuffle_bytes += arranging_bytes(part, outcome.n_strata)
        return np.sum(list(device.in_blocks(among_shuffles, len(shuffles), shuffle_bytes)), axis=0)

    column_bytes = 48 * table.n_samples * (1 + table.n_indicators / table.n_features)
    return np.sum(list(device.in_blocks(among_columns, table.n_features, column_bytes)), axis=0)


def _statistics(
    table: DenseTable, outcome: Outcome, covariates: Covariates | None, doubt: float
) -> Statistics:
    """Gaps that are read tie in last place, and a feature with too few values scores 0."""
    if not isinstance(outcome, Classes):
        return _score_tests(table, outcome, covariates)
    of_values = _of_ranks(table, outcome, covariates)
    if not table.has_missing.any():
        return of_values
    xp, ranks = table.device.xp, table.ranked.X
    gaps_last = DenseTable(table.device, xp.where(xp.isnan(ranks), 0.0, ranks))
    with_gaps = _of_ranks(gaps_last, outcome, covariates)
    adjust_presence(table, covariates, np.ones(table.n_samples, np.int32))

    def either(sources: np.ndarray) -> Array:
        found = evidence(_batch(table, outcome, sources), doubt)
        statistics = xp.where(xp.isnan(found.stand_ins), of_values(sources), with_gaps(sources))
        return xp.where(found.strength == UNUSABLE, 0.0, statistics)

    return either


def _of_ranks(table: DenseTable, outcome: Outcome, covariates: Covariates | None) -> Statistics:
    """With covariates, it is the ranks that are adjusted. Tied values would else rank by them."""
    if covariates is None:
        return lambda sources: kruskal_wallis.kruskal_wallis(_batch(table, outcome, sources))
    device, every_row = table.device, np.ones(table.n_samples, np.int32)
    _, ranks = adjust(table.ranked.X, ~table.categorical, covariates.values, every_row)
    adjusted = DenseTable(device, ranks, table.n_levels)
    freedom = device.xp.astype(table.n_present, device.xp.float64) - 1.0
    return lambda sources: between_shares(_batch(adjusted, outcome, sources)) * freedom


def _score_tests(table: DenseTable, outcome: Outcome, covariates: Covariates | None) -> Statistics:
    ranks, values = table.ranked, covariates.values if covariates else None
    return lambda sources: ScoreTest().scores(_batch(ranks, outcome, sources, values))


def _batch(
    table: Table, outcome: Outcome, sources: np.ndarray, covariates: np.ndarray | None = None
) -> Batch:
    return Batch(table, Resamples.of(np.ones(sources.shape), outcome, sources, covariates))
