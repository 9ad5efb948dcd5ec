"""Takes out of new samples what their covariates and batch did to the training samples."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpufs.core.covariates import Term
from gpufs.data.new_samples import Schema, as_numbers, spelt_as
from gpufs.signature.cohorts.alignment import aligned
from gpufs.signature.cohorts.profile import Profile
from gpufs.steps.adjustment import Adjustment
from gpufs.study.material import Material

REACH = 0.5  # of its training range: a number farther outside it is in other units, or a code


@dataclass(frozen=True)
class Correction:
    """The training table's adjustment, for the columns that a model looks at.

    Attributes
    ----------
    terms : list of Term
        Named as the columns of new samples are.
    limits : (2, n_covariate_columns)
        The lowest and highest value that is believed.
    columns : (n_columns,) int
        Places among the columns that the steps give.
    adjustment : Adjustment
        Of those columns.
    batch_free : Profile or None
        Of the training samples less the effects of their batches, if they had any.
    """

    terms: list[Term]
    limits: np.ndarray
    columns: np.ndarray
    adjustment: Adjustment
    batch_free: Profile | None

    @classmethod
    def of(
        cls, material: Material, schema: Schema, listed: np.ndarray, unadjusted: Profile | None
    ) -> "Correction | None":
        """`listed` are the signature's columns. It is None if nothing was adjusted for."""
        covariates, adjustment = material.covariates, material.adjustment
        if covariates is None or adjustment is None:
            return None
        batch_free = None
        if covariates.is_batch.any():
            batches = np.where(covariates.is_batch, covariates.values, np.nan)
            X = material.unadjusted - adjustment.shifts(batches)
            numeric = material.learned.outputs.n_levels == 0
            batch_free = Profile.of(X, material.outcome.strata, numeric, listed)
        target = batch_free or unadjusted
        columns = np.union1d(listed, target.columns if target else listed)
        low, high = np.nanmin(covariates.values, axis=0), np.nanmax(covariates.values, axis=0)
        reach = REACH * (high - low)
        return cls(
            terms=[_as_read(term, schema) for term in covariates.terms],
            limits=np.array([low - reach, high + reach]),
            columns=columns,
            adjustment=Adjustment(adjustment.centre, adjustment.effects[:, columns]),
            batch_free=batch_free,
        )

    def applied(self, X: np.ndarray, facts: pd.DataFrame) -> np.ndarray:
        """To samples on the training scale, each by itself. `X` has all the steps' columns.

        Another study may well have a batch of the same name, so the values must bear it out.
        """
        if self.batch_free is not None:
            without = self._less(X, self._shifts(facts, of_batch=True))
            is_nearer = self.batch_free.distances(without) < self.batch_free.distances(X)
            X = np.where(is_nearer[:, None], without, X)
        return self._less(X, self._shifts(facts, of_batch=False))

    def after_aligning(
        self, profile: Profile, X: np.ndarray, facts: pd.DataFrame, evens_depth: bool
    ) -> np.ndarray:
        """To samples on another scale, which are aligned to training samples of like covariates.

        That removes their batch, whatever its name.
        """
        shifts = self._shifts(facts, of_batch=False)
        usual = np.zeros(X.shape[1])
        usual[self.columns] = shifts.mean(axis=0)
        return self._less(aligned(profile.moved(usual), X, evens_depth), shifts)

    def known(self, facts: pd.DataFrame) -> np.ndarray:
        """The samples' covariates without the batch, as `Material.known` has the training ones."""
        return self._encoded(facts)[:, self._by_column([not term.is_batch for term in self.terms])]

    def n_unknown(self, facts: pd.DataFrame) -> dict[str, int]:
        """For each covariate that any sample lacks, how many do. A new batch is no lack."""
        terms = [term for term in self.terms if not term.is_batch]
        is_unknown = np.isnan(self._encoded(facts))
        counts = {term.name: int(is_unknown[:, self._is(term)].any(axis=1).sum()) for term in terms}
        return {name: count for name, count in counts.items() if count}

    def fits(self, n_classes: int, n_columns: int) -> bool:
        """Whether its parts, as read from a file, suit each other and the model."""
        width = sum(term.width for term in self.terms)
        arrays = [self.limits, self.columns, self.adjustment.centre, self.adjustment.effects]
        shapes = [(2, width), (self.columns.size,), (width,), (width, self.columns.size)]
        return (
            width > 0
            and [array.shape for array in arrays] == shapes
            and all(np.isfinite(array).all() for array in arrays)
            and all(
                term.levels is None or len(set(term.levels)) == term.width for term in self.terms
            )
            and self.columns.dtype.kind == "i"
            and bool(np.all((self.columns >= 0) & (self.columns < n_columns)))
            and (self.batch_free is None or self.batch_free.fits(n_classes, n_columns))
        )

    def _shifts(self, facts: pd.DataFrame, *, of_batch: bool) -> np.ndarray:
        is_wanted = self._by_column([term.is_batch == of_batch for term in self.terms])
        return self.adjustment.shifts(np.where(is_wanted, self._encoded(facts), np.nan))

    def _encoded(self, facts: pd.DataFrame) -> np.ndarray:
        """(n_samples, n_covariate_columns), with NaN for what is unknown or not believed."""
        parts = []
        for term in self.terms:
            texts = list(facts.get(term.name, [""] * len(facts)))
            values = as_numbers(texts) if term.levels is None else spelt_as(term.levels, texts)
            parts.append(term.encode(pd.Series(values)))
        encoded, (low, high) = np.hstack(parts), self.limits
        return np.where((encoded >= low) & (encoded <= high), encoded, np.nan)

    def _less(self, X: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        X = X.copy()
        X[:, self.columns] -= shifts
        return X

    def _is(self, wanted: Term) -> np.ndarray:
        return self._by_column([term is wanted for term in self.terms])

    def _by_column(self, of_terms: list[bool]) -> np.ndarray:
        return np.repeat(of_terms, [term.width for term in self.terms])


def _as_read(term: Term, schema: Schema) -> Term:
    levels = None if term.levels is None else [str(level) for level in term.levels]
    name = schema.batch if term.is_batch and schema.batch else term.name
    return replace(term, name=name, levels=levels)
