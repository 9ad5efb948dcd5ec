"""A stand-in GPU that keeps host and device arrays apart, and checks shared by all devices."""

import pkgutil
import re
import warnings
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from chains import launch_steps
from problems import CLASSIFIERS, noisy_outcome
from scipy.stats import rankdata
from slow_penalised import breach, random_problem
from slow_selection import SOLVED_TO
from tables import random_table

import gpufs
from gpufs.backend import choice, get_device, libraries
from gpufs.backend.cpu import CpuDevice
from gpufs.backend.device import Device, Scratch
from gpufs.backend.gpu import GpuDevice
from gpufs.backend.kernels import Kernel, map_arguments
from gpufs.backend.sorting import midranks
from gpufs.core.outcome import Numbers, Survival
from gpufs.models.library import LibraryClassifier
from gpufs.selection import METHODS

BUILT_IN = [name for name, kind in CLASSIFIERS.items() if not issubclass(kind, LibraryClassifier)]
LIBRARY = [name for name in CLASSIFIERS if name not in BUILT_IN]


class StrictDevice(Device):
    """array-api-strict's second device, with a GPU's spans. Kernels run on the CPU."""

    name, span, cached_span = GpuDevice.name, GpuDevice.span, GpuDevice.cached_span
    copies_rows, product_gain = GpuDevice.copies_rows, GpuDevice.product_gain

    def __init__(self, place=None, memory=None):
        import array_api_strict

        self.xp, self.place = array_api_strict, array_api_strict.Device("device1")
        self.memory, self._cpu = memory or 2**30, CpuDevice(1)

    def describe(self):
        return "strict stand-in"

    def holds(self, array):
        return getattr(array, "device", None) == self.place

    def get(self, array):
        return np.array(self._cells(array))

    def put(self, array, dtype=None):
        return super().put(np.array(array), dtype)  # a copy, as on a GPU

    def launch(self, kernel, n_tasks, *args):
        self._cpu.launch(kernel, n_tasks, *map_arguments(self._argument, args))

    def _argument(self, arg):
        return arg if isinstance(arg, Scratch | int | float | np.generic) else self._cells(arg)

    def _cells(self, array):
        assert self.holds(array), f"{type(array).__name__} is not on the device"
        return array._array


def plug_in(monkeypatch, open_gpu):
    """Make gpufs find a GPU, which `open_gpu(place, memory)` opens, and no cuML."""
    monkeypatch.setattr(libraries, "cuml_fault", lambda: "cuML is not installed")
    monkeypatch.setattr(choice, "gpu_fault", lambda: "")
    monkeypatch.setattr(choice, "_missing_packages", lambda: "")
    monkeypatch.setattr(choice, "open_gpu", open_gpu)


def plug_in_strict(monkeypatch):
    """Its arrays then stand for CuPy's."""
    device = StrictDevice()
    plug_in(monkeypatch, StrictDevice)
    monkeypatch.setattr(choice, "is_cupy_array", device.holds)
    return device


def all_kernels():
    """Every kernel in the package."""
    found = set()
    for module in pkgutil.walk_packages(gpufs.__path__, "gpufs."):
        source = Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")
        if re.search(r"^@\w*kernel|Kernel\(", source, re.MULTILINE):
            found |= {v for v in vars(import_module(module.name)).values() if isinstance(v, Kernel)}
    return found


def mixed_data(seed=1, n_samples=40, n_features=18, n_classes=3, **more):
    """Every kind of column, with and without missing cells."""
    X, y, categorical = random_table(seed, n_samples, n_features, n_classes, **more)
    return gpufs.Dataset(X, y, categorical=categorical, name="mixed")


def with_outcome(kind, data):
    """The same table, with numbers or times that follow its classes."""
    outcome = noisy_outcome(kind, np.random.default_rng(0), data.y - data.y.mean())
    return gpufs.Dataset(data.X, categorical=data.categorical, **outcome.columns())


def study(data, device, **keys):
    """Every selector and built-in classifier, unless the keys say otherwise."""
    usual = {"selectors": list(METHODS), "classifiers": BUILT_IN, "folds": 3, "repeats": 1}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gpufs.GpufsWarning)
        return gpufs.run_study(data, device=device, **(usual | keys))


def assert_same_study(actual, expected):
    """The same features in the same order, the same predictions, and scores to rounding error.

    Solvers' scores agree as far as their tolerances allow, and predicted numbers closely.
    """
    assert (actual.run["device"], expected.run["device"]) == ("cuda", "cpu")
    for name in ("selections", "folds", "repeats"):
        ours, theirs = actual.tables[name], expected.tables[name]
        if name == "selections":
            tolerance = [SOLVED_TO.get(selector, 1e-12) for selector in theirs["selector"]]
            close = np.isclose(ours["score"], theirs["score"], rtol=1e-9, atol=tolerance)
            assert close.all(), f"{ours[~close]}\ndiffer from\n{theirs[~close]}"
            ours, theirs = ours.drop(columns="score"), theirs.drop(columns="score")
        pd.testing.assert_frame_equal(ours, theirs, check_exact="rmse" not in actual.accuracy)


def check_paths(device):
    """The losses that no study of classes reaches, with a pool too small to hold the columns."""
    for family in ("gaussian", "cox"):
        X, y, _ = random_problem(0, family, 8, 14)
        with (
            mock.patch("gpufs.selectors.inputs.device_of", return_value=device),
            mock.patch("gpufs.solvers.penalised.working_set.N_CANDIDATES", 1),
        ):
            path = gpufs.elastic_net_path(device.put(X), y, family, 0.5, [0.5, 0.3, 0.1])
        for i, penalty in enumerate(path.lambdas):
            assert breach(family, X, y, path.coef(0, i), path.intercept(0, i), penalty, 0.5) < 1e-6


def launch_everything(device="cuda"):
    """Tiny studies that between them launch every kernel. Returns their results."""
    assert device == "cpu" or choice._computes(get_device(device))
    small, X = {"folds": 2, "permutations": 0}, mixed_data(4, 11, 6).X
    on = get_device(device)  # a whole signature would take a simulator too long
    expected = rankdata(X, axis=0, nan_policy="omit")
    np.testing.assert_array_equal(on.get(midranks(on, on.put(X))), expected)
    launch_steps(on)
    check_paths(on)
    results = [study(mixed_data(1, 24, 12), device, k=[2, 3, 5], bags=[0, 2], **small)]
    with mock.patch("gpufs.selection.relief.relieff.WIDE", 1):  # the way of wide tables
        plain = mixed_data(2, 36, 10, 2, kinds=("numeric", "tied"))
        results.append(study(plain, device, k="matched", **small))
        with mock.patch("gpufs.selection.relief.pair_products.pays", return_value=True):
            keys = {"selectors": ["relieff"], "classifiers": [], "k": 2}
            results.append(
                study(mixed_data(2, 12, 5, 2, kinds=["numeric"]), device, **keys, **small)
            )
    with mock.patch(
        "gpufs.selection.relief.relieff.pays", return_value=True
    ):  # the way of tall tables
        keys = {"selectors": ["relieff"], "relieff": {"n_neighbors": 2}, "classifiers": LIBRARY}
        few_trees = {"random_forest": {"n_estimators": 2}}
        results.append(study(mixed_data(3, 20, 6, 2), device, k=3, **keys, **few_trees, **small))
    for kind in (Numbers, Survival):
        keys = {"selectors": ["score_test"], "classifiers": [kind.default_model], "k": [2, 3]}
        results.append(study(with_outcome(kind, mixed_data(5, 12, 6, 2)), device, **keys, **small))
    return results
