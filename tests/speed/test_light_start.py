"""What is not needed is not imported."""

import subprocess
import sys

import pytest

HEAVY = {"numba", "llvmlite", "matplotlib", "cupy"}


@pytest.mark.parametrize("arguments", [("-c", "import gpufs"), ("-m", "gpufs", "--help")])
def test_no_compiler_or_plotting_library_is_loaded(arguments):
    line = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    loaded = {entry.split("|")[-1].strip().split(".")[0] for entry in log.splitlines()}
    assert "gpufs" in loaded
    assert not loaded & HEAVY
