"""A study's tables, cut down to what its report speaks of."""

from functools import cached_property

import pandas as pd

from gpufs.core.outcome import Classes, Outcome
from gpufs.metrics.classification import Accuracy
from gpufs.report import formatting
from gpufs.report.measures import Measure
from gpufs.runs.record import Record
from gpufs.runs.tables import Tables
from gpufs.study.summary import VARIANT, at_usual_size, in_folds, sizes_tried, usual_size

N_TOP = 15
RANKS = {"low": 0.1, "median": 0.5, "high": 0.9}
UNNUMBERED = {"matched": "the matched size", "auto": "the method's own size"}


class Outline:
    """Single figures are quoted at the usual size, and with the fewest bags.

    Neither choice looks at the results. The best of many settings would be optimistic.
    """

    def __init__(self, tables: Tables, record: Record) -> None:
        self.tables, self.record, self.settings = tables, record, record.options
        self.accuracy, self.stability = tables.accuracy, tables.stability
        present = set(self.stability["dataset"])
        self.datasets = {data.name: data for data in record.datasets if data.name in present}
        self.kind = record.datasets[0].outcome_kind
        self.measure, self.second = map(Measure, self.kind.metrics)
        self.selectors = list(self.settings.selectors)
        self.classifiers: list[str] = self.settings.classifiers
        self.bags: list[int] = sorted(self.settings.bags)
        self.protocol = self.settings.fairest_protocol
        self.has_gap = bool(self.classifiers) and len(self.settings.protocols) == 2
        self.has_null = self.settings.permutations > 0
        self.sizes = sizes_tried(self.stability)
        self.has_curves = any(len(sizes) > 1 for sizes in self.sizes.values())

    def title(self, method: str, bags: int = 0) -> str:
        return formatting.titled(self.record, method, bags)

    def baseline(self, dataset: str) -> float:
        """The score without features: for classes, that of always guessing the largest."""
        data = self.datasets[dataset]
        if self.kind is Classes:
            return Accuracy().of_guessing(data.stratum_sizes)
        return data.chance[self.measure.name]

    def beats_guessing(self, dataset: str) -> bool:
        data, accuracy = self.datasets[dataset], self.means[self.measure.name][dataset]
        n_units = data.n_units or data.n_groups or data.n_samples
        if self.kind is not Classes:
            return bool(accuracy > self.baseline(dataset) + data.margin)
        return Accuracy().beats_chance(accuracy, data.stratum_sizes, n_units)

    def quoted(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows at the usual size, and those of methods that choose their own."""
        return at_usual_size(table, self.sizes)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """At the quoted size, one row for each dataset, selector, bags and classifier."""
        keys = [*VARIANT, "classifier"]
        return by_protocol(self.quoted(self.accuracy), self.protocol, keys, self.kind)

    @cached_property
    def variants(self) -> pd.DataFrame:
        """`stability` at the quoted size, beside `scores` averaged over the classifiers."""
        means = self.scores.drop(columns=["classifier", "size"]).groupby(VARIANT).mean()
        return self.quoted(self.stability).join(means, on=VARIANT)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The `variants` with the fewest bags: one row for each dataset and selector."""
        return self.variants[self.variants["bags"] == self.bags[0]]

    @cached_property
    def means(self) -> pd.DataFrame:
        """`summary` averaged over the selectors, by dataset."""
        return self.summary.groupby("dataset", sort=False).mean(numeric_only=True)

    @cached_property
    def top_features(self) -> dict[str, pd.DataFrame]:
        """By dataset, the features most often selected in the folds, pooled over the selectors."""
        chosen = self.tables.selections
        chosen = in_folds(chosen[chosen["bags"] == self.bags[0]])
        return {name: _top(chosen[chosen["dataset"] == name]) for name in self.datasets}

    @property
    def accuracy_label(self) -> str:
        return self.label(self.measure)

    def label(self, measure: Measure) -> str:
        return measure.title + f", {formatting.OPTIMISTIC}" * (self.protocol != "part")

    @property
    def model_noun(self) -> str:
        return "classifier" if self.kind is Classes else "model"

    @cached_property
    def quoted_sizes(self) -> str:
        """Such as "at k = 50 or the method's own size"."""
        sizes = {size for own in self.sizes.values() if (size := usual_size(own))}
        kinds = set(self.stability["k"].unique())
        parts = [f"k = {max(sizes)}"] if sizes else []
        if len(sizes) > 1:
            parts.append("all the features of a narrower set")
        parts += [wording for kind, wording in UNNUMBERED.items() if kind in kinds]
        return f"at {' or '.join(parts)}"

    @property
    def quoted_at(self) -> str:
        bags = "" if self.bags == [0] else f", with {formatting.bagged(self.bags[0])}"
        return self.quoted_sizes + bags


def by_protocol(
    accuracy: pd.DataFrame, protocol: str, keys: list[str], kind: type[Outcome] = Classes
) -> pd.DataFrame:
    """The rows of `protocol`, with the accuracy under ALL and its `gap` over them beside each."""
    own = accuracy.loc[accuracy["protocol"] == protocol]
    own, metric = own[[*keys, "size", *kind.metrics]], kind.metrics[0]
    optimistic = accuracy.loc[accuracy["protocol"] == "all", [*keys, metric]]
    both = own.merge(optimistic.rename(columns={metric: "optimistic"}), "left", on=keys)
    return both.assign(gap=both["optimistic"] - both[metric])


def _top(chosen: pd.DataFrame) -> pd.DataFrame:
    n_lists = (chosen["rank"] == 1).sum()
    ranks = chosen.groupby("index")["rank"]
    table = pd.DataFrame({"frequency": ranks.size() / n_lists, "mean": ranks.mean()})
    table = table.sort_values(["frequency", "mean"], ascending=[False, True]).head(N_TOP)
    kept = chosen[chosen["index"].isin(table.index)].groupby("index")
    spread = {name: kept["rank"].quantile(q) for name, q in RANKS.items()}
    names = kept[["feature", "higher_in"]].first().astype(str)
    return table.assign(**spread).join(names).reset_index()
