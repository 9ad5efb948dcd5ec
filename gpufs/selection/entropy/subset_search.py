"""CFS and FCBF: subsets of relevant features that are not redundant with each other."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpufs.backend import Array, Scratch
from gpufs.backend.kernels import (
    add_scaled,
    at,
    fill,
    in_step,
    leader,
    popcount,
    routine,
    share,
    store,
    sync,
    team_count,
    team_kernel,
    team_sum,
)
from gpufs.core.batch import Batch
from gpufs.core.table import Table
from gpufs.selection.entropy.discretise import TINY, UNCERTAINTY, discretise
from gpufs.selection.entropy.rankers import EntropyMethod, ranked_by
from gpufs.selection.entropy.redundancy import BitSets, bit_sets, uncertainty
from gpufs.selection.method import Evaluation
from gpufs.selection.ordering import best_first

POOL = 50  # features that the forward search draws on; a subset of them fits one int64
QUEUE = 5  # subsets waiting to be extended
PATIENCE = 5  # steps without a better subset before the search stops
IMPROVEMENT = 1e-5  # by which a merit must beat the best so far
MEMBER = -1.0  # below every merit
FCBF_MARGIN = 1e-8


class Candidates(NamedTuple):
    sets: BitSets
    relevance: Array  # (n_resamples, n_features): symmetrical uncertainty with the class
    order: Array  # (n_resamples, depth): best first, at least as deep as the relevant features


class Workspace(NamedTuple):
    waiting: Array  # (depth,) int64: the features that are neither chosen nor redundant yet
    pairs: Array  # (POOL + 1, POOL): the correlations within the pool
    merits: Array  # (QUEUE + 1,): of the subsets waiting to be extended
    subsets: Array  # (QUEUE + 1,) int64: those subsets, as bits


def candidates(batch: Batch) -> Candidates:
    xp = batch.device.xp
    ranked = ranked_by(UNCERTAINTY, batch)
    depth = max(1, int(xp.max(xp.count_nonzero(ranked.scores, axis=1))))
    order = best_first(batch.device, ranked.scores, ranked.finer, depth)
    return Candidates(bit_sets(batch, batch.shared(discretise)), ranked.scores, order)


class SubsetMethod(EntropyMethod):
    chooses_size = True
    statistic = UNCERTAINTY

    @abstractmethod
    def choose(self, batch: Batch, found: Candidates) -> Array: ...

    def evaluate(self, batch: Batch) -> Evaluation:
        return replace(super().evaluate(batch), chosen=self.choose(batch, batch.shared(candidates)))

    def bytes_per_resample(self, table: Table) -> float:
        n_sets = 3 * table.n_features + table.n_indicators
        return (
            super().bytes_per_resample(table)
            + 32 * table.n_features
            + n_sets * (16 + table.n_samples / 8)
        )


@dataclass(frozen=True)
class CFS(SubsetMethod):
    title = "CFS"

    def choose(self, batch: Batch, found: Candidates) -> Array:
        return search(batch, found, found.order[:, : min(POOL, found.order.shape[1])])


@dataclass(frozen=True)
class FCBF(SubsetMethod):
    title = "FCBF"

    def choose(self, batch: Batch, found: Candidates) -> Array:
        return search(batch, found, None)


def search(batch: Batch, found: Candidates, pool: Array | None) -> Array:
    """(n_resamples, n_features) booleans: CFS's subsets given an ordered `pool`, else FCBF's."""
    device = batch.device
    chosen = device.zeros(found.relevance.shape, "bool")
    n_draws, cfs = device.xp.sum(batch.class_sizes, axis=1), pool is not None
    work = Workspace(
        waiting=Scratch((found.order.shape[1],), "int64"),
        pairs=Scratch((POOL + 1, POOL)),
        merits=Scratch((QUEUE + 1,)),
        subsets=Scratch((QUEUE + 1,), "int64"),
    )
    pools = pool if cfs else found.order
    device.launch(_search, batch.n_resamples, found, n_draws, cfs, pools, chosen, work)
    return chosen


@routine
def _single(value: float) -> float:
    """CFS works with correlations rounded to float32, whose sums in float64 are exact."""
    return np.float64(np.float32(value))


@routine
def _cfs_correlation(value: float) -> float:
    """CFS counts two features that share no information as fully redundant."""
    return _single(value) if abs(value) >= TINY else 1.0


@team_kernel
def _search(
    b: int,
    slot: int,
    found: Candidates,
    all_draws: Array,
    cfs: bool,
    pools: Array,
    all_chosen: Array,
    work: Workspace,
) -> None:
    """Walk down the order, choosing each feature that no chosen one has made redundant.

    CFS starts that walk, its locally predictive step, from the subset of its forward search.
    """
    bits, first, n_bins, entropy, f = found.sets
    sets, n_draws = BitSets(bits[b], first[b], n_bins[b], entropy[b], f), all_draws[b]
    relevance, order, pool, chosen = found.relevance[b], found.order[b], pools[b], all_chosen[b]
    waiting, pairs = work.waiting[slot], work.pairs[slot]
    n_relevant = 0
    for place in share(len(order)):
        n_relevant += 1 if relevance[order[place]] > (TINY if cfs else 0.0) else 0
    n_relevant = int(team_sum(n_relevant))
    if n_relevant == 0:
        store(chosen, order[0], True)
        return

    n_pool = min(n_relevant, POOL) if cfs else 0
    for pair in share(n_pool * (n_pool // 2)):  # each feature, with half of those after it
        gap, i = divmod(pair, n_pool)
        j = (i + gap + 1) % n_pool
        if i < j or 2 * (gap + 1) < n_pool:
            shared = uncertainty(sets, n_draws, pool[min(i, j)], pool[max(i, j)])
            pairs[i, j] = pairs[j, i] = _cfs_correlation(shared)
    for i in share(n_pool):
        pairs[i, i] = _single(relevance[pool[i]])
    sync()
    if cfs:
        subset = _forward_search(pairs, n_pool, work.merits[slot], work.subsets[slot])
        for i in share(n_pool):
            chosen[pool[i]] = subset >> i & 1 != 0
    sync()
    for place in share(n_relevant):
        waiting[place] = -1 if chosen[order[place]] else order[place]
    sync()

    step, n_waiting = 0, n_relevant
    while n_waiting:
        if step < n_pool:  # first the searched subset, then the walk
            feature, step = pool[step], step + 1
            if not chosen[feature]:
                continue
        else:
            feature = waiting[0]
            store(chosen, feature, True)
        n_kept = 0
        for place in in_step(n_waiting):
            later = waiting[at(place)] if place < n_waiting else -1
            stays = later >= 0 and later != feature
            if stays:
                shared = uncertainty(sets, n_draws, feature, later)
                stays = not _is_redundant(shared, relevance[at(later)], cfs)
            before, n_more = team_count(stays)
            if stays:
                waiting[at(n_kept + before)] = later
            n_kept += n_more
        n_waiting = n_kept
        sync()


@routine
def _is_redundant(shared: float, relevance: float, cfs: bool) -> bool:
    """Whether a feature is, that has this much in common with a chosen one."""
    if not cfs:
        return shared > relevance - FCBF_MARGIN
    correlation = _cfs_correlation(shared)
    return (correlation > _single(relevance)) | (correlation >= 1 - TINY)


@routine
def _forward_search(pairs: Array, n_pool: int, merits: Array, subsets: Array) -> int:
    """Best-first search for the subset of the pool, as bits, with the highest merit.

    The diagonal of `pairs` holds the correlations with the class; its last row is scratch.
    """
    children = pairs[POOL, :n_pool]
    store(subsets, 0, 0)
    best, best_merit, stale, n_queued = 0, 0.0, 0, 1
    while stale < PATIENCE and n_queued:
        parent = subsets[0]
        _rate_children(pairs, parent, children)
        stale += 1
        for i in range(n_pool):
            if children[i] - best_merit > IMPROVEMENT:
                best, best_merit, stale = parent | 1 << i, children[i], 0
        if leader():
            _replace_first(merits, subsets, n_queued, children)
        n_queued = min(n_queued - 1 + n_pool - popcount(at(parent)), QUEUE)
        sync()
    return best


@routine
def _rate_children(pairs: Array, parent: int, children: Array) -> None:
    """The merit of the subset `parent` with each further feature, and `MEMBER` for its own."""
    fill(children, 0.0, len(children))  # first each one's summed correlation with the members
    relevance, spread, members = 0.0, 0.0, parent
    while members:
        member = popcount(at(~members & members - 1))
        relevance, members = relevance + pairs[member, member], members & members - 1
        add_scaled(children, 1.0, pairs[member], len(children))
    for i in share(len(children)):
        spread += 1 + children[i] - pairs[i, i] if parent >> i & 1 else 0.0
    spread = team_sum(spread)
    for i in share(len(children)):
        merit = (relevance + pairs[i, i]) / math.sqrt(spread + 1 + 2 * children[i])
        children[i] = MEMBER if parent >> i & 1 else merit
    sync()


@routine
def _replace_first(merits: Array, subsets: Array, n_queued: int, children: Array) -> None:
    """The queue's first subset leaves it, and its children join, each behind its equals."""
    parent, n_queued = subsets[0], n_queued - 1
    for place in range(n_queued):
        merits[place], subsets[place] = merits[place + 1], subsets[place + 1]
    bar = MEMBER
    for i in range(len(children)):
        if children[i] > bar:
            place = n_queued  # the entry that is pushed past the end is dropped
            while place > 0 and merits[at(place - 1)] < children[i]:
                merits[at(place)], subsets[at(place)] = (
                    merits[at(place - 1)],
                    subsets[at(place - 1)],
                )
                place -= 1
            merits[at(place)], subsets[at(place)] = children[i], parent | 1 << i
            n_queued = min(n_queued + 1, QUEUE)
            bar = merits[QUEUE - 1] if n_queued == QUEUE else MEMBER
