"""Finds exact copies of a sample, and keeps sets of copies from being split between folds."""

import hashlib
import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from gpufs.data import Dataset
from gpufs.errors import InputError
from gpufs.loading import BUILT_IN
from gpufs.phrases import counted, listing
from gpufs.study.material import Material
from gpufs.study.plan import Plan

SAMPLED_COLUMNS = 32  # evenly spaced; most rows differ in these already
IMPOSSIBLE = 1e-6  # the expected number of chance matches, among all pairs of rows
UNLIKELY = 0.1  # the same for one row, as a share of the matches that it has
APART = 0.5  # the near misses that a copied row has, on average, are fewer


@dataclass(frozen=True)
class Copies:
    """Sets of samples of one dataset that count as one."""

    data: Dataset
    sets: list[np.ndarray]
    noun: str

    @classmethod
    def in_comparison(cls, plan: Plan, material: Material) -> "Copies":
        """The papers split the equal rows of the built-in sets, and so do their experiments."""
        data = material.data
        is_built_in = data.name in BUILT_IN and data.citation
        as_published = plan.settings.paper and is_built_in
        sets = [] if as_published else exact_copies(data.X, plan.outcome.strata)
        return cls(data, sets, "identical")

    @property
    def spanning(self) -> list[np.ndarray]:
        """The sets that no declared group holds."""
        groups = self.data.groups
        return [own for own in self.sets if groups is None or len(set(groups[own])) > 1]

    @property
    def undeclared(self) -> list[list[str]]:
        """The names in each of those."""
        return [list(self.data.sample_names[own]) for own in self.spanning]

    def kept_together(self, plan: Plan) -> Plan:
        if not self.sets:
            return plan
        alone, groups = np.arange(len(plan.outcome)), plan.samples.groups
        if spanning := self.spanning:
            groups = joined_groups(alone if groups is None else groups, spanning)
        samples = replace(plan.samples, groups=groups, copies=joined_groups(alone, self.sets))
        plan = replace(plan, samples=samples)
        if plan.units.n_units < 2:
            raise InputError(
                f"{self.noun.capitalize()} samples link all the groups of {plan.name}, so it can't "
                f"be split into folds: {self._listed()}. Leave the copies out with drop=."
            )
        return plan

    @property
    def warnings(self) -> list[str]:
        if not self.spanning:
            return []
        return [
            f"{self.data.name}: {counted(len(self.spanning), 'set')} of {self.noun} samples will "
            f"each be kept together: {self._listed()}. If they are replicates, name their column "
            "with groups=."
        ]

    def _listed(self) -> str:
        return listing(map(_summed, self.undeclared), 5)


def _summed(names: list[str]) -> str:
    return " + ".join(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"])


def joined_groups(groups: np.ndarray, sets: list[np.ndarray]) -> np.ndarray:
    """A number for each sample, shared by all that a group or a set connects."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    ends = np.concatenate([np.arange(len(groups)), *sets])
    hubs = np.concatenate([first[group], *(np.full(len(s), s[0]) for s in sets)])
    links = coo_array((np.ones(len(ends)), (ends, hubs)), shape=(len(groups),) * 2)
    return connected_components(links, directed=False)[1]


def sets_of(numbers: np.ndarray) -> list[np.ndarray]:
    """The places of each number that occurs more than once, in the order of the first."""
    places: dict[int, list[int]] = {}
    for place, number in enumerate(numbers.tolist()):
        places.setdefault(number, []).append(place)
    return [np.array(own) for own in places.values() if len(own) > 1]


def exact_copies(X: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Sets of equal rows, whatever their labels, but for those that may be equal by chance.

    Chance is first reckoned as if the columns were independent, which they seldom are. So rows
    that are only unlikely to be equal need more: they must stand apart. A pattern that is merely
    common has other rows around it that differ in one cell.
    """
    first = _first_equal(X)
    sets = sets_of(first)
    if not sets or len(sets[0]) == len(X):
        return []
    distinct, sizes = np.unique(first, return_counts=True)
    n_equals = sizes - 1
    chances = _match_chances(X, distinct, n_equals > 0)
    copied = chances * len(X) ** 2 < IMPOSSIBLE
    doubted = ~copied & (chances * len(X) < UNLIKELY * n_equals)
    labels_of_distinct = np.unique(np.column_stack([labels, first]), axis=0)[:, 0]
    has_uniform_class = np.any(np.bincount(labels_of_distinct) == 1)
    if doubted.any() and not has_uniform_class:
        near_misses = _near_misses(X, distinct)
        if np.average(near_misses[doubted], weights=sizes[doubted]) < APART:
            copied |= doubted
    judged = zip(sets, copied[n_equals > 0], strict=True)
    return [own for own, is_copied in judged if is_copied and not _is_blank(X[own[0]])]


def _is_blank(row: np.ndarray) -> bool:
    """Unrelated samples in which nothing was detected, or everything, have such rows."""
    cells = np.nan_to_num(row)
    return not cells.any() or (len(cells) > 1 and bool(np.all(cells == cells[0])))


def _first_equal(X: np.ndarray) -> np.ndarray:
    """For each row, the first that has the same cells. Missing cells equal each other."""
    sampled = _plain(X[:, :: math.ceil(X.shape[1] / SAMPLED_COLUMNS)])
    keys = [row.tobytes() for row in sampled]
    n_sharing, first = Counter(keys), np.arange(len(X))
    seen: dict[bytes, int] = {}
    for row, key in enumerate(keys):
        if n_sharing[key] > 1:
            first[row] = seen.setdefault(hashlib.sha256(_plain(X[row]).data).digest(), row)
    return first


def _plain(cells: np.ndarray) -> np.ndarray:
    """With infinity for a missing cell and no negative zero, so that equal cells are equal bits."""
    return np.where(np.isnan(cells), np.inf, cells + 0.0)


def _match_chances(X: np.ndarray, distinct: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each distinct row, the chance that another has its cells, if columns are independent.

    It stops early once the chances of all those marked `wanted` are too small to matter.
    """
    chances = np.ones(len(distinct))
    for column in X.T:
        chances *= _cell_chances(column[distinct])
        if chances[wanted].max() * len(X) ** 2 < IMPOSSIBLE:
            break
    return chances


def _cell_chances(cells: np.ndarray) -> np.ndarray:
    """For each cell of a column, the chance that another has its value."""
    values, levels, counts = np.unique(_plain(cells), return_inverse=True, return_counts=True)
    shares = (counts[levels] - 1) / max(1, len(cells) - 1)
    return np.maximum(shares, _resolution(values[np.isfinite(values)]))


def _resolution(values: np.ndarray) -> float:
    """One over the number of points in a grid that could hold these sorted, distinct values."""
    if len(values) < 2:
        return 0.5
    gaps = np.diff(values) / (values[-1] - values[0])
    step = np.diff(np.unique(gaps.round(9)), prepend=0.0).min()
    return float(step / (1 + step))


def _near_misses(X: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """For each distinct row: those that differ in one cell, weighed by its odds of matching.

    A row's key is the sum of its cells' random keys, so that any one cell can be taken out.
    """

    def keys_of(column: int) -> np.ndarray:
        values, levels = np.unique(_plain(X[distinct, column]), return_inverse=True)
        return np.random.default_rng(column).integers(2**64, size=len(values), dtype="u8")[levels]

    whole = np.zeros(len(distinct), np.uint64)
    for column in range(X.shape[1]):
        whole += keys_of(column)
    near_misses = np.zeros(len(distinct))
    for column in range(X.shape[1]):
        alike = np.unique(whole - keys_of(column), return_inverse=True)[1]
        n_one_apart = np.bincount(alike)[alike] - 1
        chances = np.minimum(_cell_chances(X[distinct, column]), 0.5)
        near_misses += n_one_apart * chances / (1 - chances)
    return near_misses
