"""What a study will do on one dataset: its variants, its pieces and their resamples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpufs.core.covariates import Covariates
from gpufs.core.exchanges import Exchanges
from gpufs.core.outcome import Classes, Outcome
from gpufs.core.permutations import Permutations
from gpufs.core.resamples import Purpose, Resamples, Units, stream
from gpufs.errors import InputError
from gpufs.models import Model
from gpufs.selection.ensemble.bagging import MATCHED, Ensemble
from gpufs.steps.chain import Chain
from gpufs.study.material import Material
from gpufs.study.settings import Settings

ENOUGH_LABELLINGS = 100
ENOUGH_WITHIN_FOLDS = 1000
TINY = 10  # samples or groups
LEAST_FREEDOM = 0.6  # of the logarithm of the labellings, to be left within the folds
AUTO = "auto"  # stands for k where the method chooses the size


class Variant(NamedTuple):
    """One way to select."""

    selector: str
    bags: int
    bag: int  # from 1, for a bag that is tried alone; else 0
    ensemble: Ensemble

    @property
    def k(self) -> tuple[int | str, ...]:
        if self.ensemble.method.chooses_size:
            return (AUTO,)
        return (MATCHED,) if self.ensemble.matched else tuple(self.ensemble.k)


class Cell(NamedTuple):
    """One variant at one size."""

    variant: int  # its place among the plan's variants
    size: int  # and among that variant's sizes


class Piece(NamedTuple):
    """One cross-validation, which depends on no other."""

    permutation: int  # 0 for the real outcome
    repeat: int


@dataclass(frozen=True)
class Samples:
    """All that decides how the samples are split and shuffled."""

    outcome: Outcome
    groups: np.ndarray | None = None
    blocks: np.ndarray | None = None  # of like batch and covariates, which no outcome leaves
    copies: np.ndarray | None = None  # near-duplicates share a number


@dataclass(frozen=True)
class Folds:
    """Training folds, the rows that each is tested on, and the bags of each."""

    training: Resamples
    tested: np.ndarray  # (n_folds, n_samples) bool
    bags: Sequence[Callable[[], np.ndarray]]  # each draws its fold's (n_bags, n_samples) counts

    @classmethod
    def join(cls, parts: Sequence["Folds"]) -> "Folds":
        training = Resamples.join([part.training for part in parts])
        tested = np.concatenate([part.tested for part in parts])
        return cls(training, tested, [draw for part in parts for draw in part.bags])

    def __len__(self) -> int:
        return len(self.training)

    def take(self, numbers: np.ndarray) -> "Folds":
        bags = [self.bags[number] for number in numbers]
        return Folds(self.training[numbers], self.tested[numbers], bags)


class SharedFolds(NamedTuple):
    """Training folds that serve the real outcome and all its shuffles, and so do their tables."""

    counts: np.ndarray
    exchanges: Exchanges
    hold_shuffles: bool  # whether no outcome leaves its fold


@dataclass(frozen=True)
class Plan:
    settings: Settings
    name: str
    n_features: int
    samples: Samples
    steps: Chain  # that each training fold learns
    covariates: Covariates | None = None  # with the batch: each training fold takes them out
    null_model: Model | None = None  # to be scored on shuffled outcomes too

    @classmethod
    def of(cls, settings: Settings, material: Material) -> "Plan":
        """Checks, once, that the study can be run on this outcome and these samples."""
        data, outcome = material.data, material.outcome
        for name, part in (settings.methods | settings.models).items():
            if not isinstance(outcome, part.outcomes):
                taken = " or ".join(kind.noun for kind in part.outcomes)
                raise InputError(f"{name} takes {taken}, not {outcome.noun}. Choose another.")
        if settings.k == MATCHED and not isinstance(outcome, Classes):
            raise InputError(f"k=matched takes classes, not {outcome.noun}. Give sizes.")
        if settings.paper and not isinstance(outcome, Classes):
            raise InputError(f"The papers' experiments take classes, not {outcome.noun}.")
        blocks = material.covariates.strata(outcome) if material.covariates else None
        samples = Samples(outcome, data.groups, blocks)
        n_features = len(material.features)
        plan = cls(settings, data.name, n_features, samples, material.steps, material.covariates)
        if plan.units.n_units < 2:
            raise InputError(f"{data.name} has one group, which can't be split into folds.")
        return plan

    @property
    def outcome(self) -> Outcome:
        return self.samples.outcome

    @property
    def has_classes(self) -> bool:
        return isinstance(self.outcome, Classes)

    @cached_property
    def units(self) -> Units:
        return Units(self.outcome.strata, self.samples.groups)

    @property
    def unit_name(self) -> str:
        return "sample" if self.samples.groups is None else "group"

    @property
    def n_folds(self) -> int:
        most = max(2, len(self.outcome) // self.outcome.least_tested)
        return min(self.settings.folds, self.units.n_units, most)

    @cached_property
    def pieces(self) -> list[Piece]:
        real = [Piece(0, repeat) for repeat in range(self.settings.repeats)]
        return real + [Piece(1 + n, 0) for n in range(len(self.fold_permutations))]

    @cached_property
    def variants(self) -> list[Variant]:
        settings, k = self.settings, self.settings.k
        if k != MATCHED:
            k = tuple(sorted({min(size, self.n_features) for size in k}))
        alone = k if k == MATCHED else (min(settings.single_bag_k, self.n_features),)
        variants = []
        for name, method in settings.methods.items():
            is_arranged = settings.signature or method.always_arranged
            served = self.outcome.n_strata if is_arranged and self.has_classes else 0
            for n_bags in settings.bags:
                ensemble = Ensemble(method, range(n_bags), k, settings.aggregate, served)
                variants.append(Variant(name, n_bags, 0, ensemble))
            for bag in range(settings.single_bags):
                ensemble = Ensemble(method, range(bag, bag + 1), alone, settings.aggregate, served)
                variants.append(Variant(name, 1, bag + 1, ensemble))
        return variants

    @cached_property
    def cells(self) -> list[Cell]:
        sizes = [len(variant.k) for variant in self.variants]
        return [Cell(variant, size) for variant, n in enumerate(sizes) for size in range(n)]

    @cached_property
    def untested(self) -> list[str]:
        """The slow selectors, which a signature's permutation test omits if it has any other.

        It does so for the real outcome too, and so stays exact.
        """
        methods = self.settings.methods
        slow = [name for name, method in methods.items() if method.is_slow]
        return slow if self.settings.signature and len(slow) < len(methods) else []

    @cached_property
    def is_tested(self) -> np.ndarray:
        """(n_cells,): which are those of `for_test`."""
        selectors = [self.variants[cell.variant].selector for cell in self.cells]
        return np.array([name not in self.untested for name in selectors])

    @cached_property
    def for_test(self) -> "Plan":
        """With the selectors of the permutation test."""
        if not self.untested:
            return self
        methods = {n: own for n, own in self.settings.methods.items() if n not in self.untested}
        return replace(self, settings=replace(self.settings, methods=methods))

    @cached_property
    def n_bags(self) -> int:
        return max(variant.ensemble.bags.stop for variant in self.variants)

    @cached_property
    def exchanges(self) -> Exchanges:
        return self._exchanges_within(self.samples.blocks, self._ties)

    def _exchanges_within(self, blocks: np.ndarray | None, ties: np.ndarray | None) -> Exchanges:
        return Exchanges.of(self.outcome, self.samples.groups, blocks, ties)

    @cached_property
    def _ties(self) -> np.ndarray | None:
        """A patient's samples of one class may be replicates, so they move as one in a shuffle.

        If that leaves too few labellings, only known copies do.
        """
        all_tied = np.zeros(len(self.outcome), np.int32)
        n_labellings = self._exchanges_within(self.samples.blocks, all_tied).count()
        return all_tied if n_labellings >= ENOUGH_LABELLINGS else self.samples.copies

    @property
    def adjusts(self) -> bool:
        return self.covariates is not None

    @property
    def has_covariates(self) -> bool:
        """Besides a batch."""
        return self.covariates is not None and not self.covariates.is_batch.all()

    @property
    def has_fold_tables(self) -> bool:
        """Whether each training fold learns a table of its own."""
        return bool(self.steps) or self.adjusts

    @cached_property
    def shared_folds(self) -> SharedFolds | None:
        """They spare learning the folds' tables anew for each shuffle.

        Shuffles within the first repeat's folds keep those stratified. Where that leaves them too
        little freedom, the folds are drawn without regard to the outcome. A tiny design has so few
        possible folds that its shuffles can have their own.
        """
        is_tiny = self.units.n_units <= TINY
        if not self.has_fold_tables or self.steps.uses_outcome or is_tiny:
            return None
        counts = self.folds(Piece(0, 0)).training.counts
        blocks = np.zeros(len(self.outcome), int)
        if self.samples.blocks is not None:
            blocks = self.samples.blocks
        within = self._exchanges_within(counts.argmin(axis=0) + self.n_folds * blocks, self._ties)
        freedom = LEAST_FREEDOM * math.log(self.exchanges.n_distinct)
        if math.log(within.n_distinct) >= max(freedom, math.log(ENOUGH_WITHIN_FOLDS)):
            return SharedFolds(counts, within, hold_shuffles=True)
        blind = Units(blocks, self.samples.groups)
        counts = blind.folds(self.n_folds, self._stream(Purpose.BLIND_FOLDS))
        return SharedFolds(counts, self.exchanges, hold_shuffles=False)

    @cached_property
    def permutations(self) -> Permutations:
        return self._permutations_by(self.exchanges)

    @cached_property
    def fold_permutations(self) -> Permutations:
        """Those that are cross-validated."""
        shared = self.shared_folds
        if shared and shared.hold_shuffles:
            return self._permutations_by(shared.exchanges)
        return self.permutations

    def _permutations_by(self, exchanges: Exchanges) -> Permutations:
        settings = self.settings
        return Permutations(exchanges, settings.seed, settings.permutations, settings.signature)

    def folds(self, piece: Piece) -> Folds:
        if piece.permutation:
            return self.test_folds(piece.permutation)
        counts = self.units.folds(self.n_folds, self._stream(Purpose.FOLDS, *piece))
        bags = self._bags(self.units, counts, Purpose.FOLD_BAGS, piece)
        return Folds(self._resamples(counts), counts == 0, bags)

    def test_folds(self, permutation: int) -> Folds:
        """Of the permutation test, which treats the real outcome, 0, as it treats the others."""
        piece, sources = Piece(permutation, 0), self.fold_permutations[permutation]
        units = self._units_with(sources)
        if self.shared_folds:
            counts = self.shared_folds.counts
        else:
            counts = units.folds(self.n_folds, self._stream(Purpose.FOLDS, *piece))
        bags = self._bags(units, counts, Purpose.FOLD_BAGS, piece)
        return Folds(self._resamples(counts, sources), counts == 0, bags)

    def inner_folds(self, inside: np.ndarray, key: tuple[int, ...]) -> Folds:
        """Within the samples marked `inside`. The key tells this cross-validation from others."""
        counts = self.units.folds(self.n_folds, self._stream(Purpose.INNER_FOLDS, *key), inside)
        bags = self._bags(self.units, counts, Purpose.INNER_BAGS, key)
        return Folds(self._resamples(counts), inside & (counts == 0), bags)

    def halves(self, piece: Piece) -> Folds:
        """Two that share no sample."""
        sources = self.permutations.drawn(piece.permutation)
        units = self._units_with(sources) if piece.permutation else self.units
        counts = units.folds(2, self._stream(Purpose.HALVES, *piece))
        bags = self._bags(units, counts, Purpose.HALF_BAGS, piece)
        return Folds(self._resamples(counts, sources), counts == 0, bags)

    def all_rows(self) -> Folds:
        """One training fold that holds every sample."""
        counts = np.ones((1, len(self.outcome)), np.int32)
        bags = self._bags(self.units, counts, Purpose.TABLE_BAGS, (0, 0))
        return Folds(self._resamples(counts), counts == 0, bags)

    def _resamples(self, counts: np.ndarray, sources: np.ndarray | None = None) -> Resamples:
        covariates = self.covariates.values if self.covariates else None
        return Resamples.of(counts, self.outcome, sources, covariates)

    def _units_with(self, sources: np.ndarray) -> Units:
        return Units(self.outcome.strata[sources], self.samples.groups)

    def _stream(self, purpose: Purpose, *key: int) -> np.random.Generator:
        return stream(self.settings.seed, purpose, *key)

    def _bags(
        self, units: Units, counts: np.ndarray, purpose: Purpose, key: tuple[int, ...]
    ) -> list[Callable[[], np.ndarray]]:
        """Bags are drawn only when they are needed, since those of all folds would be large."""

        def of_fold(fold: int) -> Callable[[], np.ndarray]:
            def draw() -> np.ndarray:
                rng = self._stream(purpose, *key, fold)
                return units.bags(counts[fold] > 0, self.n_bags, self.settings.resample, rng)

            return draw

        return [of_fold(fold) for fold in range(len(counts))]

    @property
    def warnings(self) -> list[str]:
        """Where the data leave no room for what the settings ask."""
        found = [self._on_folds(), self._on_small_strata(), self._on_sizes()]
        return [message for message in found if message]

    def _on_folds(self) -> str:
        wanted, n_units = self.settings.folds, self.units.n_units
        if wanted == self.n_folds:
            return ""
        reason = " A concordance compares samples within a fold." * (self.n_folds < n_units)
        return (
            f"{self.name} has {n_units} {self.unit_name}s, so it gets {self.n_folds} folds, "
            f"not {wanted}.{reason}"
        )

    def _on_small_strata(self) -> str:
        if not self.has_classes:
            return ""
        wanted = self.settings.folds
        sizes = zip(self.outcome.stratum_names, self.units.per_stratum(), strict=True)
        small = [f"{name!r} ({size})" for name, size in sizes if size < wanted]
        if not small:
            return ""
        noun, verb = ("class", "has") if len(small) == 1 else ("classes", "have")
        return (
            f"{self.name}: {noun} {', '.join(small)} {verb} fewer {self.unit_name}s than the "
            f"{wanted} folds, so some folds test none, and the balanced accuracy is rough."
        )

    def _on_sizes(self) -> str:
        k = self.settings.k
        ranks = any(not method.chooses_size for method in self.settings.methods.values())
        if k == MATCHED or not ranks or max(k) <= self.n_features:
            return ""
        return f"{self.name} has {self.n_features} features, so k stops there, not at {max(k)}."
