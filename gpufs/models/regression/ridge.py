"""Ridge regression, averaged over penalties by how well each explains the training rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Device, Scratch
from gpufs.backend.kernels import add_scaled, dot, leader, routine, share, store, sync, team_kernel
from gpufs.core.outcome import Numbers
from gpufs.models.regression.linear_predictor import AUTO, Coefficients, LinearPredictor, Training
from gpufs.models.split import Lists

PENALTIES = np.logspace(-2, 4, 13)
LEAST_LEFT = 1e-14  # of the target's squares; a smaller remainder is rounding error


@dataclass(frozen=True)
class Ridge(LinearPredictor):
    """The loss is half the squared errors.

    A penalty is a normal prior on the weights, under which k inputs explain k / (k + penalty) of
    the variance. `auto` gives the posterior mean, with any such share equally likely beforehand.
    """

    title = "Ridge regression"
    outcomes = (Numbers,)

    def solve(self, training: Training) -> Coefficients:
        device, (n_resamples, n_sizes, n_columns) = training.device, training.inside.shape
        penalties = PENALTIES if self.penalty == AUTO else np.array([self.penalty], float)
        shifted = training.values - training.values[:, :1]  # a constant target is then exactly 0
        means = np.sum(training.counts * shifted, axis=1) / training.counts.sum(axis=1)
        centred = training._replace(values=shifted - means[:, None])

        def run(block: slice) -> Array:
            return _weights(centred.take(block), penalties)

        cells = n_columns * (2 * n_sizes * len(penalties) + 4 * training.counts.shape[1])
        cells += n_columns**2 * (not _is_wide(training))
        blocks = list(device.in_blocks(run, n_resamples, 8 * cells))
        return Coefficients(device.xp.concat(blocks), training.values[:, 0] + means)

    def cost(self, n_samples: int, n_classes: int) -> float:
        return 3e4 + super().cost(n_samples, n_classes)


class Fits(NamedTuple):
    """One for each penalty. The first axes are (n_resamples, n_penalties, n_sizes)."""

    weights: Array  # with a last axis of columns
    explained: Array  # the target's squares, less the penalised sum of squares
    log_determinants: Array  # of the identity plus the Gram matrix over the penalty


class Equations(NamedTuple):
    gram: Array  # (n_resamples, n_columns, n_columns)
    right: Array  # (n_resamples, n_columns): each column's product with the target


def _weights(training: Training, penalties: np.ndarray) -> Array:
    """For a centred target."""
    device, xp = training.device, training.device.xp
    roots = np.sqrt(training.counts)
    X, target = training.inputs * device.put(roots[:, None]), roots * training.values
    solver = _by_row_products if _is_wide(training) else _by_growing_factors
    fits = solver(device, X, device.put(target[..., None]), training.inside, device.put(penalties))

    total = np.sum(target**2, axis=1)[:, None, None]
    left = np.maximum(1 - device.get(fits.explained) / np.where(total > 0, total, 1), LEAST_LEFT)
    freedom = training.counts.sum(axis=1)[:, None, None] - 1
    logs = -0.5 * (device.get(fits.log_determinants) + freedom * np.log(left))
    n_inputs, penalty = np.count_nonzero(training.inside, axis=2)[:, None], penalties[:, None]
    odds = np.exp(logs - logs.max(axis=1, keepdims=True)) * penalty / (n_inputs + penalty) ** 2
    shares = device.put(odds[..., None] / odds.sum(axis=1)[:, None, :, None])
    return xp.sum(shares * fits.weights, axis=1)


def _is_wide(training: Training) -> bool:
    """Whether to decompose the rows' products at each size, and not the columns' once."""
    (_, n_sizes, n_columns), n_rows = training.inside.shape, training.counts.shape[1]
    return bool(n_columns**3 > 4 * n_sizes * n_rows**3)


def _by_row_products(
    device: Device, X: Array, target: Array, inside: np.ndarray, penalties: Array
) -> Fits:
    xp, by_size = device.xp, []
    for size in range(inside.shape[1]):
        own = X * device.put(inside[:, size, :, None], "float64")
        squares, directions = xp.linalg.eigh(own.mT @ own)
        squares = xp.maximum(squares, 0.0)[:, None, :]
        along = (target.mT @ directions) / (squares + penalties[:, None])
        weights = (along @ directions.mT) @ own.mT
        explained = (weights @ (own @ target))[..., 0]
        by_size.append((weights, explained, xp.sum(xp.log1p(squares / penalties[:, None]), axis=2)))
    return Fits(*(xp.stack(parts, axis=2) for parts in zip(*by_size, strict=True)))


def _by_growing_factors(
    device: Device, X: Array, target: Array, inside: np.ndarray, penalties: Array
) -> Fits:
    n_resamples, n_sizes, n_columns = inside.shape
    shape = (n_resamples, penalties.shape[0], n_sizes)
    fits = Fits(device.zeros((*shape, n_columns)), device.empty(shape), device.empty(shape))
    longest = int(np.count_nonzero(inside, axis=2).max())
    device.launch(
        _solve_sizes,
        n_resamples * shape[1],
        Equations(X @ X.mT, device.xp.reshape(X @ target, (n_resamples, n_columns))),
        Lists._make(map(device.put, _lasting_first(inside))),
        penalties,
        fits,
        Scratch((longest + 3, longest + 1)),
    )
    return fits


def _lasting_first(inside: np.ndarray) -> Lists:
    """Each subset's columns, in an order that gives consecutive subsets a long common start."""
    n_sizes_kept = np.logical_and.accumulate(inside[:, ::-1], axis=1).sum(axis=1)
    order = np.argsort(-n_sizes_kept, axis=1, kind="stable")
    in_order = np.take_along_axis(inside, order[:, None], axis=2)
    columns = np.broadcast_to(order[:, None], inside.shape)[in_order]
    starts = np.append(0, np.cumsum(inside.sum(axis=2)))
    return Lists(starts, np.append(columns, 0))  # a device array may not be empty


@team_kernel
def _solve_sizes(
    task: int,
    slot: int,
    equations: Equations,
    lists: Lists,
    penalties: Array,
    fits: Fits,
    scratch: Array,
) -> None:
    """One resample and penalty. Each size keeps the rows of Cholesky's factor that still hold."""
    b, p = task // len(penalties), task % len(penalties)
    n_sizes, factor = fits.explained.shape[2], scratch[slot, 3:]
    inverses, forward, backward = scratch[slot, 0], scratch[slot, 1], scratch[slot, 2]
    before = lists.entries[:0]
    for s in range(n_sizes):
        columns = lists.entries[lists.starts[b * n_sizes + s] : lists.starts[b * n_sizes + s + 1]]
        n, n_kept = len(columns), 0
        while n_kept < min(n, len(before)) and columns[n_kept] == before[n_kept]:
            n_kept += 1
        for i in range(n_kept, n):
            _add_row(factor, inverses, i, equations.gram[b, columns[i]], columns, penalties[p])
            known = dot(factor[i], forward, i)
            store(forward, i, (equations.right[b, columns[i]] - known) * inverses[i])
        before = columns

        log_determinant = 0.0
        for i in range(n):
            log_determinant -= math.log(penalties[p] * inverses[i] ** 2)
        store(fits.log_determinants[b, p], s, log_determinant)
        store(fits.explained[b, p], s, dot(forward, forward, n))
        for i in share(n):
            backward[i] = forward[i]
        for i in range(n - 1, -1, -1):
            sync()
            weight = backward[i] * inverses[i]
            add_scaled(backward, -weight, factor[i], i)
            if leader():
                fits.weights[b, p, s, columns[i]] = weight
        sync()


@routine
def _add_row(
    factor: Array, inverses: Array, i: int, products: Array, columns: Array, penalty: float
) -> None:
    """Row `i` below the diagonal, and the inverse of its diagonal entry."""
    row = factor[i]
    for j in range(i):
        store(row, j, (products[columns[j]] - dot(row, factor[j], j)) * inverses[j])
    square = penalty + max(products[columns[i]] - dot(row, row, i), 0.0)
    store(inverses, i, 1 / math.sqrt(square))
