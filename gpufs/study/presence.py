"""Where some of a study's features were measured, over all the samples."""

import numpy as np

from gpufs.selection.lists.evidence import stand_ins_of
from gpufs.study.material import Material


def stand_ins(material: Material, features: np.ndarray) -> np.ndarray:
    """What each one's gaps stand for in a list, or NaN where they say nothing."""
    columns = material.columns_of(features)
    found = stand_ins_of(material.X, material.learned.outputs.n_levels > 0, material.outcome)
    return np.where(columns >= 0, found[columns], np.nan)


def n_measured(material: Material, features: np.ndarray) -> np.ndarray:
    """The samples that have a value for each, before any step fills one in."""
    if material.has_own_features:
        values = material.data.X[:, features]
    else:
        values = material.X[:, material.columns_of(features)]
    return np.count_nonzero(~np.isnan(values), axis=0)
