"""Works out pieces of a study: selection in every fold, its stability, and the classifiers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from gpufs.core.resamples import Purpose, Resamples
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.metrics import stability
from gpufs.models import Classifier
from gpufs.selection.ensemble import bagging
from gpufs.study.cost import fit_cost, piece_cost, subset_cost
from gpufs.study.held_out import Tested, held_out
from gpufs.study.plan import Piece, Plan, Variant

Outcome = dict[str, np.ndarray]  # of one piece; `Computation.outcomes` lists its arrays

# Work is saved after each block, so time counts as memory: a CPU's block then takes a few seconds,
# and a GPU's, which is far larger, is worked through far more quickly.
BYTES_PER_SECOND = 50e6


class Computation:
    def __init__(
        self, plan: Plan, table: Table, advance: Callable[[float], object] = lambda cost: None
    ) -> None:
        self.plan, self.table, self.advance = plan, table, advance
        ensembles = [variant.ensemble for variant in plan.variants]
        self.resample_bytes = bagging.bytes_per_resample(table, ensembles)
        self.resample_bytes += 8 * plan.n_bags * table.n_samples

    def outcomes(self, pieces: Sequence[Piece]) -> Iterator[dict[Piece, Outcome]]:
        """Yield the pieces' arrays, for as many at once as fit in memory and in a few seconds.

        All pieces have measures of stability, each (n_cells,), and for a signature the
        `balanced_accuracy` of its classifier. Those on the real labels add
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
        units = [plan.units_of(piece) for piece in pieces]
        folds = Resamples.join([plan.folds(*pair) for pair in zip(pieces, units, strict=True)])

        def draw(i: int) -> np.ndarray:
            n, fold = divmod(i, n_folds)
            return plan.bags(units[n], folds.counts[i], Purpose.FOLD_BAGS, *pieces[n], fold)

        subsets = self.select(folds, draw)
        outcomes = _by_piece(self.agreement(subsets))
        real = np.array([not piece.permutation for piece in pieces])
        jobs = [(real, self._on_real), (~real & plan.settings.signature, self._on_shuffled)]
        for which, conclude in jobs:
            if which.any():
                rows = which.repeat(n_folds)
                found = _by_piece(conclude(folds[rows], [own[rows] for own in subsets]))
                for outcome, more in zip(compress(outcomes, which), found, strict=True):
                    outcome |= more
        for n, piece in enumerate(pieces):
            if not piece.permutation:
                in_folds = [own[n * n_folds : (n + 1) * n_folds] for own in subsets]
                outcomes[n] |= _chosen(in_folds, [] if piece.repeat else self.on_all_rows)
        return outcomes

    def _on_real(self, folds: Resamples, in_folds: list[Subsets]) -> Outcome:
        """For cross-validations on the real labels, which the arrays' first axis runs over."""
        settings, n_folds = self.plan.settings, self.plan.n_folds
        candidates = [
            part if protocol == "part" else whole[np.zeros(len(folds), int)]
            for protocol in settings.protocols
            for part, whole in zip(in_folds, self.on_all_rows, strict=True)
        ]
        tested = self._test(folds, candidates, list(settings.models.values()))

        def by_piece(values: np.ndarray) -> np.ndarray:
            """From (n, protocols * cells, all folds) to (pieces, protocols, n, cells, folds)."""
            shape = (len(settings.protocols), self.plan.n_cells, len(folds) // n_folds, n_folds)
            return values.reshape(len(values), *shape).transpose(3, 1, 0, 2, 4)

        sizes = np.hstack([subsets.sizes for subsets in candidates], dtype=np.int32)
        found = self._likeness(in_folds) | {
            "n_test": np.count_nonzero(folds.counts == 0, axis=1).reshape(-1, n_folds),
            "fold_size": by_piece(sizes.T[None])[:, :, 0],
            "n_correct": by_piece(tested.n_correct),
            "balanced_correct": by_piece(tested.balanced_correct),
        }
        if settings.signature:
            part = found["balanced_correct"][:, settings.protocols.index("part"), 0]
            found["balanced_accuracy"] = _summed_in_order(part)
        return found

    def _on_shuffled(self, folds: Resamples, in_folds: list[Subsets]) -> Outcome:
        """Likewise for shuffled labels, whose accuracy only a signature needs."""
        [balanced] = self._test(folds, in_folds, [self.plan.first_model]).balanced_correct
        by_piece = balanced.reshape(len(balanced), -1, self.plan.n_folds).swapaxes(0, 1)
        return {"balanced_accuracy": _summed_in_order(by_piece)}

    def _test(
        self, folds: Resamples, candidates: list[Subsets], models: Sequence[Classifier]
    ) -> Tested:
        cost = subset_cost(self.plan, models)
        return held_out(self.table, folds, candidates, models, lambda n: self.advance(n * cost))

    @cached_property
    def on_all_rows(self) -> list[Subsets]:
        plan, counts = self.plan, np.ones((1, self.table.n_samples), np.int32)
        return self.select(
            Resamples.of_classes(counts, plan.labels, plan.n_classes),
            lambda _: plan.bags(plan.units, counts[0], Purpose.TABLE_BAGS),
            counted=False,
        )

    def select(
        self, resamples: Resamples, draw: Callable[[int], np.ndarray], counted: bool = True,
        variants: Sequence[Variant] = (),
    ) -> list[Subsets]:  # fmt: skip
        """The subsets of each variant, or of those given. `draw(i)` gives resample `i`'s bags."""
        variants = variants or self.plan.variants
        ensembles = list(dict.fromkeys(variant.ensemble for variant in variants))

        def advance(n_fits: int) -> None:
            self.advance(counted * n_fits * fit_cost(self.plan))

        def run(block: slice) -> dict[bagging.Ensemble, Subsets]:
            bags = np.empty((self.plan.n_bags, *resamples.counts[block].shape), np.int32)
            for i in range(bags.shape[1] if len(bags) else 0):
                bags[:, i] = draw(block.start + i)
            finished = bagging.tallies(self.table, resamples[block], bags, ensembles, advance)
            return {ensemble: tally.subsets(sizes) for ensemble, tally, sizes in finished}

        blocks = list(self.table.device.in_blocks(run, len(resamples), self.resample_bytes))
        return [Subsets.join([b[v.ensemble] for b in blocks]) for v in variants]

    def agreement(self, subsets: list[Subsets]) -> Outcome:
        """Among the folds of each cross-validation, (n_cross_validations, n_cells)."""
        n_features, n_folds = self.plan.n_features, self.plan.n_folds
        overlaps = np.hstack([own.overlaps(self.table.device, n_folds) for own in subsets])
        return {m: stability.MEASURES[m](overlaps, n_features) for m in ("jaccard", "nogueira")}

    def _likeness(self, subsets: list[Subsets]) -> Outcome:
        """To the subsets from all rows and to the true features, (n_cross_validations, n_cells)."""
        parts, n_folds, truth = [], self.plan.n_folds, self.plan.relevant
        for folds, whole in zip(subsets, self.on_all_rows, strict=True):
            rows = np.arange(len(folds)).reshape(-1, n_folds)
            with_whole = np.pad(rows, ((0, 0), (0, 1)), constant_values=len(folds))
            both = Subsets.join([folds, whole])
            overlaps = both[with_whole.ravel()].overlaps(self.table.device, n_folds + 1)
            measures = {"iati_all": stability.pairwise_jaccard(overlaps)[..., :-1, -1].mean(axis=2)}
            if truth is not None:
                hits = np.count_nonzero(both.inside & truth[both.features][:, None], axis=2)
                matches = hits / (both.sizes + truth.sum() - hits)
                measures["iati_truth_part"] = matches[rows].mean(axis=1)
                measures["iati_truth_all"] = matches[with_whole[:, -1]]
            measures["size"] = folds.sizes[rows].mean(axis=1)
            parts.append(measures | {"zero_scored": folds.zero_scored[rows].mean(axis=1)})
        return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def _by_piece(arrays: Outcome) -> list[Outcome]:
    return [dict(zip(arrays, own, strict=True)) for own in zip(*arrays.values(), strict=True)]


def _summed_in_order(by_fold: np.ndarray) -> np.ndarray:
    """So that the array's layout, which varies with the block, changes no bit."""
    return by_fold.cumsum(axis=-1)[..., -1]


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
