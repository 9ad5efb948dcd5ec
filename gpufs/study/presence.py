"""Where some of a study's features were measured, over all the samples."""

import numpy as np

from gpufs.backend import get_device
from gpufs.core.batch import Batch
from gpufs.core.outcome import Classes
from gpufs.core.resamples import Resamples
from gpufs.selection.lists.evidence import evidence
from gpufs.study.material import FoldTables, Material


def stand_ins(material: Material, features: np.ndarray) -> np.ndarray:
    """What each one's gaps stand for in a list, or NaN where they say nothing."""
    if not isinstance(material.outcome, Classes) or not np.isnan(material.X).any():
        return np.full(len(features), np.nan)
    table = FoldTables(material, get_device("cpu", threads=1)).whole.table
    every_row = Resamples.of(np.ones((1, table.n_samples)), material.outcome)
    [found] = evidence(Batch(table, every_row)).stand_ins
    columns = material.columns_of(features)
    return np.where(columns >= 0, found[columns], np.nan)


def n_measured(material: Material, features: np.ndarray) -> np.ndarray:
    """The samples that have a value for each, before any step fills one in."""
    if material.has_own_features:
        values = material.data.X[:, features]
    else:
        values = material.X[:, material.columns_of(features)]
    return np.count_nonzero(~np.isnan(values), axis=0)
