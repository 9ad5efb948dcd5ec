"""A dataset that has been through steps, and remembers them for studies and models."""

import warnings
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufs.core.outcome import outcome_of
from gpufs.data import Dataset
from gpufs.errors import InputError, warn
from gpufs.phrases import listing
from gpufs.steps.chain import Chain, Columns, LearnedChain
from gpufs.steps.counts.detection import holds_counts, other_columns
from gpufs.steps.counts.normalising import NormaliseCounts
from gpufs.steps.counts.thinning import Thin, common_depth
from gpufs.steps.step import Step


@dataclass(frozen=True)
class History:
    """The steps between a file's values and those that a model is fitted on."""

    per_sample: Chain = field(default_factory=Chain)  # these learn nothing, and are applied once
    in_folds: Chain = field(default_factory=Chain)  # these follow, learned in each training fold
    typical: np.ndarray | None = None  # each feature's mean before any of them
    reason: str = ""  # why transform=auto chose them, if it did

    @property
    def steps(self) -> Chain:
        first, rest = self.per_sample, self.in_folds
        return Chain(first.steps + rest.steps, first.names + rest.names)

    @property
    def note_on_folds(self) -> str:
        note = f"In each training fold, the values are {self.in_folds.described()}."
        return f"{note} {self.reason}".strip()


@dataclass(eq=False, repr=False, kw_only=True)
class Transformed(Dataset):
    """`X` has been through all the steps of `history`, as learned on all the samples.

    If any of them learn, `before` has the values that they start from. A study goes back to those,
    so that no held-out sample shapes its own preprocessing. `transform=auto` adds nothing to
    such a dataset, even if it has no steps.
    """

    history: History = field(default_factory=History)
    before: Dataset | None = None


def transformed(data: Dataset, steps: Chain) -> Dataset:
    """The dataset after these steps, with any that learn having learned from all its samples."""
    data, history = prepared_for_folds(data, steps)
    if not history.steps:
        return _as_transformed(data, history)
    if not history.in_folds:
        return data
    learned, X = learned_on_all_rows(data, history.in_folds)
    result = _with_values(data, X, learned.outputs, history, history.note_on_folds)
    result.before = data
    return result


def prepared_for_folds(data: Dataset, steps: Chain) -> tuple[Dataset, History]:
    """The dataset after the steps that can be applied once for all folds, and all its steps.

    `steps` follow any that it has been through.
    """
    reason = ""
    if steps.has_auto:
        chosen, reason = (Chain(), "") if isinstance(data, Transformed) else _automatic(data)
        steps = chosen + steps.after(1)
    elif steps and not history_of(data)[1].steps:
        _warn_of_depth(data, steps)
    data, history = history_of(data)
    if not steps:
        return data, history
    if repeated := [step for step in steps.steps if step in history.steps.steps]:
        raise InputError(
            f"{data.name} has been {repeated[0].title} already, when it was loaded. "
            "Give transform= in one place."
        )
    reason = reason or history.reason
    typical = _column_means(data.X) if history.typical is None else history.typical
    remaining = (history.steps + steps).after(len(history.per_sample.steps))
    per_sample, in_folds = remaining.split()
    learned, X = learned_on_all_rows(data, per_sample)
    if not per_sample or not np.array_equal(learned.outputs.names, data.feature_names):
        return data, History(history.per_sample, remaining, typical, reason)
    applied = History(History(history.per_sample, per_sample).steps, typical=typical, reason=reason)
    note = f"The values are {per_sample.described()}."
    return _with_values(data, X, learned.outputs, applied, note), replace(
        applied, in_folds=in_folds
    )


def _automatic(data: Dataset) -> tuple[Chain, str]:
    """The steps for a table of raw counts, with the reason for them. Any other table needs none."""
    X = data.X[:, ~data.categorical] if data.categorical.any() else data.X
    if not holds_counts(X):
        return Chain(), ""
    strata = outcome_of(data).strata  # they choose the steps, which then read no label
    others = other_columns(X, strata)
    spared = tuple(others.tolist())
    steps: list[Step] = [NormaliseCounts(spared=spared)]
    reasons = ["transform=auto found raw counts, which transform=none leaves as they are."]
    is_count = np.isin(np.arange(X.shape[1]), others, invert=True)
    depths = np.sum(X, axis=1, where=(X > 0) & is_count)
    blockings = [blocks for blocks in (data.groups, data.batch) if blocks is not None]
    if depth := common_depth(depths, strata, blockings):
        steps.insert(0, Thin(depth, spared=spared))
        reasons.append("They are thinned because the classes differ in depth.")
    if spared:
        names = data.feature_names[~data.categorical][others]
        reasons.append(f"Not counts, and left as they are: {listing(names)}.")
    return Chain.parse(steps), " ".join(reasons)


def _warn_of_depth(data: Dataset, steps: Chain) -> None:
    """The user's steps stand, even where `auto` would have thinned the counts first."""
    if any(isinstance(step, Thin) for step in steps.steps):
        return
    for step in _automatic(data)[0].steps:
        if isinstance(step, Thin):
            warn(
                f"Sequencing depth goes with the outcome in {data.name}. Scaling does not hide "
                "that in the low counts, so noise may pass for signal. Leave transform out, or "
                f"make thin its first step, with thin.depth={step.depth}."
            )


def history_of(data: Dataset) -> tuple[Dataset, History]:
    """The dataset as it is before any step that learns, and all its steps."""
    if not isinstance(data, Transformed):
        return data, History()
    if data.before is None:
        return data, data.history
    if not _is_unedited(data, data.before):
        raise InputError(
            f"{data.name} was edited after steps that must be learned in each fold. Load it "
            "without transform=, edit it, and give transform= to the study."
        )
    about_samples = ["y", "target", "time", "event", "groups", "batch", "covariates"]
    about_samples += ["sample_names", "name"]
    with warnings.catch_warnings(action="ignore"):  # they were given when it was loaded
        before = replace(data.before, **{name: getattr(data, name) for name in about_samples})
    return before, data.history


def _is_unedited(data: Transformed, before: Dataset) -> bool:
    _, X = learned_on_all_rows(before, data.history.in_folds)
    return np.array_equal(X, data.X, equal_nan=True)


def columns_of(data: Dataset) -> Columns:
    n_levels = np.zeros(data.X.shape[1], np.int64)
    n_levels[data.categorical] = 1 + np.nanmax(data.X[:, data.categorical], axis=0, initial=0)
    return Columns(data.feature_names, n_levels)


def learned_on_all_rows(data: Dataset, steps: Chain) -> tuple[LearnedChain, np.ndarray]:
    """The steps, and what they make of the table."""
    columns = columns_of(data)
    if not steps:
        return LearnedChain(steps, (), columns, columns), data.X
    every_row = np.ones(len(data.X), np.int32)
    return steps.learn(data.X, columns, outcome_of(data), every_row, data.sample_names)


def _column_means(X: np.ndarray) -> np.ndarray:
    present = ~np.isnan(X)
    return np.sum(X, axis=0, where=present) / present.sum(axis=0).clip(min=1)


def _with_values(
    data: Dataset, X: np.ndarray, columns: Columns, history: History, note: str
) -> Transformed:
    """The dataset with other columns. Those that it had keep their symbols and levels."""
    sources = pd.Index(data.feature_names).get_indexer(columns.names)
    kept = sources >= 0
    categorical = columns.n_levels > 0
    changes: dict[str, Any] = {
        "X": X,
        "feature_names": columns.names,
        "categorical": categorical,
        "levels": {int(j): data.levels[sources[j]] for j in np.flatnonzero(categorical)},
        "symbols": None if data.symbols is None else np.where(kept, data.symbols[sources], ""),
        "relevant": None if data.relevant is None else kept & data.relevant[sources],
        "notes": [*data.notes, note],
    }
    return _as_transformed(data, history, **changes)


def _as_transformed(data: Dataset, history: History, **changes: Any) -> Transformed:
    same = {key.name: getattr(data, key.name) for key in fields(Dataset)}
    with warnings.catch_warnings(action="ignore"):  # they were given when it was loaded
        return Transformed(**same | changes, history=history)
