"""The selected columns of each resample's training and test rows, gathered on the device."""

import math
from functools import cached_property

import numpy as np

from gpufs.backend import Array
from gpufs.backend.kernels import at, kernel
from gpufs.core.batch import Batch
from gpufs.core.subsets import Subsets


class Split:
    """Whatever describes a column here is learned from the training rows alone.

    `train` is (n_resamples, n_places, most_rows), in the order of `Batch.rows`, and `test` is
    (n_resamples, n_places, n_test). `low`, `scale` (1 / range, or 0) and `has_gaps` are
    (n_resamples, n_places).
    """

    def __init__(self, batch: Batch, test_rows: np.ndarray, subsets: Subsets) -> None:
        table, device = batch.table, batch.device
        self.batch, self.device, self.subsets = batch, device, subsets
        self.n_resamples, self.n_sizes, self.n_places = subsets.inside.shape
        self.n_test = test_rows.shape[1]
        self.n_levels = table.n_levels[subsets.features]  # on the host; 0 for a numeric column
        shape = subsets.features.shape
        self.train = device.empty((*shape, batch.most_rows))
        self.test = device.empty((*shape, self.n_test))
        self.low, self.scale = device.empty(shape), device.empty(shape)
        self.has_gaps = device.empty(shape, "bool")
        device.launch(
            _gather,
            subsets.features.size,
            *(
                table.all_columns().X,
                device.put(subsets.features),
                batch.rows,
                device.put(test_rows, "int64"),
            ),
            *(self.train, self.test, self.low, self.scale, self.has_gaps),
        )

    @cached_property
    def categorical(self) -> Array:
        return self.device.put(self.n_levels > 0)

    def new_evidence(self) -> Array:
        """(n_resamples, n_sizes, n_test, n_classes) zeros."""
        return self.device.zeros(
            (self.n_resamples, self.n_sizes, self.n_test, self.batch.n_classes)
        )


def marked(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true places of a (n_resamples, n_sizes, n_places) mask, as one list.

    Those of resample `b` at size `s` start at `starts[b * n_sizes + s]`.
    """
    flat = np.flatnonzero(mask)
    starts = np.searchsorted(flat, np.arange(0, mask.size + 1, mask.shape[2]))
    return starts, np.append(flat % mask.shape[2], 0)  # a device array may not be empty


def previous(inside: np.ndarray) -> np.ndarray:
    """Each size's predecessor, the empty subset coming before the first."""
    return np.concatenate([np.zeros_like(inside[:, :1]), inside[:, :-1]], axis=1)


@kernel
def _gather(
    task: int, slot: int, X: Array, features: Array, all_rows: Array, test_rows: Array,
    train: Array, test: Array, low: Array, scale: Array, has_gaps: Array,
) -> None:  # fmt: skip
    b, place = task // features.shape[1], task % features.shape[1]
    j, rows, out = at(features[b, place]), all_rows[b], train[b, place]
    least, most, gaps = math.inf, -math.inf, False
    for i in range(len(rows)):
        x = X[at(rows[i]), j]
        out[i] = x
        least, most = x if x < least else least, x if x > most else most
        gaps |= math.isnan(x)
    for t in range(test_rows.shape[1]):
        test[b, place, t] = X[at(test_rows[b, t]), j]
    low[b, place] = least if most >= least else 0.0
    scale[b, place] = 1 / (most - least) if most - least > 1e-300 else 0.0
    has_gaps[b, place] = gaps
