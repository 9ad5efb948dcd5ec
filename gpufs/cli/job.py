"""One study from one composed configuration, with what the terminal shows of it."""

import io
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from tqdm import tqdm

from gpufs.backend import kernels
from gpufs.cli.arguments import task_overrides
from gpufs.cli.progress import ProgressBar
from gpufs.errors import GpufsWarning, InputError
from gpufs.study.settings import Settings, check_unsharded

if TYPE_CHECKING:
    from gpufs.runs.record import Record


def run_alone(config: DictConfig) -> None:
    if config.model is not None:
        _apply_model(config)
        return
    settings = settings_of(config)
    check_unsharded(settings)

    from gpufs.api import finish, finished_already
    from gpufs.runs.folder import check_free
    from gpufs.runs.run import Study

    study = Study(settings)
    path = output_folder(settings, study.record.id)
    check_free(path, study.record)
    for data in study.record.datasets:
        print(data.description)
    for absent in study.record.left_out:
        print(f"Left out: {absent.reason}")
    finished = finished_already(study, path)
    print("This study is finished already." if finished else where(study.record), flush=True)
    with ProgressBar(study.cost, hidden=finished) as bar:
        results = finish(study, path, bar.advance)
    show(results, path)
    if failed := ", ".join(failure.name for failure in results.record.failed):
        raise InputError(f"No results for {failed}. The others are saved.")


def _apply_model(config: DictConfig) -> None:
    from gpufs.cli.predicting import apply_model

    given = [line.partition("=")[0].lstrip("+~") for line in task_overrides(HydraConfig.get())]
    apply_model(keys_of(config), given)


def show(results: Any, path: Path) -> None:
    print(f"\n{results}\n\nReport: {path / 'report.html'}")


def output_folder(settings: Settings, identity: str, kind: str = "") -> Path:
    name = re.sub(r"[^\w.-]+", "_", settings.name)[:60]
    return Path(settings.output or f"results/{name}{kind}-{identity[:8]}").expanduser()


def keys_of(config: DictConfig) -> dict[str, Any]:
    keys: Any = OmegaConf.to_container(config, resolve=True)
    return keys


def settings_of(config: DictConfig) -> Settings:
    keys = keys_of(config)
    if "experiment" in keys:  # where Hydra puts the keys of a file without that line
        raise InputError("The experiment's file needs `# @package _global_` as its first line.")
    return Settings.parse({key: _instantiated(value) for key, value in keys.items()})


def _instantiated(value: Any) -> Any:
    if isinstance(value, list):
        return [_instantiated(entry) for entry in value]
    if not (isinstance(value, dict) and "_target_" in value):
        return value
    try:
        return instantiate(value, _convert_="all")
    except InstantiationException as error:
        raise InputError(f"Can't make {value['_target_']}: {error.__cause__ or error}") from error


def where(record: "Record") -> str:
    unasked = record.options.device == "auto" and record.device == "cpu"
    line = f"Running on: {record.hardware}" + (" (no usable GPU found)." if unasked else ".")
    return f"{line} {record.device_note}".rstrip()


def speak_plainly() -> None:
    """Show each warning as one line, and say so if there is compiling to wait for.

    What the terminal's encoding lacks is escaped, as Python does already on standard error.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = _show_warning
    kernels.on_first_compile[:] = [
        lambda: tqdm.write("Compiling, which later runs will not have to do.", file=sys.stderr)
    ]


def _show_warning(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
    source = "Warning" if issubclass(category, GpufsWarning) else category.__name__
    tqdm.write(f"{source}: {message}", file=sys.stderr)
