"""Time and peak memory of a study at 1x and 10x in features, samples and resamples.

    python benchmarks/scaling.py [SELECTOR ...]

Each run is a process of its own, on one thread. Memory is its peak beyond what it held after a
small warm-up study, so it includes the table.
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import psutil
from speed_common import shape_label

import gpufs

SELECTORS = ["fisher", "relieff", "info_gain", "l1svm", "cfs", "stable"]
# (samples, features, bags), at 1x and at 10x. Each study has 3 folds and selects on all rows too.
AXES = {
    "features": [(200, 50_000, 0), (200, 500_000, 0)],
    "samples": [(1000, 2000, 0), (10_000, 2000, 0)],
    "resamples": [(100, 5000, 20), (100, 5000, 200)],
}


class Measure(NamedTuple):
    label: str
    seconds: float
    peak_mb: float
    table_mb: float


def study(selector, n_samples, n_features, bags):
    y = np.arange(n_samples) % 2
    X = np.random.default_rng(0).normal(size=(n_samples, n_features))
    X[:, :20] += 0.5 * y[:, None]
    data, start = gpufs.Dataset(X, y), time.process_time()
    keys = {"k": 50, "folds": 3, "repeats": 1, "permutations": 0, "classifiers": "nb", "threads": 1}
    gpufs.run_study(data, selectors=selector, bags=bags, **keys)
    return time.process_time() - start, data.X


def measure(selector, size):
    warnings.simplefilter("ignore", gpufs.GpufsWarning)
    study(selector, min(size[0], 1000), 100, min(size[2], 2))
    before = psutil.Process().memory_info().rss
    seconds, X = study(selector, *size)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    label = shape_label(X.shape) + (f", {size[2]} bags" if size[2] else "")
    return Measure(label, seconds, peak / 1e6, X.nbytes / 1e6)


if __name__ == "__main__":
    print("| Grows in | At 10x | Selector | Seconds, 1x | 10x | Ratio | MB, 1x | 10x | Table, MB |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for axis, sizes in AXES.items():
            for selector in sys.argv[1:] or SELECTORS:
                small, large = (pool.submit(measure, selector, size).result() for size in sizes)
                print(
                    f"| {axis} | {large.label} | `{selector}` | {small.seconds:.2f} "
                    f"| {large.seconds:.2f} | {large.seconds / small.seconds:.1f} "
                    f"| {small.peak_mb:.0f} | {large.peak_mb:.0f} | {large.table_mb:.0f} |",
                    flush=True,
                )
