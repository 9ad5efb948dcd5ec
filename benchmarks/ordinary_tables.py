"""Simulated tables whose design can pass for signal, as a user would hand them over.

Each has 30 controls and 30 cases on 500 genes. With signal, the first 20 genes differ by one
standard deviation of the noise, or twofold for counts.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

N_SAMPLES, N_GENES, N_PLANTED = 60, 500, 20
CASE = np.arange(N_SAMPLES) >= N_SAMPLES // 2
GENES = [f"gene{j}" for j in range(N_GENES)]


@dataclass(frozen=True)
class Ordinary:
    X: np.ndarray
    has_signal: bool
    sheet: dict = field(default_factory=dict)

    @property
    def planted(self):
        return GENES[: N_PLANTED * self.has_signal]

    def save(self, folder):
        """Write the table and its sheet, and return the keys that read them."""
        samples = [f"S{i}" for i in range(N_SAMPLES)]
        table = pd.DataFrame(self.X.T.round(3), GENES, samples)
        table.to_csv(folder / "table.csv", index_label="gene")
        sheet = {"sample": samples, "diagnosis": np.where(CASE, "case", "control"), **self.sheet}
        pd.DataFrame(sheet).to_csv(folder / "sheet.csv", index=False)
        return {"data": folder / "table.csv", "samples": folder / "sheet.csv", "label": "diagnosis"}


def expression(rng, signal):
    X = rng.normal(8, 1, (N_SAMPLES, N_GENES))
    X[CASE, :N_PLANTED] += signal
    return X


def leaning(rng):
    """True for 24 of the cases and 6 of the controls."""
    flipped = np.concatenate([rng.permutation(30) < 6, rng.permutation(30) < 6])
    return CASE ^ flipped


def depth(rng, signal):
    """The cases are sequenced three times as deeply."""
    means = np.exp(rng.normal(3.5, 1.8, N_GENES)) * rng.lognormal(0, 0.25, (N_SAMPLES, 1))
    means[CASE] *= 3
    means[CASE, :N_PLANTED] *= 1 + signal
    return Ordinary(rng.poisson(rng.gamma(8, means / 8)), signal)


def repeated_units(rng, signal):
    """Three samples of each mouse, which share half their variance."""
    mouse = np.arange(N_SAMPLES) // 3
    shared = rng.normal(size=(N_SAMPLES, N_GENES))[mouse]
    X = 8 + 0.5**0.5 * (rng.normal(size=shared.shape) + shared)
    X[CASE, :N_PLANTED] += signal
    return Ordinary(X, signal, {"mouse": [f"M{number}" for number in mouse]})


def batches(rng, signal):
    run = leaning(rng)
    X = expression(rng, signal) + np.outer(run, rng.normal(0, 0.7, N_GENES))
    return Ordinary(X, signal, {"batch_id": np.where(run, "B2", "B1")})


def sex(rng, signal):
    male, X = leaning(rng), expression(rng, signal)
    X[male, -8:] += 4
    return Ordinary(X, signal, {"sex": np.where(male, "M", "F")})


def age(rng, signal):
    """The cases are 12 years older. A tenth of the genes rise with age, some along a curve."""
    years, X = rng.normal(50, 10, N_SAMPLES) + 12 * CASE, expression(rng, signal)
    X[:, -50:-25] += (years[:, None] - 50) / 10
    X[:, -25:] += np.exp((years[:, None] - 50) / 20)
    return Ordinary(X, signal, {"age": years.round()})


ORDINARY = {
    kind.__name__.replace("_", " "): kind for kind in (depth, repeated_units, batches, sex, age)
}
