"""Naive Bayes as Weka has it: normal classes, on values rounded to each column's precision."""

import math
from dataclasses import dataclass

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel, routine
from gpufs.models.model import Classifier, summed
from gpufs.models.split import Split

DEFAULT_PRECISION = 0.01  # for a column with fewer than two values
LEAST_LIKELIHOOD = 1e-75
LEAST_DEVIATION = 1e-10
ROOT_HALF = math.sqrt(0.5)
ROUNDER = 2.0**52


@dataclass(frozen=True)
class NaiveBayes(Classifier):
    title = "Naive Bayes"

    def evidence(self, split: Split) -> Array:
        """Log posteriors, up to a constant. Each column's term is found once for all sizes."""
        batch, device, xp = split.batch, split.device, split.device.xp
        terms = device.zeros((split.n_resamples, split.n_places, split.n_test, batch.n_classes))
        device.launch(
            _log_likelihoods,
            split.n_resamples * split.n_places,
            *(split.train, xp.sort(split.train, axis=2, stable=False), split.test),
            *(split.categorical, batch.weights, batch.starts, terms),
            Scratch((max(1, int(split.n_levels.max())),)),
        )
        prior = xp.log(xp.astype(batch.class_sizes, xp.float64) + 1.0)
        return summed(device, split.subsets.inside, terms) + prior[:, None, None, :]


@routine
def _rounded(x: float, precision: float) -> float:
    """The nearest multiple of the precision, halves going to the even one."""
    steps = x / precision
    return precision * (float(round(steps)) if abs(steps) < ROUNDER else steps)


@routine
def _normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z * ROOT_HALF) if z < 0 else 1 - 0.5 * math.erfc(z * ROOT_HALF)


@kernel
def _log_likelihoods(
    task: int, slot: int, all_train: Array, all_sorted: Array, all_test: Array, categorical: Array,
    all_weights: Array, starts: Array, terms: Array, scratch: Array,
) -> None:  # fmt: skip
    """One column of one resample. Missing cells are skipped, in training and in testing."""
    b, place = task // all_train.shape[1], task % all_train.shape[1]
    train, ordered, test = all_train[b, place], all_sorted[b, place], all_test[b, place]
    weights, level_counts = all_weights[b], scratch[slot]
    n_values, most = 0, -math.inf
    for i in range(len(ordered)):
        n_values += 1 if ordered[i] > most else 0
        most = ordered[i] if ordered[i] > most else most
    if n_values == 0:
        return
    precision = (most - ordered[0]) / (n_values - 1) if n_values > 1 else DEFAULT_PRECISION
    for c in range(starts.shape[1] - 1):
        lo, hi = starts[b, c], starts[b, c + 1]
        count = total = squares = 0.0
        if categorical[b, place]:
            for level in range(len(level_counts)):
                level_counts[level] = 1.0
            for i in range(lo, hi):
                if not math.isnan(train[i]):
                    level_counts[int(train[i])] += weights[i]
                    count += weights[i]
            for t in range(len(test)):
                if not math.isnan(test[t]):
                    terms[b, place, t, c] = math.log(
                        level_counts[int(test[t])] / (count + n_values)
                    )
            continue
        origin = _rounded(most, precision)  # keeps the sum of squares from cancelling
        for i in range(lo, hi):
            x = train[at(i)]
            if not math.isnan(x):
                d, weight = _rounded(x, precision) - origin, weights[at(i)]
                count, total, squares = count + weight, total + weight * d, squares + weight * d * d
        mean = origin + total / count if count else 0.0
        deviation = math.sqrt(max(squares - total * total / count, 0.0) / count) if count else 0.0
        deviation = max(deviation if deviation > LEAST_DEVIATION else 0.0, precision / 6)
        for t in range(len(test)):
            if not math.isnan(test[t]):
                z = (_rounded(test[t], precision) - mean) / deviation
                half = 0.5 * precision / deviation
                mass = _normal_cdf(z + half) - _normal_cdf(z - half)
                terms[b, place, t, c] = math.log(max(mass / precision, LEAST_LIKELIHOOD))
