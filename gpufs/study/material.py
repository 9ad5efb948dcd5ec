"""A dataset as a study works on it: its outcome, and the table that each training fold sees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gpufs.backend import Array, Device
from gpufs.core.covariates import Covariates
from gpufs.core.outcome import Classes, Outcome, outcome_of
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.data import Dataset
from gpufs.errors import InputError
from gpufs.phrases import counted, listing
from gpufs.selection.lists.gaps import adjust_presence
from gpufs.steps.adjustment import Adjustment, Sparing, adjust
from gpufs.steps.chain import Chain, Columns, LearnedChain
from gpufs.transforming import History, learned_on_all_rows, prepared_for_folds


@dataclass(frozen=True)
class Material:
    """`data` has been through the steps that learn nothing, and `history` names the others.

    The study's features are the dataset's, whichever of them a fold's steps keep. If the steps
    make new columns instead, the features are those that they make of all the rows.
    """

    data: Dataset
    history: History
    outcome: Outcome
    learned: LearnedChain  # the steps of `history.in_folds`, learned on all rows
    unadjusted: np.ndarray  # what they make of all rows
    covariates: Covariates | None  # with the batch
    adjustment: Adjustment | None  # for those, learned on all rows
    X: np.ndarray  # all rows after that too

    @classmethod
    def of(cls, given: Dataset, steps: Chain) -> "Material":
        data, history = prepared_for_folds(given, steps)
        learned, X = learned_on_all_rows(data, history.in_folds)
        unadjusted = cls(data, history, outcome_of(data), learned, X, None, None, X)
        return unadjusted.with_covariates(Covariates.of(data))

    def with_covariates(self, covariates: Covariates | None) -> "Material":
        """Adjusted for these, in place of its own."""
        adjustment, X = None, self.unadjusted
        if covariates:
            numeric, every_row = self.learned.outputs.n_levels == 0, np.ones(len(X), np.int32)
            sparing = _sparing(self.data, self.outcome, every_row)
            adjustment, X = adjust(X, numeric, covariates.values, every_row, sparing)
        return replace(self, covariates=covariates, adjustment=adjustment, X=X)

    @property
    def has_fold_tables(self) -> bool:
        return bool(self.steps) or self.covariates is not None

    @property
    def known(self) -> np.ndarray:
        """(n_samples, n_columns): the covariates without the batch. It may have no column."""
        if self.covariates is None:
            return np.empty((len(self.X), 0))
        return self.covariates.values[:, ~self.covariates.is_batch]

    @property
    def steps(self) -> Chain:
        """Those that each training fold learns."""
        return self.history.in_folds

    def describe(self) -> str:
        lines = [self.data.describe()]
        if self.steps:
            lines.append(self.history.note_on_folds)
        if self.covariates:
            names = listing(term.name for term in self.covariates.terms)
            lines.append(f"In each training fold, the features are adjusted for {names}.")
        if self.X.shape[1] != self.data.X.shape[1]:
            lines.append(f"On all the samples, that leaves {counted(self.X.shape[1], 'feature')}.")
        return "\n  ".join(lines)

    @cached_property
    def features(self) -> pd.Index:
        """The names of the study's features."""
        given = pd.Index(self.data.feature_names, object)
        if not self.steps:
            return given
        made = pd.Index(self.learned.outputs.names, object)
        return given if made.isin(given).all() else made

    @cached_property
    def relevant(self) -> np.ndarray | None:
        """A mask of the features that truly determine the outcome, where they are known."""
        return self.data.relevant if self.has_own_features else None

    @property
    def has_own_features(self) -> bool:
        """Whether the study's features are the dataset's."""
        return not self.steps or np.array_equal(self.features, self.data.feature_names)

    def blind(self) -> tuple[Columns, np.ndarray]:
        """All rows, after the steps that come before the first that looks at the outcome.

        They are not adjusted.
        """
        if not self.steps.uses_outcome:
            return self.learned.outputs, self.unadjusted
        n_blind = [step.learns and step.uses_outcome for step in self.steps.steps].index(True)
        learned, X = learned_on_all_rows(self.data, self.steps.first(n_blind))
        return learned.outputs, X

    def places(self, columns: Columns) -> np.ndarray:
        """Of the columns that the steps made of some rows, among the study's features."""
        if not self.steps:
            return np.arange(len(self.features))
        places = self.features.get_indexer(columns.names)
        if np.any(places < 0):
            raise InputError(
                f"transform= makes features of some training folds that it does not make of all "
                f"the samples: {listing(columns.names[places < 0], 3)}. Fix their number."
            )
        return places

    def columns_of(self, features: np.ndarray) -> np.ndarray:
        """Where these features are in `X`, or -1 for one that the steps drop."""
        columns = np.full(len(self.features), -1)
        columns[self.places(self.learned.outputs)] = np.arange(self.X.shape[1])
        return columns[features]

    def measurements(self, features: np.ndarray) -> np.ndarray:
        """(n_samples, len(features)) of `X`, with NaN for a category or a dropped feature."""
        columns = self.columns_of(features)
        numeric = (columns >= 0) & (self.learned.outputs.n_levels[columns] == 0)
        return np.where(numeric, self.X[:, columns], np.nan)


def _sparing(data: Dataset, outcome: Outcome, counts: np.ndarray) -> Sparing | None:
    """For other outcomes than classes, a signature's model takes the covariates themselves."""
    if not isinstance(outcome, Classes):
        return None
    drawn = np.flatnonzero(counts)
    n_units = len(drawn if data.groups is None else np.unique(data.groups[drawn]))
    return Sparing(outcome, unit_size=len(drawn) / n_units)


@dataclass(frozen=True)
class Prepared:
    """All the samples, after steps that were learned on some of them."""

    table: Table
    features: np.ndarray  # the study's feature that each of its columns is


@dataclass(frozen=True)
class FoldTables:
    """The material's tables on a device."""

    material: Material
    device: Device
    is_blind: bool = False  # the adjustment spares no feature, so shuffles can share the tables

    @cached_property
    def whole(self) -> Prepared:
        """After the steps as learned on all rows."""
        every_row = np.ones(len(self.material.X), np.int32)
        return self._prepared(self.material.learned, self.device.put(self.material.X), every_row)

    def of(self, training: Resamples) -> Iterator[tuple[np.ndarray, Prepared]]:
        """Each table that these resamples need, with the numbers of those that share it."""
        if not self.material.has_fold_tables:
            yield np.arange(len(training)), self.whole
            return
        for sharing in self._alike(training):
            first = int(sharing[0])
            yield sharing, self._learned_on(training.counts[first], training.outcome_of(first))

    def _learned_on(self, counts: np.ndarray, outcome: Outcome) -> Prepared:
        material, data = self.material, self.material.data
        learned, X = material.learned, self._given
        if material.steps:
            learned, X = material.steps.learn(X, learned.inputs, outcome, counts, data.sample_names)
        if material.covariates:
            sparing = None if self.is_blind else _sparing(data, outcome, counts)
            numeric = learned.outputs.n_levels == 0
            _, X = adjust(X, numeric, material.covariates.values, counts, sparing)
        return self._prepared(learned, X, counts)

    @cached_property
    def _given(self) -> Array:
        return self.device.put(self.material.data.X)

    def _alike(self, training: Resamples) -> list[np.ndarray]:
        """Sets of resamples from which the same table is learned."""
        material = self.material
        seen = training.class_sizes if material.steps else training.class_sizes[:, :0]
        if material.steps.uses_outcome or (material.covariates and not self.is_blind):
            seen = training.sources
        sets: dict[bytes, list[int]] = {}
        for number, (counts, of_outcome) in enumerate(zip(training.counts, seen, strict=True)):
            sets.setdefault(counts.tobytes() + of_outcome.tobytes(), []).append(number)
        return [np.array(numbers) for numbers in sets.values()]

    def _prepared(self, learned: LearnedChain, X: Array, counts: np.ndarray) -> Prepared:
        table = Table.encode(self.device, X, learned.outputs.n_levels > 0)
        adjust_presence(table, self.material.covariates, counts)
        return Prepared(table, self.material.places(learned.outputs))
