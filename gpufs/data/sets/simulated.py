"""Synthetic sets with ten known relevant features, after Aldehim and Wang (section 5.1)."""

import numpy as np

from gpufs.data.dataset import Dataset
from gpufs.errors import InputError

WEIGHTS = np.linspace(0.01, 0.19, 10)
NOISE_SIZE = 0.1

_SHAPES = [(n, d) for d in (100, 1000, 10_000) for n in (100, 1000, 10_000)][:8]
# name: (n_samples, n_features, per cent of the samples whose response gets noise)
SYNTHETIC = {f"s{i}": (*shape, 0) for i, shape in enumerate(_SHAPES, 1)} | {
    f"s{i}_noise{percent}": (*_SHAPES[i - 1], percent) for i in (2, 5, 8) for percent in (5, 10)
}


def make_synthetic(
    name: str, seed: int | None, mean: float | None, spread: float | None
) -> Dataset:
    """Normal features; the class is whether a weighted sum of ten of them reaches its mean.

    A noisy set has the table of its clean namesake, and differs from it only in labels.
    """
    seed = 0 if seed is None else seed
    mean = 0.0 if mean is None else mean
    spread = 0.1 if spread is None else spread
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed is {seed!r}. Give a whole number, 0 or more.")
    if not (np.isfinite(mean) and 0 < spread < np.inf):
        raise InputError(f"mean is {mean} and spread {spread}. Give finite values, spread above 0.")
    n_samples, n_features, percent = SYNTHETIC[name]
    rng = np.random.default_rng([seed, n_samples, n_features])
    X = rng.normal(mean, spread, size=(n_samples, n_features))
    columns = rng.choice(n_features, size=len(WEIGHTS), replace=False)
    response = (X[:, columns] * WEIGHTS).sum(axis=1)
    clean = response >= response.mean()
    noisy = rng.permutation(n_samples)[: n_samples * percent // 100]
    response[noisy] += rng.uniform(-NOISE_SIZE, NOISE_SIZE, size=len(noisy))
    y = response >= response.mean()

    notes = [
        f"Synthetic, seed {seed}: {len(WEIGHTS)} relevant features; mean {mean:g} and spread "
        f"{spread:g}, which the paper does not state."
    ]
    if percent:
        notes.append(f"Noise on {len(noisy)} responses changed {(y != clean).sum()} labels.")
    return Dataset(
        X,
        y.astype(int),
        name=name,
        relevant=np.isin(np.arange(n_features), columns),
        citation="Aldehim and Wang, Determining appropriate approaches for using data in feature "
        "selection",
        notes=notes,
    )
