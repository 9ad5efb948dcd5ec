"""Preprocessing that is learned on the training rows, registered here by name."""

from gpufs.steps.counts.filtering import FilterCounts
from gpufs.steps.counts.normalising import NormaliseCounts
from gpufs.steps.counts.thinning import Thin
from gpufs.steps.counts.tmm import TMM
from gpufs.steps.per_sample import CentredLogRatio, Log2, LogCPM, Rank
from gpufs.steps.quantile import Quantile
from gpufs.steps.step import Step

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
