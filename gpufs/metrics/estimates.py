"""What a signature is judged by: accuracy's interval, AUC, and false discovery rates."""

import numpy as np
from scipy import special


def accuracy_interval(accuracy: float, class_sizes: np.ndarray) -> tuple[float, float]:
    """About 95%: Clopper and Pearson's, on half the effective size of a balanced accuracy.

    Halving allows for the folds' shared training rows. `class_sizes` counts independent units.
    Less than one whole error counts as none, or the interval would just miss a true 100%.
    """
    n = 0.5 * len(class_sizes) ** 2 / np.sum(1 / class_sizes)
    right, wrong = accuracy * n, (1 - accuracy) * n
    low = special.betaincinv(right, wrong + 1, 0.025) if right >= 1 else 0.0
    high = special.betaincinv(right + 1, wrong, 0.975) if wrong >= 1 else 1.0
    return float(low), float(high)


def margins(evidence: np.ndarray) -> np.ndarray:
    """(..., n_classes): each class's evidence over the best of the others'."""
    ordered = np.sort(evidence, axis=-1)
    best, second = ordered[..., -1:], ordered[..., -2:-1]
    return evidence - np.where(evidence == best, second, best)


def auc(scores: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> float:
    """The mean over classes of one against the rest. `scores` is (n_predictions, n_classes).

    Different models' scores are not on one scale, so samples are compared only within a fold,
    unless no fold holds both the class and another.
    """
    areas = []
    for c in np.unique(labels):
        for within in (folds, np.zeros_like(folds)):
            parts = [
                _ordered(scores[within == f, c], labels[within == f] == c) for f in set(within)
            ]
            right, pairs = np.sum(parts, axis=0)
            if pairs:
                areas.append(right / pairs)
                break
    return float(np.mean(areas)) if areas else np.nan


def _ordered(scores: np.ndarray, positive: np.ndarray) -> tuple[float, int]:
    """Of the pairs of a positive and another, those in the right order (ties half), and all."""
    others = np.sort(scores[~positive])
    below = [np.searchsorted(others, scores[positive], side) for side in ("left", "right")]
    return float(np.sum(below)) / 2, len(others) * int(positive.sum())


def q_values(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Benjamini and Hochberg's, where the tests that are not given have p = 1."""
    order = np.argsort(p_values)  # by hand, since importing scipy.stats takes most of a second
    scaled = p_values[order] * (n_tests / np.arange(1, len(order) + 1))
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 1)
