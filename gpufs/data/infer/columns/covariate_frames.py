"""Covariates in their one form: float64 for numbers, str for categories, and NaN for unknown."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from gpufs.data.checks import check_finite
from gpufs.data.contents import Annotation
from gpufs.data.formats.frames import cell_text
from gpufs.data.infer.columns.hints import Hint
from gpufs.data.infer.columns.sample_column import MANY_LEVELS, SampleColumn
from gpufs.data.spelling import fold, tidy
from gpufs.errors import InputError
from gpufs.names import make_unique
from gpufs.phrases import listing, shown


def covariate_frame(columns: list[SampleColumn], categories: Collection[str] = ()) -> pd.DataFrame:
    """`categories` names the columns whose numbers are only codes."""
    folded = set(map(fold, categories))
    values = {}
    for column in columns:
        if not column.levels:
            raise InputError(f"The covariate {shown(column.name)} has no value. Leave it out.")
        if column.numbers is not None and fold(column.name) not in folded:
            values[column.name] = pd.Series(column.numbers)
        elif len(column.levels) == column.known.sum() > 2:
            raise InputError(
                f"The covariate {shown(column.name)} is text that differs in every sample "
                f"({listing(column.levels, 3)}). Give numbers or categories, or leave it out."
            )
        else:
            values[column.name] = pd.Series(column.texts(), dtype=object)
    return pd.DataFrame(values)


def given_covariates(given: Any, sample_names: np.ndarray) -> pd.DataFrame | None:
    """From a DataFrame, a Series, a dict or an array, with a row for each sample in order.

    Numbers that are given as text or as a pandas category are categories, unless they are
    many different ages.
    """
    try:
        frame = pd.DataFrame(given)
    except (ValueError, TypeError) as error:
        raise InputError(
            "covariates must be a table with a row for each sample, or names of columns."
        ) from error
    if not frame.shape[1]:
        return None
    if len(frame) != len(sample_names):
        raise InputError(
            f"There are {len(frame)} rows of covariates for {len(sample_names)} samples. "
            "Give one for each."
        )
    names = make_unique(
        name if isinstance(name, str) else f"covariate_{j}" for j, name in enumerate(frame, 1)
    )
    columns, categories = [], []
    for name, (_, values) in zip(names, frame.items(), strict=True):
        if values.dtype.kind == "f":
            check_finite(values.to_numpy(float, na_value=np.nan)[:, None], sample_names, [name])
        cells = [None if pd.isna(cell) else cell for cell in values.tolist()]
        texts = ["" if cell is None else tidy(cell_text(cell)) for cell in cells]
        columns.append(SampleColumn.of(Annotation(name, texts)))
        is_declared = isinstance(values.dtype, pd.CategoricalDtype)
        is_text = all(isinstance(cell, str) for cell in cells if cell is not None)
        are_ages = columns[-1].hint is Hint.AGE and len(columns[-1].levels) > MANY_LEVELS
        if (is_declared or is_text) and not are_ages:
            categories.append(name)
    return covariate_frame(columns, categories)
