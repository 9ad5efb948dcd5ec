"""Runs methods on resamples and on their bags, a block at a time, sharing what they can."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpufs.core.batch import Batch
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.selection.ensemble.tally import Tally, marks
from gpufs.selection.entropy.subset_search import CFS, FCBF
from gpufs.selection.lists.arranging import Arrangement, arranging_bytes
from gpufs.selection.method import Evaluation, Method

MATCHED = "matched"


@dataclass(frozen=True)
class Ensemble:
    """A method on some of the bags, or plain if on none, and the sizes to cut it at."""

    method: Method
    bags: range = range(0)
    k: tuple[int, ...] | str = MATCHED  # ignored by a method that chooses its size
    aggregate: str = "vote"
    n_served: int = 0  # the classes that its lists are arranged for; 0 keeps the method's order

    @property
    def rule(self) -> str:
        """The aggregate in effect. On one bag or none, all three are a ranker's own order."""
        if self.method.chooses_size:
            return "vote"
        return self.aggregate if len(self.bags) > 1 else "mean"

    @property
    def matched(self) -> bool:
        return self.k == MATCHED and not self.method.chooses_size


Finished = tuple[Ensemble, Tally, np.ndarray | None]  # the last is (n_resamples, n_sizes)


def bytes_per_resample(table: Table, ensembles: Sequence[Ensemble]) -> float:
    """The memory that `tallies` needs for each resample, however many bags it has."""
    return _evaluation_bytes(table, ensembles) + _tally_bytes(table, ensembles)


def least_bytes(table: Table, ensembles: Sequence[Ensemble]) -> float:
    """The least memory in which `tallies` can work."""
    evaluation = max(method.least_bytes(table) for method in _methods(ensembles))
    return evaluation + _tally_bytes(table, ensembles)


def _tally_bytes(table: Table, ensembles: Sequence[Ensemble]) -> float:
    n_open = sum(len(ensemble.bags) > 1 for ensemble in ensembles)
    voting = max(_election_bytes(ensemble, table.n_features) for ensemble in ensembles)
    n_served = max(ensemble.n_served for ensemble in ensembles)
    arranging = arranging_bytes(table, n_served) if n_served else 0
    return 24 * n_open * table.n_features + voting + arranging


def tallies(
    table: Table,
    resamples: Resamples,
    bags: np.ndarray,
    ensembles: Sequence[Ensemble],
    advance: Callable[[int], object] = lambda n_fits: None,
) -> Iterator[Finished]:
    """Yield each ensemble as it is finished. `bags` is (n_bags, n_resamples, n_samples) counts."""
    sizes = yield from _plain(Batch(table, resamples), ensembles)
    advance(len(resamples))
    if not any(ensemble.bags for ensemble in ensembles):
        return
    whole = Batch(table, resamples)  # anew, or what the methods shared would be held throughout
    running = {e: _empty_tally(whole, e) for e in ensembles if e.bags}
    n_resamples = len(resamples)

    def add(block: slice) -> tuple[dict[Ensemble, Tally], int]:
        batch = Batch(table, resamples.bagged(bags[block]))
        return _add_bags(batch, range(block.start, block.stop), running, sizes), block.stop

    bag_bytes, done = n_resamples * _evaluation_bytes(table, ensembles), 0
    for updated, stop in table.device.in_blocks(add, len(bags), bag_bytes):
        running.update(updated)
        for ensemble in [e for e in running if e.bags.stop <= stop]:
            yield ensemble, running.pop(ensemble), sizes[ensemble]
        advance((stop - done) * n_resamples)
        done = stop


def _empty_tally(batch: Batch, ensemble: Ensemble) -> Tally:
    arrangement = Arrangement.of(batch, ensemble.method) if ensemble.n_served else None
    return Tally(batch.device, ensemble.rule, arrangement)


def _plain(
    batch: Batch, ensembles: Sequence[Ensemble]
) -> Generator[Finished, None, dict[Ensemble, np.ndarray | None]]:
    """Yield the plain ensembles, and return every ensemble's sizes."""
    device, table = batch.device, batch.table
    subset_methods = (CFS(), FCBF()) if any(ensemble.matched for ensemble in ensembles) else ()
    known: dict[Method, Evaluation] = {method: method.evaluate(batch) for method in subset_methods}
    found = [device.get(device.xp.count_nonzero(e.chosen, axis=1)) for e in known.values()]
    sizes: dict[Ensemble, np.ndarray | None] = {}
    for ensemble in ensembles:
        if ensemble.method.chooses_size:
            sizes[ensemble] = None
        elif ensemble.matched:
            sizes[ensemble] = np.max(found, axis=0)[:, None]
        else:
            sizes[ensemble] = np.tile(ensemble.k, (batch.n_resamples, 1)).clip(max=table.n_features)
        if not ensemble.bags:
            evaluation = known.get(ensemble.method) or ensemble.method.evaluate(batch)
            ballot = marks(device, evaluation, ensemble.rule, 0)
            tally = _empty_tally(batch, ensemble).plus(
                1, evaluation.scores, evaluation.finer, ballot
            )
            yield ensemble, tally, sizes[ensemble]
    return sizes


def _add_bags(
    batch: Batch,
    block: range,
    running: dict[Ensemble, Tally],
    sizes: dict[Ensemble, np.ndarray | None],
) -> dict[Ensemble, Tally]:
    """The tallies that change with this block of bags, which `batch` holds bag by bag."""
    n_resamples, updated = batch.n_resamples // len(block), {}
    due = [ensemble for ensemble in running if ensemble.bags.start < block.stop]
    for method in dict.fromkeys(ensemble.method for ensemble in due):
        evaluation = method.evaluate(batch)
        own = [ensemble for ensemble in due if ensemble.method == method]
        depth = max((int(s.max()) for e in own if (s := sizes[e]) is not None), default=0)
        rules = {ensemble.rule for ensemble in own}
        handed = {rule: marks(batch.device, evaluation, rule, depth) for rule in rules}
        for ensemble in own:
            first, stop = max(block.start, ensemble.bags.start), min(block.stop, ensemble.bags.stop)
            rows = slice((first - block.start) * n_resamples, (stop - block.start) * n_resamples)
            arrays = (evaluation.scores, evaluation.finer, handed[ensemble.rule])
            parts = [None if array is None else array[rows, ...] for array in arrays]
            updated[ensemble] = running[ensemble].plus(stop - first, *parts)
    return updated


def _methods(ensembles: Sequence[Ensemble]) -> set[Method]:
    matching = {CFS()} if any(ensemble.matched for ensemble in ensembles) else set()
    return {ensemble.method for ensemble in ensembles} | matching


def _evaluation_bytes(table: Table, ensembles: Sequence[Ensemble]) -> float:
    return max(method.bytes_per_resample(table) for method in _methods(ensembles))


def _election_bytes(ensemble: Ensemble, n_features: int) -> float:
    if ensemble.rule != "vote" or ensemble.method.chooses_size or isinstance(ensemble.k, str):
        return 0
    named = len(ensemble.bags) * max(ensemble.k)
    return 48 * named + 6 * len(ensemble.k) * min(named, n_features)
