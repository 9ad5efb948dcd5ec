"""The span of some columns, under the weights that a resample gives the rows."""

import numpy as np

RANK_TOLERANCE = 1e-6  # of a direction's spread, as a share of that of one standardised column


def centred(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns less their weighted means, with 0 for unknown values; and those means."""
    known = ~np.isnan(values)
    means = weights @ np.where(known, values, 0) / np.maximum(weights @ known, 1)
    return np.where(known, values - means, 0), means


def whitening(columns: np.ndarray, weights: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The matrix that makes the columns orthonormal under the weights, and drops any redundant.

    `spreads` has the size that each column's rounding error is relative to, and 0 to leave it out.
    """
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    scaled = columns * scales
    squares, directions = np.linalg.eigh((scaled.T * weights) @ scaled)
    kept = squares > RANK_TOLERANCE**2 * weights.sum()
    return scales[:, None] * directions[:, kept] / np.sqrt(squares[kept])


def basis_of(covariates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n_samples, rank): their span for one resample, centred and orthonormal under its weights."""
    columns, _ = centred(covariates, weights)
    return columns @ whitening(columns, weights, spreads_of(columns, weights))


def spreads_of(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's range over the rows that have weight."""
    return np.ptp(columns[weights > 0], axis=0)
