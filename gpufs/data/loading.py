"""`load`: a built-in set or a file, as a Dataset."""

from pathlib import Path
from typing import Any

import pandas as pd

from gpufs.data.dataset import Dataset
from gpufs.data.embedded import EMBEDDED, load_embedded
from gpufs.data.fetched import FETCHED, WITHOUT_SOURCE, unavailable
from gpufs.data.synthetic import SYNTHETIC, make_synthetic
from gpufs.errors import InputError, unknown


def load(
    source: str | Path,
    *,
    label: str | None = None,
    samples: str | Path | None = None,
    groups: str | None = None,
    batch: str | None = None,
    categorical: Any = None,
    drop: Any = None,
    classes: Any = None,
    orientation: str | None = None,
    decimal: str | None = None,
    transform: str | None = None,
    download: bool | None = None,
    seed: int | None = None,
    mean: float | None = None,
    spread: float | None = None,
) -> Dataset:
    """Load a built-in set by name, or a CSV file with one row for each sample."""
    if source in EMBEDDED:
        return load_embedded(str(source))
    if source in SYNTHETIC:
        return make_synthetic(str(source), seed, mean, spread)
    if source in FETCHED or source in WITHOUT_SOURCE:
        raise unavailable(str(source))
    later = {"batch": batch, "drop": drop, "classes": classes, "orientation": orientation}
    for key, value in (later | {"decimal": decimal, "transform": transform}).items():
        if value is not None:
            raise NotImplementedError(key)
    path = Path(source).expanduser()
    if not path.is_file():
        if path.suffix:
            raise InputError(f"There is no file {str(path)!r}. Check the path.")
        raise unknown("data set", source, [*EMBEDDED, *SYNTHETIC])
    frame = pd.read_csv(path)
    if samples is not None:
        sheet = pd.read_csv(samples, index_col=0)
        frame = frame.join(sheet[[c for c in (label or "class", groups) if c]], frame.columns[0])
    label = label or "class"
    for column in (label, groups):
        if column is not None and column not in frame:
            raise unknown("column", column, frame.columns)
    y = frame.pop(label).to_numpy()
    by_group = None if groups is None else frame.pop(groups).to_numpy()
    return Dataset(frame, y, groups=by_group, categorical=categorical, name=path.name.split(".")[0])
