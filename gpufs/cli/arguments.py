"""Quotes text-valued keys, so that Hydra takes paths and names as they are written."""

import os
import re
from dataclasses import fields

from gpufs.errors import InputError
from gpufs.study.settings import Settings

TEXT_KEYS = {key.name for key in fields(Settings) if key.metadata.get("text")}
LIST_KEYS = {"data", "categorical", "drop", "classes"}
SWEEP_FLAGS = ("-m", "--multirun")
HYDRA_FLAGS = ("--cfg", "-c", "--resolve", "--config-dir", "-cd", "--info", "-i", "--hydra-help")

_QUOTED = r"""'[^']*'|"[^"]*\""""
_TOKEN = re.compile(rf"\s*({_QUOTED})\s*(?=[,\]]|$)|([^,\[\]]+)")


def for_hydra(arguments: list[str]) -> list[str]:
    sweep = any(flag in arguments for flag in SWEEP_FLAGS)
    rest = [_override(argument, sweep) for argument in arguments if argument not in SWEEP_FLAGS]
    given = dict(argument.partition("=")[::2] for argument in rest)
    if not any(key.lstrip("+") == "experiment" for key in given):
        rest.insert(0, "+experiment=signature")
    if given.get("shards", "1") != "1":
        sweep = True
        if "shard" not in given and given["shards"].isdecimal():
            place = next(i for i, argument in enumerate(rest) if argument.startswith("shards="))
            rest.insert(place, f"shard=range({max(1, int(given['shards']))})")
    return ["-m", *rest] if sweep else rest  # Hydra refuses the flag between overrides


def _override(argument: str, sweep: bool) -> str:
    key, equals, value = argument.partition("=")
    if key.startswith("-") and key not in HYDRA_FLAGS:
        raise InputError(f"Unknown flag {key}. Settings are written key=value; see --help.")
    if key == "experiment":
        return f"+{argument}"
    name = key.lstrip("+")
    if not equals or name not in TEXT_KEYS or value == "null" or re.fullmatch(_QUOTED, value):
        return argument
    several = sweep and name not in ("output", "decimal")
    several |= name in LIST_KEYS and value.startswith("[") and value.endswith("]")
    if not several or os.path.exists(os.path.expanduser(value)):
        return f"{key}={_quoted(value)}"
    return f"{key}={_TOKEN.sub(lambda found: found[1] or _item(found[2].strip()), value)}"


def _item(text: str) -> str:
    return text if text in ("", "null") else _quoted(text)


def _quoted(text: str) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # or it would be read as an interpolation
    return QuotedString(literal, Quote.single).with_quotes()
