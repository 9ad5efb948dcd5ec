"""Preprocessing that is learned on the training rows, registered here by name."""

from gpufs.steps.count_filter import FilterCounts
from gpufs.steps.count_normalising import NormaliseCounts
from gpufs.steps.per_sample import CentredLogRatio, Log2, LogCPM, Rank
from gpufs.steps.quantile import Quantile
from gpufs.steps.step import Step
from gpufs.steps.thinning import Thin
from gpufs.steps.tmm import TMM

STEPS: dict[str, type[Step]] = {
    "log2": Log2,
    "log_cpm": LogCPM,
    "tmm": TMM,
    "filter_counts": FilterCounts,
    "normalise_counts": NormaliseCounts,
    "thin": Thin,
    "clr": CentredLogRatio,
    "rank": Rank,
    "quantile": Quantile,
}

__all__ = ["STEPS", "Step"]
