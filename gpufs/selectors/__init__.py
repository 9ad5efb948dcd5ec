"""scikit-learn selectors over the batched methods."""

from gpufs.selectors.bagged import Bagging
from gpufs.selectors.filters import (
    CFS,
    FCBF,
    L1SVM,
    MRMR,
    ChiSquare,
    ElasticNet,
    Fisher,
    GainRatio,
    InfoGain,
    ModeratedF,
    MultiSURF,
    ReliefF,
    ScoreTest,
    Stable,
    Variance,
)
from gpufs.selectors.stability_selection import StabilitySelection

__all__ = [
    "CFS",
    "FCBF",
    "L1SVM",
    "MRMR",
    "Bagging",
    "ChiSquare",
    "ElasticNet",
    "Fisher",
    "GainRatio",
    "InfoGain",
    "ModeratedF",
    "MultiSURF",
    "ReliefF",
    "ScoreTest",
    "StabilitySelection",
    "Stable",
    "Variance",
]
