"""The datasets that a study names, all loaded before any long work starts."""

from dataclasses import replace
from os import PathLike
from typing import Any

from gpufs.data import Dataset, Unavailable, load
from gpufs.data.names import make_unique
from gpufs.errors import InputError
from gpufs.study.settings import DATA, Settings


def load_all(settings: Settings) -> tuple[list[Dataset], list[dict[str, str]]]:
    """The sets that are at hand, and the name and reason of each that is not.

    An entry that is itself a list names a set and its stand-ins: the first at hand is used.
    """
    entries = _entries(settings.data)
    if not entries:
        raise InputError("No data is given. Add data=FILE, or a built-in set such as data=colon.")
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
    names = make_unique(data.name for data in datasets)
    return [
        data if data.name == name else replace(data, name=name)
        for data, name in zip(datasets, names, strict=True)
    ], left_out


def _entries(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _load(source: Any, settings: Settings) -> Dataset:
    options = settings.section(DATA)
    del options["data"]
    if isinstance(source, str | PathLike):
        return load(source, seed=settings.seed, **options)  # type: ignore[arg-type]
    if not isinstance(source, Dataset):
        raise InputError(
            f"data can't be a {type(source).__name__}. Give a name, a path, or gpufs.Dataset(X, y)."
        )
    for key in options.keys() - {"download", "mean", "spread"}:
        if options[key] is not None:
            raise InputError(
                f"{key}= applies while a file is read, and {source.name} is loaded already. "
                "Pass it to gpufs.load or gpufs.Dataset instead."
            )
    return source
