"""Library classifiers by name: cuML's on a GPU that has it, else scikit-learn's."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from typing import Any

from gpufs.backend.device import Device


def library_for(device: Device) -> str:
    return "cuml" if device.name == "cuda" and find_spec("cuml") else "sklearn"


def estimator(library: str, path: str, parameters: Mapping[str, Any]) -> Any:
    """`path` is a class such as "svm.SVC", which both libraries keep in the same module."""
    module, name = path.rsplit(".", 1)
    constructor = getattr(import_module(f"{library}.{module}"), name)
    parameters, accepted = dict(parameters), signature(constructor).parameters
    if library == "cuml":
        parameters["output_type"] = "cupy"
    if "random_state" not in accepted:  # cuML's linear solvers draw nothing
        parameters.pop("random_state", None)
    if name == "LogisticRegression" and "alpha" in accepted:  # scikit-learn 1.10 retires C
        parameters["alpha"] = 1 / parameters.pop("C")
    return constructor(**parameters)


def takes_device_arrays(model: Any) -> bool:
    """Whether the model is cuML's."""
    return type(model).__module__.partition(".")[0] == "cuml"
