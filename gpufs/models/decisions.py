"""Turns what classifiers compute into decision values: one continuous number for each class."""

import numpy as np


def absent_last(decisions: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Put each class that training lacked 1 below the least likely of the others.

    The classes are on the last axis of both arrays.
    """
    present = class_sizes > 0
    if present.all():
        return decisions
    least = np.where(present, decisions, np.inf).min(axis=-1, keepdims=True)
    return np.where(present, decisions, least - 1)


def two_sided(values: np.ndarray) -> np.ndarray:
    """(..., 2), from values that are positive for the second class. They become its margin."""
    return np.stack([-values / 2, values / 2], axis=-1)


def pairs_of(n_classes: int) -> np.ndarray:
    """(n_pairs, 2): the pairs of classes (0, 1), (0, 2), ..., (1, 2), ..."""
    return np.transpose(np.triu_indices(n_classes, 1))


def sides(n_classes: int) -> np.ndarray:
    """(n_pairs, n_classes): -1 for a pair's first class, and 1 for its second."""
    first, second = pairs_of(n_classes).T
    classes = np.eye(n_classes)
    return classes[second] - classes[first]


def wins(pair_values: np.ndarray, n_classes: int) -> np.ndarray:
    """(..., n_classes): the pairs that each class wins. The second wins at 0 or more."""
    signs = np.where(pair_values >= 0, 1.0, -1.0)
    return (signs @ sides(n_classes) + n_classes - 1) / 2


def from_pairs(pair_values: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Decisions, from (..., n_pairs) values that are positive for a pair's second class.

    With more than two classes they are the (..., n_classes) votes, plus each class's summed
    values pressed to within a third of a vote. That orders equal votes and overturns none.
    """
    n_classes = votes.shape[-1]
    if n_classes == 2:
        return two_sided(pair_values[..., 0])
    confidence = np.einsum("...p,pc->...c", pair_values, sides(n_classes))
    return votes + confidence / (3 * (1 + np.abs(confidence)))


def from_neighbours(votes: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """The votes, plus up to half a vote for a class whose nearest row is nearer than the others'.

    `nearest` is the squared distance to that row, and 0 for a class that has none.
    """
    distances = np.sqrt(nearest)
    total = distances.sum(axis=-1, keepdims=True)
    return votes + 0.5 * (1 - distances / np.where(total > 0, total, 1.0))


def nearest_of_each(squares: np.ndarray, classes: np.ndarray, n_classes: int) -> np.ndarray:
    """`nearest` for `from_neighbours`, from the (n, n_rows) squared distances to training rows."""
    nearest = np.zeros((len(squares), n_classes))
    for label in np.unique(classes):
        nearest[:, label] = squares[:, classes == label].min(axis=1)
    return nearest


def linear(X: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    """`X @ weights.T + intercepts`, but not by BLAS, whose rounding varies with the other rows."""
    return np.einsum("ij,kj->ik", X, np.ascontiguousarray(weights)) + intercepts


def squared_distances(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(len(X), len(rows))."""
    squares = np.empty((len(X), len(rows)))
    for i, own in enumerate(X):
        squares[i] = ((rows - own) ** 2).sum(axis=1)
    return squares
