"""The tables that users read, summarised from the detail of folds, repeats and selections."""

from typing import Any

import numpy as np
import pandas as pd

from gpufs.errors import warn
from gpufs.runs.record import Record
from gpufs.study.detail import MEASURES, STUDY_DETAIL, Tables, in_order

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
        from gpufs.signature.answer import conclude_signature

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
    return {name: table.reset_index(drop=True) for name, table in tables.items()}


def _accuracy(folds: pd.DataFrame) -> pd.DataFrame:
    keys = [*VARIANT, "bag", "protocol", "classifier", "k"]
    starts = folds["fold"].to_numpy() == 1  # the folds of a cross-validation lie together
    case, labels = _groups(folds[starts], keys)
    repeats = _by_repeat(folds, starts.cumsum() - 1).groupby(case)
    means = repeats.mean()
    table = pd.DataFrame(
        labels
        | {
            "accuracy": means["accuracy"],
            "balanced_accuracy": means["balanced_accuracy"],
            "accuracy_sd": repeats["accuracy"].std(),
            "size": means["size"],
            "optimistic": labels["protocol"] == "all",
        }
    )
    return table.take(np.argsort(_numbers(table, VARIANT), kind="stable"))


def _by_repeat(folds: pd.DataFrame, repeat: np.ndarray) -> pd.DataFrame:
    sums = folds[["n_correct", "n_test", "balanced_correct", "size"]].groupby(repeat).sum()
    return pd.DataFrame(
        {
            "accuracy": sums["n_correct"] / sums["n_test"],
            "balanced_accuracy": sums["balanced_correct"].round(14),  # or all right may exceed 1
            "size": sums["size"] / np.bincount(repeat),
        }
    )


def _stability(repeats: pd.DataFrame) -> pd.DataFrame:
    case, labels = _groups(repeats, [*VARIANT, "k"])
    measures, shuffled = repeats[list(MEASURES)], repeats["permutation"].to_numpy() > 0
    real, null = (measures[rows].groupby(case[rows]).mean() for rows in (~shuffled, shuffled))
    columns = dict(labels)
    for name in MEASURES:
        columns[name] = real[name]
        if name in ("jaccard", "nogueira"):
            columns[f"{name}_null"] = null[name].reindex(real.index)
    return pd.DataFrame(columns)


def _features(selections: pd.DataFrame) -> pd.DataFrame:
    variant = _numbers(selections, VARIANT)
    feature = _numbers(selections, [*VARIANT, "index"])
    first = _first_rows(feature)
    labels = _plain(selections.take(first), [*VARIANT, "feature", "higher_in", "index"])
    n_lists = np.bincount(variant, selections["rank"] == 1)
    grouped = selections.groupby(feature)
    values = {
        "frequency": np.bincount(feature) / n_lists[variant[first]],
        "median_rank": grouped["rank"].median(),
        "median_score": grouped["score"].quantile(0.5, interpolation="lower"),
    }
    table = pd.DataFrame(labels | values)[[*VARIANT, "feature", *values, "higher_in", "index"]]
    return table.take(
        np.lexsort([table["index"], table["median_rank"], -table["frequency"], variant[first]])
    )


def _groups(table: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, dict[str, Any]]:
    """Each row's group, and each group's keys."""
    numbers = _numbers(table, keys)
    return numbers, _plain(table.take(_first_rows(numbers)), keys)


def _numbers(table: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Groups numbered as they appear. pandas's grouping by several keys costs milliseconds."""
    numbers = np.zeros(len(table), np.int64)
    for key in keys:
        codes, values = table[key].array.factorize()
        numbers = numbers * len(values) + codes
    return pd.factorize(numbers)[0]


def _first_rows(numbers: np.ndarray) -> np.ndarray:
    return np.unique(numbers, return_index=True)[1]


def _plain(table: pd.DataFrame, keys: list[str]) -> dict[str, Any]:
    """Text for the detail's categories, and int64 for its narrow integers."""
    columns = {key: table[key].array for key in keys}
    return {
        key: column.categories.take(column.codes)
        if isinstance(column, pd.Categorical)
        else np.asarray(column, np.int64)
        for key, column in columns.items()
    }


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """`k` as numbers, but for "auto" and "matched". Files hold it as text."""
    if "k" not in table or table["k"].dtype.kind == "i":
        return table
    codes, labels = pd.factorize(table["k"])
    sizes = [int(label) if str(label).isdigit() else label for label in labels]
    if isinstance(table["k"].dtype, pd.CategoricalDtype):
        return table.assign(k=pd.Categorical.from_codes(codes, pd.Index(sizes)))
    return table.assign(k=pd.Series(pd.Index(sizes).take(codes), table.index))
