"""The trimmed mean of M values of Robinson and Oshlack (2010), as edgeR's `calcNormFactors`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufs.backend import Array, Scratch, device_of
from gpufs.backend.kernels import (
    at,
    bits_of,
    from_bits,
    leader,
    routine,
    share,
    team_kernel,
    team_sum,
)
from gpufs.core.outcome import Outcome
from gpufs.core.rows import Rows, State
from gpufs.errors import InputError
from gpufs.steps.order_statistics import ABSENT, middle, value_at
from gpufs.steps.step import Step, check_shapes, library_sizes, per_million, row_totals

RATIO_TRIM = 0.3  # the share of features cut from each end, by their ratio to the reference
ABUNDANCE_TRIM = 0.05  # and by their abundance
SAME = 1e-6  # a sample whose log2 ratios are all within this has the reference's composition
ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of the square root of a half


@dataclass(frozen=True)
class TMM(Step):
    """Counts per million of the effective library size: the total count times the TMM factor.

    Every sample is compared with one reference, which is a training sample. Its factor is then
    divided by the geometric mean of the training samples' factors.
    """

    title = "scaled to counts per million of the TMM-normalised library size"
    uses_outcome = False
    takes_negatives = False

    def learn(self, rows: Rows) -> State:
        return self.learn_and_apply(rows.X, rows.outcome, np.ones(rows.X.shape[0], int))[0]

    def apply(self, state: State, X: Array) -> Array:
        sizes = library_sizes(X)
        return _normalised(state, X, sizes, log_factors(X, sizes, state["reference_counts"]))

    def learn_and_apply(
        self, X: Array, outcome: Outcome, counts: np.ndarray
    ) -> tuple[State, Array]:
        """Each sample's factor is worked out once, for the mean factor and for its own values."""
        sizes = library_sizes(X)
        drawn = np.repeat(np.arange(len(counts)), counts)
        reference = reference_counts(X, sizes, drawn)
        logs = log_factors(X, sizes, reference)
        mean_factor = np.exp2(np.mean(logs[drawn]))
        state = {"reference_counts": reference, "mean_factor": np.asarray(mean_factor)}
        return state, _normalised(state, X, sizes, logs)

    def check_state(self, state: State, n_columns: int) -> None:
        check_shapes(state, reference_counts=(n_columns,), mean_factor=())
        reference = state["reference_counts"]
        if not (reference.min() >= 0 and 0 < reference.sum() < math.inf):
            raise InputError("The reference of tmm does not hold counts.")
        if not 0 < state["mean_factor"] < math.inf:
            raise InputError("The mean factor of tmm is not a positive number.")


def _normalised(state: State, X: Array, sizes: Array, logs: np.ndarray) -> Array:
    factors = np.exp2(logs) / state["mean_factor"]
    return per_million(X, sizes * device_of(X).put(factors))


def reference_counts(X: Array, sizes: Array, drawn: np.ndarray) -> np.ndarray:
    """The counts of the drawn row that the others are compared with, on the host."""
    return np.nan_to_num(device_of(X).get(X[_reference_row(X, sizes, drawn), :]))


def _reference_row(X: Array, sizes: Array, drawn: np.ndarray) -> int:
    """Of the drawn rows, that whose upper quartile, as a share of its library, is nearest the mean.

    Where most of those quartiles are 0, it is the row with the greatest sum of square roots.
    """
    device = device_of(X)
    xp = device.xp
    distinct, places = np.unique(drawn, return_inverse=True)
    rows = device.put(distinct, "int64")
    detected = xp.any(xp.take(X > 0.0, rows, axis=0), axis=0)
    quartiles = device.empty(distinct.shape)
    keys = Scratch((X.shape[1],))
    device.launch(_upper_quartile, len(distinct), X, rows, detected, quartiles, keys)
    shares = device.get(quartiles)[places] / device.get(sizes)[drawn]
    if np.median(shares) < 1e-20:
        return int(drawn[np.argmax(device.get(row_totals(xp.sqrt(X)))[drawn])])
    return int(drawn[np.argmin(np.abs(shares - shares.mean()))])


def log_factors(X: Array, sizes: Array, reference: np.ndarray) -> np.ndarray:
    """(n_samples,): log2 of each sample's factor against the reference."""
    device = device_of(X)
    size = reference.sum()
    shares = np.where(reference > 0, reference / size, np.nan)
    facts = np.stack([shares, np.log2(shares), _variance(shares, size)])
    found = device.empty((X.shape[0],))
    keys = Scratch((2, X.shape[1]))
    device.launch(_trimmed_mean, X.shape[0], X, sizes, device.put(facts), found, keys)
    return device.get(found)


def _variance(portion: Any, size: float) -> Any:
    """That of the logarithm of a binomial share of a library."""
    return (1 - portion) / (portion * size)


_cell_variance = routine(_variance)


@team_kernel
def _upper_quartile(
    task: int, slot: int, X: Array, rows: Array, detected: Array, quartiles: Array, scratch: Array
) -> None:
    """Of the cells that are present in the detected columns, interpolated as R does by default."""
    row, keys = X[rows[task]], scratch[slot]
    n_own = 0
    for j in share(len(row)):
        usable = detected[at(j)] & (row[at(j)] >= 0)
        keys[at(j)] = row[at(j)] if usable else ABSENT
        n_own += 1 if usable else 0
    n_keys = team_sum(float(n_own))
    quartile = value_at(keys, n_keys, 1 + 0.75 * (n_keys - 1))
    if leader():
        quartiles[task] = quartile


@team_kernel
def _trimmed_mean(
    sample: int, slot: int, X: Array, sizes: Array, facts: Array, found: Array, scratch: Array
) -> None:
    """The mean log ratio of the features that survive both trims, weighted by its precision.

    `facts` holds the reference's shares, their logarithms and the variances of those, with NaN
    where it has no count.
    """
    row, size = X[sample], sizes[sample]
    shares, log_shares, variances = facts[0], facts[1], facts[2]
    ratios, abundances = scratch[slot, 0], scratch[slot, 1]
    for j in share(len(row)):
        ratios[at(j)] = abundances[at(j)] = ABSENT
        if row[at(j)] > 0 and shares[at(j)] > 0:
            portion = row[at(j)] / size
            ratios[at(j)] = _log2(portion / shares[at(j)])
            abundances[at(j)] = _log2(portion)
    n_own = n_changed = 0
    for j in share(len(row)):
        usable = ratios[at(j)] < ABSENT
        abundances[at(j)] += log_shares[at(j)] if usable else 0.0
        n_own += 1 if usable else 0
        n_changed += 1 if usable & (abs(ratios[at(j)]) >= SAME) else 0
    n_keys = team_sum(float(n_own))
    total = weights = 0.0
    if team_sum(float(n_changed)) > 0:
        low_ratio, high_ratio = middle(ratios, n_keys, RATIO_TRIM)
        low_abundance, high_abundance = middle(abundances, n_keys, ABUNDANCE_TRIM)
        for j in share(len(row)):
            ratio, abundance = ratios[at(j)], abundances[at(j)]
            kept = (low_ratio < ratio) & (ratio <= high_ratio)
            kept &= (low_abundance < abundance) & (abundance <= high_abundance)
            weight = 1 / (_cell_variance(row[at(j)] / size, size) + variances[at(j)])
            total += ratio * weight if kept else 0.0
            weights += weight if kept else 0.0
    total, weights = team_sum(total), team_sum(weights)
    if leader():
        found[sample] = total / weights if weights > 0 else 0.0


@routine
def _log2(value: float) -> float:
    """The exponent, plus the logarithm of what is left, which is near 1.

    The last bit decides which features tie at the edge of a trim. Taken this way it is nearly
    always rounded correctly, though a GPU's own logarithm is often one bit off.
    """
    bits = bits_of(value)
    exponent = (bits - ROOT_HALF) >> 52
    rest = from_bits(bits - (exponent << 52))
    return exponent + math.log2(rest)
