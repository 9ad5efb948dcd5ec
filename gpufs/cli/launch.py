"""Hands the arguments to Hydra, which calls back for a study or for each job of a sweep."""

import os
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from gpufs.cli.job import run_alone, speak_plainly
from gpufs.errors import InputError, one_line, unknown
from gpufs.extras import install_hint
from gpufs.study.settings import SIGNATURE, defaults

SCRATCH = Path(".gpufs")  # for Hydra's and the launchers' own files, which cluster nodes must see

_sweeps: list[Any] = []  # the one under way


class _Abort(BaseException):
    """Carries an error past Hydra, which would add lines to it or, in a callback, ignore it."""


class PlanSweep(Callback):
    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        from gpufs.cli.multirun import Sweep

        try:
            _sweeps.append(Sweep.plan(config))
        except Exception as error:
            raise _Abort from error


def launch(conf: Path) -> None:
    speak_plainly()
    _check_working_folder()
    sweeps, scratch = _sweeps, SCRATCH / uuid.uuid4().hex[:12]

    def task(config: DictConfig) -> None:  # launchers pickle it, and with it `sweeps`
        if sweeps:
            sweeps[0].run_job(config)
            return
        try:
            run_alone(config)
        except Exception as error:
            raise _Abort from error

    ConfigStore.instance().store("settings", defaults())
    ConfigStore.instance().store("signature_settings", SIGNATURE, package="_global_")
    os.environ |= {"HYDRA_FULL_ERROR": "1", "GPUFS_SCRATCH": str(scratch)}
    try:
        _call(hydra.main(str(conf), "config", version_base="1.3")(task))
    except Exception as error:
        if not sweeps:
            raise
        with suppress(InputError):
            sweeps[0].finish()
        raise InputError(
            f"The launcher stopped, and any logs are in {scratch}. {one_line(error)[:400]}"
        ) from error
    if sweeps:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            SCRATCH.rmdir()
        sweeps[0].finish()


def _check_working_folder() -> None:
    """Hydra keeps its path in the configuration, unescaped."""
    try:
        OmegaConf.create([os.getcwd()])
    except OmegaConfBaseException:
        raise InputError(
            f"Hydra can't start in {os.getcwd()!r}, because of the ${{ in that path. Run the "
            "command from another folder."
        ) from None


def _call(main: Any) -> None:
    try:
        main()
    except _Abort as abort:
        failure: Any = abort.__cause__
    except Exception as error:
        failure = error
    else:
        return
    if isinstance(failure, HydraException | OmegaConfBaseException | YAMLError):
        raise _explained(failure) from failure
    raise failure


def _explained(error: Any) -> InputError:
    message = " ".join(str(error).split())
    group, _, name = (getattr(error, "missing_cfg_file", None) or "").rpartition("/")
    if name in ("submitit_slurm", "submitit_local"):  # the Slurm presets build on the first
        return InputError(f"That launcher needs {install_hint('slurm')}.")
    if getattr(error, "options", None):
        return unknown(group, name, error.options)
    if found := re.match(r"Could not override '(?!hydra)([^']+)'", message):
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
