"""The pieces' results as long tables, from which all of a study's other tables follow."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from gpufs.metrics import metrics_of
from gpufs.metrics.effects import Effects, Trends
from gpufs.study.material import Material
from gpufs.study.pieces import FoldDetail, Likeness, PieceResult
from gpufs.study.plan import Plan
from gpufs.study.presence import stand_ins

AGREEMENTS = ("jaccard", "nogueira")  # the measures that shuffled outcomes have too
WITHIN_BLOCKS = "score_within_blocks"  # with covariates or batches, this is the test's statistic
LIKENESSES = tuple(key.name for key in fields(Likeness))


@dataclass(frozen=True)
class Detail:
    """Repeats, folds, bags and permutations count from 1, and 0 stands for none. `k` is text.

    A shard lacks the tables that none of its pieces add to.
    """

    repeats: pd.DataFrame = None
    folds: pd.DataFrame = None
    selections: pd.DataFrame = None

    @classmethod
    def of(cls, plan: Plan, material: Material, results: Sequence[PieceResult]) -> "Detail":
        if not results:
            return cls()
        real = {result.piece.repeat + 1: result.detail for result in results if result.detail}
        if not real:
            return cls(_repeats(plan, results))
        return cls(_repeats(plan, results), _folds(plan, real), _selections(plan, material, real))

    @classmethod
    def stack(cls, parts: Sequence["Detail"]) -> "Detail":
        """Each table's parts one after another, with text kept as categories."""
        return cls(
            _stack([part.repeats for part in parts]),
            _stack([part.folds for part in parts]),
            _stack([part.selections for part in parts]),
        )

    def in_order(self, datasets: Sequence[str]) -> "Detail":
        """Of these datasets alone, in an order that no cut into shards changes."""
        tables = (self.repeats, self.folds, self.selections)
        return Detail(*(_in_order(table, datasets) for table in tables))


def _text(names: Sequence[Any] | np.ndarray, codes: np.ndarray) -> pd.Categorical:
    numbers, distinct = pd.factorize(np.array([str(name) for name in names], object))
    return pd.Categorical.from_codes(numbers[codes], distinct)


def _variant_columns(plan: Plan, variant: np.ndarray) -> dict[str, Any]:
    selectors, bags, bag, _ = zip(*plan.variants, strict=True)
    return {
        "dataset": _text([plan.name], np.zeros_like(variant)),
        "selector": _text(selectors, variant),
        "bags": np.array(bags, np.int32)[variant],
        "bag": np.array(bag, np.int16)[variant],
    }


def _cell_columns(plan: Plan, cell: np.ndarray) -> dict[str, Any]:
    variant_of = np.array([own.variant for own in plan.cells], np.int32)
    sizes = [size for variant in plan.variants for size in variant.k]
    return _variant_columns(plan, variant_of[cell]) | {"k": _text(sizes, cell)}


def _folds(plan: Plan, by_repeat: dict[int, FoldDetail]) -> pd.DataFrame:
    details = list(by_repeat.values())
    shape = (len(details), *details[0].metrics[0].shape)
    place, protocol, model, cell, fold = np.indices(shape, np.int32).reshape(5, -1)
    sizes = np.stack([detail.sizes for detail in details])
    n_test = np.array([detail.n_test for detail in details], np.int32)
    columns = _cell_columns(plan, cell) | {
        "protocol": _text(plan.settings.protocols, protocol),
        "classifier": _text(plan.settings.classifiers, model),
        "repeat": np.array(list(by_repeat), np.int32)[place],
        "fold": fold + 1,
        "size": sizes[place, protocol, cell, fold],
        "n_test": n_test[place, fold],
    }
    for number, metric in enumerate(metrics_of(plan.outcome)):
        columns[metric.fold_column] = np.stack([own.metrics[number] for own in details]).ravel()
    return pd.DataFrame(columns, copy=False)


def _repeats(plan: Plan, results: Sequence[PieceResult]) -> pd.DataFrame:
    place, cell = np.indices((len(results), len(plan.cells)), np.int32).reshape(2, -1)
    permutation, repeat = np.array([result.piece for result in results], np.int32)[place].T
    columns = _cell_columns(plan, cell) | {"permutation": permutation, "repeat": repeat + 1}
    for name in AGREEMENTS:
        columns[name] = np.concatenate([getattr(result, name) for result in results])
    absent = np.full(len(plan.cells), np.nan)
    for name in LIKENESSES:
        values = [getattr(own.detail.likeness, name) if own.detail else absent for own in results]
        columns[name] = np.concatenate(values)
    if scores := [result.score for result in results if result.score is not None]:
        columns[plan.outcome.criterion] = np.concatenate(scores)
    if scores and plan.samples.blocks is not None:
        weighted = [absent if own.within_blocks is None else own.within_blocks for own in results]
        columns[WITHIN_BLOCKS] = np.concatenate(weighted)
    return pd.DataFrame(columns)


def _selections(plan: Plan, material: Material, by_repeat: dict[int, FoldDetail]) -> pd.DataFrame:
    parts = [detail.chosen for detail in by_repeat.values()]
    repeat = np.repeat(list(by_repeat), [len(part.fold) for part in parts])
    fold = np.concatenate([part.fold for part in parts])
    feature = np.concatenate([part.feature for part in parts])
    score = np.concatenate([part.score for part in parts])
    distinct, place = np.unique(feature, return_inverse=True)
    reads_gaps = any(variant.ensemble.n_served for variant in plan.variants)
    gap_values = stand_ins(material, distinct) if reads_gaps else np.nan
    X, outcome = material.measurements(distinct), material.outcome
    effects = Effects(X, outcome, gap_values) if plan.has_classes else Trends(X, outcome)
    columns = _variant_columns(plan, np.concatenate([part.variant for part in parts])) | {
        "protocol": _text(("all", "part"), np.minimum(fold, 1)),
        "repeat": np.where(fold > 0, repeat, 0).astype(np.int32),
        "fold": fold.astype(np.int32),
        "rank": np.concatenate([part.rank for part in parts]).astype(np.int32),
        "feature": _text(material.features[distinct], place),
        "index": feature,
        "score": score.astype(np.float32),  # as ranked; further bits vary with the block size
        "higher_in": _text(effects.higher_in, place),
    }
    return pd.DataFrame(columns)


def _stack(tables: Sequence[pd.DataFrame | None]) -> pd.DataFrame | None:
    present = [table for table in tables if table is not None]
    filled = [table.copy(deep=False) for table in present if len(table)]
    if len(filled) <= 1:
        return next(iter(filled or present), None)
    for name in filled[0].select_dtypes("category"):
        known = dict.fromkeys(text for table in filled for text in table[name].cat.categories)
        for table in filled:
            table[name] = table[name].cat.set_categories(list(known))
    return pd.concat(filled, ignore_index=True)


def _in_order(table: pd.DataFrame, datasets: Sequence[str]) -> pd.DataFrame:
    place = pd.Index(datasets).get_indexer(table["dataset"].cat.categories)
    place = place[table["dataset"].cat.codes]
    keys = [table[key].to_numpy() for key in ("repeat", "permutation") if key in table]
    order = np.lexsort([*keys, place])
    table = table.take(order[place[order] >= 0]).reset_index(drop=True)
    for name in table.select_dtypes("category"):
        codes, used = pd.factorize(table[name].cat.codes.to_numpy())
        table[name] = pd.Categorical.from_codes(codes, table[name].cat.categories[used].astype(str))
    return table
