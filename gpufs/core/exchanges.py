"""Which samples may exchange their outcomes in a shuffle, and in how many ways."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpufs.core.outcome import Classes, Outcome
from gpufs.core.resamples import by_appearance


@dataclass(frozen=True)
class Exchanges:
    """Units with one outcome exchange it among themselves; the others shuffle within, by blocks.

    Numbers and times differ between units as well, so there the others also exchange all their
    outcomes with a unit that has as many. No outcome leaves its batch, so a unit that spans
    batches exchanges only with its like.
    """

    labels: np.ndarray  # for each sample, a number that equal outcomes share
    are_classes: bool
    unit: np.ndarray  # for each sample, from 0 by first appearance
    batch: np.ndarray  # likewise
    ties: np.ndarray  # within a unit, samples of one outcome and one such number form a block

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        groups: np.ndarray | None = None,
        batches: np.ndarray | None = None,
        ties: np.ndarray | None = None,
    ) -> "Exchanges":
        each = np.arange(len(outcome))
        return cls(
            labels=np.unique(outcome.values, return_inverse=True)[1],
            are_classes=isinstance(outcome, Classes),
            unit=each if groups is None else by_appearance(groups),
            batch=np.zeros_like(each) if batches is None else by_appearance(batches),
            ties=each if ties is None else ties,
        )

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """(n_samples,): for each sample, the row whose outcome it gets."""
        exchanged = _shuffled_within(self._unit_first, self._kind, rng)
        if self._pure.all():
            return exchanged[self.unit]
        first = self._block_first
        within = _shuffled_within(first, self._cell[first], rng)
        if not self.are_classes:
            within = within[self._blocks_in(self.unit[exchanged])]
        return np.where(self._pure[self.unit], exchanged[self.unit], within[self._block])

    def key(self, sources: np.ndarray) -> bytes:
        """The same for shuffles that a test can't tell apart."""
        labels = self.labels[sources]
        return (by_appearance(labels) if self.are_classes else labels).tobytes()

    def count(self) -> int:
        """How many different labellings `shuffled` can give."""
        sets = Counter(own for own, _ in self._members.elements())
        return _factorials(sets.values()) // _factorials(self._members.values())

    @cached_property
    def n_distinct(self) -> int:
        """As `count`, but labellings that only swap the classes' names are one, as a test sees it.

        Shuffles can swap two classes if every set has as many members of one as of the other.
        """
        if not self.are_classes:
            return self.count()
        by_class: dict[object, set[tuple[int, int]]] = {}
        for (own, label), n_members in self._members.items():
            by_class.setdefault(label, set()).add((own, n_members))
        alike = Counter(map(frozenset, by_class.values()))
        return self.count() // _factorials(alike.values())

    @cached_property
    def _members(self) -> Counter[tuple[int, object]]:
        """How many of the units or blocks in each set that is shuffled carry each outcome."""
        pure = self._unit_first[self._pure]
        mixed = self._block_first[~self._pure[self.unit[self._block_first]]]
        sets = np.concatenate([self._kind[self._pure], -1 - self._cell[mixed]])
        labels = self.labels[np.concatenate([pure, mixed])]
        members: Counter[tuple[int, object]] = Counter(
            zip(sets.tolist(), labels.tolist(), strict=True)
        )
        if not self.are_classes:
            carried = self._by_unit(np.column_stack([self.batch, self.labels]))
            members.update(
                (self._kind[unit], carried[unit]) for unit in np.unique(self.unit[mixed])
            )
        return members

    @cached_property
    def _unit_first(self) -> np.ndarray:
        """Each unit's first sample."""
        return np.unique(self.unit, return_index=True)[1]

    @cached_property
    def _pure(self) -> np.ndarray:
        """For each unit, whether it has one outcome."""
        differs = self.labels != self.labels[self._unit_first][self.unit]
        return np.bincount(self.unit, differs) == 0

    @cached_property
    def _kind(self) -> np.ndarray:
        """For each unit, the set that it exchanges with, or -1 for none."""
        n_blocks = np.zeros((len(self._pure), self.batch.max() + 1), np.int32)
        np.add.at(n_blocks, (self.unit[self._block_first], self.batch[self._block_first]), 1)
        # A pure unit counts only the batches that it spans, and never matches a mixed one.
        kind = by_appearance(np.where(self._pure[:, None], -np.sign(n_blocks), n_blocks))
        return np.where(self._pure | (not self.are_classes), kind, -1)

    @cached_property
    def _cell(self) -> np.ndarray:
        """For each sample, its unit and batch."""
        return self.unit * (self.batch.max() + 1) + self.batch

    @cached_property
    def _block(self) -> np.ndarray:
        return by_appearance(np.column_stack([self._cell, self.labels, self.ties]))

    @cached_property
    def _block_first(self) -> np.ndarray:
        return np.unique(self._block, return_index=True)[1]

    def _blocks_in(self, partners: np.ndarray) -> np.ndarray:
        """For each block of a mixed unit, the one at its place in that unit's partner."""
        unit = self.unit[self._block_first]
        order = np.argsort(self._cell[self._block_first], kind="stable")
        starts = np.searchsorted(unit[order], np.arange(len(partners)))
        partners = np.where(self._pure, np.arange(len(partners)), partners)
        return order[np.argsort(order) - starts[unit] + starts[partners[unit]]]

    def _by_unit(self, rows: np.ndarray) -> list[tuple[object, ...]]:
        """For each unit, the rows of its blocks, in no order that matters."""
        found: list[list[tuple[int, ...]]] = [[] for _ in self._pure]
        for sample in self._block_first:
            found[self.unit[sample]].append(tuple(rows[sample]))
        return [tuple(sorted(own)) for own in found]


def _factorials(numbers: Iterable[int]) -> int:
    return math.prod(map(math.factorial, numbers))


def _shuffled_within(values: np.ndarray, sets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(sets, kind="stable")] = values[np.lexsort((rng.random(len(sets)), sets))]
    return shuffled
