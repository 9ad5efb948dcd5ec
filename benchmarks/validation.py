"""Validates the default signature of each cohort on each of the others.

    python benchmarks/validation.py FILE FILE ...

The files are tables of the same two classes. Beside each whole cohort, it calls parts of it with
other shares of the second class, both aligned and with each feature simply standardised.
"""

import sys
import warnings
from itertools import permutations

import numpy as np
import pandas as pd

import gpufs

SHARES = (0.0, 0.1, 0.5, 0.9, 1.0)
PART_SIZE = 25
N_PARTS = 10


def listed_values(data, model):
    return pd.DataFrame(data.X, columns=data.feature_names)[model.features]


def parts(model, data, cohort, rng):
    """Each part's accuracy in percent."""
    training, values = listed_values(data, model), listed_values(cohort, model)
    members = [np.flatnonzero(cohort.y == name) for name in model.classes]
    for share in np.repeat(SHARES, N_PARTS):
        n_second = round(share * PART_SIZE)
        sizes = zip(members, (PART_SIZE - n_second, n_second), strict=True)
        rows = np.concatenate([rng.choice(own, size, replace=False) for own, size in sizes])
        calls = model.predict(pd.DataFrame(cohort.X[rows], columns=cohort.feature_names))
        part = values.iloc[rows]
        standardised = (part - part.mean()) / part.std() * training.std() + training.mean()
        decisions = model.classifier.decision(model.state, standardised.to_numpy())
        plain_calls = np.array(model.classes)[decisions.argmax(axis=1)]
        yield {
            "share": share,
            "aligned": 100 * np.mean(calls["predicted"] == cohort.y[rows]),
            "standardised": 100 * np.mean(plain_calls == cohort.y[rows]),
        }


def main(paths):
    warnings.simplefilter("ignore", gpufs.GpufsWarning)
    rng, scores, rows = np.random.default_rng(0), [], []
    for data, cohort in permutations(map(gpufs.load, paths), 2):
        found = gpufs.find_signature(data, validate=cohort, permutations=0)
        scores.append(found.summary["validation"]["balanced_accuracy"])
        print(f"{data.name} on {cohort.name}: {scores[-1]:.1%}", flush=True)
        rows += parts(found.model, data, cohort, rng)
    print(f"Mean balanced accuracy: {np.mean(scores):.1%}\n")
    print(pd.DataFrame(rows).groupby("share").mean().round().T.to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
