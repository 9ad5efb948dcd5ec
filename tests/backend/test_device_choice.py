"""Which device is chosen, and what the user is told of it."""

import ctypes
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from command import gpufs_command
from devices import StrictDevice
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

import gpufs
from gpufs.backend import choice, device_of, get_device, to_host
from gpufs.backend.cuda import driver
from gpufs.cli.job import where
from gpufs.extras import install_hint

NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
EXTRAS = ("cuda", "cuml")
SMALL = {"k": 2, "folds": 2, "repeats": 1, "permutations": 0, "classifiers": ["nb"]}


@pytest.fixture
def machine(monkeypatch):
    """Has a GPU and every package, until a test says otherwise."""
    state = SimpleNamespace(driver=True, version=13000, status=0, n_gpus=1, open_gpu=StrictDevice)
    state.packages = {"cupy", "numba_cuda"}
    state.capability = (9, 0)

    def attribute(reference, code, gpu):
        value = dict(zip((75, 76), state.capability, strict=True))[code]
        ctypes.cast(reference, ctypes.POINTER(ctypes.c_int))[0] = value

    def answering(name):
        def answer(reference):
            ctypes.cast(reference, ctypes.POINTER(ctypes.c_int))[0] = getattr(state, name)
            return 0

        return answer

    def load(name):
        if not state.driver:
            raise OSError(f"{name}: cannot open shared object file")
        return SimpleNamespace(
            cuInit=lambda flags: state.status,
            cuDriverGetVersion=answering("version"),
            cuDeviceGetCount=answering("n_gpus"),
            cuDeviceGet=lambda reference, number: 0,
            cuDeviceGetAttribute=attribute,
        )

    own_ctypes = SimpleNamespace(CDLL=load, c_int=ctypes.c_int, byref=ctypes.byref)
    monkeypatch.setattr(driver, "ctypes", own_ctypes)
    monkeypatch.setattr(choice, "find_spec", lambda name: name in state.packages)
    monkeypatch.setattr(choice, "open_gpu", lambda *args: state.open_gpu(*args))
    choice.gpu_fault.cache_clear()
    yield state
    choice.gpu_fault.cache_clear()


def broken(place, memory):
    raise ImportError("libcublas.so.13:\n  cannot open shared object file")


class Idle(StrictDevice):
    def launch(self, kernel, n_tasks, *args):
        pass


def test_a_working_gpu_is_used_unless_the_cpu_is_asked_for(machine):
    assert [get_device(name).name for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]
    assert get_device("cuda", memory=1234).memory == get_device("cpu", 1, 1234).memory == 1234
    assert get_device("cpu", threads=3).threads == 3


@pytest.mark.parametrize(
    ("change", "cause", "extra", "has_gpu"),
    [
        ({"driver": False}, "no NVIDIA driver is installed", "cuda13", False),
        ({"status": 100}, "sees no GPU", "cuda13", False),
        ({"status": 34}, "sees no GPU", "cuda13", False),
        ({"n_gpus": 0, "version": 12080}, "sees no GPU", "cuda12", False),
        ({"status": 803}, "does not start (CUDA error 803)", "cuda13", True),
        ({"version": 11080}, "is for CUDA 11", "cuda13", True),
        ({"packages": set(), "version": 12040}, "CuPy and numba-cuda are not", "cuda12", True),
        ({"packages": {"cupy"}}, ": numba-cuda is not installed", "cuda13", True),
        ({"packages": set(), "capability": (7, 0)}, "are not installed", "cuda12", True),
        ({"packages": set(), "capability": (7, 5)}, "are not installed", "cuda13", True),
        ({"open_gpu": broken}, "(ImportError: libcublas.so.13: cannot open", "cuda13", True),
        ({"open_gpu": Idle}, "got a trial sum wrong", "cuda13", True),
    ],
)
def test_without_a_usable_gpu_cuda_fails_and_auto_falls_back(
    machine, change, cause, extra, has_gpu
):
    vars(machine).update(change)
    with pytest.raises(gpufs.InputError) as raised:
        get_device("cuda")
    device = get_device("auto", threads=2)
    assert (device.name, device.threads, bool(device.note)) == ("cpu", 2, has_gpu)
    for message in filter(None, (str(raised.value), device.note)):
        assert cause in message
        assert install_hint(extra) in message
        assert "\n" not in message


def test_an_unused_gpu_is_explained_in_python_on_the_terminal_and_in_the_record(machine):
    machine.packages = {"numba_cuda"}
    with pytest.warns(gpufs.GpufsWarning, match="The GPU is not used: CuPy is not installed"):
        record = gpufs.run_study("zoo", threads=1, **SMALL).record
    assert record.device == "cpu"
    assert where(record) == (
        "Running on: CPU, 1 thread (no usable GPU found). The GPU is not used: CuPy is not "
        f"installed. GPU support needs {install_hint('cuda13')}."
    )


def test_cupy_arrays_without_numba_cuda_name_the_install_command(machine, monkeypatch):
    machine.packages, device = {"cupy"}, StrictDevice()
    monkeypatch.setattr(choice, "is_cupy_array", device.holds)
    with pytest.raises(gpufs.InputError, match=r"numba-cuda is not installed.*the cuda13 extra"):
        gpufs.Fisher().fit(device.zeros((4, 3)), [0, 0, 1, 1])


def test_an_unknown_device_is_refused():
    with pytest.raises(gpufs.InputError, match="Unknown device 'gpu'"):
        get_device("gpu")


def test_the_command_says_in_one_line_that_it_runs_on_the_cpu(tmp_path):
    keys = ("data=zoo", "k=2", "folds=2", "repeats=1", "classifiers=[nb]")
    done = gpufs_command(*keys, cwd=tmp_path, env=NO_GPU)
    assert done.returncode == 0, done.stderr
    [line] = [line for line in (done.stdout + done.stderr).splitlines() if "GPU" in line]
    assert line.startswith("Running on: CPU")
    assert line.endswith("(no usable GPU found).")


def test_the_command_refuses_cuda_before_it_reads_the_data(tmp_path):
    done = gpufs_command("data=absent.csv", "device=cuda", cwd=tmp_path, env=NO_GPU)
    [line] = done.stderr.strip().splitlines()
    assert done.returncode != 0
    assert "NVIDIA driver" in line
    assert install_hint("cuda12") in line or install_hint("cuda13") in line
    assert not list(tmp_path.iterdir())


def test_choosing_the_cpu_imports_no_cuda_package():
    code = (
        "import sys, gpufs.backend as b; b.get_device('auto'); b.to_host([1]);"
        "print([m for m in sys.modules if m.split('.')[0] in ('cupy', 'cuda', 'cuml', 'numba')])"
    )
    done = subprocess.run([sys.executable, "-c", code], env=NO_GPU, capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.DataFrame, csr_array])
def test_anything_but_cupy_is_on_the_host(kind):
    values = [[1.0, 0.0], [0.0, 2.0]]
    given = kind(np.array(values)) if kind is csr_array else kind(values)
    assert device_of(given).name == device_of(None).name == "cpu"
    assert type(to_host(given)) is np.ndarray
    assert_array_equal(to_host(given), values)
    assert to_host(None).item() is None


def test_the_plain_install_needs_no_cuda_package():
    text = (Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8")
    project = tomllib.loads(text)["project"]
    assert not [need for need in project["dependencies"] if re.search("cupy|cuda|cuml", need)]
    for version in (12, 13):
        cuda, cuml = (" ".join(project["optional-dependencies"][f"{e}{version}"]) for e in EXTRAS)
        assert f"cupy-cuda{version}x" in cuda
        assert f"numba-cuda[cu{version}]" in cuda
        assert "cuml" not in cuda
        assert f"gpufs[cuda{version}] cuml-cu{version}" in cuml
