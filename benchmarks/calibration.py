"""Whether a signature's p, accuracy, interval and q values mean what they say, by simulation.

    python benchmarks/calibration.py [--sets 300] [--planted 100] [--cases paired,skewed]

Each set has 60 samples and 500 features, and gets the default signature with 99 permutations.
The cases of `ordinary_tables.py` are read from a table and a sheet, with no key but the label.
Where the folds learn steps or covariates, `--repeats 1` gives the same p in about half the time.
A check passes if it is within two Monte Carlo standard errors of its goal.
"""

import argparse
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import gpufs
from gpufs.signature.search import fitting

sys.path.insert(0, str(Path(__file__).parent))
from ordinary_tables import ORDINARY

N_FEATURES, N_PLANTED, N_FRESH = 500, 20, 2000
SETTINGS = {"permutations": 99, "threads": 1}


@dataclass(frozen=True)
class Case:
    classes: tuple[int, ...] = (30, 30)
    effect: float = 1.0  # of each planted feature, in standard deviations of the noise
    correlation: float = 0.0  # within blocks of 25 features
    skewed: bool = False
    copies: int = 1  # replicates of each patient, which the analysis is not told of
    paired: bool = False  # each patient gives one sample of each class
    batch: float = 0.0  # the shift, in a tenth of the features, between two batches split 80:20
    noise_too: bool = True


CASES = {
    "independent": Case(),
    "correlated": Case(correlation=0.6),
    "skewed": Case(classes=(45, 15), skewed=True),
    "three classes": Case(classes=(20, 20, 20)),
    "replicated": Case(classes=(15, 15), copies=2, effect=1.3),
    "paired": Case(paired=True),
    "batch-confounded": Case(batch=1.0),
    "near-perfect": Case(effect=3.0, noise_too=False),
}


def draw(case, effect, planted, rng, scale=1):
    y = np.repeat(np.arange(len(case.classes)), np.multiply(case.classes, scale))
    X, extras = rng.normal(size=(len(y), N_FEATURES)), {}
    if case.correlation:
        shared = rng.normal(size=(len(y), N_FEATURES // 25)).repeat(25, axis=1)
        X = (1 - case.correlation) ** 0.5 * X + case.correlation**0.5 * shared
    if case.paired:
        patient = np.arange(len(y)) % (len(y) // 2)
        X = 0.5**0.5 * (X + rng.normal(size=(len(y) // 2, N_FEATURES))[patient])
        extras["groups"] = patient
    X[:, planted] += effect * (y[:, None] == np.arange(N_PLANTED) % len(case.classes))
    if case.batch:
        extras["batch"] = y ^ (np.arange(len(y)) % 5 == 0)
        X[:, : N_FEATURES // 10] += case.batch * extras["batch"][:, None]
    if case.copies > 1:
        X, y = X.repeat(case.copies, axis=0), y.repeat(case.copies)
        X += 0.3 * rng.normal(size=X.shape)
    return gpufs.Dataset(np.exp(X) if case.skewed else X, y, **extras)


def signature(*data, **keys):
    """The list's stability is not judged here, so it gets one split into halves."""
    with mock.patch.object(fitting, "N_SPLITS", 1):
        return gpufs.find_signature(*data, **SETTINGS, **keys)


def one_set(name, signal, seed, **keys):
    case, rng = CASES[name], np.random.default_rng([seed, signal, list(CASES).index(name)])
    planted, effect = rng.choice(N_FEATURES, N_PLANTED, replace=False), case.effect * signal
    data = draw(case, effect, planted, rng)
    fresh = draw(case, effect, planted, rng, N_FRESH // 60) if signal else None
    with warnings.catch_warnings(action="ignore", category=gpufs.GpufsWarning):
        found = signature(data, validate=fresh, seed=seed, **keys)
    summary, called = found.summary, found.signature.query("q_value < 0.1")["index"]
    row = {"case": name, "signal": signal, "alarm": summary["p_value"] <= 0.05}
    row["excess"] = summary["balanced_accuracy"] - summary["baseline"]
    row["false"] = np.mean(~called.isin(planted if signal else [])) if len(called) else 0.0
    if signal:
        (low, high), truth = summary["interval"], summary["validation"]["balanced_accuracy"]
        row |= {"covered": low <= truth <= high, "width": high - low, "truth": truth}
        row |= {"bias": summary["balanced_accuracy"] - truth, "genes": len(called)}
    return row


def one_ordinary_set(name, signal, seed, **keys):
    """A stop that asks the user is no false alarm, and no power either."""
    rng = np.random.default_rng([seed, signal, len(CASES) + list(ORDINARY).index(name)])
    row = {"case": name, "signal": signal, "alarm": False, "stopped": False}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        table = ORDINARY[name](rng, signal)
        try:
            files = table.save(Path(folder))
            found = signature(**files, seed=seed, **keys)
        except gpufs.InputError:
            return row | {"stopped": True}
    summary, called = found.summary, found.signature.query("q_value < 0.1")["feature"]
    row["alarm"] = (summary["p_value"] or 1) <= 0.05
    row["excess"] = summary["balanced_accuracy"] - summary["baseline"]
    row["false"] = np.mean(~called.isin(table.planted)) if len(called) else 0.0
    return row | {"estimate": summary["balanced_accuracy"], "genes": len(called)}


def simulate(names, n_noise, n_planted, n_jobs=1, **keys):
    jobs = [
        delayed(one_set if name in CASES else one_ordinary_set)(name, signal, seed, **keys)
        for name in names
        for signal in (False, True)[name in CASES and not CASES[name].noise_too :]
        for seed in range(n_planted if signal else n_noise)
    ]
    return pd.DataFrame(Parallel(n_jobs)(jobs))


def misses(rows):
    """The goals that are missed by more than two Monte Carlo standard errors."""
    found = []
    for (name, signal), own in rows.groupby(["case", "signal"], sort=False):
        root = len(own) ** 0.5
        if signal:
            checks = {"false genes": (own["false"].mean() - 0.1, own["false"].std())}
            if name not in ORDINARY:
                checks["coverage"] = (0.9 - own["covered"].mean(), 0.3)
        else:
            checks = {
                "false alarms": (own["alarm"].mean() - 0.05, (0.05 * 0.95) ** 0.5),
                "accuracy on noise": (abs(own["excess"].mean()) - 0.02, own["excess"].std()),
            }
        found += [f"{name}: {goal}" for goal, (over, sd) in checks.items() if over > 2 * sd / root]
    return found


def means(rows):
    """By case: on noise, and with signal."""
    return (
        rows[rows["signal"] == kind]
        .set_index("case")
        .astype(float)
        .groupby("case", sort=False)
        .mean()
        for kind in (False, True)
    )


def ordinary_table(rows):
    noise, signal = means(rows)
    percentages = {
        "Noise: p <= 0.05": noise["alarm"],
        "Noise: accuracy - baseline": noise["excess"],
        "Power": signal["alarm"],
        "Accuracy": signal["estimate"],
        "False at q < 0.1": signal["false"],
        "Stopped": (noise["stopped"] + signal["stopped"]) / 2,
    }
    return (100 * pd.DataFrame(percentages)).round(1)


def table(rows):
    noise, signal = means(rows)
    percentages = {
        "Noise: p <= 0.05": noise["alarm"],
        "Noise: accuracy - baseline": noise["excess"],
        "Fresh accuracy": signal["truth"],
        "Estimate - fresh": signal["bias"],
        "Coverage": signal["covered"],
        "Width": signal["width"],
        "Power": signal["alarm"],
        "False at q < 0.1": signal["false"],
    }
    columns = {name: 100 * values for name, values in percentages.items()}
    return pd.DataFrame(columns | {"Genes at q < 0.1": signal["genes"]}, signal.index).round(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=300, help="tables of noise, for each case")
    parser.add_argument("--planted", type=int, help="tables with signal; by default as many")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", type=lambda text: text.split(","), default=[*CASES, *ORDINARY])
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--save", help="a CSV file for every set's row")
    options = parser.parse_args()
    n_planted = options.planted or options.sets
    rows = simulate(options.cases, options.sets, n_planted, options.jobs, repeats=options.repeats)
    if options.save:
        rows.to_csv(options.save, index=False)
    is_ordinary = rows["case"].isin(list(ORDINARY))
    for own, summarise in ((rows[~is_ordinary], table), (rows[is_ordinary], ordinary_table)):
        if len(own):
            print(summarise(own).to_string())
    sys.exit("\n".join(f"Missed: {miss}" for miss in misses(rows)) or None)


if __name__ == "__main__":
    main()
