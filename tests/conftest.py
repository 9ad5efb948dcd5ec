"""Settings for a run on several workers."""

import os


def pytest_configure(config):
    """Workers fill the cores, and a BLAS's idle threads would spin on those of the others."""
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
