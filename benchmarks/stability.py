"""How much steadier than Fisher's other selectors' lists are, and at what accuracy.

    python benchmarks/stability.py [FOLDER]

FOLDER holds the eight microarray sets as NAME.csv.gz. Each is split 50 times into disjoint
halves. Stability is the Jaccard index between the halves' top 50, net of its level on shuffled
labels. Accuracy is balanced, of diagonal LDA trained on one half and tested on the other.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from speed_common import table_label

import gpufs

SETS = ["colon", "leukemia", "srbct", "prostate", "dlbcl", "cns", "lung", "lymphoma"]
SELECTORS = ["fisher", "moderated_f", "stable"]
FLOOR = 20  # for intensities that go to 0 or below


def logged(data):
    """Lymphoma holds logarithms already."""
    if np.abs(data.X).max() < 20:
        return data
    X = np.log2(data.X if data.X.min() > 0 else np.maximum(data.X, FLOOR))
    return gpufs.Dataset(X, data.y, name=data.name)


def real_sets(sets):
    keys = {"k": 50, "folds": 2, "repeats": 50, "permutations": 50, "classifiers": "dlda"}
    results = gpufs.run_study(sets, selectors=SELECTORS, **keys)
    rows = results.stability.merge(results.accuracy, on=["dataset", "selector"])
    rows = rows.assign(net=rows["jaccard"] - rows["jaccard_null"])
    wide = rows.pivot(index="dataset", columns="selector").loc[[data.name for data in sets]]
    net, accuracy = wide["net"], 100 * wide["balanced_accuracy"]
    table = pd.DataFrame({"Fisher net": net["fisher"], "Stable net": net["stable"]})
    for name in SELECTORS[1:]:
        table[f"{name} ratio"] = net[name] / net["fisher"]
    table["Fisher %"], table["Stable %"] = accuracy["fisher"], accuracy["stable"]
    table.loc["mean"] = table.mean()
    for name in SELECTORS[1:]:  # of the means, since one set's net stability is near 0
        table.loc["mean", f"{name} ratio"] = net[name].mean() / net["fisher"].mean()
    labels = {data.name: table_label(data.name, data.X.shape) for data in sets}
    return table.rename(index=labels).round(3)


def recovery(n_sets=200):
    """The share of 50 planted genes, among 2000 in 40 samples, that the top 50 holds."""
    rows, y = [], np.arange(40) % 2
    for seed in range(n_sets):
        rng = np.random.default_rng(seed)
        noise, spread = rng.normal(size=(40, 2000)), rng.lognormal(0, 0.5, 2000)
        shift = np.outer(y, np.arange(2000) < 50)
        cases = {
            "equal spreads": noise + shift,
            "unequal spreads, equal shifts": noise * spread + shift,
            "unequal spreads, shifts in proportion": (noise + shift) * spread,
            "log-normal": np.exp(noise + shift),
            "heavy tails": rng.standard_t(3, noise.shape) + shift,
        }
        for case, X in cases.items():
            for kind in (gpufs.Fisher, gpufs.ModeratedF, gpufs.Stable):
                found = kind(50).fit(X, y).get_support()[:50].mean()
                rows.append({"case": case, "selector": kind.method, "found": 100 * found})
    return pd.DataFrame(rows).pivot_table("found", "case", "selector", sort=False).round(1)


if __name__ == "__main__":
    default = Path(__file__).resolve().parents[2] / "shared/data/studies"
    folder = Path(sys.argv[1]) if sys.argv[1:] else default
    if all((folder / f"{name}.csv.gz").is_file() for name in SETS):
        sets = [gpufs.load(folder / f"{name}.csv.gz") for name in SETS]
        print("As stored", real_sets(sets).to_string(), sep="\n")
        print("\nLogged", real_sets([logged(data) for data in sets]).to_string(), sep="\n")
    else:
        print(f"Skipped the real sets, which are not in {folder}.")
    print("\nPlanted genes found, %", recovery().to_string(), sep="\n")
