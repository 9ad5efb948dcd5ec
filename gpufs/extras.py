"""The command that adds an optional extra to the running Python."""

import shlex
import sys
from importlib.util import find_spec

# As in pyproject.toml, which is not at hand once gpufs is installed.
REQUIREMENTS = {
    "cuda12": ["cupy-cuda12x[ctk]>=14.2", "numba-cuda[cu12]>=0.30", "cuda-core[cu12]>=1.3"],
    "cuda13": ["cupy-cuda13x[ctk]>=14.2", "numba-cuda[cu13]>=0.30", "cuda-core[cu13]>=1.3"],
    "hdf5": ["anndata>=0.11", "h5py>=3.12"],
    "slurm": ["hydra-submitit-launcher>=1.2"],
}
REQUIREMENTS["cuml12"] = [*REQUIREMENTS["cuda12"], "cuml-cu12>=26.10", "numba>=0.64"]
REQUIREMENTS["cuml13"] = [*REQUIREMENTS["cuda13"], "cuml-cu13>=26.10", "numba>=0.64"]


def install_hint(extra: str) -> str:
    """Names the extra's own packages, since a gpufs in a package index would not be this one."""
    if find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:  # uv makes environments without pip
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return f"the {extra} extra: `{shlex.join([*installer, *REQUIREMENTS[extra]])}`"
