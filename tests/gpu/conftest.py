"""Each test here runs on a real GPU if there is one, and on a stand-in for one in any case."""

import pytest
from devices import plug_in_strict

from gpufs.backend import choice, get_device
from gpufs.backend.cuda.driver import ask_driver


@pytest.fixture
def real_gpu():
    """A GPU that has its packages and still can't be used fails the test."""
    if fault := ask_driver().fault or choice._missing_packages():
        pytest.skip(fault)
    return get_device("cuda")


@pytest.fixture(
    params=[
        pytest.param("strict", marks=pytest.mark.cuda_offline),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ]
)
def gpu(request, monkeypatch):
    if request.param == "strict":
        return plug_in_strict(monkeypatch)
    return request.getfixturevalue("real_gpu")
