"""Tells whether a cohort is on the training scale, and brings it there. It sees no label."""

import numpy as np

from gpufs.signature.cohorts.class_mix import class_mix
from gpufs.signature.cohorts.profile import Profile, gap
from gpufs.signature.cohorts.scales import (
    deviations_of,
    log_unit,
    logged,
    means_of,
    standardised,
    unlogged,
)

FEWEST_SAMPLES = 10  # to align
MARGIN = 1.3  # over the widest gap that the training samples show
LEAST_GAP = 0.25  # deviations; a smaller one is not worth tying the samples' calls together
LEAST_STRETCH = 0.2  # likewise, as the logarithm of a ratio of spreads
FEWEST_FOR_DEPTH = 50  # features, for their median to be a sample's depth and not its biology


class UnalignableError(Exception):
    """The message completes "The cohort is on another scale, and ..."."""


def is_on_scale(profile: Profile, X: np.ndarray) -> bool:
    """Whether some mix of the training classes explains it. `X` has all the steps' columns."""
    profile, X = _measured(profile, X)
    n_samples, n_features = X.shape
    if not X.size:
        return True
    X = logged(X, float(profile.unit))
    levels = means_of(X)
    mix = _nearest_mix(profile, levels)
    deviations = profile.deviations(mix)
    ratios = deviations_of(X) / deviations
    ratios = ratios[~np.isnan(ratios)]
    of_cohort = 1 / np.count_nonzero(~np.isnan(X), axis=0)
    chance = profile.chance[1]
    if n_samples < FEWEST_SAMPLES:
        # Replicates of one patient are worth one sample, and their small spread shows it.
        variety = min(np.mean(np.minimum(ratios, 3) ** 2), 1) if len(ratios) else 0
        of_cohort = 1 - (1 - of_cohort) * variety
        chance = profile.chance.max()
    elif len(ratios) and _is_stretched(ratios, n_samples, profile, mix):
        return False
    errors = np.sqrt(of_cohort + np.sum(mix**2 / profile.sizes))
    allowed = np.maximum((MARGIN * chance + 3 / np.sqrt(n_features)) * errors, LEAST_GAP)
    return gap((levels - mix @ profile.means) / profile.spreads / allowed) <= 1


def aligned(profile: Profile, X: np.ndarray, evens_depth: bool = False) -> np.ndarray:
    """Each feature gets the mean and the spread that training gives the cohort's class mix.

    With `evens_depth`, each sample first loses its own level. So it does if the cohort has amounts,
    such as raw counts, where training had logs.
    """
    result = X.copy()
    rows = ~np.isnan(X[:, profile.columns]).all(axis=1)
    profile, X = _measured(profile, X)
    if len(X) < FEWEST_SAMPLES:
        raise UnalignableError(f"aligning it takes {FEWEST_SAMPLES} samples or more, not {len(X)}")
    unit = log_unit(X)
    X = logged(X, unit)
    evens_depth = evens_depth or (unit > 0 and not profile.unit)
    if evens_depth and X.shape[1] >= FEWEST_FOR_DEPTH:
        X = X - np.nanmedian(X - means_of(X), axis=1, keepdims=True)
    mix = class_mix(profile, X)
    if mix is None:
        raise UnalignableError(
            "nearly all its samples seem to be of one class, which that scale leaves unknown"
        )
    X = mix @ profile.means + standardised(X) * profile.deviations(mix)
    result[np.ix_(rows, profile.columns)] = unlogged(X, float(profile.unit))
    return result


def _measured(profile: Profile, X: np.ndarray) -> tuple[Profile, np.ndarray]:
    """The profile's features and the samples, bar those without any value."""
    X = X[:, profile.columns]
    present = ~np.isnan(X)
    features = present.any(axis=0)
    return profile.among(features), X[np.ix_(present.any(axis=1), features)]


def _nearest_mix(profile: Profile, levels: np.ndarray) -> np.ndarray:
    """The shares of the classes that best explain the markers' levels."""
    from scipy.optimize import nnls  # slow to import

    markers = slice(len(profile.weights))
    misses = ((profile.means - levels) / profile.spreads)[:, markers].T
    if not misses.any():
        return profile.mix
    terms = np.vstack([misses / np.abs(misses).max(), np.ones(len(profile.sizes))])
    shares, _ = nnls(terms, np.eye(len(terms))[-1])  # the last row holds their sum away from 0
    return shares / shares.sum()


def _is_stretched(ratios: np.ndarray, n_samples: int, profile: Profile, mix: np.ndarray) -> bool:
    """Whether the features' spreads are all far wider or narrower than these classes' were."""
    error = np.sqrt(1 / n_samples + 1 / profile.sizes.sum())
    most = np.exp(LEAST_STRETCH + error * (1.5 + 3 / np.sqrt(len(ratios))))
    breadth = np.sqrt(mix @ profile.breadths**2)
    return not min(breadth, 1) / most <= np.median(ratios) <= max(breadth, 1) * most
