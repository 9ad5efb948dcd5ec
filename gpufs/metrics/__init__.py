"""Scores of predictions, the stability of subsets, and tests of both."""

import numpy as np

from gpufs.core.outcome import Classes, Outcome
from gpufs.metrics.classification import (
    AUC,
    Accuracy,
    BalancedAccuracy,
    BalancedWithinBlocks,
    Brier,
)
from gpufs.metrics.concordance import Concordance, ConcordanceWithinBlocks, UnoConcordance
from gpufs.metrics.metric import Criterion, Metric
from gpufs.metrics.numeric import R2, RMSE

_KINDS = (Accuracy, BalancedAccuracy, AUC, Brier, R2, RMSE, Concordance, UnoConcordance)
METRICS: dict[str, Metric] = {kind.name: kind() for kind in _KINDS}


def metrics_of(outcome: Outcome | type[Outcome]) -> list[Metric]:
    """Those that a study reports for this kind of outcome."""
    return [METRICS[name] for name in outcome.metrics]


def criterion_of(outcome: Outcome | type[Outcome]) -> Criterion:
    """The one that a signature is chosen and tested by."""
    criterion = METRICS[outcome.criterion]
    assert isinstance(criterion, Criterion)
    return criterion


def within_blocks(blocks: np.ndarray, outcome: Outcome) -> Metric:
    """A score on which knowing each sample's block, and no more, is no better than chance."""
    if isinstance(outcome, Classes):
        return BalancedWithinBlocks(blocks, outcome)
    return ConcordanceWithinBlocks(blocks, outcome)
