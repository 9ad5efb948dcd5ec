"""Whether a signature's p, score and intervals mean what they say, for numbers and survival.

    python benchmarks/outcome_calibration.py [--sets 200] [--samples 80] [--cases number,survival]

Each set has 300 features, and gets the default signature with 99 permutations: once on noise, and
once with 20 planted genes. In an echo case, age moves the outcome and a tenth of the genes, half of
them along a curve. A sparse case has 3 unrelated genes in place of the 20, which few samples can
barely find. The true score and gain are the model's own on 2,000 new samples.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from calibration import signature
from joblib import Parallel, delayed

import gpufs
from gpufs.core.outcome import outcome_of
from gpufs.metrics import criterion_of
from gpufs.metrics.metric import Predictions

N_FEATURES, N_PLANTED, N_SPARSE, N_FRESH = 300, 20, 3, 2000
CASES = ["number", "survival", "number with echo", "survival with echo"]
CASES += ["number sparse", "survival sparse"]


def draw(case, signal, rng, n_samples):
    """The planted genes share a hidden factor that moves the outcome, unless they are sparse."""
    X, (factor, age) = rng.normal(size=(n_samples, N_FEATURES)), rng.normal(size=(2, n_samples))
    if "sparse" in case:
        factor = X[:, :N_SPARSE].sum(axis=1)
    else:
        X[:, :N_PLANTED] += 0.8 * factor[:, None]
    risk, keys = signal * factor, {}
    if case.endswith("echo"):
        X[:, -30:-15] += age[:, None]
        X[:, -15:] += np.exp(age[:, None] / 2)
        risk, keys = risk + age, {"covariates": pd.DataFrame({"age": 60 + 10 * age})}
    if case.startswith("number"):
        return gpufs.Dataset(X, target=risk + rng.normal(size=n_samples), **keys)
    time, end = rng.exponential(np.exp(-risk)), rng.exponential(2, n_samples)
    return gpufs.Dataset(X, time=np.minimum(time, end), event=time <= end, **keys)


def score_on(data, values):
    outcome = outcome_of(data)
    return criterion_of(outcome).score_of(Predictions.of_one_model(outcome, np.asarray(values)))


def age_alone(case, data, fresh):
    if case.startswith("survival"):
        return fresh.covariates["age"]
    return np.polyval(np.polyfit(data.covariates["age"], data.target, 1), fresh.covariates["age"])


def one_set(case, signal, seed, n_samples, repeats):
    rng = np.random.default_rng([seed, signal, CASES.index(case)])
    data, fresh = (draw(case, signal, rng, size) for size in (n_samples, N_FRESH))
    with warnings.catch_warnings(action="ignore", category=gpufs.GpufsWarning):
        found = signature(data, repeats=repeats, seed=seed)
        truth = score_on(fresh, found.model.predict(fresh)["predicted"])
    summary, called = found.summary, found.signature.query("q_value < 0.1")["index"]
    low, high = summary["interval"]
    row = {"case": case, "signal": signal, "p <= 0.05": summary["p_value"] <= 0.05}
    row |= {"true score": truth, "estimate less true": summary["score"] - truth}
    row |= {"coverage": low <= truth <= high, "too low": high < truth, "width": high - low}
    n_planted = N_SPARSE if "sparse" in case else N_PLANTED
    row["false at q < 0.1"] = np.mean(called >= n_planted * signal) if len(called) else 0.0
    if "added_value" in summary:
        low, high = summary["added_value"]["interval"]
        row["gain's coverage"] = (
            low <= truth - score_on(fresh, age_alone(case, data, fresh)) <= high
        )
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--samples", type=int, default=80)
    parser.add_argument("--repeats", type=int, default=3, help="1 takes a fraction of the time")
    parser.add_argument("--cases", type=lambda text: text.split(","), default=CASES)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--save", help="a CSV file for every set's row")
    options = parser.parse_args()
    rows = pd.DataFrame(
        Parallel(options.jobs)(
            delayed(one_set)(case, signal, seed, options.samples, options.repeats)
            for case in options.cases
            for signal in ((True,) if "sparse" in case else (False, True))  # its noise is the same
            for seed in range(options.sets)
        )
    )
    if options.save:
        rows.to_csv(options.save, index=False)
    means = rows.set_index(["case", "signal"]).astype(float).groupby(["case", "signal"], sort=False)
    print(means.mean().round(3).to_string())


if __name__ == "__main__":
    main()
