"""The datasets that a study names, all loaded before any long work starts."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from gpufs.data import Dataset, Unavailable
from gpufs.errors import InputError
from gpufs.loading import load
from gpufs.names import decoded, make_unique
from gpufs.study.material import Material
from gpufs.study.settings import DATA, Settings

_NOT_FOR_READING = ("data", "transform", "validate", "validate_samples", "model")


@dataclass(frozen=True)
class Absence:
    """A dataset that has no results."""

    name: str
    reason: str


@dataclass(frozen=True)
class Sources:
    materials: list[Material]
    left_out: list[Absence]  # the sets that are not at hand


def load_all(settings: Settings) -> Sources:
    """A list within `data` names a set and its stand-ins: the first at hand is used."""
    entries = entries_of(settings.data)
    if not entries:
        raise InputError("No data is given. Add data=FILE, or a built-in set such as data=colon.")
    materials, left_out = [], []
    for entry in entries:
        for source in entries_of(entry):
            try:
                materials.append(Material.of(_load(source, settings), settings.steps))
                break
            except Unavailable as error:
                left_out.append(Absence(str(source), str(error)))
    if not materials:
        raise Unavailable(left_out[0].reason if left_out else "data lists no set.")
    names = make_unique(decoded(material.data.name) for material in materials)
    return Sources(list(map(_named, materials, names)), left_out)


def entries_of(value: Any) -> list[Any]:
    """Only lists and tuples hold several, so that an array given as data is refused whole."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def _named(material: Material, name: str) -> Material:
    if material.data.name == name:
        return material
    return replace(material, data=replace(material.data, name=name))


def _load(source: Any, settings: Settings) -> Dataset:
    options = settings.section(DATA)
    options = {key: value for key, value in options.items() if key not in _NOT_FOR_READING}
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
