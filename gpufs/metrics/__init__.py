"""Scores of predictions, the stability of subsets, and tests of both."""

from gpufs.core.outcome import Outcome
from gpufs.metrics.classification import AUC, Accuracy, BalancedAccuracy, Brier
from gpufs.metrics.metric import Criterion, Metric

METRICS: dict[str, Metric] = {
    metric.name: metric for metric in (Accuracy(), BalancedAccuracy(), AUC(), Brier())
}


def metrics_of(outcome: Outcome | type[Outcome]) -> list[Metric]:
    """Those that a study reports for this kind of outcome."""
    return [METRICS[name] for name in outcome.metrics]


def criterion_of(outcome: Outcome | type[Outcome]) -> Criterion:
    """The one that a signature is chosen and tested by."""
    criterion = METRICS[outcome.criterion]
    assert isinstance(criterion, Criterion)
    return criterion
