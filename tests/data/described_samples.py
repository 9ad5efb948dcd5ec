"""Tables of noise with further columns about their samples, in each way that they can be given."""

import numpy as np
import pandas as pd

import gpufs

LAYOUTS = ["rows", "columns", "sheet", "frame"]
TREES = ["ash", "bay", "box", "elm", "fig", "fir", "gum", "ivy", "oak", "pine", "teak", "yew"]


def cases(n):
    return np.arange(n) >= n // 2


def labels(n):
    return np.where(cases(n), "case", "control")


def mostly_cases(n, every=10):
    """True for most cases and a few controls."""
    return cases(n) ^ (np.arange(n) % every == 0)


def noise(rng, n=60, p=200):
    ids = pd.Index([f"S{i:02}" for i in range(n)], name="sample")
    return pd.DataFrame(rng.normal(8, 1, (n, p)).round(3), ids, [f"G{j:03}" for j in range(p)])


def shifted(X, levels, rng, spread=1.0, n_features=None):
    """Samples of one level share a shift in the last `n_features`, or in all."""
    codes = pd.factorize(np.asarray(levels))[0]
    shifts = rng.normal(0, spread, (codes.max() + 1, X.shape[1]))
    shifts[:, : X.shape[1] - (n_features or X.shape[1])] = 0
    return (X + shifts[codes]).round(3)


def planted(X, shift=2.0):
    return X + shift * np.outer(cases(len(X)), np.arange(X.shape[1]) < 10)


def written(folder, layout, X, columns):
    """The keys that read these files. In `columns`, genes are rows under the samples' facts."""
    about = pd.DataFrame({**columns, "diagnosis": labels(len(X))}, X.index)
    keys = {"data": folder / "table.csv", "label": "diagnosis"}
    if layout == "rows":
        X.join(about).to_csv(keys["data"])
    elif layout == "columns":
        about.join(X).T.rename_axis("gene").to_csv(keys["data"])
    else:
        X.T.rename_axis("gene").to_csv(keys["data"])
        keys["samples"] = folder / "sheet.csv"
        about[::-1].to_csv(keys["samples"])
    return keys


def loaded(folder, layout, X, columns, **options):
    if layout == "frame":
        return gpufs.Dataset(X.assign(**columns), labels(len(X)), **options)
    keys = written(folder, layout, X, columns)
    return gpufs.load(keys.pop("data"), **keys, **options)


def same_partition(first, second):
    return np.array_equal(*(pd.factorize(np.asarray(own))[0] for own in (first, second)))
