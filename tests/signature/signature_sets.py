"""Small tables with planted signal, and settings that make a signature quick."""

import numpy as np
import pandas as pd

import gpufs

QUICK = {"permutations": 39, "repeats": 1, "k": [1, 3, 10], "selectors": ["stable", "moderated_f"]}
PLAIN = {"selectors": "fisher", "k": 3, "folds": 3, "repeats": 1, "permutations": 0}
QUICK_KEYS = [f"{key}={value}".replace(" ", "") for key, value in QUICK.items()]


def planted(seed=0, effect=2.0, sizes=(20, 20), n_features=120, **more):
    """The first three features are higher in the second class."""
    y = np.repeat(["normal", "tumour"], sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), n_features))
    X[:, :3] += effect * (y == "tumour")[:, None]
    return gpufs.Dataset(X, y, **more)


def frame_of(data):
    return pd.DataFrame(data.X, data.sample_names, data.feature_names)
