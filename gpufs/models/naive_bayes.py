"""Naive Bayes as Weka has it: normal classes, on values rounded to each column's precision."""

import math
from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import at, kernel, routine
from gpufs.core.rows import Rows, State
from gpufs.models.decisions import absent_last
from gpufs.models.model import Answers, summed
from gpufs.models.numbering import Renumbering
from gpufs.models.split import Cells, Draws, Split
from gpufs.models.states import check_columns, index, part

DEFAULT_PRECISION = 0.01  # for a column with fewer than two values
LEAST_LIKELIHOOD = 1e-75
LEAST_DEVIATION = 1e-10
ROOT_HALF = math.sqrt(0.5)
ROUNDER = 2.0**52


@dataclass(frozen=True)
class NaiveBayes(Renumbering):
    """Missing cells are skipped, in training and in testing.

    Beside `class_sizes`, the state has each column's `precision`, which is 0 unless it is numeric
    and has a value; and each class's `means` and `deviations`. Each level in training has a
    `level_column` and a `level` code, and each class's `level_counts`.
    """

    title = "Naive Bayes"

    def numbered_fit(self, rows: Rows) -> State:
        class_sizes = rows.outcome.stratum_sizes
        shape = (len(class_sizes), rows.X.shape[1])
        precision, means, deviations = np.zeros(shape[1]), np.zeros(shape), np.zeros(shape)
        level_column, levels, level_counts = [], [], []
        for j, column in enumerate(rows.X.T):
            known = ~np.isnan(column)
            cells, classes = column[known], rows.outcome.strata[known]
            values = np.unique(cells)
            if rows.n_levels[j]:
                for level in values:
                    level_column.append(j)
                    levels.append(level)
                    level_counts.append(np.bincount(classes[cells == level], minlength=shape[0]))
            elif len(values):
                n_gaps = len(values) - 1
                precision[j] = np.ptp(values) / n_gaps if n_gaps else DEFAULT_PRECISION
                for label in range(shape[0]):
                    normal = _fitted_normal(cells[classes == label], precision[j])
                    means[label, j], deviations[label, j] = normal
        return {
            "class_sizes": class_sizes,
            "precision": precision,
            "means": means,
            "deviations": deviations,
            "level_column": np.array(level_column, np.int64),
            "level": np.array(levels, np.int64),
            "level_counts": np.array(level_counts, np.int64).reshape(-1, shape[0]).T,
        }

    def numbered_decision(self, state: State, X: np.ndarray) -> np.ndarray:
        """Log posteriors, up to a constant."""
        class_sizes, precision = part(state, "class_sizes", None), part(state, "precision", None)
        n_classes, n_columns = len(class_sizes), len(precision)
        check_columns(X, n_columns)
        means = part(state, "means", n_classes, n_columns)
        deviations = part(state, "deviations", n_classes, n_columns)
        level_column = index(state, "level_column", None, range(n_columns))
        levels = part(state, "level", len(level_column))
        level_counts = part(state, "level_counts", n_classes, len(levels))

        total = np.tile(np.log(class_sizes + 1.0), (len(X), 1))
        for j, column in enumerate(X.T):
            known, own = ~np.isnan(column), level_column == j
            cells = column[known, None]
            if own.any():
                counts = level_counts[:, own]
                alike = (cells == levels[own]) @ counts.T
                total[known] += np.log((alike + 1) / (counts.sum(axis=1) + own.sum()))
            elif precision[j]:
                total[known] += _log_density(cells, precision[j], means[:, j], deviations[:, j])
        return absent_last(total, class_sizes)

    def answers(self, split: Split, with_decisions: bool) -> Answers:
        """Each column's term is found once for all sizes."""
        batch, device, xp = split.batch, split.device, split.device.xp
        terms = device.zeros((split.n_resamples, split.n_places, split.n_test, batch.n_classes))
        device.launch(
            _log_likelihoods,
            split.n_resamples * split.n_places,
            split.cells,
            xp.sort(split.cells.train, axis=2, stable=False),
            split.categorical,
            split.draws,
            terms,
            Scratch((max(1, int(split.n_levels.max())),)),
        )
        prior = xp.log(xp.astype(batch.class_sizes, xp.float64) + 1.0)
        votes = summed(split, split.subsets.inside, terms) + prior[:, None, None, :]
        return Answers(votes, device.get(votes) if with_decisions else None)


def _fitted_normal(cells: np.ndarray, precision: float) -> tuple[float, float]:
    """The mean and deviation of one class's cells, once they are rounded."""
    if not len(cells):
        return 0.0, precision / 6
    steps = np.rint(cells / precision)
    offsets = steps - steps[0]  # so that equal cells have exactly their own value as their mean
    deviation = precision * offsets.std()
    deviation = max(deviation if deviation > LEAST_DEVIATION else 0.0, precision / 6)
    return precision * (steps[0] + offsets.mean()), deviation


def _log_density(
    cells: np.ndarray, precision: float, means: np.ndarray, deviations: np.ndarray
) -> np.ndarray:
    """(n, n_classes): over the interval of values that round to the same as each (n, 1) cell."""
    cdf = np.vectorize(_normal_cdf.body, otypes=[float])
    with np.errstate(over="ignore"):
        z = (precision * np.rint(cells / precision) - means) / deviations
        half = 0.5 * precision / deviations
        mass = cdf(z + half) - cdf(z - half)
    return np.log(np.maximum(mass / precision, LEAST_LIKELIHOOD))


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
    task: int,
    slot: int,
    cells: Cells,
    all_sorted: Array,
    categorical: Array,
    draws: Draws,
    terms: Array,
    scratch: Array,
) -> None:
    """One column of one resample."""
    b, place = task // cells.train.shape[1], task % cells.train.shape[1]
    train, ordered, test = cells.train[b, place], all_sorted[b, place], cells.test[b, place]
    weights, starts, level_counts = draws.weights[b], draws.starts[b], scratch[slot]
    n_values, most = 0, -math.inf
    for i in range(len(ordered)):
        n_values += 1 if ordered[i] > most else 0
        most = ordered[i] if ordered[i] > most else most
    if n_values == 0:
        return
    precision = (most - ordered[0]) / (n_values - 1) if n_values > 1 else DEFAULT_PRECISION
    for c in range(len(starts) - 1):
        lo, hi = starts[c], starts[c + 1]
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
