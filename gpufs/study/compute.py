"""Works out pieces of a study: selection in every fold, its stability, and the classifiers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from gpufs.classify import Classifier, predict
from gpufs.classify.classifier import rows_of
from gpufs.measures import stability
from gpufs.resampling import Purpose, Resamples
from gpufs.selection import bagging
from gpufs.study.plan import Piece, Plan, Variant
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
        plan, n_folds, settings = self.plan, self.plan.n_folds, self.plan.settings
        units = [plan.units_of(piece) for piece in pieces]
        folds = Resamples.join([plan.folds(*pair) for pair in zip(pieces, units, strict=True)])

        def draw(i: int) -> np.ndarray:
            n, fold = divmod(i, n_folds)
            return plan.bags(units[n], folds.counts[i], Purpose.FOLD_BAGS, *pieces[n], fold)

        subsets = self.select(folds, draw)
        measures = self.agreement(subsets)
        outcomes = [{m: values[n] for m, values in measures.items()} for n in range(len(pieces))]
        real = np.array([not piece.permutation for piece in pieces])
        alike = self._likeness([own[real.repeat(n_folds)] for own in subsets]) if real.any() else {}
        for place, n in enumerate(np.flatnonzero(real).tolist()):
            own = [found[n * n_folds : (n + 1) * n_folds] for found in subsets]
            outcomes[n] |= {name: values[place] for name, values in alike.items()}
            outcomes[n] |= _chosen(own, self.on_all_rows if not pieces[n].repeat else [])
        jobs = [(real, settings.protocols, list(settings.models.values()))]
        if settings.signature:
            jobs.append((~real, ("part",), [plan.first_model]))
        for which, protocols, models in (job for job in jobs if job[0].any()):
            rows = np.flatnonzero(which.repeat(n_folds))
            own = [found[rows] for found in subsets]
            scores = self._classify(folds[rows], own, protocols, models)
            for place, n in enumerate(np.flatnonzero(which).tolist()):
                part = {
                    k: v[..., place * n_folds : (place + 1) * n_folds] for k, v in scores.items()
                }
                outcomes[n] |= part if real[n] else {}
                if settings.signature:
                    balanced = part["balanced_correct"][protocols.index("part"), 0]
                    outcomes[n]["balanced_accuracy"] = balanced.cumsum(axis=1)[:, -1]
        return outcomes

    @cached_property
    def on_all_rows(self) -> list[Subsets]:
        plan, counts = self.plan, np.ones((1, self.table.n_samples), np.int32)
        return self.select(
            Resamples.of(counts, plan.labels, plan.n_classes),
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

    def _classify(
        self, folds: Resamples, in_folds: list[Subsets], protocols: Sequence[str],
        models: Sequence[Classifier],
    ) -> Outcome:  # fmt: skip
        plan, n = self.plan, len(folds)
        test_rows, real = rows_of(folds.counts == 0)
        labels, class_sizes = folds.labels, folds.per_class(np.ones_like(folds.counts))
        truth = np.where(real, np.take_along_axis(labels, test_rows, axis=1), -1)
        worth = 1 / (plan.n_classes * np.take_along_axis(class_sizes, truth, axis=1))

        jobs: dict[int, list[tuple[int, slice, Subsets]]] = {}  # those of one shape run together
        for p, protocol in enumerate(protocols):
            for cells, part, whole in zip(plan.cells, in_folds, self.on_all_rows, strict=True):
                subsets = part if protocol == "part" else whole[np.zeros(n, int)]
                jobs.setdefault(subsets.n_sizes, []).append((p, cells, subsets))
        shape = (len(protocols), len(models), plan.n_cells, n)
        n_correct, balanced = np.zeros(shape, np.int32), np.zeros(shape)
        sizes = np.zeros((shape[0], *shape[2:]), np.int32)

        def run(alike: list[tuple[int, slice, Subsets]]) -> None:
            for p, cells, subsets in alike:
                sizes[p, cells] = subsets.sizes.T
            if not models:
                return
            fold = np.tile(np.arange(n), len(alike))
            joined = Subsets.join([subsets for _, _, subsets in alike])
            predicted = predict(self.table, folds[fold], test_rows[fold], joined, models)
            for i, (p, cells, _) in enumerate(alike):
                right = predicted[:, i * n : (i + 1) * n] == truth[:, None]
                n_correct[p, :, cells] = right.sum(axis=3).swapaxes(1, 2)
                # Added in order, so that the padding, which varies with the block, changes no bit.
                balanced[p, :, cells] = (right * worth[:, None]).cumsum(3)[..., -1].swapaxes(1, 2)
            self.advance(len(joined) * joined.n_sizes * _subset_cost(plan, models))

        for n_sizes, alike in jobs.items():
            widest = max(subsets.features.shape[1] for _, _, subsets in alike)
            job_bytes = n * (n_sizes * (2 * widest + 8 * shape[1] * truth.shape[1]))
            job_bytes += 32 * n * self.table.n_samples
            step = max(1, self.table.device.memory // (16 * job_bytes))
            for start in range(0, len(alike), step):
                run(alike[start : start + step])
        scores = {"n_test": real.sum(axis=1), "n_correct": n_correct, "balanced_correct": balanced}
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


def _subset_cost(plan: Plan, models: Sequence[Classifier]) -> float:
    return sum(model.cost(len(plan.labels), plan.n_classes) for model in models)


def piece_cost(plan: Plan, piece: Piece) -> float:
    """What `Computation` reports to `advance` for this piece, in all."""
    settings, models = plan.settings, list(plan.settings.models.values())
    if piece.permutation:
        classifying = _subset_cost(plan, models[: settings.signature])
    else:
        classifying = len(settings.protocols) * _subset_cost(plan, models)
    return plan.n_folds * ((1 + plan.n_bags) * fit_cost(plan) + plan.n_cells * classifying)
