"""`cross_validate`: in each training fold, learn the steps, select features and test models."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpufs.backend import Device
from gpufs.core.subsets import Subsets
from gpufs.core.table import Table
from gpufs.metrics.metric import Credit, Metric, Predictions
from gpufs.models import Model, predict
from gpufs.models.model import rows_of
from gpufs.selection.ensemble import bagging
from gpufs.study.cost import fit_cost, steps_cost, subset_cost
from gpufs.study.material import FoldTables, Prepared
from gpufs.study.plan import Cell, Folds, Plan, Variant

Advance = Callable[[float], object]  # hears the cost of each part of the work that is done


@dataclass(frozen=True)
class Work:
    """A plan, and the tables that it is carried out on."""

    plan: Plan
    tables: FoldTables
    advance: Advance = lambda cost: None

    @property
    def device(self) -> Device:
        return self.tables.device

    @cached_property
    def for_test(self) -> "Work":
        """With the tables of the permutation test, whose adjustment is blind to the outcome."""
        if not self.plan.adjusts:
            return self
        return replace(self, tables=replace(self.tables, is_blind=True))

    @cached_property
    def resample_bytes(self) -> float:
        """The memory that selecting on one training fold takes."""
        table = self.tables.whole.table
        ensembles = [variant.ensemble for variant in self.plan.variants]
        return bagging.bytes_per_resample(table, ensembles) + 8 * self.plan.n_bags * table.n_samples

    @cached_property
    def _columns_on_all_rows(self) -> list[Subsets]:
        uncounted = replace(self, advance=lambda cost: None)
        return _select(uncounted, self.tables.whole.table, self.plan.all_rows(), self.plan.variants)

    @cached_property
    def on_all_rows(self) -> list[Subsets]:
        """Each variant's subsets, with steps and selection both learned on every sample."""
        return _as_features(self._columns_on_all_rows, self.tables.whole)

    def tested_optimistically(
        self, folds: Folds, models: Sequence[Model], metrics: Sequence[Metric]
    ) -> list[Credit]:
        """As `Validated.credits`, for the subsets of `on_all_rows`: only models are refitted."""
        in_every_fold = np.zeros(len(folds), int)
        subsets = [own[in_every_fold] for own in self._columns_on_all_rows]
        return _credits(self, self.tables.whole.table, folds, subsets, models, metrics)


@dataclass(frozen=True)
class Validated:
    """The first axis of every array in it runs over the folds."""

    subsets: list[Subsets]  # for each variant
    credits: list[Credit]  # for each metric; the candidates are every cell, for each model in turn
    predictions: Predictions | None  # where each fold was given one cell


def cross_validate(
    work: Work,
    folds: Folds,
    models: Sequence[Model] = (),
    metrics: Sequence[Metric] = (),
    cells: Sequence[Cell] | None = None,
) -> Validated:
    """Try all the plan's cells in every fold. Nothing is learned from a fold's other rows.

    Or give `cells`, one for each fold. The result then has those as its one variant, and holds the
    models' predictions, with their decision values if the outcome is classes.
    """
    test_rows, real = rows_of(folds.tested)
    numbers, subsets, credits, predicted = [], [], [], []
    for sharing, prepared in work.tables.of(folds.training):
        work.advance(steps_cost(work.plan))
        table, own = prepared.table, folds.take(sharing)
        if cells is None:
            columns = _select(work, table, own, work.plan.variants)
        else:
            columns = [_select_cells(work, table, own, [cells[number] for number in sharing])]
        if cells is not None and models:
            rows = test_rows[sharing]
            predicted.append(
                predict(table, own.training, rows, columns[0], models, with_decisions=True)
            )
        numbers.append(sharing)
        subsets.append(_as_features(columns, prepared))
        credits.append(_credits(work, table, own, columns, models, metrics))
        del table, prepared  # or two folds' tables would be held at once
    if len(numbers) == 1 and not predicted:
        return Validated(subsets[0], credits[0], None)

    order = np.argsort(np.concatenate(numbers))
    predictions = None
    if predicted:
        values = np.concatenate([_by_fold(part.values) for part in predicted])[order]
        decisions = None
        if predicted[0].decisions is not None:
            decisions = np.concatenate([_by_fold(part.decisions) for part in predicted])[order]
        sources = np.take_along_axis(folds.training.sources, test_rows, axis=1)
        outcome = folds.training.outcome
        predictions = Predictions(outcome, sources, real, values, decisions, rows=test_rows)
    return Validated(
        [Subsets.join(parts)[order] for parts in zip(*subsets, strict=True)],
        [Credit.of_folds(parts, order) for parts in zip(*credits, strict=True)],
        predictions,
    )


def _select(work: Work, table: Table, folds: Folds, variants: Sequence[Variant]) -> list[Subsets]:
    """Each variant's subsets of the table's columns."""
    plan = work.plan
    ensembles = list(dict.fromkeys(variant.ensemble for variant in variants))

    def advance(n_fits: int) -> None:
        work.advance(n_fits * fit_cost(plan))

    def run(block: slice) -> dict[bagging.Ensemble, Subsets]:
        training = folds.training[block]
        bags = np.empty((plan.n_bags, *training.counts.shape), np.int32)
        for place, draw in enumerate(folds.bags[block] if plan.n_bags else ()):
            bags[:, place] = draw()
        finished = bagging.tallies(table, training, bags, ensembles, advance)
        return {ensemble: tally.subsets(sizes) for ensemble, tally, sizes in finished}

    blocks = list(work.device.in_blocks(run, len(folds), work.resample_bytes))
    return [Subsets.join([block[variant.ensemble] for block in blocks]) for variant in variants]


def _select_cells(work: Work, table: Table, folds: Folds, cells: Sequence[Cell]) -> Subsets:
    """One subset for each fold: that of its own cell."""
    needed = list(dict.fromkeys(cell.variant for cell in cells))
    found = _select(work, table, folds, [work.plan.variants[variant] for variant in needed])
    by_variant = dict(zip(needed, found, strict=True))
    return Subsets.join(
        [by_variant[cell.variant][n : n + 1].at_size(cell.size) for n, cell in enumerate(cells)]
    )


def _as_features(subsets: Sequence[Subsets], prepared: Prepared) -> list[Subsets]:
    """From subsets of a table's columns to subsets of the study's features."""
    return [replace(own, features=prepared.features[own.features]) for own in subsets]


def _credits(
    work: Work,
    table: Table,
    folds: Folds,
    subsets: Sequence[Subsets],
    models: Sequence[Model],
    metrics: Sequence[Metric],
) -> list[Credit]:
    """Predictions are scored as they come, since all of them would be large."""
    if not models or not metrics:
        return []
    training = folds.training
    test_rows, real = rows_of(folds.tested)
    sources = np.take_along_axis(training.sources, test_rows, axis=1)
    by_variant: dict[int, list[Credit]] = {}
    for group in _groups(table, subsets, len(models) * test_rows.shape[1]):
        fold = np.tile(np.arange(len(folds)), len(group))
        joined = Subsets.join([subsets[variant] for variant in group])
        predicted = predict(table, training[fold], test_rows[fold], joined, models)
        for variant, values in zip(group, np.split(predicted.values, len(group), 1), strict=True):
            values = _by_fold(values)
            predictions = Predictions(training.outcome, sources, real, values, rows=test_rows)
            by_variant[variant] = [metric.credit(predictions) for metric in metrics]
        work.advance(len(joined) * joined.n_sizes * subset_cost(work.plan, models))
    in_order = [by_variant[variant] for variant in range(len(subsets))]
    return [_side_by_side(parts, len(models)) for parts in zip(*in_order, strict=True)]


def _by_fold(values: np.ndarray | None) -> np.ndarray:
    """From (n_models, n_folds, n_sizes, ...) to (n_folds, n_models * n_sizes, ...)."""
    assert values is not None
    return values.swapaxes(0, 1).reshape(values.shape[1], -1, *values.shape[3:])


def _side_by_side(variants: Sequence[Credit], n_models: int) -> Credit:
    """The variants' candidates as one axis, which runs over the cells within each model."""
    n_folds, _, n_parts = variants[0].earned.shape
    by_model = [credit.earned.reshape(n_folds, n_models, -1, n_parts) for credit in variants]
    earned = np.concatenate(by_model, axis=2).reshape(n_folds, -1, n_parts)
    return Credit(earned, variants[0].possible)


def _groups(table: Table, subsets: Sequence[Subsets], n_answers: int) -> Iterator[list[int]]:
    """Variants with as many sizes run together, as far as memory allows."""
    for n_sizes in dict.fromkeys(own.n_sizes for own in subsets):
        alike = [variant for variant, own in enumerate(subsets) if own.n_sizes == n_sizes]
        widest = max(subsets[variant].features.shape[1] for variant in alike)
        fold_bytes = n_sizes * (2 * widest + 8 * n_answers) + 32 * table.n_samples
        step = max(1, table.device.memory // (16 * len(subsets[0]) * fold_bytes))
        yield from (alike[start : start + step] for start in range(0, len(alike), step))
