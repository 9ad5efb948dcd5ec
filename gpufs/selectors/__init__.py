"""scikit-learn selectors over the batched methods."""

from gpufs.selectors.bagged import Bagging
from gpufs.selectors.filters import (
    CFS,
    FCBF,
    L1SVM,
    ChiSquare,
    Fisher,
    GainRatio,
    InfoGain,
    ReliefF,
)

__all__ = [
    "CFS",
    "FCBF",
    "L1SVM",
    "Bagging",
    "ChiSquare",
    "Fisher",
    "GainRatio",
    "InfoGain",
    "ReliefF",
]
