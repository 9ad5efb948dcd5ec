"""All the tables that results can hold."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

DETAIL = ("folds", "repeats", "selections", "expression")  # in Parquet alone, and not in a sweep's


@dataclass(frozen=True)
class Tables:
    """Each is None where the run has no such table. The fields' names are those of the files."""

    accuracy: pd.DataFrame = None
    stability: pd.DataFrame = None
    features: pd.DataFrame = None
    single_bags: pd.DataFrame = None
    repeats: pd.DataFrame = None
    folds: pd.DataFrame = None
    selections: pd.DataFrame = None
    signature: pd.DataFrame = None
    answer: pd.DataFrame = None
    predictions: pd.DataFrame = None
    expression: pd.DataFrame = None
    validation: pd.DataFrame = None
    risk_groups: pd.DataFrame = None
    survival_curves: pd.DataFrame = None
    significance: pd.DataFrame = None
    wins_ties_losses: pd.DataFrame = None
    bagged_accuracy: pd.DataFrame = None

    def named(self) -> dict[str, pd.DataFrame]:
        """Those that there are."""
        return _present(self)

    def plus(self, *groups: Any) -> "Tables":
        """With the tables of these dataclasses, whose fields have the same names."""
        return replace(self, **{name: own for g in groups for name, own in _present(g).items()})

    def group(self, kind: type[Any]) -> Any:
        """Some of them, as such a dataclass."""
        return kind(**{key.name: getattr(self, key.name) for key in fields(kind)})

    def map(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Tables":
        return Tables(**{name: change(table) for name, table in self.named().items()})

    def __bool__(self) -> bool:
        return bool(self.named())


def _present(group: Any) -> dict[str, pd.DataFrame]:
    tables = {key.name: getattr(group, key.name) for key in fields(group)}
    return {name: table for name, table in tables.items() if table is not None}
