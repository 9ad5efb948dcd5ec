"""Facts about the samples that features must add to: the user's covariates, and the batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufs.core.outcome import Outcome
from gpufs.core.spans import basis_of
from gpufs.data import Dataset

STRATUM_SIZE = 8  # samples, at the least, where strata are cut from a score
MOST_STRATA = 10


@dataclass(frozen=True)
class Term:
    """One covariate. A number takes one column, and a category one for each of its levels."""

    name: str
    levels: list[str] | None = None
    is_batch: bool = False

    @classmethod
    def of(cls, name: str, values: pd.Series, is_batch: bool = False) -> "Term":
        if pd.api.types.is_float_dtype(values):
            return cls(name)
        return cls(name, list(values.dropna().unique()), is_batch)

    @property
    def width(self) -> int:
        return 1 if self.levels is None else len(self.levels)

    def encode(self, values: pd.Series) -> np.ndarray:
        """(n_samples, width), with NaN where the value is unknown or is no level."""
        if self.levels is None:
            return values.to_numpy(float)[:, None]
        codes = pd.Index(self.levels).get_indexer(values)[:, None]
        return np.where(codes >= 0, codes == np.arange(self.width), np.nan)


@dataclass(frozen=True)
class Covariates:
    terms: Sequence[Term]
    values: np.ndarray  # (n_samples, the terms' columns), with NaN for unknown

    @classmethod
    def of(cls, data: Dataset) -> "Covariates | None":
        """Those that vary, or None if none does."""
        given = {} if data.covariates is None else data.covariates
        columns = [(str(name), values, False) for name, values in given.items()]
        if data.batch is not None:
            columns.append(("batch", pd.Series(data.batch).map(str).astype(object), True))
        varying = [column for column in columns if column[1].nunique() > 1]
        if not varying:
            return None
        terms = [Term.of(*column) for column in varying]
        encoded = [term.encode(column[1]) for term, column in zip(terms, varying, strict=True)]
        return cls(terms, np.hstack(encoded))

    @property
    def is_batch(self) -> np.ndarray:
        """A mask of the batch's columns."""
        return np.repeat([term.is_batch for term in self.terms], [t.width for t in self.terms])

    @property
    def batch_alone(self) -> "Covariates | None":
        terms = [term for term in self.terms if term.is_batch]
        return Covariates(terms, self.values[:, self.is_batch]) if terms else None

    def strata(self, outcome: Outcome) -> np.ndarray:
        """A number for each sample. Shuffles within these keep the covariates' tie to the outcome.

        No stratum spans two batches.
        """
        batches = _numbered(self.values[:, self.is_batch])
        others = _strata_by_propensity(self.values[:, ~self.is_batch], outcome)
        return _numbered(np.column_stack([batches, others]))


def _strata_by_propensity(values: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Each combination of values, if they are few. Else equal slices of how they lean.

    The lean is the combination of the covariates that goes most closely with the outcome.
    """
    combinations = _numbered(values)
    n_strata = int(np.clip(len(values) // STRATUM_SIZE, 2, MOST_STRATA))
    if combinations.max() < n_strata:
        return combinations
    weights = np.ones(len(values))
    bases = [basis_of(columns, weights) for columns in (values, outcome.design)]
    lean = bases[0] @ np.linalg.svd(bases[0].T @ bases[1], full_matrices=False)[0][:, 0]
    lean = np.round(lean * np.sign(lean[np.argmax(np.abs(lean))]), 9)  # so that equal rows tie
    middles = pd.Series(lean).rank().to_numpy() - 0.5
    return (middles * n_strata / len(values)).astype(int)


def _numbered(rows: np.ndarray) -> np.ndarray:
    """Equal rows share a number, from 0. Unknown values are equal."""
    if not rows.shape[1]:
        return np.zeros(len(rows), int)
    return np.unique(np.nan_to_num(rows, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
