"""Works out pieces of a study: selection in every fold, its stability, and the classifiers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from gpufs.classify import predict
from gpufs.measures import stability
from gpufs.resampling import Purpose, Resamples
from gpufs.selection import bagging
from gpufs.study.plan import Piece, Plan
from gpufs.subsets import Subsets
from gpufs.table import Table

Outcome = dict[str, np.ndarray]  # of one piece; `Computation.outcomes` lists its arrays

# Costs are rough nanoseconds on one core. They weigh the stages for the time left.
SELECTION_COST = 1.5  # for each cell of the table, method and resample

# Work is saved after each block, so time counts as memory: a CPU's block then takes a few seconds,
# and a GPU's, which is far larger, is worked through far more quickly.
BYTES_PER_SECOND = 50e6


class Computation:
    def __init__(
        self, plan: Plan, table: Table, advance: Callable[[float], object] = lambda cost: None
    ) -> None:
        self.plan, self.table, self.advance = plan, table, advance
        self.ensembles = list(dict.fromkeys(variant.ensemble for variant in plan.variants))
        self.resample_bytes = bagging.bytes_per_resample(table, self.ensembles)
        self.resample_bytes += 8 * plan.n_bags * table.n_samples

    def outcomes(self, pieces: Sequence[Piece]) -> Iterator[dict[Piece, Outcome]]:
        """Yield the pieces' arrays, for as many at once as fit in memory and in a few seconds.

        All pieces have measures of stability, each (n_cells,). Those on the real labels add
        `n_test` (n_folds,); `n_correct`, `balanced_correct` (n_protocols, n_classifiers, n_cells,
        n_folds); `fold_size` (n_protocols, n_cells, n_folds); and the columns `chosen_*`.
        """

        def run(block: slice) -> dict[Piece, Outcome]:
            return dict(zip(pieces[block], self._run(pieces[block]), strict=True))

        seconds = sum(piece_cost(self.plan, piece) for piece in pieces) / len(pieces) / 1e9
        piece_bytes = max(self.plan.n_folds * self.resample_bytes, seconds * BYTES_PER_SECOND)
        return self.table.device.in_blocks(run, len(pieces), piece_bytes)

    def _run(self, pieces: Sequence[Piece]) -> list[Outcome]:
        plan, n_folds = self.plan, self.plan.n_folds
        folds = Resamples.join([plan.folds(piece) for piece in pieces])
        units = [plan.units_of(piece) for piece in pieces]

        def draw(i: int) -> np.ndarray:
            n, fold = divmod(i, n_folds)
            return plan.bags(units[n], folds.counts[i], Purpose.FOLD_BAGS, *pieces[n], fold)

        subsets = self._select(folds, draw, lambda n: self.advance(n * fit_cost(plan)))
        outcomes = []
        for n, piece in enumerate(pieces):
            own = [found[n * n_folds : (n + 1) * n_folds] for found in subsets]
            outcomes.append(self._stability(own, real=not piece.permutation))
            if not piece.permutation:
                outcomes[-1] |= _chosen(own, self.on_all_rows if not piece.repeat else [])
        real = np.flatnonzero([not piece.permutation for piece in pieces])
        if len(real):
            rows = (real[:, None] * n_folds + np.arange(n_folds)).ravel()
            scores = self._classify(folds[rows], [found[rows] for found in subsets])
            for place, n in enumerate(real.tolist()):
                columns = slice(place * n_folds, (place + 1) * n_folds)
                outcomes[n] |= {name: values[..., columns] for name, values in scores.items()}
        return outcomes

    @cached_property
    def on_all_rows(self) -> list[Subsets]:
        plan, counts = self.plan, np.ones((1, self.table.n_samples), np.int32)
        return self._select(
            Resamples.of(counts, plan.labels, plan.n_classes),
            lambda _: plan.bags(plan.units, counts[0], Purpose.TABLE_BAGS),
            lambda n_fits: None,
        )

    def _select(
        self, resamples: Resamples, draw: Callable[[int], np.ndarray],
        advance: Callable[[int], object],
    ) -> list[Subsets]:  # fmt: skip
        """Each variant's subsets. `draw(i)` gives the bags of resample `i`."""

        def run(block: slice) -> dict[bagging.Ensemble, Subsets]:
            bags = np.empty((self.plan.n_bags, *resamples.counts[block].shape), np.int32)
            for i in range(bags.shape[1] if len(bags) else 0):
                bags[:, i] = draw(block.start + i)
            finished = bagging.tallies(self.table, resamples[block], bags, self.ensembles, advance)
            return {ensemble: tally.subsets(sizes) for ensemble, tally, sizes in finished}

        blocks = list(self.table.device.in_blocks(run, len(resamples), self.resample_bytes))
        return [Subsets.join([b[v.ensemble] for b in blocks]) for v in self.plan.variants]

    def _stability(self, subsets: list[Subsets], real: bool) -> Outcome:
        whole = self.on_all_rows if real else [None] * len(subsets)
        parts = [self._agreement(*pair) for pair in zip(subsets, whole, strict=True)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _agreement(self, folds: Subsets, whole: Subsets | None) -> Outcome:
        """Among one variant's folds, and with its subset from all rows and the true features."""
        n, truth = len(folds), self.plan.relevant
        subsets = folds if whole is None else Subsets.join([folds, whole])
        columns = np.unique(subsets.features)
        masks = subsets.masks(columns).transpose(1, 0, 2)
        overlaps = stability.overlaps_of(masks)
        measures = {
            name: stability.MEASURES[name](overlaps[:, :n, :n], self.plan.n_features)
            for name in ("jaccard", "nogueira")
        }
        if whole is None:
            return measures
        measures["iati_all"] = stability.pairwise_jaccard(overlaps)[:, :n, n].mean(axis=1)
        if truth is not None:
            hits = np.count_nonzero(masks & truth[columns], axis=2)
            matches = hits / (subsets.sizes.T + truth.sum() - hits)
            measures["iati_truth_part"] = matches[:, :n].mean(axis=1)
            measures["iati_truth_all"] = matches[:, n]
        measures["size"] = folds.sizes.mean(axis=0)
        measures["zero_scored"] = folds.zero_scored.mean(axis=0)
        return measures

    def _classify(self, folds: Resamples, in_folds: list[Subsets]) -> Outcome:
        plan, settings, n = self.plan, self.plan.settings, len(folds)
        tested = folds.counts == 0
        n_test = tested.sum(axis=1)
        test_rows = np.argsort(~tested, axis=1, kind="stable")[:, : n_test.max()]
        truth = np.where(np.take_along_axis(tested, test_rows, 1), plan.labels[test_rows], -1)
        worth = 1 / (plan.n_classes * np.bincount(plan.labels)[truth])

        jobs: dict[int, list[tuple[int, slice, Subsets]]] = {}  # those of one shape run together
        for p, protocol in enumerate(settings.protocols):
            for cells, part, whole in zip(plan.cells, in_folds, self.on_all_rows, strict=True):
                subsets = part if protocol == "part" else whole[np.zeros(n, int)]
                jobs.setdefault(subsets.n_sizes, []).append((p, cells, subsets))
        shape = (len(settings.protocols), len(settings.models), plan.n_cells, n)
        n_correct, balanced = np.zeros(shape, np.int32), np.zeros(shape)
        sizes = np.zeros((shape[0], *shape[2:]), np.int32)

        def run(alike: list[tuple[int, slice, Subsets]]) -> None:
            for p, cells, subsets in alike:
                sizes[p, cells] = subsets.sizes.T
            if not settings.models:
                return
            fold = np.tile(np.arange(n), len(alike))
            joined = Subsets.join([subsets for _, _, subsets in alike])
            models = list(settings.models.values())
            predicted = predict(self.table, folds[fold], test_rows[fold], joined, models)
            for i, (p, cells, _) in enumerate(alike):
                right = predicted[:, i * n : (i + 1) * n] == truth[:, None]
                n_correct[p, :, cells] = right.sum(axis=3).swapaxes(1, 2)
                # Added in order, so that the padding, which varies with the block, changes no bit.
                balanced[p, :, cells] = (right * worth[:, None]).cumsum(3)[..., -1].swapaxes(1, 2)
            self.advance(len(joined) * joined.n_sizes * _subset_cost(plan))

        for n_sizes, alike in jobs.items():
            widest = max(subsets.features.shape[1] for _, _, subsets in alike)
            job_bytes = n * (n_sizes * (2 * widest + 8 * shape[1] * truth.shape[1]))
            job_bytes += 32 * n * self.table.n_samples
            step = max(1, self.table.device.memory // (16 * job_bytes))
            for start in range(0, len(alike), step):
                run(alike[start : start + step])
        scores = {"n_test": n_test, "n_correct": n_correct, "balanced_correct": balanced}
        return scores | {"fold_size": sizes}


def _chosen(in_folds: list[Subsets], on_all_rows: list[Subsets]) -> Outcome:
    """One entry for each member of each largest subset. Folds count from 1; 0 is all rows."""
    parts = []
    for first_fold, variants in ((1, in_folds), (0, on_all_rows)):
        for v, subsets in enumerate(variants):
            row, place = np.nonzero(subsets.inside[:, -1])
            feature, score = subsets.features[row, place], subsets.scores[row, place]
            parts.append((np.full(len(row), v), row + first_fold, place + 1, feature, score))
    names = ("chosen_variant", "chosen_fold", "chosen_rank", "chosen_index", "chosen_score")
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def fit_cost(plan: Plan) -> float:
    return SELECTION_COST * len(plan.labels) * plan.n_features * len(plan.settings.methods)


def _subset_cost(plan: Plan) -> float:
    models = plan.settings.models.values()
    return sum(model.cost(len(plan.labels), plan.n_classes) for model in models)


def piece_cost(plan: Plan, piece: Piece) -> float:
    """What `Computation` reports to `advance` for this piece, in all."""
    n_subsets = 0 if piece.permutation else plan.n_cells * len(plan.settings.protocols)
    return plan.n_folds * ((1 + plan.n_bags) * fit_cost(plan) + n_subsets * _subset_cost(plan))
