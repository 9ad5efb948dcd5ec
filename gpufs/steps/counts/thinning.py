"""Binomial thinning of counts to a common depth, and the choice of that depth.

A low count is coarser and noisier in a shallow library, however it is scaled and logged. Thinned
at random, a deep library is just like a shallow one.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpufs.backend import Array, device_of
from gpufs.core.rows import State
from gpufs.parameters import check_number
from gpufs.steps.counts.count_step import CountStep
from gpufs.steps.counts.detection import centred_within

SUSPECT = 0.1  # depths go with the classes if their p value is under this
CLEAR = 0.3  # and are then capped until it is over this
FAILED = 0.1  # of its class's median depth: a library under this has failed
N_CAPS = 60  # that are tried


@dataclass(frozen=True)
class Thin(CountStep):
    """Each count of a library deeper than `depth` is kept with the chance `depth` over its total.

    The draws are seeded by the sample's own values, so it is thinned alike alone or among others.
    """

    depth: float = 1_000_000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("thin.depth", self.depth, above=0)

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"thinned at random to a depth of about {self.depth:,.0f} counts, where deeper"

    def apply(self, state: State, X: Array) -> Array:
        device = device_of(X)
        self.refuse_negatives(X)
        values, columns = np.array(device.get(X)), self.count_columns(X.shape[1])
        for row in values:
            present = columns[~np.isnan(row[columns])]
            row[present] = _thinned(row[present], self.depth)
        return device.put(values)


def _thinned(counts: np.ndarray, depth: float) -> np.ndarray:
    """The fraction of an estimated count is one more count with that chance."""
    if counts.sum() <= depth:
        return counts
    counts = np.minimum(counts, 2.0**53)
    chance = min(depth / counts.sum(), 1.0)
    seed = hashlib.sha256(np.rint(counts).astype("<i8").tobytes()).digest()
    rng = np.random.default_rng(int.from_bytes(seed))
    whole = counts.astype(np.int64)
    return rng.binomial(whole, chance) + (rng.random(len(counts)) < chance * (counts - whole))


def common_depth(
    depths: np.ndarray, strata: np.ndarray, blockings: Sequence[np.ndarray] = ()
) -> int | None:
    """The highest cap under which the depths do not go with the strata, or None if none is needed.

    They are compared over all samples, and within the blocks of each of `blockings`, such as
    patients or batches. Empty libraries, and a few that have failed, do not drag the others down.
    """
    medians = {stratum: np.median(depths[strata == stratum]) for stratum in np.unique(strata)}
    has_failed = depths < FAILED * np.array([medians[stratum] for stratum in strata])
    are_few = has_failed.sum() <= max(2, len(depths) // 20)
    usable = (depths > 0) & ~(has_failed & are_few)
    depths, strata = depths[usable], strata[usable]
    blocks = [np.zeros(len(depths)), *(blocking[usable] for blocking in blockings)]
    members = (strata[:, None] == np.unique(strata)).astype(float)
    tests = [_Association(members, own) for own in blocks]

    def p_value(cap: float) -> float:
        return min(test.p_value(np.minimum(depths, cap)) for test in tests)

    if p_value(np.inf) >= SUSPECT:
        return None
    places = np.unique(np.geomspace(1, len(depths), N_CAPS).astype(int)) - 1
    caps = np.sort(depths)[places[::-1]]
    return max(1, int(next(cap for cap in caps if p_value(cap) > CLEAR)))


class _Association:
    """Kruskal and Wallis's test of some values against the strata, within blocks."""

    def __init__(self, members: np.ndarray, blocks: np.ndarray) -> None:
        self.blocks = np.unique(blocks, return_inverse=True)[1]
        directions, sizes, _ = np.linalg.svd(
            centred_within(members, self.blocks), full_matrices=False
        )
        self.contrasts = directions[:, sizes > 1e-8]

    def p_value(self, values: np.ndarray) -> float:
        """A difference in spread counts too, if it is ten times as clear."""
        from scipy.special import chdtrc

        ordered = np.sort(values)
        ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
        scores = np.column_stack([ranks, np.abs(ranks - len(values))]).astype(float)
        scores = centred_within(scores, self.blocks)
        if not self.contrasts.size:
            return 1.0
        explained = np.sum((self.contrasts.T @ scores) ** 2, axis=0)
        shares = explained / np.maximum(np.sum(scores**2, axis=0), 1e-9)
        n_free = len(values) - self.blocks.max() - 1
        level, spread = chdtrc(self.contrasts.shape[1], n_free * shares)
        return float(min(level, 10 * spread))
