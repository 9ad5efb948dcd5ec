"""Library classifiers by name: cuML's on a GPU that has it, else scikit-learn's."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Any

from gpufs.backend.choice import described, gpu_install_hint
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.device import Device

MOST_BINS = 128  # of a column, in cuML's forest


def estimator(device: Device, path: str, parameters: Mapping[str, Any], n_rows: int) -> Any:
    """`path` is a class such as "svm.SVC", which both libraries keep in the same module."""
    library = "cuml" if device.name == "cuda" and not cuml_fault() else "sklearn"
    module, name = path.rsplit(".", 1)
    constructor = getattr(import_module(f"{library}.{module}"), name)
    parameters, accepted = dict(parameters), signature(constructor).parameters
    if "random_state" not in accepted:  # cuML's linear solvers draw nothing
        parameters.pop("random_state", None)
    if "n_bins" in accepted:  # cuML warns at every fit of more bins than rows
        parameters["n_bins"] = min(n_rows, MOST_BINS)
    if name == "LogisticRegression" and "alpha" in accepted:  # scikit-learn 1.10 retires C
        parameters["alpha"] = 1 / parameters.pop("C")
    return answering_on(device, constructor(**parameters))


def answering_on(device: Device, model: Any) -> Any:
    """The model, set to predict in the kind of array that it is given."""
    if library_of(model) == "cuml":
        model.set_params(output_type="cupy" if device.name == "cuda" else "numpy")
    return model


def home_of(model: Any, device: Device) -> Device:
    """Where the model's input should be. Only cuML takes arrays on a GPU."""
    return device if device.name == "cpu" or library_of(model) == "cuml" else CpuDevice()


def runs_on(model: Any) -> str:
    library = library_of(model)
    return f"{library} on {'cuda' if library == 'cuml' else 'cpu'}"


def library_of(model: Any) -> str:
    """The package of the model's class, or "cuml" for any class derived from one of cuML's."""
    packages = [kind.__module__.partition(".")[0] for kind in type(model).__mro__]
    return "cuml" if "cuml" in packages else packages[0]


def decision_method(model: Any) -> str:
    """The name of the method that best ranks samples, or "" if the model only gives calls.

    Probabilities round to 0 and 1 where their logarithms still differ. But in scikit-learn only
    naive Bayes works in logarithms: the others take that of `predict_proba`, which may be of 0.
    """
    last = _last_estimator(model)
    true_logs = library_of(last) != "sklearn" or hasattr(last, "predict_joint_log_proba")
    names = ["decision_function", "predict_joint_log_proba"]
    names += ["predict_log_proba", "predict_proba"] if true_logs else ["predict_proba"]
    return next((name for name in names if hasattr(model, name)), "")


def decides_by_pairs(model: Any) -> bool:
    """Whether `decision_function` has a column for each pair of classes, positive for the first.

    cuML's SVC has the same setting, but gives a column for each class in any case.
    """
    last = _last_estimator(model)
    return library_of(last) != "cuml" and getattr(last, "decision_function_shape", "") == "ovo"


def _last_estimator(model: Any) -> Any:
    """The one whose answers a pipeline, a search or a feature elimination hands on."""
    if library_of(model) == "sklearn" and hasattr(model, "steps"):
        return _last_estimator(model.steps[-1][1])
    if hasattr(model, "best_estimator_"):
        return _last_estimator(model.best_estimator_)
    if hasattr(model, "get_support") and hasattr(model, "estimator_"):
        return _last_estimator(model.estimator_)
    return model


def fallback_note(device: Device) -> str:
    """What to tell a user who has a GPU, and whose library classifiers will not run on it."""
    if device.name != "cuda" or not cuml_fault():
        return ""
    return (
        f"Library classifiers run on the CPU, with scikit-learn: {cuml_fault()}. "
        f"To run them on the GPU, add {gpu_install_hint('cuml')}."
    )


@cache
def cuml_fault() -> str:
    """Why cuML can't be used, as a clause, or "" if it can."""
    try:
        import_module("cuml.svm")  # any folder named cuml would pass for the package itself
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name in ("cuml", "cuml.svm")
        return "cuML is not installed" if absent else f"cuML fails to import ({described(error)})"
    return ""
