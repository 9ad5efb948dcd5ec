"""Whole commands in new processes, by the clock on the wall: waiting, memory and two cores."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from speed_common import (
    Absent,
    best_time,
    folds_and_bags,
    markdown,
    shown,
    sizes_label,
    table_label,
    timed,
)

import gpufs

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
MAIN = "+experiment=microarray"
SIGNATURE = "+experiment=signature"


# A child's peak counts its parent's memory at the fork, so a bare interpreter stands between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    peak_bytes: int  # resident
    tables: str  # as the run's own record names and measures them
    permutations: int | None


def command(*keys, threads=None, cache=None):
    """Runs `gpufs KEYS`. `cache` holds its compiled code."""
    env = {key: value for key, value in os.environ.items() if key not in THREAD_LIMITS}
    env |= dict.fromkeys(THREAD_LIMITS, str(threads)) if threads else {}
    env |= {"NUMBA_CACHE_DIR": cache} if cache else {}
    line = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, "-m", "gpufs", *keys]
    with tempfile.TemporaryDirectory() as folder:
        seconds, done = timed(
            lambda: subprocess.run(line, cwd=folder, env=env, capture_output=True, text=True),
            time.perf_counter,
        )
        if done.returncode:
            raise RuntimeError(f"gpufs {' '.join(keys)} failed:\n{done.stderr}")
        records = [gpufs.load_results(path.parent).run for path in Path(folder).rglob("run.json")]
    tables = [
        table_label(data["name"], (data["n_samples"], data["n_features"]))
        for record in records
        for data in record["datasets"]
    ]
    peak_bytes = int(done.stdout) * (1 if sys.platform == "darwin" else 1024)
    permutations = records[0]["settings"]["permutations"] if records else None
    return Run(seconds, peak_bytes, "; ".join(tables), permutations)


def waiting(folder):
    """The first run starts from an empty cache of compiled code.

    The signature is of the folder's leukemia table, or without one, of the narrower built-in set.
    """
    path = Path(folder, "leukemia.csv.gz").resolve()
    data = path if path.is_file() else "leukemia"
    with tempfile.TemporaryDirectory() as cache:
        cold = command(MAIN, "device=cpu", threads=2, cache=cache)
        warm = command(MAIN, "device=cpu", threads=2, cache=cache)
        single = command(MAIN, "device=cpu", threads=1, cache=cache)
        signature = (SIGNATURE, f"data={data}", "device=cpu")
        command(*signature, "permutations=2", cache=cache)
        signed = command(*signature, threads=2, cache=cache)
    compiling, gain = cold.seconds - warm.seconds, single.seconds / warm.seconds
    runs = [
        ("`gpufs --help`", command("--help"), ""),
        (f"`{MAIN}`, first run", cold, f"{compiling:.0f} s more than warm; goal 30 s"),
        (f"`{MAIN}`, warm", warm, "goal about 20 s, and 1 GB"),
        ("The same on one thread", single, f"two cores give {gain:.2f}x; goal 1.7x"),
        (f"`{SIGNATURE}`", signed, ""),
    ]
    rows = [
        [what, run.tables, shown(run.seconds), f"{run.peak_bytes / 1e6:.0f} MB", note]
        for what, run, note in runs
    ]
    return markdown(["Command", "Tables", "Wall time", "Peak memory", "Note"], rows)


def two_cores(X, y, name):
    if (os.cpu_count() or 1) < 2:
        raise Absent("this machine has one core")
    counts, data = folds_and_bags(y), gpufs.Dataset(X, y)
    study = {"k": "1..100", "repeats": 11, "permutations": 0, "device": "cpu"}
    works = {
        f"{kind.__name__}, {len(counts)} resamples": partial(kind().select_resamples, X, y, counts)
        for kind in (gpufs.Fisher, gpufs.ReliefF, gpufs.InfoGain, gpufs.CFS, gpufs.L1SVM)
    }
    run_study = partial(gpufs.run_study, data, classifiers=["nb", "knn", "svm"], **study)
    works[f"NB, KNN and SVM, {sizes_label(run_study())}"] = run_study
    rows = []
    for title, work in works.items():
        one, two = (_on_threads(n, work) for n in (1, 2))
        rows.append([title, shown(one), shown(two), f"{one / two:.2f}x"])
    heading = f"Work on {table_label(name, X.shape)}"
    return markdown([heading, "One thread", "Two threads", "Gain (goal 1.7x)"], rows)


def _on_threads(n, work):
    before, os.environ["NUMBA_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"], str(n)
    try:
        return best_time(work, clock=time.perf_counter)[0]
    finally:
        os.environ["NUMBA_NUM_THREADS"] = before
