"""What every selector does, given the method and the bags that it stands for."""

from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gpufs.backend import Array, device_of
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes
from gpufs.core.resamples import Resamples
from gpufs.core.table import Table
from gpufs.errors import InputError, warn
from gpufs.selection.ensemble import bagging
from gpufs.selection.ensemble.bagging import Ensemble
from gpufs.selection.ensemble.tally import Tally
from gpufs.selection.method import Method
from gpufs.selectors.inputs import Kinds, as_resamples, as_table, on_host, outcome_of, paired

Reading = Callable[[Tally, np.ndarray | None], Any]


def _on_its_device(method: Callable[..., Any]) -> Callable[..., Any]:
    """`X` may be on another GPU than the current one."""

    @wraps(method)
    def run(self: Any, X: Any, *args: Any) -> Any:
        with device_of(X).active():
            return method(self, X, *args)

    return run


def _taker(ensemble: Ensemble) -> tuple[Kinds, str]:
    """The kinds of outcome that it takes, and what sets that limit."""
    if ensemble.matched:
        return (Classes,), 'k="matched"'
    return ensemble.method.outcomes, ensemble.method.title


def _plain_scores(table: Table, method: Method, resamples: Resamples) -> list[Array]:
    def run(block: slice) -> Array:
        return method.scores(Batch(table, resamples[block]))

    return list(table.device.in_blocks(run, len(resamples), method.bytes_per_resample(table)))


class Selector(SelectorMixin, BaseEstimator):
    """Attributes after `fit`, all in NumPy:

    scores_ : (n_features,) higher is better
    ranking_ : (n_features,) 1 is best; the selected features come first
    support_ : (n_features,) bool
    n_zero_scored_ : how many selected features scored zero, and were chosen by the tie rule
    classes_ : only if `y` holds classes
    n_features_in_, feature_names_in_
    """

    @abstractmethod
    def _ensemble(self, n_features: int) -> Ensemble:
        """Checks the parameters too."""

    @abstractmethod
    def _categorical(self) -> Any: ...

    def _bags(self, resamples: Resamples, groups: np.ndarray | None) -> np.ndarray:
        """(n_bags, n_resamples, n_samples) counts."""
        return np.empty((0, *resamples.counts.shape), np.int32)

    def fit(self, X: Any, y: Any) -> Self:
        """`X` may be NumPy, CuPy, pandas or SciPy sparse, with NaN for missing cells.

        `y` is classes, or where the method takes them, numbers or the fields event and time.
        """
        return self._fit(X, y, None)

    @_on_its_device
    def _fit(self, X: Any, y: Any, groups: np.ndarray | None) -> Self:
        table = as_table(X, self._categorical())
        y = paired(X, y, table.n_samples)
        ensemble = self._ensemble(table.n_features)
        outcome = outcome_of(y, *_taker(ensemble))
        validate_data(self, X, skip_check_array=True)
        whole = Resamples.of(np.ones((1, table.n_samples)), outcome)

        def read(tally: Tally, sizes: np.ndarray | None) -> Any:
            found = self._mask(tally, sizes), tally.standing(sizes), tally.order(sizes)
            return [table.device.get(array)[0].copy() for array in (*found, tally.scores)]

        if isinstance(outcome, Classes):
            self.classes_ = np.unique(y)
        elif hasattr(self, "classes_"):
            del self.classes_
        [(self.support_, self.scores_, order, sums)] = self._read(
            table, ensemble, whole, read, groups
        )
        self.ranking_ = np.empty(table.n_features, np.int64)
        self.ranking_[order] = np.arange(1, table.n_features + 1)
        self._conclude(ensemble, sums)
        return self

    def _mask(self, tally: Tally, sizes: np.ndarray | None) -> Array:
        return tally.mask(sizes)

    def _conclude(self, ensemble: Ensemble, score_sums: np.ndarray) -> None:
        self.n_zero_scored_ = int(np.sum(self.support_ & (score_sums == 0)))
        if 0 < self.n_zero_scored_ == self.support_.sum():
            warn(
                f"{type(self).__name__} scored every selected feature zero, so its choice follows "
                "the tie rule alone."
            )

    def score_resamples(self, X: Any, y: Any, counts: Any) -> Array:
        """(n_resamples, n_features) scores; row `b` is `scores_` on `X.repeat(counts[b], axis=0)`.

        `y` is (n_samples,), or (n_resamples, n_samples) for labels that differ by resample.
        The result is on the device of `X`. The selector itself is not fitted.
        """
        return self._on_resamples(X, y, counts, None)

    def select_resamples(self, X: Any, y: Any, counts: Any) -> Array:
        """(n_resamples, n_features) booleans: `get_support()` on each resample, as above."""
        return self._on_resamples(X, y, counts, self._mask)

    @_on_its_device
    def _on_resamples(self, X: Any, y: Any, counts: Any, read: Reading | None) -> Array:
        """Without `read`, the scores."""
        table = as_table(X, self._categorical())
        ensemble = self._ensemble(table.n_features)
        resamples = as_resamples(X, y, counts, table.n_samples, *_taker(ensemble))
        if read or ensemble.bags:
            blocks = self._read(table, ensemble, resamples, read or Tally.standing, None)
        else:
            blocks = _plain_scores(table, ensemble.method, resamples)
        return blocks[0] if len(blocks) == 1 else table.device.xp.concat(blocks, axis=0)

    def _read(
        self,
        table: Table,
        ensemble: Ensemble,
        resamples: Resamples,
        read: Reading,
        groups: np.ndarray | None,
    ) -> list[Any]:
        ensembles = [ensemble]

        def run(block: slice) -> Any:
            bags = self._bags(resamples[block], groups)
            [(_, tally, sizes)] = bagging.tallies(table, resamples[block], bags, ensembles)
            return read(tally, sizes)

        item_bytes = bagging.bytes_per_resample(table, ensembles)
        return list(table.device.in_blocks(run, len(resamples), item_bytes))

    def transform(self, X: Any) -> Any:
        """The selected columns, in the table's order, and on its device."""
        if on_host(X):
            return super().transform(X)
        support, device = self.get_support(), device_of(X)
        if X.ndim != 2 or X.shape[1] != len(support):
            raise InputError(f"X has shape {X.shape}, but was fitted with {len(support)} features.")
        with device.active():
            return device.xp.take(X, device.put(np.flatnonzero(support)), axis=1)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
