"""The tables that users read, summarised from the detail of folds, repeats and selections."""

import numpy as np
import pandas as pd

from gpufs.errors import warn
from gpufs.study.detail import STUDY_DETAIL, Tables, in_order
from gpufs.study.record import Record

VARIANT = ["dataset", "selector", "bags"]


def conclude(detail: Tables, record: Record) -> Tables:
    """All the tables of a study. What they give cause to warn of is added to the record."""
    datasets = [data["name"] for data in record["datasets"]]
    detail = detail | {name: in_order(detail[name], datasets) for name in STUDY_DETAIL}
    for message in _zero_warnings(detail["selections"]):
        record["warnings"].append(message)
        warn(message)
    tables = _summaries(detail) | detail
    if record["settings"]["signature"]:
        from gpufs.study.signature.answer import conclude_signature

        tables |= conclude_signature(tables, record)
    return tables


def _zero_warnings(selections: pd.DataFrame) -> list[str]:
    if selections["score"].all():
        return []
    chosen = in_folds(selections)
    lists = [chosen[key] for key in (*VARIANT, "repeat", "fold")]
    blank = (chosen["score"] == 0).groupby(lists, observed=True).all()
    by_variant = blank.groupby(VARIANT, observed=True).mean()
    shares = by_variant.groupby(["dataset", "selector"], observed=True).max()
    return [
        f"{dataset}: {selector} scored every feature zero in {share:.0%} of the folds, so its "
        "choice there follows the tie rule alone."
        for (dataset, selector), share in shares[shares > 0].items()
    ]


def in_folds(selections: pd.DataFrame) -> pd.DataFrame:
    """Without the lists from all rows, and those of single bags."""
    return selections[(selections["fold"] > 0) & (selections["bag"] == 0)]


def _summaries(detail: Tables) -> Tables:
    scores, repeats = _accuracy(detail["folds"]), detail["repeats"]
    bag = scores.pop("bag")
    tables = {
        "accuracy": scores[bag == 0],
        "stability": _stability(repeats[repeats["bag"] == 0]),
        "features": _features(in_folds(detail["selections"])),
    }
    if bag.any():
        tables["single_bags"] = scores[bag > 0].assign(bags=bag).rename(columns={"bags": "bag"})
    return {name: _plain_types(table.reset_index(drop=True)) for name, table in tables.items()}


def _accuracy(folds: pd.DataFrame) -> pd.DataFrame:
    keys = [*VARIANT, "bag", "protocol", "classifier", "k"]
    repeats = _by_repeat(folds).groupby(keys, observed=True, sort=False)
    table = repeats[["accuracy", "balanced_accuracy", "size"]].mean()
    table.insert(2, "accuracy_sd", repeats["accuracy"].std())
    table = table.reset_index()
    table["optimistic"] = table["protocol"] == "all"
    variant = table.groupby(VARIANT, observed=True, sort=False).ngroup()
    return table.iloc[np.argsort(variant.to_numpy(), kind="stable")]


def _by_repeat(folds: pd.DataFrame) -> pd.DataFrame:
    """A row for each cross-validation. Its folds lie together, so they need no grouping by keys."""
    first = folds["fold"].to_numpy() == 1
    number = pd.Categorical.from_codes(first.cumsum() - 1, pd.RangeIndex(first.sum()))
    grouped = folds.groupby(number, observed=False)
    sums = grouped[["n_correct", "n_test", "balanced_correct", "size"]].sum()
    return folds[first].assign(
        accuracy=(sums["n_correct"] / sums["n_test"]).to_numpy(),
        balanced_accuracy=sums["balanced_correct"].round(14).to_numpy(),  # or it may exceed 1
        size=(sums["size"] / grouped.size()).to_numpy(),
    )


def _stability(repeats: pd.DataFrame) -> pd.DataFrame:
    keys, shuffled = [*VARIANT, "k"], repeats["permutation"] > 0
    measures = repeats.drop(
        columns=["bag", "permutation", "repeat", "balanced_accuracy"], errors="ignore"
    )
    table = measures[~shuffled].groupby(keys, observed=True, sort=False).mean()
    null = measures[shuffled].groupby(keys, observed=True, sort=False).mean()
    table.insert(1, "jaccard_null", null["jaccard"])
    table.insert(3, "nogueira_null", null["nogueira"])
    return table.reset_index()


def _features(selections: pd.DataFrame) -> pd.DataFrame:
    variant = selections.groupby(VARIANT, observed=True, sort=False).ngroup()
    n_lists = (selections["rank"] == 1).groupby(variant).transform("sum")
    grouped = selections.assign(variant=variant, n_lists=n_lists).groupby(["variant", "index"])
    table = grouped[[*VARIANT, "feature", "n_lists", "higher_in"]].first()
    table["frequency"] = grouped.size() / table["n_lists"]
    table["median_rank"] = grouped["rank"].median()
    table["median_score"] = grouped["score"].quantile(0.5, interpolation="lower")
    order = {"variant": True, "frequency": False, "median_rank": True, "index": True}
    table = table.reset_index().sort_values(list(order), ascending=list(order.values()))
    columns = ["feature", "frequency", "median_rank", "median_score", "higher_in", "index"]
    return table[[*VARIANT, *columns]]


def _plain_types(table: pd.DataFrame) -> pd.DataFrame:
    """Text for categories, and int64 for the detail's narrow integers."""
    columns = {}
    for name, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = column.cat.categories.take(column.cat.codes)
        elif column.dtype.kind in "iu":
            columns[name] = column.astype("int64")
    return table.assign(**columns)


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """`k` as numbers, but for "auto" and "matched". Files hold it as text."""
    if "k" not in table or table["k"].dtype.kind == "i":
        return table
    codes, labels = pd.factorize(table["k"])
    sizes = [int(label) if str(label).isdigit() else label for label in labels]
    if isinstance(table["k"].dtype, pd.CategoricalDtype):
        return table.assign(k=pd.Categorical.from_codes(codes, pd.Index(sizes)))
    return table.assign(k=pd.Series(pd.Index(sizes).take(codes), table.index))
