"""A dataset's outcomes as long tables, from which all other results follow."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data import Dataset
from gpufs.study.cross_validation import Outcome
from gpufs.study.plan import Piece, Plan

Tables = dict[str, pd.DataFrame]

STUDY_DETAIL = ("folds", "repeats", "selections")
DETAIL = (*STUDY_DETAIL, "expression")  # kept as Parquet alone, and not merged across a sweep
MEASURES = (
    *("jaccard", "nogueira", "iati_all", "iati_truth_part", "iati_truth_all"),
    *("size", "zero_scored"),
)


def detail_tables(
    plan: Plan, data: Dataset, class_names: list[str], outcomes: Mapping[Piece, Outcome]
) -> Tables:
    """Repeats, folds, bags and permutations count from 1, and 0 stands for none. `k` is text."""
    real = {piece: outcome for piece, outcome in outcomes.items() if not piece.permutation}
    tables = {"repeats": _repeats(plan, outcomes)} if outcomes else {}
    if real:
        tables |= {"folds": _folds(plan, real)}
        tables |= {"selections": _selections(plan, data, class_names, real)}
    return tables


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
    variant = np.repeat(np.arange(len(plan.variants)), [len(v.k) for v in plan.variants])
    k = _text([size for v in plan.variants for size in v.k], cell)
    return _variant_columns(plan, variant.astype(np.int32)[cell]) | {"k": k}


def _folds(plan: Plan, outcomes: Mapping[Piece, Outcome]) -> pd.DataFrame:
    def stacked(name: str) -> np.ndarray:
        return np.stack([outcome[name] for outcome in outcomes.values()])

    correct = stacked("n_correct")
    place, protocol, classifier, cell, fold = np.indices(correct.shape, np.int32).reshape(5, -1)
    return pd.DataFrame(
        _cell_columns(plan, cell)
        | {
            "protocol": _text(plan.settings.protocols, protocol),
            "classifier": _text(plan.settings.classifiers, classifier),
            "repeat": np.array([piece.repeat + 1 for piece in outcomes], np.int32)[place],
            "fold": fold + 1,
            "size": stacked("fold_size")[place, protocol, cell, fold],
            "n_test": stacked("n_test").astype(np.int32)[place, fold],
            "n_correct": correct.ravel(),
            "balanced_correct": stacked("balanced_correct").ravel(),
        },
        copy=False,
    )


def _repeats(plan: Plan, outcomes: Mapping[Piece, Outcome]) -> pd.DataFrame:
    place, cell = np.indices((len(outcomes), plan.n_cells), np.int32).reshape(2, -1)
    permutation, repeat = np.array(list(outcomes), np.int32)[place].T
    measures = (*MEASURES, "balanced_accuracy") if plan.settings.signature else MEASURES
    absent = np.full(plan.n_cells, np.nan)
    return pd.DataFrame(
        _cell_columns(plan, cell)
        | {"permutation": permutation, "repeat": repeat + 1}
        | {m: np.concatenate([o.get(m, absent) for o in outcomes.values()]) for m in measures}
    )


def _selections(
    plan: Plan, data: Dataset, class_names: list[str], outcomes: Mapping[Piece, Outcome]
) -> pd.DataFrame:
    variant, fold, rank, index, score = (
        np.concatenate([outcome[f"chosen_{name}"] for outcome in outcomes.values()])
        for name in ("variant", "fold", "rank", "index", "score")
    )
    lengths = [len(outcome["chosen_fold"]) for outcome in outcomes.values()]
    repeat = np.repeat([piece.repeat + 1 for piece in outcomes], lengths)
    columns, place = np.unique(index, return_inverse=True)
    means = pd.DataFrame(data.X[:, columns]).groupby(plan.labels).mean().fillna(-np.inf)
    higher = np.array(class_names, object)[means.to_numpy().argmax(axis=0)]
    higher[data.categorical[columns] | (means.max() == means.min()).to_numpy()] = ""
    return pd.DataFrame(
        _variant_columns(plan, variant)
        | {
            "protocol": _text(("all", "part"), np.minimum(fold, 1)),
            "repeat": np.where(fold > 0, repeat, 0).astype(np.int32),
            "fold": fold.astype(np.int32),
            "rank": rank.astype(np.int32),
            "feature": _text(data.feature_names[columns], place),
            "index": index,
            "score": score.astype(np.float32),  # as ranked; further bits vary with the block size
            "higher_in": _text(higher, place),
        }
    )


def stack_detail(parts: Sequence[Tables]) -> Tables:
    """Each table's parts one after another, with text kept as categories."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: _stack([part[name] for part in parts if name in part]) for name in names}


def _stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    tables = [table.copy(deep=False) for table in tables if len(table)] or tables[:1]
    if len(tables) == 1:
        return tables[0].reset_index(drop=True)
    for name in tables[0].select_dtypes("category"):
        known = dict.fromkeys(c for table in tables for c in table[name].cat.categories)
        for table in tables:
            table[name] = table[name].cat.set_categories(list(known))
    return pd.concat(tables, ignore_index=True)


def in_order(table: pd.DataFrame, datasets: Sequence[str]) -> pd.DataFrame:
    """The rows and categories of a detail table, in an order that no cut into shards changes."""
    place = pd.Index(datasets).get_indexer(table["dataset"].cat.categories)
    keys = [table[key].to_numpy() for key in ("repeat", "permutation") if key in table]
    order = np.lexsort([*keys, place[table["dataset"].cat.codes]])
    table = table.take(order).reset_index(drop=True)
    for name in table.select_dtypes("category"):
        codes, used = pd.factorize(table[name].cat.codes.to_numpy())
        table[name] = pd.Categorical.from_codes(codes, table[name].cat.categories[used].astype(str))
    return table
