"""The tables that users read, summarised from the detail of folds, repeats and selections."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufs.core.outcome import Outcome
from gpufs.metrics import metrics_of
from gpufs.study.detail import AGREEMENTS, LIKENESSES, Detail

VARIANT = ["dataset", "selector", "bags"]
USUAL_SIZE = 50  # single figures are quoted at the size nearest this, whatever the results


@dataclass(frozen=True)
class Summaries:
    accuracy: pd.DataFrame
    stability: pd.DataFrame
    features: pd.DataFrame
    single_bags: pd.DataFrame  # None unless they were asked for

    @classmethod
    def of(cls, detail: Detail, outcome: type[Outcome]) -> "Summaries":
        scores = _scores(detail.folds, outcome)
        bag = scores.pop("bag")
        alone = scores.assign(bags=bag)[bag > 0].rename(columns={"bags": "bag"})
        return cls(
            scores[bag == 0].reset_index(drop=True),
            _stability(detail.repeats[detail.repeats["bag"] == 0]),
            _features(in_folds(detail.selections)),
            alone.reset_index(drop=True) if len(alone) else None,
        )


def zero_warnings(selections: pd.DataFrame) -> list[str]:
    """On each selector that found no use for any feature in some folds."""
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


def _scores(folds: pd.DataFrame, outcome: type[Outcome]) -> pd.DataFrame:
    metrics = metrics_of(outcome)
    keys = [*VARIANT, "bag", "protocol", "classifier", "k"]
    starts = folds["fold"].to_numpy() == 1  # the folds of a cross-validation lie together
    summed = ["n_test", "size", *(metric.fold_column for metric in metrics)]
    of_repeat = folds[summed].groupby(starts.cumsum() - 1)
    sums = of_repeat.sum(min_count=1)  # an undefined score stays NaN
    repeats = folds.loc[starts, keys].reset_index(drop=True)
    for metric in metrics:
        repeats[metric.name] = metric.from_folds(sums[metric.fold_column], sums["n_test"])
    repeats["size"] = sums["size"] / of_repeat.size()

    cases = _grouped(repeats, keys)
    table = cases[[metric.name for metric in metrics]].mean()
    table[f"{metrics[0].name}_sd"] = cases[metrics[0].name].std()
    table["size"] = cases["size"].mean()
    table = _with_plain_keys(table)
    table["optimistic"] = table["protocol"] == "all"
    table = with_score(table, outcome.criterion)
    return table.take(np.argsort(_grouped(table, VARIANT).ngroup().to_numpy(), kind="stable"))


def with_score(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """With the two columns that are the same for every kind of outcome."""
    return table.assign(metric=pd.Series(metric, table.index, str), score=table[metric])


def _stability(repeats: pd.DataFrame) -> pd.DataFrame:
    keys, shuffled = [*VARIANT, "k"], repeats["permutation"] > 0
    table = _grouped(repeats[~shuffled], keys)[[*AGREEMENTS, *LIKENESSES]].mean()
    null = _grouped(repeats[shuffled], keys)[list(AGREEMENTS)].mean().reindex(table.index)
    for name in AGREEMENTS:
        table.insert(table.columns.get_loc(name) + 1, f"{name}_null", null[name])
    return _with_plain_keys(table)


def _features(selections: pd.DataFrame) -> pd.DataFrame:
    variant = _grouped(selections, VARIANT).ngroup()
    n_lists = (selections["rank"] == 1).groupby(variant).sum().to_numpy()
    features = _grouped(selections.assign(variant=variant), ["variant", "index"])
    table = features.head(1).reset_index(drop=True)
    table["frequency"] = features.size().to_numpy() / n_lists[table["variant"]]
    table["median_rank"] = features["rank"].median().to_numpy()
    table["median_score"] = features["score"].quantile(0.5, interpolation="lower").to_numpy()
    order = ["variant", "frequency", "median_rank", "index"]
    table = table.sort_values(order, ascending=[True, False, True, True], ignore_index=True)
    values = ["frequency", "median_rank", "median_score"]
    return _plain(table[[*VARIANT, "feature", *values, "higher_in", "index"]])


def _grouped(table: pd.DataFrame, keys: list[str]) -> "pd.api.typing.DataFrameGroupBy":
    """In the order in which the groups first appear."""
    return table.groupby(keys, sort=False, observed=True)


def _with_plain_keys(table: pd.DataFrame) -> pd.DataFrame:
    return _plain(table.reset_index())


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """With text for the detail's categories, and int64 for its narrow integers."""
    texts = dict.fromkeys(table.select_dtypes("category"), str)
    return table.astype(texts | dict.fromkeys(table.select_dtypes("integer"), np.int64))


def with_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """`k` as numbers, but for "auto" and "matched". Files hold it as text."""
    if "k" not in table or table["k"].dtype.kind == "i":
        return table
    codes, labels = pd.factorize(table["k"])
    sizes = [int(label) if str(label).isdigit() else label for label in labels]
    if isinstance(table["k"].dtype, pd.CategoricalDtype):
        return table.assign(k=pd.Categorical.from_codes(codes, pd.Index(sizes)))
    return table.assign(k=pd.Series(pd.Index(sizes).take(codes), table.index))


def sizes_tried(stability: pd.DataFrame) -> dict[str, list[int]]:
    """By dataset, without those that a method chose for itself."""
    by_dataset = _numbered_sizes(stability).groupby(stability["dataset"], sort=False).unique()
    return {name: sorted(int(k) for k in own if pd.notna(k)) for name, own in by_dataset.items()}


def usual_size(sizes: list[int]) -> int | None:
    return min(sizes, key=lambda k: abs(k - USUAL_SIZE), default=None)


def at_usual_size(table: pd.DataFrame, sizes: dict[str, list[int]]) -> pd.DataFrame:
    """The rows at each dataset's usual size, and those of methods that choose their own."""
    k = _numbered_sizes(table)
    wanted = pd.Series({name: usual_size(own) for name, own in sizes.items()}, dtype=float)
    return table[k.isna() | (k == wanted.reindex(table["dataset"]).to_numpy())]


def _numbered_sizes(table: pd.DataFrame) -> pd.Series:
    """`k`, with NaN for "auto" and "matched"."""
    codes, labels = pd.factorize(table["k"])
    sizes = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(float)
    return pd.Series(sizes[codes], table.index)
