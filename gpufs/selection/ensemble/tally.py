"""What an ensemble keeps of its bags, and the subsets that follow from it."""

from dataclasses import dataclass, replace

import numpy as np

from gpufs.backend import Array, Device
from gpufs.backend.kernels import share, team_kernel
from gpufs.core.subsets import Subsets
from gpufs.selection.ensemble.voting import Election, elect, listed, named
from gpufs.selection.lists.arranging import Arrangement
from gpufs.selection.method import Evaluation
from gpufs.selection.ordering import best_first, order_keys, places

AGGREGATES = ("vote", "mean", "rank")


def marks(device: Device, evaluation: Evaluation, aggregate: str, depth: int) -> Array | None:
    """What each bag hands in beside its scores: a ballot, its places for all features, or None."""
    if evaluation.chosen is not None:
        return listed(device, evaluation.chosen)[0]
    if aggregate == "vote":
        return best_first(device, evaluation.scores, evaluation.finer, depth)
    if aggregate == "rank":
        return places(device, best_first(device, evaluation.scores, evaluation.finer))
    return None


@dataclass(frozen=True)
class Tally:
    """Sums over the bags so far, each (n_resamples, n_features). A plain selector is one bag.

    Bags are added one at a time and in order, so the sums do not depend on the block size.
    """

    device: Device
    aggregate: str
    arrangement: Arrangement | None = None  # by the rows that the bags are drawn from
    n_bags: int = 0
    scores: Array = None
    finer: Array = None
    places: Array = None
    ballots: tuple[Array, ...] = ()  # each is (some bags, n_resamples, length)

    def plus(self, n_bags: int, scores: Array, finer: Array, marks: Array | None) -> "Tally":
        """With more bags. The arrays have a row for each of them and each resample, bag by bag."""
        device, xp = self.device, self.device.xp
        sums = _added(device, self.scores, scores, n_bags)
        finer_sums = _added(device, self.finer, finer, n_bags)
        tally = replace(self, n_bags=self.n_bags + n_bags, scores=sums, finer=finer_sums)
        if marks is None:
            return tally
        by_bag = xp.reshape(marks, (n_bags, sums.shape[0], marks.shape[1]))
        if self.aggregate == "vote":
            return replace(tally, ballots=(*self.ballots, by_bag))
        return replace(tally, places=xp.sum(by_bag, axis=0) + (self.places if self.n_bags else 0))

    def subsets(self, sizes: np.ndarray | None) -> Subsets:
        """At `sizes`, (n_resamples, n_sizes); or with None, at the bags' median size."""
        if self.arrangement is None:
            return self._own_subsets(sizes)
        return self._arranged(self.arrangement, sizes)

    def _arranged(self, arrangement: Arrangement, sizes: np.ndarray | None) -> Subsets:
        """Votes are counted first, since a class with many markers would spread its own thin."""
        wanted: list[np.ndarray | None] = [sizes]
        if sizes is None:
            sizes = np.maximum(self._own_subsets(None).sizes, arrangement.least_size)
        elif self.aggregate == "vote":
            wanted = list(np.hsplit(sizes, sizes.shape[1]))
        orders = [arrangement.order(self._keys(own), int(sizes.max())) for own in wanted]
        subsets = arrangement.subsets(orders, sizes, self.scores)
        return replace(subsets, scores=subsets.scores / self.n_bags)

    def _keys(self, sizes: np.ndarray | None) -> Array:
        if self.aggregate == "mean":
            return order_keys(self.device, self.scores, self.finer)
        return -places(self.device, self.order(sizes))

    def _own_subsets(self, sizes: np.ndarray | None) -> Subsets:
        device, xp = self.device, self.device.xp
        if self.aggregate != "vote":
            assert sizes is not None
            depth = int(sizes.max())
            if self.aggregate == "mean":
                order = best_first(device, self.scores, self.finer, depth)
            else:
                order = self._order(-self.places)[:, :depth]
            return Subsets.nested(device.get(order), sizes, self._mean_scores(order))
        candidates, votes, elected, *_ = self._election(sizes)
        ever = xp.any(elected, axis=1)
        standing = xp.where(elected[:, -1, :], votes[:, -1, :], 0) + xp.astype(ever, xp.int32)
        n_places = int(xp.max(xp.count_nonzero(ever, axis=1)))
        kept = xp.argsort(-standing, axis=1, stable=True)[:, :n_places]
        features = xp.maximum(xp.take_along_axis(candidates, kept, axis=1), 0)
        inside = xp.take_along_axis(elected, kept[:, None, :], axis=2)
        return Subsets(device.get(features), device.get(inside), self._mean_scores(features))

    def standing(self, sizes: np.ndarray | None) -> Array:
        """Every feature's share of the votes at one size, its mean score, or minus its mean rank.

        One bag has its own scores.
        """
        if self.n_bags == 1:
            return self.scores
        if self.aggregate == "mean":
            return self.scores / self.n_bags
        xp = self.device.xp
        if self.aggregate == "rank":
            return -1.0 - xp.astype(self.places, xp.float64) / self.n_bags
        return xp.astype(self._votes(sizes), xp.float64) / self.n_bags

    def mask(self, sizes: np.ndarray | None) -> Array:
        """(n_resamples, n_features) booleans, at one size."""
        subsets, device = self.subsets(sizes), self.device
        features = device.put(np.where(subsets.inside[:, 0], subsets.features, -1))
        return named(device, features[:, None, :], self.scores.shape[1])

    def order(self, sizes: np.ndarray | None) -> Array:
        """All features, best first, at one size."""
        if self.aggregate == "mean":
            return best_first(self.device, self.scores, self.finer)
        return self._order(-self.places if self.aggregate == "rank" else self._votes(sizes))

    def _votes(self, sizes: np.ndarray | None) -> Array:
        """(n_resamples, n_features) int32."""
        xp, election = self.device.xp, self._election(sizes)
        votes = xp.take_along_axis(election.votes[:, -1, :], election.numbers, axis=1)
        return xp.where(election.named, votes, 0)

    def _order(self, standing: Array) -> Array:
        """All features by a whole-numbered standing, and by mean score among equals."""
        xp = self.device.xp
        order = best_first(self.device, self.scores, self.finer)
        refined = xp.argsort(-xp.take_along_axis(standing, order, axis=1), axis=1, stable=True)
        return xp.take_along_axis(order, refined, axis=1)

    def _election(self, sizes: np.ndarray | None) -> Election:
        device, xp = self.device, self.device.xp
        length, first = max(some.shape[2] for some in self.ballots), 0
        ballots = device.zeros((self.scores.shape[0], self.n_bags, length), "int64") - 1
        for some in self.ballots:
            bags = slice(first, first + some.shape[0])
            ballots[:, bags, : some.shape[2]], first = xp.permute_dims(some, (1, 0, 2)), bags.stop
        if sizes is None:
            lengths = device.get(xp.count_nonzero(ballots >= 0, axis=2))
            seats = np.ceil(np.median(lengths, axis=1, keepdims=True))
            depths = np.full(seats.shape, length)
        else:
            depths = seats = sizes
        keys = order_keys(device, self.scores, self.finer)
        return elect(device, ballots, keys, device.put(depths, "int64"), device.put(seats, "int64"))

    def _mean_scores(self, features: Array) -> np.ndarray:
        sums = self.device.xp.take_along_axis(self.scores, features, axis=1)
        return self.device.get(sums) / self.n_bags


def _added(device: Device, total: Array | None, terms: Array, n_bags: int) -> Array:
    if total is None and n_bags == 1:
        return terms
    shape = (terms.shape[0] // n_bags, terms.shape[1])
    sums = device.zeros(shape) if total is None else device.xp.asarray(total, copy=True)
    device.launch(_add_in_order, shape[0] * -(-shape[1] // device.span), terms, device.span, sums)
    return sums


@team_kernel
def _add_in_order(task: int, slot: int, terms: Array, span: int, all_sums: Array) -> None:
    chunk, b = divmod(task, len(all_sums))
    lo = chunk * span
    sums = all_sums[b, lo : lo + span]
    for row in range(b, len(terms), len(all_sums)):
        term = terms[row, lo : lo + span]
        for j in share(len(sums)):
            sums[j] += term[j]
