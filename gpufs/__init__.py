"""Feature-selection studies on wide, small-sample data."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Each module is imported on first use, so that `import gpufs` loads no large library.
_EXPORTS = {
    "gpufs.api": ("Results", "find_signature", "load_model", "load_results", "run_study"),
    "gpufs.data": ("Dataset",),
    "gpufs.loading": ("load",),
    "gpufs.errors": ("GpufsWarning", "InputError"),
    "gpufs.metrics.stability": ("stability",),
    "gpufs.selectors.penalised_path": ("elastic_net_path",),
    "gpufs.signature.estimators": ("SignatureRegressor", "SignatureSurvival"),
    "gpufs.selectors": (
        "ElasticNet",
        *("Fisher", "ReliefF", "InfoGain", "GainRatio", "ChiSquare", "L1SVM", "CFS", "FCBF"),
        *("Stable", "ModeratedF", "MRMR", "MultiSURF", "Bagging", "StabilitySelection"),
        *("ScoreTest", "Variance"),
    ),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpufs' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
