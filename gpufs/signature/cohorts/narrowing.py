"""A training table cut down to the features that a cohort has too."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from gpufs.data import Dataset
from gpufs.data.matching import MADE_UP
from gpufs.steps.chain import Chain
from gpufs.steps.counts.count_step import CountStep
from gpufs.study.material import Material
from gpufs.transforming import Transformed, history_of


def narrowed(
    material: Material, given: Dataset, steps: Chain, kept: np.ndarray, note: str
) -> Material:
    """`material` was made of `given` by `steps`, and `kept` is a mask of its features.

    The steps start anew from the kept features. So a library size is the total of the same features
    in both tables.
    """
    data, history = history_of(given)
    places = np.flatnonzero(kept).tolist()
    unnamed = filter(MADE_UP.fullmatch, data.feature_names[~kept])  # they keep their positions
    changes: dict[str, Any] = {
        "X": data.X[:, kept],
        "feature_names": data.feature_names[kept],
        "symbols": None if data.symbols is None else np.asarray(data.symbols)[kept],
        "categorical": data.categorical[kept],
        "levels": {new: data.levels[old] for new, old in enumerate(places) if old in data.levels},
        "relevant": None if data.relevant is None else data.relevant[kept],
        "notes": [*data.notes, note],
        "reading": replace(data.reading, drop=[*data.reading.drop, *unnamed]),
    }
    if isinstance(data, Transformed) and data.history.typical is not None:
        changes["history"] = replace(data.history, typical=data.history.typical[kept])
    with warnings.catch_warnings(action="ignore"):  # they were given for the whole table
        narrow = replace(data, **changes)
        if not isinstance(given, Transformed):
            anew = Material.of(narrow, steps)
            if anew.history.steps or not material.history.steps:
                return anew
        # Too few features may be left to show which steps the whole table was found to need.
        same = material.history.steps.after(len(history.per_sample.steps))
        return Material.of(narrow, _among(same, kept[~data.categorical]))


def _among(steps: Chain, kept: np.ndarray) -> Chain:
    """The steps for counts name numeric columns by place, and `kept` is a mask of those."""
    places = np.cumsum(kept) - 1
    moved = [
        replace(step, spared=tuple(int(places[old]) for old in step.spared if kept[old]))
        if isinstance(step, CountStep)
        else step
        for step in steps.steps
    ]
    return replace(steps, steps=tuple(moved))
