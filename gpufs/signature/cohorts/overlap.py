"""Which of a cohort's samples the model was trained on, or come from a patient that it was."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from gpufs.core.outcome import outcome_of
from gpufs.data import Dataset
from gpufs.data.new_samples import NewSamples
from gpufs.signature.cohorts.resemblance import MOST_FEATURES, View, views
from gpufs.signature.cohorts.sample_ids import as_keys, distinctive

ALONE = 1e-5  # the chance under which one sample's likeness settles it
TOGETHER = 1e-4  # likewise, for the likeness of many
LOOSE = 0.1  # a likeness that counts only if most samples have it


def in_training(new: NewSamples, data: Dataset) -> np.ndarray:
    """A mask of the new samples that are known by their values, their id or their group."""
    shared = new.has_feature
    forms = list(views(data.X[:, shared], new.X[:, shared]))
    _, classes, sizes = np.unique(outcome_of(data).strata, return_inverse=True, return_counts=True)
    found = np.full(len(new.X), _all_recur(data.X[:, shared], new.X[:, shared]))
    for view in forms:
        found |= _copies(view.chance_of_copies(sizes[classes]))
    ours = [as_keys(ids) for ids in (data.sample_names, data.groups) if ids is not None]
    theirs = [as_keys(ids) for ids in (new.sample_names, new.groups) if ids is not None]
    for our_keys, their_keys in product(ours, theirs):
        same = distinctive(set(our_keys), set(their_keys))
        for view in forms:
            same |= _borne_out(view, our_keys, their_keys, classes)
        found |= pd.Index(their_keys).isin(same)
    if new.groups is not None:
        found |= pd.Index(theirs[-1]).isin(set(theirs[-1][found]) - {""})
    return found & ~np.isnan(new.X).all(axis=1)


def _all_recur(training: np.ndarray, cohort: np.ndarray) -> bool:
    """Whether every row is a training row, which the training rows are far more seldom of others.

    Codes and grades tie so often that no one row shows anything.
    """
    if training.shape[1] > MOST_FEATURES:
        return False
    ours, theirs = (Counter(map(np.ndarray.tobytes, X)) for X in (training, cohort))
    n_recurring = sum(count for count in ours.values() if count > 1)
    chance = (n_recurring + 1) / (len(training) + 1)
    return theirs.keys() <= ours.keys() and chance ** len(theirs) < ALONE


def _copies(chances: np.ndarray) -> np.ndarray:
    """With few features, no one likeness is beyond chance, but that of a whole cohort can be."""
    from scipy.special import bdtrc  # slow to import

    n_loose = np.count_nonzero(chances < LOOSE)
    if 2 * n_loose <= len(chances) or bdtrc(n_loose - 1, len(chances), LOOSE) > TOGETHER:
        return chances < ALONE
    are_clear = np.median(chances[chances < LOOSE]) < ALONE
    return chances < LOOSE if are_clear else np.ones(len(chances), bool)


def _borne_out(view: View, ours: np.ndarray, theirs: np.ndarray, classes: np.ndarray) -> set[str]:
    """The shared keys for which the values show that both tables mean the same by them."""
    from scipy.special import gammaincc  # slow to import

    our_codes, keys = pd.factorize(ours)
    their_codes = pd.Index(keys, object).get_indexer(theirs)
    shared = np.unique(their_codes[their_codes >= 0])
    chances = np.array(
        [_chance(view, our_codes == code, their_codes == code, classes) for code in shared]
    )
    same = chances < ALONE
    rest = chances[~same]  # no one of these is beyond chance, but by Fisher's method all may be
    if len(rest) and gammaincc(len(rest), -np.log(rest).sum()) < TOGETHER:
        same[:] = True
    return set(keys[shared[same]])


def _chance(view: View, ours: np.ndarray, theirs: np.ndarray, classes: np.ndarray) -> float:
    """That unrelated samples, in these masks, are so alike.

    The rivals are of the same class, since two tables that are sorted by class agree in it.
    """
    distances = view.distances(view.cohort[theirs].mean(axis=0, keepdims=True))[0]
    in_class = classes == classes[np.argmax(ours)]
    own, rivals = distances[in_class & ours], distances[in_class & ~ours]
    if not len(rivals) or own.min() >= rivals.min():
        return 1.0
    share = len(own) / np.count_nonzero(in_class)
    return max(float(share * view.chance_of(own.min() / rivals.min())), 1e-300)
