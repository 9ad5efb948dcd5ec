"""The cuML adapter without a GPU: through a stand-in, and against the real package's signatures."""

import inspect
import sys
from functools import partialmethod
from importlib import import_module
from types import ModuleType

import numpy as np
import pytest
from devices import LIBRARY, StrictDevice, assert_same_study, mixed_data, plug_in, study
from numpy.testing import assert_allclose, assert_array_equal
from problems import Problem
from sklearn.base import BaseEstimator, ClassifierMixin, clone

import gpufs
from gpufs.backend import libraries
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.libraries import cuml_fault
from gpufs.cli.job import where
from gpufs.core.table import Table
from gpufs.extras import install_hint
from gpufs.models import MODELS, predict
from gpufs.models.library import Custom

pytestmark = pytest.mark.cuda_offline

# The keywords of cuML 26.10's constructors, bar `output_type` and those that only tune a solver.
KEYWORDS = {
    "svm.SVC": "C kernel degree gamma coef0 tol max_iter class_weight random_state",
    "svm.LinearSVC": "C penalty loss fit_intercept class_weight tol max_iter",
    "linear_model.LogisticRegression": "C penalty l1_ratio fit_intercept class_weight tol max_iter",
    "ensemble.RandomForestClassifier": "n_estimators max_depth max_features n_bins random_state",
    "neighbors.KNeighborsClassifier": "n_neighbors metric weights p algorithm",
    "naive_bayes.GaussianNB": "priors var_smoothing",
}
VALUES = {  # the methods of each that give more than a call
    "svm.SVC": "decision_function",
    "svm.LinearSVC": "decision_function",
    "linear_model.LogisticRegression": "decision_function predict_log_proba predict_proba",
    "ensemble.RandomForestClassifier": "predict_proba",
    "neighbors.KNeighborsClassifier": "predict_proba",
    "naive_bayes.GaussianNB": "predict_log_proba predict_proba",
}
KEYS = {"selectors": ["fisher"], "k": [1, 6], "permutations": 0}
KEYS |= {"random_forest": {"n_estimators": 3}}


class StandIn(ClassifierMixin, BaseEstimator):
    """Holds its input to cuML's rules, and has scikit-learn do the learning."""

    def fit(self, X, y):
        cells, labels = self._checked(X), self._received(y)
        assert labels.dtype == np.int32
        assert labels.shape == cells.shape[:1]
        assert len(set(labels)) > 1
        assert set(labels) == set(range(labels.max() + 1))
        given = {key: value for key, value in self.get_params().items() if value is not None}
        assert given.pop("n_bins", 0) <= len(cells)
        assert given.get("n_neighbors", 0) <= len(cells)
        given.pop("output_type", None)
        seeded = {"random_state": 0} | given
        self.inner_ = libraries.estimator(CpuDevice(), self.path, seeded, len(cells))
        self.inner_.fit(cells, labels)
        return self

    def predict(self, X):
        return self._answer("predict", X)

    def _answer(self, method, X):
        values = getattr(self.inner_, method)(self._checked(X))
        return StrictDevice().put(values) if self.output_type == "cupy" else values

    def _checked(self, X):
        cells = self._received(X)
        assert cells.dtype in (np.float32, np.float64)
        assert cells.ndim == 2
        assert cells.size
        assert np.isfinite(cells).all()
        return cells

    def _received(self, array):
        self.on_device.append(StrictDevice().holds(array))
        return StrictDevice().get(array) if self.on_device[-1] else array


def stand_in(path, on_device):
    module, name = path.split(".")
    keywords = ["output_type", *KEYWORDS[path].split()]
    signature = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
        + [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None) for key in keywords]
    )

    def __init__(self, **given):
        signature.bind(self, **given)
        vars(self).update(dict.fromkeys(keywords) | given)

    __init__.__signature__ = signature
    members = {"__init__": __init__, "__module__": f"cuml.{module}"}
    members |= {method: partialmethod(StandIn._answer, method) for method in VALUES[path].split()}
    if name == "SVC":
        members["decision_function_shape"] = "ovo"  # and yet it gives a column for each class
    return type(name, (StandIn,), members | {"path": path, "on_device": on_device})


@pytest.fixture
def gpu(monkeypatch):
    """A stand-in GPU, on which cuML is looked for afresh."""
    plug_in(monkeypatch, StrictDevice)
    monkeypatch.setattr(libraries, "cuml_fault", cuml_fault.__wrapped__)


@pytest.fixture
def cuml(gpu, monkeypatch):
    """Its `on_device` tells, for each array that its estimators were given, where that was."""
    package = ModuleType("cuml")
    package.on_device = []
    monkeypatch.setitem(sys.modules, "cuml", package)
    for path in KEYWORDS:
        module, name = path.split(".")
        own = vars(package).setdefault(module, ModuleType(f"cuml.{module}"))
        setattr(own, name, stand_in(path, package.on_device))
        monkeypatch.setitem(sys.modules, own.__name__, own)
    return package


def test_named_classifiers_are_fitted_by_cuml_on_device_arrays(cuml):
    data = mixed_data()
    results = study(data, "cuda", classifiers=LIBRARY, **KEYS)
    assert len(cuml.on_device) == 3 * len(LIBRARY) * 3 * 2  # arrays, classifiers, folds, sizes
    assert all(cuml.on_device)
    assert [results.run["ran_on"][name] for name in LIBRARY] == ["cuml on cuda"] * len(LIBRARY)
    assert results.run["device_note"] == ""
    assert_same_study(results, study(data, "cpu", classifiers=LIBRARY, **KEYS))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_cumls_decisions_have_the_margins_of_scikit_learns(cuml, n_classes):
    problem = Problem(0, n_resamples=2, n_sizes=3, n_classes=n_classes)
    models = [MODELS[name](3) if name == "random_forest" else MODELS[name]() for name in LIBRARY]
    table = Table.from_host(StrictDevice(), problem.X, problem.categorical)
    found = predict(table, problem.training, problem.test_rows, problem.subsets, models, True)
    expected = problem.predict(models, with_decisions=True)
    assert set(cuml.on_device) == {True}
    assert_array_equal(found.values, expected.values)
    assert_allclose(np.diff(found.decisions), np.diff(expected.decisions), atol=1e-6)


def test_a_users_cuml_estimator_works_whatever_its_output_type_and_the_device(cuml):
    data, results = mixed_data(), {}
    for device, output_type in (("cuda", "numpy"), ("cpu", "cupy")):
        cuml.on_device.clear()
        model = cuml.svm.SVC(kernel="linear", output_type=output_type)
        results[device] = study(data, device, classifiers=[model], **KEYS)
        assert set(cuml.on_device) == {device == "cuda"}
        assert results[device].run["ran_on"]["SVC"] == "cuml on cuda"
    assert_same_study(results["cuda"], results["cpu"])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "cuML is not installed"),
        ("# a module of the user's", "cuML is not installed"),
        ("import absent_rmm", "cuML fails to import (ModuleNotFoundError: No module named 'abs"),
    ],
)
def test_a_gpu_without_cuml_uses_scikit_learn_and_says_so(
    gpu, monkeypatch, tmp_path, source, cause
):
    monkeypatch.setitem(sys.modules, "cuml", None)
    if source:
        (tmp_path / "cuml.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        del sys.modules["cuml"]
    data, keys = mixed_data(), KEYS | {"classifiers": ["nb", "logistic"], "folds": 3, "repeats": 1}
    with pytest.warns(gpufs.GpufsWarning, match="Library classifiers run on the CPU"):
        results = gpufs.run_study(data, **keys)
    assert results.run["ran_on"]["nb"] == "gpufs on cuda"
    assert results.run["ran_on"]["logistic"] == "sklearn on cpu"
    assert cause in where(results.record)
    assert any(install_hint(extra) in where(results.record) for extra in ("cuml12", "cuml13"))
    assert_same_study(results, study(data, "cpu", **keys))
    assert study(data, "cuda", classifiers=["nb"], **KEYS).run["device_note"] == ""


@pytest.mark.parametrize("name", LIBRARY)
def test_the_installed_cuml_accepts_what_the_adapter_passes(name):
    pytest.importorskip("cuml")
    classifier, device = MODELS[name](), StrictDevice()
    model = classifier.new_model(device, 30)
    module, kind = classifier.path.split(".")
    assert type(model) is getattr(import_module(f"cuml.{module}"), kind)
    assert classifier.runs_on(device) == "cuml on cuda"

    held, wanted = model.get_params(), classifier.parameters(30)
    assert {*KEYWORDS[classifier.path].split(), "output_type"} <= set(held)
    assert ("random_state" in held) == ("random_state" in KEYWORDS[classifier.path])
    assert set(wanted) - set(held) <= {"random_state"}
    assert all(held[key] == value for key, value in wanted.items() if key in held)
    assert held["output_type"] == "cupy"
    assert held.get("n_bins", 30) == 30
    assert list(inspect.signature(model.fit).bind("X", "y").arguments) == ["X", "y"]
    assert list(inspect.signature(model.predict).bind("X").arguments) == ["X"]
    assert libraries.decision_method(model) == VALUES[classifier.path].split()[0]
    assert Custom(clone(model)).new_model(CpuDevice(), 30).output_type == "numpy"
