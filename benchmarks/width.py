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
from speed_common import (
    best_time,
    folds_and_bags,
    markdown,
    n_folds,
    shape_label,
    shown,
    sizes_label,
)
from speed_jobs import MAIN, command
from speed_page import write_section

import gpufs
from gpufs.models import MODELS
from gpufs.models.library import LibraryClassifier
from gpufs.selectors.filters import MethodSelector

PLAIN = (120, 5000)
MISSING_SHARE, MANY_CLASSES = 0.05, 20
N_RESAMPLES, N_BAGS, N_STUDY_BAGS, N_PERMUTATIONS = 22, 100, 10, 19
TABLES = {
    "plain": {},
    "one gap, one category": {"missing": 1, "categorical": 1},
    f"{MISSING_SHARE:.0%} missing": {"missing": round(MISSING_SHARE * PLAIN[0] * PLAIN[1])},
    "categorical": {"categorical": PLAIN[1]},
    f"{MANY_CLASSES} classes": {"n_classes": MANY_CLASSES},
    **{shape_label(shape): {"shape": shape} for shape in [(30, 50), (3000, 100), (60, 100_000)]},
}
SELECTORS = [
    kind
    for kind in map(partial(getattr, gpufs), gpufs.__all__)
    if isinstance(kind, type) and issubclass(kind, MethodSelector)
]


def generate(shape=PLAIN, n_classes=2, missing=0, categorical=0):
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


def timing(work):
    """The best time, as text, and the work's answer."""
    best, answer = best_time(work, budget=0.1, least=2)
    return shown(best), answer


def seconds(work):
    return timing(work)[0]


def on_resamples(kind, data):
    selector = kind(categorical_features=data.categorical)
    counts = folds_and_bags(data.y)[:N_RESAMPLES]
    return seconds(lambda: selector.select_resamples(data.X, data.y, counts))


def fitted(selector, data, **keys):
    plain = selector(categorical_features=data.categorical)
    model = gpufs.Bagging(plain, **keys) if keys else plain
    return seconds(lambda: model.fit(data.X, data.y))


def study_row(what, folds, sizes, **keys):
    """A title and its work. A cell says where its table allowed fewer folds or sizes."""
    keys |= {"folds": folds, "k": list(sizes), "repeats": 1, "permutations": 0, "device": "cpu"}
    span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    asked = [f"{folds} folds", f"k = {span}"]

    def work(data):
        took, results = timing(lambda: gpufs.run_study(data, **keys))
        done = [f"{n_folds(results)} folds", sizes_label(results)]
        differences = ", ".join(label for label in done if label not in asked)
        return f"{took} ({differences})" if differences else took

    return ", ".join([what, *asked]), work


def signed(data):
    keys = {"permutations": N_PERMUTATIONS, "repeats": 1, "device": "cpu"}
    return seconds(lambda: gpufs.find_signature(data, **keys))


def stability_selected(data):
    model = gpufs.StabilitySelection(gpufs.Fisher(categorical_features=data.categorical))
    return seconds(lambda: model.fit(data.X, data.y))


def classifier(name, kind):
    if issubclass(kind, LibraryClassifier):
        return study_row(f"`{name}`", 3, [20], classifiers=[name])
    return study_row(f"`{name}`", 10, range(1, 101), classifiers=[name])


GRIDS = {
    "selectors": {
        f"{s.__name__}, {N_RESAMPLES} resamples": partial(on_resamples, s) for s in SELECTORS
    },
    "fits": {f"{s.__name__}, one fit": partial(fitted, s) for s in SELECTORS},
    "ensembles": {
        **{
            f"Fisher in {N_BAGS} bags, by {rule}": partial(
                fitted, gpufs.Fisher, bags=N_BAGS, aggregate=rule
            )
            for rule in ("vote", "mean", "rank")
        },
        "Stability selection with Fisher": stability_selected,
        **dict(
            [study_row(f"Study with {N_STUDY_BAGS} bags", 10, range(1, 101), bags=[N_STUDY_BAGS])]
        ),
        f"Signature with {N_PERMUTATIONS} permutations": signed,
    },
    "classifiers": dict(classifier(*entry) for entry in MODELS.items()),
}


def grid(names, tables):
    rows = []
    for title, work in (entry for name in names for entry in GRIDS[name].items()):
        rows.append([title, *(work(table(name)) for name in tables)])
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
        rows = [[title, seconds(work)] for title, work in works.items()]
        line = (f"data={folder}/table.csv", "label=label", "selectors=[fisher,cfs]", "bags=[0,10]")
        run = command(MAIN, *line, "protocols=[part]", "device=cpu", threads=1)
    title = f"That study with {run.permutations} permutations, from the command line, wall time"
    rows.append([title, shown(run.seconds)])
    return markdown([f"Work on {shape_label(data.X.shape)}", "Time"], rows)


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
