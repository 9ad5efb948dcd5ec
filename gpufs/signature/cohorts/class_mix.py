"""The share of each class in a cohort on another scale, from its values alone.

Two things tell of it. The samples form clusters along the markers, whose sizes no change of scale
alters. And the markers' levels depart from those of all other features, as far as the platform
has no offset of its own for each. Both weigh a fixed set of mixes, most of them near the training
table's, so that a cohort which tells nothing is taken to be like it.
"""

import numpy as np

from gpufs.signature.cohorts.profile import Profile
from gpufs.signature.cohorts.scales import deviations_of, means_of, spaced, standardised

N_MIXES = 200  # for each class but one, of each kind
MOST_SAMPLES = 200  # that are looked at
MOST_EVIDENCE = 60  # samples' worth, since real classes are not quite normal
# How far apart the classes lie, relative to training, and how likely each is beforehand.
SEPARATIONS = {0.35: 0.02, 0.5: 0.1, 0.7: 0.3, 1.0: 0.43, 1.4: 0.15}
FEWEST_LANDMARKS = 20  # to learn the platform's offsets from
MISLEADING_LEVELS = 0.001  # the chance that the markers' levels say nothing after all
MOST = 0.8  # of the samples
DOUBT = 0.2


def class_mix(profile: Profile, X: np.ndarray) -> np.ndarray | None:
    """It is None if nearly all the samples are of one class, and nothing tells which."""
    if not len(profile.weights):
        return profile.mix
    mixes = _mixes(profile.mix)
    evidence = _from_clusters(profile, X, mixes) + _from_levels(profile, X, mixes)
    belief = np.exp(evidence - evidence.max())
    belief /= belief.sum()
    dominates = belief @ (mixes > MOST)
    if np.sort(dominates)[-2] > DOUBT and dominates.sum() > MOST:
        return None
    return belief @ mixes


def _mixes(usual: np.ndarray) -> np.ndarray:
    """(n_mixes, n_classes): near the usual one, near equal shares, any, and lacking classes."""
    rng, n_classes = np.random.default_rng(0), len(usual)
    n_each = N_MIXES * min(n_classes - 1, 5)
    even = np.ones(n_classes)
    kinds = (1 + 10 * n_classes * usual, 5 * even, even, 0.2 * even)
    drawn = [rng.dirichlet(kind, n_each) for kind in kinds]
    return np.vstack([*drawn, np.eye(n_classes).repeat(n_each // 50, axis=0)]).clip(min=1e-3)


def _from_clusters(profile: Profile, X: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """The log likelihood of each mix, from the shape of the samples' scores."""
    markers = slice(len(profile.weights))
    spreads = profile.spreads[markers]
    variances, directions = np.linalg.eigh(
        profile.weights.T @ profile.correlations @ profile.weights
    )
    real = variances > 1e-6 * variances.max()
    axes = profile.weights @ directions[:, real] / np.sqrt(variances[real])
    centres = profile.means[:, markers] / spreads @ axes  # each class has unit spread about its own
    values = standardised(X[spaced(np.arange(len(X)), MOST_SAMPLES), markers])
    scores = np.nan_to_num(values) * (profile.deviations(profile.mix)[markers] / spreads) @ axes
    if not scores.any():
        return np.zeros(len(mixes))
    scores /= np.sqrt(np.mean(np.sum(scores**2, axis=1)))
    offsets = centres - (mixes @ centres)[:, None]
    weight = min(1, MOST_EVIDENCE / len(scores))
    by_separation = [
        weight * _log_likelihoods(scores, separation * offsets, mixes) + np.log(chance)
        for separation, chance in SEPARATIONS.items()
    ]
    return np.logaddexp.reduce(by_separation)


def _log_likelihoods(scores: np.ndarray, centres: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """Under normal classes about `centres` (n_mixes, n_classes, n_axes), scaled to the scores."""
    n_samples, n_axes = scores.shape
    lengths = np.sum(centres**2, axis=2)
    variances = n_axes + np.sum(mixes * lengths, axis=1)
    terms = np.sqrt(variances)[:, None, None] * centres @ scores.T
    terms += (np.log(mixes) - lengths / 2)[:, :, None]
    largest = terms.max(axis=1)
    of_samples = largest + np.log(np.exp(terms - largest[:, None]).sum(axis=1))
    return of_samples.sum(axis=1) + n_samples * (n_axes * np.log(variances) - variances) / 2


def _from_levels(profile: Profile, X: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """The log likelihood of each mix, from the markers' means beside the other features'."""
    n_markers, usual = len(profile.weights), profile.mix
    levels, spreads = means_of(X), deviations_of(X)
    usual_levels, usual_spreads = usual @ profile.means, profile.deviations(usual)
    scale = np.median(np.nan_to_num(spreads) / usual_spreads)
    if (
        X.shape[1] - n_markers < FEWEST_LANDMARKS
        or not scale
        or _is_centred(levels, spreads, len(X))
        or _is_centred(np.nanmedian(X, axis=0), spreads, len(X))
        or _is_centred(usual_levels, usual_spreads, profile.sizes.sum())
    ):
        return np.zeros(len(mixes))
    offsets = levels / scale - usual_levels
    offsets -= np.median(offsets[n_markers:])
    of_platform = 1.48 * np.median(np.abs(offsets[n_markers:]))
    of_sampling = profile.spreads[:n_markers] * np.sqrt(1 / len(X) + 1 / profile.sizes.sum())
    misses = offsets[:n_markers] - (mixes - usual) @ profile.means[:, :n_markers]
    misses /= np.hypot(of_platform, of_sampling)
    fits = -2.5 * np.log1p(misses**2 / 4).sum(axis=1)  # Student's t, with 4 degrees of freedom
    likelihoods = np.exp((fits - fits.max()) / _redundancy(profile))
    return np.log(likelihoods / likelihoods.mean() + MISLEADING_LEVELS)


def _redundancy(profile: Profile) -> float:
    """How many markers are worth one. Those that vary together tend to share an offset too."""
    weights = profile.weights
    return max(float(np.trace(weights.T @ profile.correlations @ weights) / np.sum(weights**2)), 1)


def _is_centred(levels: np.ndarray, spreads: np.ndarray, n_samples: int) -> bool:
    """Whether the features' levels are more alike than sampling leaves them."""
    scatter = np.median(np.abs(levels - np.median(levels)))
    return bool(scatter < 0.25 * np.median(np.nan_to_num(spreads)) / np.sqrt(n_samples))
