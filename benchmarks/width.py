"""Times every feature on tables that gpufs was not tuned on, to show any slow path.

    python benchmarks/width.py                       # everything, in CPU time on one thread
    python benchmarks/width.py --write               # and update docs/performance.md
    python benchmarks/width.py selectors --tables plain "20 classes"

The first five tables differ in one thing each from `plain`, so their figures can be compared.
"""

import argparse
import os
import tempfile
import warnings
from functools import cache, partial
from itertools import count
from pathlib import Path

# Before NumPy loads: one thread, and the BLAS kernels that suit this processor.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
os.environ.pop("OPENBLAS_CORETYPE", None)

import numpy as np
import pandas as pd
from scipy import sparse
from speed_common import best_time, folds_and_bags, markdown, shown
from speed_jobs import MAIN, command
from speed_page import write_section

import gpufs
from gpufs.models import CLASSIFIERS
from gpufs.models.library import LibraryClassifier
from gpufs.selectors.filters import MethodSelector

TABLES = {
    "plain": {},
    "one gap, one category": {"missing": 1, "categorical": 1},
    "5% missing": {"missing": 30_000},
    "categorical": {"categorical": 5000},
    "20 classes": {"n_classes": 20},
    "30 x 50": {"shape": (30, 50)},
    "3,000 x 100": {"shape": (3000, 100)},
    "60 x 100,000": {"shape": (60, 100_000)},
}
SELECTORS = [
    kind
    for kind in map(partial(getattr, gpufs), gpufs.__all__)
    if isinstance(kind, type) and issubclass(kind, MethodSelector)
]


def generate(shape=(120, 5000), n_classes=2, missing=0, categorical=0):
    """Columns share ten hidden factors, and one in twenty differs between the classes."""
    rng, (n_samples, n_features) = np.random.default_rng(1), shape
    y = rng.permutation(np.arange(n_samples) % n_classes)
    X = rng.normal(size=shape) + rng.normal(size=(n_samples, 10)) @ rng.normal(
        scale=0.2, size=(10, n_features)
    )
    X[:, ::20] += rng.normal(scale=0.7, size=(n_classes, X[:, ::20].shape[1]))[y]
    mask = np.arange(n_features) < categorical
    X[:, mask] = np.digitize(X[:, mask], [-1, 0, 1])
    X.flat[rng.choice(X.size, missing, replace=False)] = np.nan
    return gpufs.Dataset(X, y, categorical=mask, name="generated")


@cache
def table(name):
    return generate(**TABLES[name])


def seconds(work):
    return best_time(work, budget=0.1, least=2)[0]


def on_resamples(kind, data):
    selector, counts = kind(categorical_features=data.categorical), folds_and_bags(data.y)[:22]
    return seconds(lambda: selector.select_resamples(data.X, data.y, counts))


def fitted(selector, data, **keys):
    plain = selector(categorical_features=data.categorical)
    model = gpufs.Bagging(plain, **keys) if keys else plain
    return seconds(lambda: model.fit(data.X, data.y))


def studied(data, **keys):
    keys = {"repeats": 1, "permutations": 0, "device": "cpu"} | keys
    return seconds(lambda: gpufs.run_study(data, **keys))


def signed(data):
    keys = {"permutations": 19, "repeats": 1, "device": "cpu"}
    return seconds(lambda: gpufs.find_signature(data, **keys))


def stability_selected(data):
    model = gpufs.StabilitySelection(gpufs.Fisher(categorical_features=data.categorical))
    return seconds(lambda: model.fit(data.X, data.y))


def classifier(name, kind):
    library = issubclass(kind, LibraryClassifier)
    keys = {"k": [20], "folds": 3} if library else {"k": "1..100"}
    title = f"`{name}`, {'3 folds, k = 20' if library else '10 folds, k = 1 to 100'}"
    return title, partial(studied, classifiers=[name], **keys)


GRIDS = {
    "selectors": {f"{s.__name__}, 22 resamples": partial(on_resamples, s) for s in SELECTORS},
    "fits": {f"{s.__name__}, one fit": partial(fitted, s) for s in SELECTORS},
    "ensembles": {
        **{
            f"Fisher in 100 bags, by {rule}": partial(fitted, gpufs.Fisher, aggregate=rule)
            for rule in ("vote", "mean", "rank")
        },
        "Stability selection with Fisher": stability_selected,
        "Study with 10 bags, k = 1 to 100": partial(studied, bags=[10]),
        "Signature with 19 permutations": signed,
    },
    "classifiers": dict(classifier(*entry) for entry in CLASSIFIERS.items()),
}


def grid(names, tables):
    rows = []
    for title, work in (entry for name in names for entry in GRIDS[name].items()):
        rows.append([title, *(shown(work(table(name))) for name in tables)])
        print(markdown(["Work", *tables], rows).split("\n", 0 if len(rows) == 1 else -1)[-1])
    return markdown(["Work", *tables], rows)


def files():
    """On the table with one gap and one category."""
    data = table("one gap, one category")
    frame = pd.DataFrame(data.X).add_prefix("gene").astype({"gene0": "category"})
    genotypes = pd.DataFrame(np.array(["AA", "AB", "BB"])[np.digitize(data.X, [-1, 1])])
    thin = sparse.csr_array(np.where(data.X > 1.5, data.X, 0))
    keys = {"selectors": ["fisher", "cfs"], "bags": [0, 10], "device": "cpu"}
    results = gpufs.run_study(data, **keys)
    with tempfile.TemporaryDirectory() as name:
        folder, numbers = Path(name), count()
        labelled = frame.copy().assign(label=data.y)  # views of `frame` would slow pandas down
        labelled.to_csv(folder / "table.csv", index=False)
        labelled.to_parquet(folder / "table.parquet")
        saved = results.save(folder / "saved")
        works = {
            "Fisher on a DataFrame": lambda: gpufs.Fisher().fit(frame, data.y),
            "Fisher on a DataFrame of text": lambda: gpufs.Fisher().fit(genotypes, data.y),
            "Fisher on a sparse array": lambda: gpufs.Fisher().fit(thin, data.y),
            "Load a CSV file": lambda: gpufs.load(folder / "table.csv", label="label"),
            "Load a Parquet file": lambda: gpufs.load(folder / "table.parquet", label="label"),
            "Study of Fisher and CFS, plain and bagged": lambda: gpufs.run_study(data, **keys),
            "Save it, with its report": lambda: results.save(folder / str(next(numbers))),
            "Load its results": lambda: gpufs.load_results(saved).tables,
        }
        rows = [[title, shown(seconds(work))] for title, work in works.items()]
        line = (f"data={folder}/table.csv", "label=label", "selectors=[fisher,cfs]", "bags=[0,10]")
        took, _ = command(MAIN, *line, "protocols=[part]", "device=cpu", threads=1)
    rows.append(["That study from the command line, wall time", shown(took)])
    return markdown(["Work", "Time"], rows)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(GRIDS)}, files")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--write", action="store_true", help="needs all parts and tables")
    options = parser.parse_args()
    parts = options.parts or [*GRIDS, "files"]
    if unknown := set(parts) - {*GRIDS, "files"}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if options.write and (options.parts or options.tables != list(TABLES)):
        parser.error("--write needs all parts and tables")
    warnings.simplefilter("ignore")
    texts = [grid([part for part in parts if part in GRIDS], options.tables)]
    if "files" in parts:
        texts.append(files())
        print(f"\n{texts[-1]}")
    if options.write:
        write_section("width", "\n\n".join(texts))


if __name__ == "__main__":
    main()
