"""Puts the arguments as Hydra needs them: flags last, and paths and names quoted."""

import os
import re
import shlex
from dataclasses import fields
from itertools import pairwise
from typing import Any

from gpufs.errors import InputError
from gpufs.names import decoded
from gpufs.parameters import check_whole
from gpufs.study.settings import LIMITS, Settings

TEXT_KEYS = {key.name for key in fields(Settings) if key.metadata.get("text")}
LIST_KEYS = {"data", "covariates", "categorical", "drop", "keep", "classes", "event_values"}
PATH_KEYS = {"data", "samples", "validate", "validate_samples", "model", "output", "name"}
SWEEP_FLAGS = ("-m", "--multirun")
HYDRA_FLAGS = ("--cfg", "-c", "--resolve", "--config-dir", "-cd", "--info", "-i", "--hydra-help")

_QUOTED = r"""'[^']*'|"[^"]*\""""
_TOKEN = re.compile(rf"\s*(?:{_QUOTED})\s*(?=[,\]]|$)|[^,\[\]]+")


def for_hydra(arguments: list[str]) -> list[str]:
    flags, overrides = _flags_apart([word for word in arguments if word not in SWEEP_FLAGS])
    _refuse_bare_words(overrides)
    sweep = any(flag in arguments for flag in SWEEP_FLAGS)
    rest = [_override(argument, sweep) for argument in overrides]
    given = dict(argument.partition("=")[::2] for argument in rest)
    if not any(key.lstrip("+") == "experiment" for key in given):
        rest.insert(0, "+experiment=signature")
    if given.get("shards", "1") != "1":
        sweep = True
        if "shard" not in given and given["shards"].isdecimal():
            place = next(i for i, argument in enumerate(rest) if argument.startswith("shards="))
            n_shards = check_whole("shards", int(given["shards"]), *LIMITS["shards"])
            rest.insert(place, f"shard=range({n_shards})")
    return [*(["-m"] if sweep else []), *rest, *flags]  # Hydra refuses a flag between overrides


def task_overrides(hydra_config: Any) -> list[str]:
    """As Hydra got them. Reading them one by one would undo the escaping of `${`."""
    from omegaconf import OmegaConf

    lines: Any = OmegaConf.to_container(hydra_config.overrides.task, resolve=False)
    return lines


def as_typed(text: str) -> str:
    """Undoes `_literal`."""
    return re.sub(r"(\\*)\1\\\$\{", r"\1${", text)


def _flags_apart(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The flags with their values, and the overrides."""
    flags, overrides = [], []
    for before, word in pairwise(["", *arguments]):
        key = word.partition("=")[0]
        if key.startswith("-") and key not in HYDRA_FLAGS:
            raise InputError(f"Unknown flag {key}. Settings are written key=value; see --help.")
        if key in HYDRA_FLAGS or (before in HYDRA_FLAGS and "=" not in word):
            flags.append(word)
        else:
            overrides.append(word)
    return flags, overrides


def _refuse_bare_words(overrides: list[str]) -> None:
    """The two usual slips: a file without its key, and a value that the shell cut at a space."""
    for before, word in pairwise(["", *overrides]):
        if "=" in word or word.startswith("~"):
            continue
        if os.path.isfile(word):
            key = "samples" if any(other.startswith("data=") for other in overrides) else "data"
            meant = shlex.quote(f"{key}={word}")
            raise InputError(f"Can't read {word!r}. A file needs its key, as in {meant}.")
        if "=" in before and before.partition("=")[0] in TEXT_KEYS:
            meant = shlex.quote(f"{before} {word}")
            raise InputError(f"Can't read {word!r}. Quote a value that has spaces, as in {meant}.")


def _override(argument: str, sweep: bool) -> str:
    key, equals, value = argument.partition("=")
    if key == "experiment":
        return f"+{argument}"
    name = key.lstrip("+")
    if not equals or name not in TEXT_KEYS or value == "null":
        return argument
    if name not in PATH_KEYS:
        value = decoded(value)
    if re.fullmatch(_QUOTED, value):
        return f"{key}={_literal(value)}"
    several = sweep and name not in ("output", "decimal")
    several |= name in LIST_KEYS and value.startswith("[") and value.endswith("]")
    if not several or os.path.exists(os.path.expanduser(value)):
        return f"{key}={_quoted(value)}"
    return f"{key}={_TOKEN.sub(lambda found: _item(found[0].strip()), value)}"


def _item(text: str) -> str:
    if re.fullmatch(_QUOTED, text):
        return _literal(text)
    return text if text in ("", "null") else _quoted(text)


def _quoted(text: str) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(_literal(text), Quote.single).with_quotes()


def _literal(text: str) -> str:
    """With `${` escaped, or it would start an interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
