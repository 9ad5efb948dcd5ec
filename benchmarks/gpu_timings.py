"""The timed parts of benchmarks/gpu.sh, each of which can also be run alone.

    python benchmarks/gpu_timings.py [--dry-run] {machine,study,signatures,stages,fast-select}

The table is made up, with correlated features, two classes, a number and a time to an event. Times
are wall-clock seconds of one run, after a smaller one has compiled the kernels, and include moving
data to and from the GPU. In a dry run the table is small and the CPU takes the GPU's place, so the
times mean nothing.
"""

import argparse
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from typing import Any
from unittest import mock

import numpy as np

import gpufs
import gpufs.selectors
from gpufs.backend import Device, get_device
from gpufs.core.outcome import Classes
from gpufs.core.resamples import Resamples, Units
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.models import MODELS, predict
from gpufs.models.library import LibraryClassifier

GOAL = 10  # times as fast as the CPU on the study, and as fast-select on ReliefF
N_FOLDS, LARGEST_K = 10, 100
NOT_MEASURED = 77  # the exit status that gpu.sh reports as such
STUDIED = ("fisher", "relieff", "info_gain", "gain_ratio", "chi_square", "l1svm", "cfs", "fcbf")


class Bench:
    def __init__(self, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.gpu, self.cpu = get_device("cpu" if dry_run else "cuda"), get_device("cpu")
        self.title = "CPU again" if dry_run else "GPU"
        n_samples, n_features = (60, 600) if dry_run else (187, 19_993)
        self.n_bags, self.n_repeats = (3, 2) if dry_run else (100, 10)
        rng = np.random.default_rng(0)
        self.y = rng.permutation(np.arange(n_samples) % 2)
        self.X = rng.normal(size=(n_samples, n_features))
        self.X += 0.15 * rng.normal(size=(n_samples, 20)) @ rng.normal(size=(20, n_features))
        n_relevant = n_features // 40
        self.X[:, :n_relevant] += self.y[:, None] * rng.normal(0, 0.5, n_relevant)
        units = Units(self.y)
        self.folds = np.concatenate([units.folds(N_FOLDS, rng) for _ in range(self.n_repeats)])
        bags = [units.bags(f > 0, self.n_bags, "bootstrap", rng) for f in self.folds[:N_FOLDS]]
        self.bags = np.concatenate(bags)
        risk = self.X[:, :10].sum(axis=1) / 4
        event_time, follow_up = rng.exponential(np.exp(-risk)), rng.exponential(2, n_samples)
        self.outcomes: dict[str, dict[str, np.ndarray]] = {
            "classes": {"y": self.y},
            "a number": {"target": risk + rng.normal(0, 0.7, n_samples)},
            "survival": {
                "time": np.minimum(event_time, follow_up),
                "event": event_time < follow_up,
            },
        }

    def verdict(self, speedup: float) -> str:
        if self.dry_run:
            return "A dry run says nothing of the goal."
        return f"{speedup:.1f}x. The goal of {GOAL}x is {'met' if speedup >= GOAL else 'MISSED'}."


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def machine(bench: Bench) -> None:
    print(f"{bench.title}: {bench.gpu.describe()}; blocks of {bench.gpu.memory / 2**30:.1f} GiB")
    print(f"Host: {bench.cpu.describe()}; Python {sys.version.split()[0]}")
    wanted = ("numpy", "numba", "cupy", "cuml", "scikit-learn", "fast-select")
    found = {d.name.replace("_", "-"): d.version for d in metadata.distributions()}
    print(", ".join(f"{name} {found[name]}" for name in sorted(found) if name.startswith(wanted)))


def study(bench: Bench) -> None:
    """The microarray study's selectors, plain and bagged, and its classifiers at every size."""
    data = gpufs.Dataset(bench.X, bench.y, name="synthetic")

    def run(device: Device, bags: int = bench.n_bags, repeats: int = bench.n_repeats) -> Any:
        keys = {"selectors": STUDIED, "k": f"1..{LARGEST_K}", "folds": N_FOLDS}
        return gpufs.run_study(
            data, device=device.name, bags=[0, bags], repeats=repeats, permutations=0, **keys
        )

    print(
        f"{' x '.join(map(str, bench.X.shape))}, {len(STUDIED)} selectors, {bench.n_bags} bags, "
        f"{bench.n_repeats} x {N_FOLDS} folds, k=1..{LARGEST_K}"
    )
    run(bench.gpu, 2, 1)
    gpu_time, on_gpu = timed(lambda: run(bench.gpu))
    print(f"{bench.title}: {gpu_time:.1f} s")
    profile(bench.gpu, lambda: run(bench.gpu, repeats=max(1, bench.n_repeats // 3)))
    run(bench.cpu, 2, 1)
    cpu_time, on_cpu = timed(lambda: run(bench.cpu))
    print(f"{bench.cpu.describe()}: {cpu_time:.1f} s\n{bench.verdict(cpu_time / gpu_time)}")

    keys = ["selector", "bags", "repeat", "fold", "index"]
    both = on_cpu.selections[keys].merge(on_gpu.selections[keys], how="outer", indicator=True)
    unshared = both.loc[both["_merge"] != "both", "selector"].astype(str).value_counts()
    gap = (on_gpu.accuracy["accuracy"] - on_cpu.accuracy["accuracy"]).abs().max()
    print(f"Selected on one device only: {unshared.to_dict() or 'none'} of {len(both):,} features.")
    print(f"Largest difference in accuracy: {gap:.4f}")
    if set(unshared.index) - {"l1svm"}:  # a solver may differ at near ties
        sys.exit("A filter selects other features on the two devices.")


def profile(device: Device, work: Callable[[], Any]) -> None:
    """Where the time goes, found by waiting for the device around every kernel."""
    seconds, launch = Counter[str](), type(device).launch

    def watched(self: Device, kernel: Any, *args: Any) -> None:
        name = f"{kernel.body.__module__.rpartition('.')[2]}.{kernel.body.__name__}"
        seconds["waiting for array functions"] += timed(self.wait)[0]
        seconds[name] += timed(lambda: (launch(self, kernel, *args), self.wait()))[0]

    with mock.patch.object(type(device), "launch", watched):
        total, _ = timed(work)
    seconds["host code, transfers and other array functions"] = total - seconds.total()
    print("Shares of its time, on fewer repeats:")
    for name, spent in seconds.most_common(12):
        print(f"  {spent / total:4.0%}  {name}")


def signatures(bench: Bench) -> None:
    """The default signature of each outcome."""
    print(f"{'':12}{bench.title:>10}{'CPU':>9}{'ratio':>8}  the list, the score and p")
    n_permutations, differing = 19 if bench.dry_run else 999, []
    for name, outcome in bench.outcomes.items():
        find = partial(gpufs.find_signature, gpufs.Dataset(bench.X, **outcome))
        runs = []
        for device in (bench.gpu, bench.cpu):
            find(device=device.name, permutations=19, repeats=1)
            runs.append(timed(partial(find, device=device.name, permutations=n_permutations)))
        (gpu_time, on_gpu), (cpu_time, on_cpu) = runs
        is_same = on_gpu.signature["feature"].equals(on_cpu.signature["feature"]) and all(
            np.isclose(on_gpu.summary[key], on_cpu.summary[key]) for key in ("score", "p_value")
        )
        differing += [] if is_same else [name]
        times = f"{gpu_time:10.2f}{cpu_time:9.2f}{cpu_time / gpu_time:8.1f}"
        print(f"{name:12}{times}  {'are the same' if is_same else 'DIFFER'}")
    if differing:
        sys.exit(f"The devices differ for {', '.join(differing)}.")


def stages(bench: Bench) -> None:
    n_bags, n_folds = len(bench.bags), len(bench.folds)
    exported = (getattr(gpufs.selectors, name) for name in gpufs.selectors.__all__)
    works: dict[str, Callable[[Device, slice], Any]] = {
        f"{kind.method}, {n_bags} bags": partial(select, bench, kind(), bench.bags)
        for kind in exported
        if hasattr(kind, "method")
    }
    voting = gpufs.Bagging(gpufs.Fisher(k=LARGEST_K), bags=bench.n_bags)
    works[f"fisher, drawn and voted, {n_bags} bags"] = partial(
        select, bench, voting, bench.folds[:N_FOLDS]
    )
    for name, kind in MODELS.items():
        if Classes in kind.outcomes and not issubclass(kind, LibraryClassifier):
            works[f"{name}, {n_folds} folds x {LARGEST_K} sizes"] = partial(classify, bench, kind())

    print(f"{'':38}{bench.title:>10}{'CPU':>9}{'ratio':>8}  answers that differ")
    failed = []
    for name, work in works.items():
        try:
            print(f"{name:38}{compare(bench, work)}")
        except Exception:  # the other stages may still work
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


def compare(bench: Bench, work: Callable[[Device, slice], np.ndarray]) -> str:
    runs = []
    for device in (bench.gpu, bench.cpu):
        work(device, slice(2))
        runs.append(timed(partial(work, device, slice(None))))
    (gpu_time, on_gpu), (cpu_time, on_cpu) = runs
    n_different = np.count_nonzero(on_gpu != on_cpu)
    return f"{gpu_time:10.3f}{cpu_time:9.3f}{cpu_time / gpu_time:8.1f}  {n_different}"


def select(
    bench: Bench, selector: Any, counts: np.ndarray, device: Device, part: slice
) -> np.ndarray:
    return device.get(selector.select_resamples(device.put(bench.X), bench.y, counts[part]))


def classify(bench: Bench, classifier: Any, device: Device, part: slice) -> np.ndarray:
    folds = bench.folds[part]
    order = np.tile(np.arange(LARGEST_K), (len(folds), 1))
    subsets = Subsets.nested(order, order + 1, np.ones(order.shape))
    test_rows = np.argsort(folds, axis=1, kind="stable")[:, : len(bench.y) // N_FOLDS]
    table, training = Table.from_host(device, bench.X), Resamples.of_classes(folds, bench.y, 2)
    return predict(table, training, test_rows, subsets, [classifier]).values


def fast_select(bench: Bench) -> None:
    """It fits one resample at a time, in float32, so it gets fewer of them."""
    if not find_spec("fast_select"):
        print("fast-select is not installed, so there is nothing to compare with.")
        sys.exit(NOT_MEASURED)
    from fast_select import ReliefF

    def ours(counts: np.ndarray) -> np.ndarray:
        X = bench.gpu.put(bench.X)
        return bench.gpu.get(gpufs.ReliefF(n_neighbors=10).score_resamples(X, bench.y, counts))

    def theirs(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = ReliefF(n_neighbors=10, backend="cpu" if bench.dry_run else "gpu")
        return model.fit(X, y).feature_importances_

    tables = [(bench.X.repeat(c, axis=0), bench.y.repeat(c)) for c in bench.bags[:10]]
    ours(bench.bags[:2])
    theirs(*tables[0])
    our_time, scores = timed(lambda: ours(bench.bags))
    their_time, others = timed(lambda: [theirs(*table) for table in tables])
    our_time, their_time = our_time / len(scores), their_time / len(others)
    print(f"ReliefF, ms a bag: gpufs {1e3 * our_time:.2f}, fast-select {1e3 * their_time:.2f}")
    print(bench.verdict(their_time / our_time))
    least = min(np.corrcoef(pair)[0, 1] for pair in zip(scores, others, strict=False))
    print(f"Lowest correlation between their scores: {least:.4f}")


def main() -> None:
    every_part = (machine, study, signatures, stages, fast_select)
    parts = {part.__name__.replace("_", "-"): part for part in every_part}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gpufs.GpufsWarning)
    try:
        parts[arguments.part](Bench(arguments.dry_run))
    except gpufs.InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
