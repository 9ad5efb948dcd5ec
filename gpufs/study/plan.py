"""What a study will do on one dataset: its variants, its pieces and their resamples."""

from copy import copy
from typing import NamedTuple

import numpy as np

from gpufs.core.outcome import Classes
from gpufs.core.resamples import Purpose, Resamples, Units, stream
from gpufs.errors import InputError
from gpufs.models import Classifier
from gpufs.selection.ensemble.bagging import MATCHED, Ensemble
from gpufs.study.settings import Settings

ENOUGH_LABELLINGS = 100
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


class Piece(NamedTuple):
    """One cross-validation, which depends on no other."""

    permutation: int  # 0 for the real labels
    repeat: int


SIGNATURE_PIECE = Piece(-1, 0)  # all that a signature needs beside the other pieces


class Plan:
    """`labels` are codes; `class_names` and `name` serve the messages in `warnings`.

    Samples that share a number in `copies` are near-duplicates.
    """

    def __init__(
        self, settings: Settings, name: str, n_features: int, labels: np.ndarray,
        class_names: list[str], groups: np.ndarray | None = None,
        batches: np.ndarray | None = None, relevant: np.ndarray | None = None,
        copies: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        self.settings, self.name, self.n_features = settings, name, n_features
        self.labels, self.n_classes, self.relevant = labels, len(class_names), relevant
        self.groups, self.batches, self.units = groups, batches, Units(labels, groups)
        # A patient's samples of one class may be replicates, so they move as one if that leaves
        # enough labellings. Otherwise only known `copies` do.
        self.exchanges = self.units.exchanges(batches, np.zeros_like(labels))
        if self.exchanges.count() < ENOUGH_LABELLINGS:
            self.exchanges = self.units.exchanges(batches, copies)
        self.warnings: list[str] = []
        self.n_folds = self._usable_folds(class_names)
        self.variants = self._variants()
        self.n_bags = max(variant.ensemble.bags.stop for variant in self.variants)
        self.pieces = [Piece(0, repeat) for repeat in range(settings.repeats)]
        self.pieces += [Piece(1 + n, 0) for n in range(settings.permutations)]
        self.pieces += [SIGNATURE_PIECE] * settings.signature
        ends = np.cumsum([len(variant.k) for variant in self.variants])
        self.n_cells = int(ends[-1])  # a cell is one variant at one size
        self.cells = [slice(e - len(v.k), e) for v, e in zip(self.variants, ends, strict=True)]

    @property
    def first_model(self) -> Classifier:
        """The one that a signature uses."""
        return next(iter(self.settings.models.values()))

    @property
    def is_candidate(self) -> np.ndarray:
        """(n_cells,): whether a signature may be this variant at this size."""
        return np.array([not variant.bag for variant in self.variants for _ in variant.k])

    def locate(self, cell: int) -> tuple[int, int]:
        """A cell's variant, and its place among that variant's sizes."""
        v = next(v for v, cells in enumerate(self.cells) if cell < cells.stop)
        return v, int(cell - self.cells[v].start)

    def labels_of(self, permutation: int) -> np.ndarray:
        if not permutation:
            return self.labels
        rng = stream(self.settings.seed, Purpose.PERMUTATION, permutation)
        return self.labels[self.exchanges.shuffled(rng)]

    def shuffled(self, permutation: int) -> "Plan":
        """This plan, with a permutation's labels in place of the real ones."""
        plan = copy(self)
        plan.units = self.units_of(Piece(permutation, 0))
        plan.labels = plan.units.labels
        return plan

    def units_of(self, piece: Piece) -> Units:
        if not piece.permutation:
            return self.units
        return Units(self.labels_of(piece.permutation), self.groups)

    def folds(self, piece: Piece, units: Units | None = None) -> Resamples:
        units = units or self.units_of(piece)
        counts = units.folds(self.n_folds, stream(self.settings.seed, Purpose.FOLDS, *piece))
        return self.resamples(counts, units.labels)

    def resamples(self, counts: np.ndarray, labels: np.ndarray) -> Resamples:
        return Resamples.of(
            counts, Classes.numbered(np.arange(self.n_classes), self.n_classes), labels
        )

    def bags(self, units: Units, counts: np.ndarray, purpose: Purpose, *key: int) -> np.ndarray:
        rng = stream(self.settings.seed, purpose, *key)
        return units.bags(counts > 0, self.n_bags, self.settings.resample, rng)

    def _usable_folds(self, class_names: list[str]) -> int:
        wanted, n_units = self.settings.folds, self.units.n_units
        unit = "sample" if self.groups is None else "group"
        if n_units < 2:
            raise InputError(f"{self.name} has one group, which can't be split into folds.")
        if wanted > n_units:
            self.warnings.append(
                f"{self.name} has {n_units} {unit}s, so it gets {n_units} folds, not {wanted}."
            )
        n_folds, sizes = min(wanted, n_units), self.units.holds.sum(axis=0)
        if self.settings.signature and sizes.min() < 2:
            raise InputError(
                f"Class {class_names[sizes.argmin()]!r} has one {unit}, and a signature needs two "
                "or more of each. Leave it out with classes=."
            )
        small = [
            f"{name!r} ({n})" for name, n in zip(class_names, sizes, strict=True) if n < wanted
        ]
        if small:
            self.warnings.append(
                f"{self.name}: {'class' if len(small) == 1 else 'classes'} {', '.join(small)} "
                f"{'has' if len(small) == 1 else 'have'} fewer {unit}s than the {wanted} folds, "
                "so some folds test none, and the balanced accuracy is rough."
            )
        return n_folds

    def _variants(self) -> list[Variant]:
        settings, k = self.settings, self.settings.k
        if k != MATCHED:
            ranks = any(not method.chooses_size for method in settings.methods.values())
            if ranks and max(k) > self.n_features:
                self.warnings.append(
                    f"{self.name} has {self.n_features} features, so k stops there, "
                    f"not at {max(k)}."
                )
            k = tuple(sorted({min(size, self.n_features) for size in k}))
        alone = k if k == MATCHED else (min(settings.single_bag_k, self.n_features),)
        variants = []
        for name, method in settings.methods.items():
            for n in settings.bags:
                ensemble = Ensemble(method, range(n), k, settings.aggregate)
                variants.append(Variant(name, n, 0, ensemble))
            for bag in range(settings.single_bags):
                ensemble = Ensemble(method, range(bag, bag + 1), alone, settings.aggregate)
                variants.append(Variant(name, 1, bag + 1, ensemble))
        return variants
