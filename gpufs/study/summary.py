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
    for message in _zeros(detail["selections"]):
        record["warnings"].append(message)
        warn(message)
    tables = _summaries(detail) | detail
    if record["settings"]["signature"]:
        from gpufs.study.signature.answer import conclude_signature

        tables |= conclude_signature(tables, record)
    return tables


def _zeros(selections: pd.DataFrame) -> list[str]:
    if selections["score"].all():
        return []
    keys, in_folds = (
        [*VARIANT, "repeat", "fold"],
        selections[(selections["fold"] > 0) & (selections["bag"] == 0)],
    )
    blank = (in_folds["score"] == 0).groupby([in_folds[key] for key in keys], observed=True).all()
    shares = blank.groupby(VARIANT, observed=True).mean().groupby(keys[:2], observed=True).max()
    return [
        f"{dataset}: {selector} scored every feature zero in {share:.0%} of the folds, so its "
        "choice there follows the tie rule alone."
        for (dataset, selector), share in shares[shares > 0].items()
    ]


def _summaries(detail: Tables) -> Tables:
    scores = _accuracy(detail["folds"])
    alone = scores.pop("bag")
    repeats, selections = (t[t["bag"] == 0] for t in (detail["repeats"], detail["selections"]))
    tables = {
        "accuracy": scores[alone == 0],
        "stability": _stability(repeats),
        "features": _features(selections[selections["fold"] > 0]),
    }
    if alone.any():
        tables["single_bags"] = scores[alone > 0].assign(bags=alone).rename(columns={"bags": "bag"})
    return {name: _as_text(table.reset_index(drop=True)) for name, table in tables.items()}


def _accuracy(folds: pd.DataFrame) -> pd.DataFrame:
    keys = [*VARIANT, "bag", "protocol", "classifier", "k"]
    grouped = folds.groupby([*keys, "repeat"], observed=True, sort=False)
    sums = grouped[["n_correct", "n_test", "balanced_correct"]].sum()
    repeats = pd.DataFrame(
        {
            "accuracy": sums["n_correct"] / sums["n_test"],
            "balanced_accuracy": sums["balanced_correct"].round(14),  # or all right may exceed 1
            "size": grouped["size"].mean(),
        }
    ).groupby(keys, observed=True, sort=False)
    table = repeats.mean()
    table.insert(2, "accuracy_sd", repeats["accuracy"].std())
    table = table.reset_index()
    table["optimistic"] = table["protocol"] == "all"
    variant = table.groupby(VARIANT, observed=True, sort=False).ngroup()
    return table.iloc[np.argsort(variant.to_numpy(), kind="stable")]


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
    variants = selections.groupby(VARIANT, observed=True, sort=False)
    selections = selections.assign(
        variant=variants.ngroup(),
        frequency=(selections["rank"] == 1).groupby(variants.ngroup()).transform("sum"),
    )
    grouped = selections.groupby(["variant", "index"])
    table = grouped[[*VARIANT, "feature", "frequency", "higher_in"]].first()
    table["frequency"] = grouped.size() / table["frequency"]
    table["median_rank"] = grouped["rank"].median()
    table["median_score"] = grouped["score"].quantile(0.5, interpolation="lower")
    order = {"variant": True, "frequency": False, "median_rank": True, "index": True}
    table = table.reset_index().sort_values(list(order), ascending=list(order.values()))
    columns = ["feature", "frequency", "median_rank", "median_score", "higher_in", "index"]
    return table[[*VARIANT, *columns]]


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    categories = table.select_dtypes("category").columns
    whole = table.select_dtypes("integer").columns
    return table.astype(dict.fromkeys(categories, str) | dict.fromkeys(whole, "int64"))


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """`k` as numbers, but for "auto" and "matched". Files hold it as text."""
    if "k" not in table or table["k"].dtype.kind == "i":
        return table
    codes, labels = pd.factorize(table["k"])
    sizes = [int(label) if str(label).isdigit() else label for label in labels]
    if isinstance(table["k"].dtype, pd.CategoricalDtype):
        return table.assign(k=pd.Categorical.from_codes(codes, pd.Index(sizes)))
    return table.assign(k=pd.Series(pd.Index(sizes).take(codes), table.index))
