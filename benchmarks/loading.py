"""Time and peak memory of gpufs.load against pandas.read_csv, on text tables.

    python benchmarks/loading.py             # 500 x 50,000, in both orientations
    python benchmarks/loading.py --scaling   # also a tenth of that, and ten times it

Each reading runs in a new process, after its imports. The time is the best of the repeats, and
the memory is the rise of the process's peak resident size. Needs Linux or macOS.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from gpufs import load

N_SAMPLES, N_FEATURES = 500, 50_000


def write_table(path: Path, n_features: int, genes_in_rows: bool) -> None:
    """Log intensities with four decimals, one cell in a thousand missing, and a class."""
    rng = np.random.default_rng(0)
    pool = np.char.mod("%.4f", rng.normal(8, 2, size=20_000)).astype(object)
    pool[:20] = "NA"
    samples = [f"S{i}" for i in range(N_SAMPLES)]
    genes = [f"gene{j}" for j in range(n_features)]
    classes = ["tumor", "normal"] * (N_SAMPLES // 2)
    with path.open("w") as file:
        if genes_in_rows:
            print("gene", *samples, sep=",", file=file)
            print("class", *classes, sep=",", file=file)
            for gene in genes:
                print(gene, ",".join(rng.choice(pool, N_SAMPLES)), sep=",", file=file)
        else:
            print("sample", ",".join(genes), "class", sep=",", file=file)
            for sample, label in zip(samples, classes, strict=True):
                print(sample, ",".join(rng.choice(pool, n_features)), label, sep=",", file=file)


def peak_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage starts from the parent's peak.
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def read_once(reader: str, path: str) -> None:
    import_module("gpufs.data.formats.delimited.text")
    import_module("gpufs.backend.memory")
    before, start, cpu = peak_bytes(), time.perf_counter(), time.process_time()
    if reader == "gpufs":
        load(path)
    else:
        # Told to skip a row of classes, since pandas would otherwise keep those cells as text.
        with open(path) as file:
            skip = [1] if file.read(5) == "gene," else None
        pd.read_csv(path, index_col=0, skiprows=skip)
    print(
        json.dumps([time.perf_counter() - start, time.process_time() - cpu, peak_bytes() - before])
    )


def measure(readers: list[str], path: Path, repeats: int) -> dict[str, np.ndarray]:
    runs: dict[str, list] = {reader: [] for reader in readers}
    for _ in range(repeats):
        for reader in readers:
            command = [sys.executable, __file__, "--read", reader, str(path)]
            runs[reader].append(json.loads(subprocess.check_output(command)))
    return {reader: np.array(results) for reader, results in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scaling", action="store_true", help="needs 2 GB of disk, 6 GB of memory")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--read", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        return read_once(*options.read)
    sizes = [N_FEATURES // 10, N_FEATURES, N_FEATURES * 10] if options.scaling else [N_FEATURES]
    print("| Table | Samples in | Reader | Seconds | CPU seconds | Peak memory / array |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for n_features in sizes:
            for where in ("rows", "columns"):
                write_table(path, n_features, genes_in_rows=where == "columns")
                readers = ["gpufs", "pandas"] if n_features == N_FEATURES else ["gpufs"]
                for reader, runs in measure(readers, path, options.repeats).items():
                    seconds, cpu, _ = runs.min(axis=0)
                    memory = runs[:, 2].max() / (8 * N_SAMPLES * n_features)
                    print(
                        f"| {N_SAMPLES} x {n_features:,} | {where} | {reader} | {seconds:.2f} "
                        f"| {cpu:.2f} | {memory:.1f} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
