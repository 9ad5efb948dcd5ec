"""`load`: a built-in set or a file, as a Dataset."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpufs.data import formats
from gpufs.data.contents import Annotation, Contents, Grid
from gpufs.data.dataset import Dataset
from gpufs.data.encoding import as_list
from gpufs.data.formats.files import naming, split_part, stem
from gpufs.data.infer.assembly import assemble
from gpufs.data.infer.identifiers import set_ids_aside
from gpufs.data.infer.orientation import orient
from gpufs.data.request import Request
from gpufs.data.sets.embedded import EMBEDDED, clinical_columns, load_embedded
from gpufs.data.sets.fetched import FETCHED, WITHOUT_SOURCE, load_fetched
from gpufs.data.sets.simulated import SYNTHETIC, make_synthetic
from gpufs.errors import InputError, unknown, warn

BUILT_IN = [*EMBEDDED, *FETCHED, *WITHOUT_SOURCE, *SYNTHETIC]

Names = str | int | Sequence[str | int] | None


def load(
    source: str | Path,
    *,
    label: str | None = None,
    target: str | None = None,
    time: str | None = None,
    event: str | None = None,
    event_values: Names = None,
    samples: str | Path | None = None,
    groups: str | None = None,
    batch: str | None = None,
    covariates: Names = None,
    categorical: Names = None,
    drop: Names = None,
    keep: Names = None,
    classes: Names = None,
    orientation: str | None = None,
    decimal: str | None = None,
    transform: Any = None,
    download: bool | None = None,
    seed: int | None = None,
    mean: float | None = None,
    spread: float | None = None,
) -> Dataset:
    """Load a built-in set by name, or a file as it is. None means that an option is not given.

    Parameters
    ----------
    source : str or Path
        The name of a built-in set, or a path. ``book.xlsx#Sheet2`` picks a sheet, a MATLAB or
        NumPy variable, or an AnnData layer.
    label, groups, batch : str
        The column, row or annotation with each sample's class, group and batch. The label
        defaults to the format's own class, or to the one named class or label. Groups and
        batches are looked for among the columns that are no features.
    target : str
        In place of `label`: the one with a number to predict.
    time, event : str
        In place of `label`: those with each sample's time, and whether it ended in the event.
    event_values : names
        The values that mean the event. Needed only where a coding such as 1 and 2 doesn't tell.
    covariates : names
        Columns of the sheet or the table. Features are chosen and tested for what they add to
        these. The default is age and sex, if they predict the label; ``[]`` declines that.
    samples : str or Path
        A sample sheet, which is joined by id, or a CLS file.
    categorical : names, or "all"
        Features to treat as categories although they hold numbers.
    drop : names
        Features or samples to leave out.
    keep : names
        Columns to use as features although they would be set aside.
    classes : names, or "all"
        The classes to keep. The label is then taken as classes, whatever it looks like.
    orientation : "samples_in_rows" or "samples_in_columns"
        Needed only where neither the label nor the sheet tells.
    decimal : "point" or "comma"
        Needed only where the numbers don't tell.
    transform : a step, or a list of them
        Names such as "log2", "log_cpm" and "tmm", or scikit-learn transformers. `X` then holds
        the transformed values. A study learns the steps anew in each training fold. Without this,
        `X` is as in the file, and a study prepares raw counts itself; "none" declines that.
    download : bool
        Allow a built-in set that is not shipped to be fetched. Ignored for other sources.
    seed, mean, spread
        For the synthetic sets (0, 0 and 0.1 by default). Ignored for other sources.

    Raises
    ------
    Unavailable
        For a built-in set that is not on this machine.
    InputError
        For any other fault in the file or the options.
    """
    request = Request(
        label,
        groups,
        batch,
        target=target,
        time=time,
        event=event,
        event_values=as_list(event_values),
        orientation=orientation,
        decimal=decimal,
        categorical=as_list(categorical),
        covariates=None if covariates is None else as_list(covariates),
        drop=as_list(drop),
        keep=as_list(keep),
        classes=as_list(classes),
    )
    request.check_one_outcome()
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"load takes a name or a path, not a {type(source).__name__}. For a table in memory, "
            "use gpufs.Dataset(X, y)."
        )
    transformed = _transformer(transform)
    if source not in BUILT_IN:
        data = _load_file(source, samples, request)
        with naming(split_part(source)[0].name):
            return transformed(data)
    name = str(source)
    _refuse_for_built_in(name, samples=samples, groups=groups, batch=batch)
    _ignore_for_built_in(name, label=label, orientation=orientation, decimal=decimal)
    if name in EMBEDDED:
        data = load_embedded(name)
    elif name in SYNTHETIC:
        data = make_synthetic(name, seed, mean, spread)
    else:
        data = load_fetched(name, download)
    with naming(name):
        clinical = clinical_columns(name)
        named = [request.categorical, request.drop, request.classes, request.covariates]
        if clinical or request.measured or any(named):
            data = _adjusted(data, clinical, request)
        return transformed(data)


def _transformer(transform: Any) -> Callable[[Dataset], Dataset]:
    """The steps are checked before any file is read, and imported only if there are any."""
    if transform is None:
        return lambda data: data
    from gpufs.steps.chain import Chain
    from gpufs.transforming import transformed

    return partial(transformed, steps=Chain.parse(transform))


def _load_file(source: str | Path, samples: str | Path | None, request: Request) -> Dataset:
    if isinstance(source, str) and source.isidentifier() and not os.path.exists(source):
        raise _not_a_set(source)
    path, part = split_part(source)
    sheet = None if samples is None else formats.read_sheet(samples, request.label)
    request = replace(request, part=part)
    with naming(path.name):
        kind, found = formats.read(path, request, sheet)
        if isinstance(found, Grid):
            contents = orient(found, request, sheet)
        else:
            contents = found
            if request.orientation not in (None, contents.orientation):
                raise InputError(
                    f"{kind} files always have {contents.orientation.replace('_', ' ')}. "
                    "Leave out orientation=."
                )
            set_ids_aside(contents, request)
        data = assemble(contents, request, sheet, stem(path))
    way = contents.orientation.replace("_", " ")
    data.notes[0] = f"Read {path.name} as {kind}, with {way}. {data.notes[0]}"
    return data


def _not_a_set(name: str) -> InputError:
    if re.fullmatch(r"(?i)GSE\d+", name):
        return InputError(
            f"gpufs does not fetch from GEO. Download the series matrix of {name}, and give its "
            "path."
        )
    return unknown("data set", name, BUILT_IN)


def _refuse_for_built_in(name: str, **options: object) -> None:
    for key, value in options.items():
        if value is not None:
            raise InputError(f"{key}= is for files, and {name} is a built-in set. Leave it out.")


def _ignore_for_built_in(name: str, **options: object) -> None:
    """These say only how to read a file, which may be in the same study."""
    for key, value in options.items():
        if value not in (None, "class"):
            warn(f"{key}={value} does not apply to the built-in set {name}.")


def _adjusted(data: Dataset, clinical: list[Annotation], request: Request) -> Dataset:
    """A built-in set with some of its classes or features, with covariates, or another outcome."""
    request = replace(request, label=None, curated=True)
    if data.time is None or data.event is None:
        outcome = [Annotation("class", [str(value) for value in data.y])]
    else:
        outcome = [
            Annotation("time", list(map(repr, data.time.tolist()))),
            Annotation("event", [str(int(happened)) for happened in data.event]),
        ]
        if not request.measured:
            request = replace(request, time="time", event="event")
            request.check_one_outcome()
    contents = Contents(
        data.X,
        list(data.feature_names),
        annotations=outcome + clinical,
        nominal=set(np.flatnonzero(data.categorical).tolist()),
        typed=True,
    )
    adjusted = assemble(contents, request, None, data.name)
    adjusted.citation, adjusted.notes = data.citation, data.notes + adjusted.notes[1:]
    if data.relevant is not None:
        adjusted.relevant = np.delete(data.relevant, list(contents.aside))
    return adjusted
