"""The datasets that a study names, all loaded before any long work starts."""

from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

from gpufs.data import Dataset, Unavailable
from gpufs.data.cohort import Cohort, load_cohort
from gpufs.errors import InputError
from gpufs.loading import load
from gpufs.names import make_unique
from gpufs.study.settings import DATA, Settings


class Sources(NamedTuple):
    datasets: list[Dataset]
    left_out: list[dict[str, str]]  # the name and reason of each set that is not at hand
    cohort: Cohort | None  # to validate a signature on


def load_all(settings: Settings) -> Sources:
    """A list within `data` names a set and its stand-ins: the first at hand is used."""
    entries = _entries(settings.data)
    if not entries:
        raise InputError("No data is given. Add data=FILE, or a built-in set such as data=colon.")
    if settings.signature and len(entries) > 1:
        raise InputError(
            "A signature is of one set. Sweep several with -m data=a,b, or compare selectors on "
            "them with +experiment=compare."
        )
    datasets, left_out = _at_hand(entries, settings)
    names = make_unique(data.name for data in datasets)
    datasets = [
        data if data.name == name else replace(data, name=name)
        for data, name in zip(datasets, names, strict=True)
    ]
    if settings.validate is None:
        return Sources(datasets, left_out, None)
    cohort = load_cohort(settings.validate, datasets[0], settings.validate_samples)
    return Sources(datasets, left_out, cohort)


def _at_hand(entries: list[Any], settings: Settings) -> tuple[list[Dataset], list[dict[str, str]]]:
    datasets, left_out = [], []
    for entry in entries:
        for source in _entries(entry):
            try:
                datasets.append(_load(source, settings))
                break
            except Unavailable as error:
                left_out.append({"name": str(source), "reason": str(error)})
    if not datasets:
        raise Unavailable(left_out[0]["reason"] if left_out else "data lists no set.")
    return datasets, left_out


def _entries(value: Any) -> list[Any]:
    """Only lists and tuples hold several, so that an array given as data is refused whole."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def _load(source: Any, settings: Settings) -> Dataset:
    options = settings.section(DATA)
    del options["data"], options["validate"], options["validate_samples"]
    if isinstance(source, str | PathLike):
        return load(source, seed=settings.seed, **options)  # type: ignore[arg-type]
    if not isinstance(source, Dataset):
        raise InputError(
            f"data can't be a {type(source).__name__}. Give a name, a path, or gpufs.Dataset(X, y)."
        )
    for key, value in options.items():
        if value is not None and key not in ("download", "mean", "spread"):
            raise InputError(
                f"{key}= applies while a file is read, and {source.name} is loaded already. "
                "Pass it to gpufs.load or gpufs.Dataset instead."
            )
    return source
