"""What all the tests share."""

import os

import pytest


def pytest_configure(config):
    """Workers fill the cores, and a BLAS's idle threads would spin on those of the others."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def few_halves(monkeypatch):
    """For signatures whose every half learns a table, where their stability is not the subject."""
    monkeypatch.setattr("gpufs.signature.search.fitting.N_SPLITS", 5)
