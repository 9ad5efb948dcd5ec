"""Starts Hydra, and turns what a user can get wrong into one line."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from gpufs.cli.arguments import for_hydra
from gpufs.cli.help import help_text
from gpufs.errors import InputError, unknown
from gpufs.study.settings import defaults

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf/config.yaml").is_file() else _PACKAGE.parent / "conf"


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or {"-h", "--help"} & set(arguments):
        print(help_text(CONF))
        sys.exit(0 if arguments else 2)
    try:
        sys.argv[1:] = for_hydra(arguments)
        _run_hydra()
    except (InputError, OSError, MemoryError) as error:
        sys.exit(f"Error: {' '.join(str(error).split()) or 'Out of memory.'}")
    except KeyboardInterrupt:
        print(
            "\nStopped. The same command carries on from the work that is saved.", file=sys.stderr
        )
        sys.exit(130)


def _run_hydra() -> None:
    import hydra
    from hydra.core.config_store import ConfigStore
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException
    from yaml import YAMLError

    from gpufs.cli.job import run_job

    ConfigStore.instance().store("settings", defaults())
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors come here, instead of being printed
    try:
        hydra.main(str(CONF), "config", version_base="1.3")(run_job)()
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise _explained(error) from error


def _explained(error: Any) -> InputError:
    message = " ".join(str(error).split())
    if getattr(error, "options", None):
        group, _, name = error.missing_cfg_file.rpartition("/")
        return unknown(group, name, error.options)
    if found := re.match(r"Could not override '([^']+)'", message):
        return unknown("key", found[1], _flat_keys())
    if getattr(error, "override", None):
        return InputError(
            f"Can't read {error.override!r}. Write key=value, a list as 'key=[a,b]' without "
            "spaces, and see --help."
        )
    if found := re.match(r"Ambiguous value for argument '([^=]+)=([^']*)'", message):
        key, values = found.groups()
        return InputError(
            f"{key}={values} has several values. Write '{key}=[{values}]' for a list, or add -m "
            "to sweep them."
        )
    if found := re.match(r"Could not append to config. An item is already at '([^']+)'", message):
        return InputError(f"{found[1]} is a key already. Leave out the + before it.")
    return InputError(message.partition(" Config search path")[0])


def _flat_keys() -> list[str]:
    keys = ["experiment"]
    for key, value in defaults().items():
        keys += [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]
    return keys
