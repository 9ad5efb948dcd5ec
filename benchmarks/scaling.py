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

import numpy as np
import psutil

import gpufs

SELECTORS = ["fisher", "relieff", "info_gain", "l1svm", "cfs", "stable"]
# (samples, features, bags), at 1x and at 10x. Each study has 3 folds and selects on all rows too.
AXES = {
    "features": [(200, 50_000, 0), (200, 500_000, 0)],
    "samples": [(1000, 2000, 0), (10_000, 2000, 0)],
    "resamples": [(100, 5000, 20), (100, 5000, 200)],
}


def study(selector, n_samples, n_features, bags):
    y = np.arange(n_samples) % 2
    X = np.random.default_rng(0).normal(size=(n_samples, n_features))
    X[:, :20] += 0.5 * y[:, None]
    data, start = gpufs.Dataset(X, y), time.process_time()
    keys = {"k": 50, "folds": 3, "repeats": 1, "permutations": 0, "classifiers": "nb", "threads": 1}
    gpufs.run_study(data, selectors=selector, bags=bags, **keys)
    return time.process_time() - start


def measure(selector, size):
    warnings.simplefilter("ignore", gpufs.GpufsWarning)
    study(selector, min(size[0], 1000), 100, min(size[2], 2))
    before = psutil.Process().memory_info().rss
    seconds = study(selector, *size)
    return seconds, (1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e6


if __name__ == "__main__":
    print("| Grows in | Selector | Seconds, 1x | 10x | Ratio | MB, 1x | 10x | Table, MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for axis, sizes in AXES.items():
            for selector in sys.argv[1:] or SELECTORS:
                (t1, m1), (t10, m10) = (pool.submit(measure, selector, s).result() for s in sizes)
                table = 8 * sizes[1][0] * sizes[1][1] / 1e6
                cells = (
                    f"{t1:.2f} | {t10:.2f} | {t10 / t1:.1f} | {m1:.0f} | {m10:.0f} | {table:.0f}"
                )
                print(f"| {axis} | `{selector}` | {cells} |", flush=True)
