"""The jobs that Hydra's sweeper will make of a command, known before it launches any."""

from itertools import islice, product
from math import prod
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from gpufs.cli.arguments import as_typed, task_overrides
from gpufs.errors import InputError
from gpufs.names import decoded
from gpufs.study.settings import MOST_JOBS


class Combination(NamedTuple):
    overrides: list[str]
    values: dict[str, Any]  # of the swept keys but `shard`


def combinations(config: DictConfig) -> list[Combination]:
    parser, sweeper = OverridesParser.create(), config.hydra.sweeper
    if "BasicSweeper" not in sweeper["_target_"]:
        raise InputError("Only Hydra's basic sweeper is supported. Leave out hydra/sweeper.")
    given = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
    options: dict[str, list[str]] = {}
    swept: dict[str, str] = {}
    for override in parser.parse_overrides([*given, *task_overrides(config.hydra)]):
        key, line = override.get_key_element(), override.input_line or ""
        options[key] = [line]
        swept.pop(key, None)  # a later override takes the place of an earlier one
        if override.is_sweep_override():
            if not override.is_discrete_sweep():
                raise InputError(f"Can't sweep {line}. List the values, as in {key}=a,b.")
            listed = islice(override.sweep_string_iterator(), MOST_JOBS + 1)
            options[key] = [f"{key}={value}" for value in listed]
            swept[key] = override.key_or_group
            if not options[key]:
                raise InputError(f"{line} has no values. Give at least one.")
    if prod(map(len, options.values())) > MOST_JOBS:
        raise InputError(
            f"A sweep can have at most {MOST_JOBS:,} jobs. Give fewer values of {', '.join(swept)}."
        )
    swept.pop("shard", None)
    found = []
    for lines in product(*options.values()):
        own = dict(zip(options, lines, strict=True))
        values = {
            name: _plain(parser.parse_override(own[key]).value()) for key, name in swept.items()
        }
        found.append(Combination(list(lines), values))
    return found


def _plain(value: Any) -> Any:
    """A number or a truth value as it is, and anything else as the command line spells it."""
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, list):
        return f"[{','.join(str(_plain(entry)) for entry in value)}]"
    return "null" if value is None else decoded(as_typed(str(value)))
