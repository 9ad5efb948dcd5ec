"""A sweep: planned before Hydra launches its jobs, and merged however they end."""

import sys
import warnings
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from gpufs.api import finish, refresh
from gpufs.cli.job import keys_of, output_folder, settings_of, show, speak_plainly, where
from gpufs.cli.sharing import Sharing
from gpufs.errors import InputError, one_line
from gpufs.study import sweep
from gpufs.study.record import describe, digest, study_id
from gpufs.study.run import Study
from gpufs.study.settings import DATA, RUN, Settings, keys_in
from gpufs.study.sources import load_all


@dataclass
class Sweep:
    """Travels to every job with the function that runs it."""

    root: Path
    sharing: Sharing
    jobs: dict[str, sweep.Job] = field(default_factory=dict)  # by the digest of all their keys

    @classmethod
    def plan(cls, config: DictConfig) -> "Sweep":
        """Check every job and load its data. A job whose data fails fails alone, unless all do."""
        speak_plainly()
        loaded: dict[str, Any] = {}
        jobs, listed, faults, first = {}, [], [], None
        keys, combinations = _expand(config)
        for overrides, values in combinations:
            own = compose("config", overrides)
            given = keys_of(own)
            aside = {*keys_in(RUN), "download"}
            asked = digest({key: value for key, value in given.items() if key not in aside})
            settings = settings_of(own)
            first = first or settings
            job: sweep.Job = {"asked": asked, "values": values, "id": None}
            job |= {"shard": settings.shard, "shards": settings.shards}
            try:
                job["id"] = _identity(settings, loaded)
            except InputError as error:
                faults.append(error)
            job["folder"] = f"job-{(job['id'] or asked)[:8]}"
            if job["shards"] > 1:
                job["folder"] += f"-shard-{job['shard']}-of-{job['shards']}"
            jobs[digest(given)] = job
            listed.append(job)
        if first is None or len(faults) == len(listed):
            raise faults[0]
        record = sweep.sweep_record(first.name, keys, listed)
        root = output_folder(first, record["id"], "-sweep").absolute()
        sweep.register(root, record)
        for text in dict.fromkeys(d["description"] for own in loaded.values() for d in own):
            print(text)
        print(f"Sweep of {len(listed)} job{'s' * (len(listed) > 1)} in {root}", flush=True)
        return cls(root, Sharing.plan(config, len(listed), first.device), jobs)

    def run_job(self, config: DictConfig) -> None:
        """Never raises but for Ctrl-C: a failure is noted in the folder, and the others go on."""
        job = self.jobs[digest(keys_of(config))]
        title = f"[{HydraConfig.get().job.num + 1}/{len(self.jobs)}] {sweep.job_title(job)}"
        speak_plainly()
        try:
            sweep.note_failure(self.root, job, None)
            study = Study(self.sharing.apply(settings_of(config)))
            if study.record["id"] != job["id"]:
                raise InputError("Its data changed after the sweep started.")
            print(f"{title}. {where(study.record)}", flush=True)
            results = finish(study, self.root / job["folder"], wait=True)
            if failed := results.run["failed"]:
                raise InputError(" ".join(f"{f['name']}: {f['reason']}" for f in failed))
        except Exception as error:
            print(f"{title} failed. {one_line(error)}", file=sys.stderr, flush=True)
            sweep.note_failure(self.root, job, one_line(error))

    def finish(self) -> None:
        results = refresh(self.root)
        show(results, self.root)
        done = {
            job["folder"] for job in results.run["sweep"]["jobs"] if job["state"] == sweep.FINISHED
        }
        if n_failed := sum(job["folder"] not in done for job in self.jobs.values()):
            raise InputError(f"{n_failed} of {len(self.jobs)} jobs did not finish.")


def _identity(settings: Settings, loaded: dict[str, Any]) -> str:
    source = digest([settings.section(DATA), settings.seed, settings.signature])
    if source not in loaded:
        with warnings.catch_warnings(action="ignore"):  # each job gives its own
            sources = load_all(settings)
        loaded[source] = [describe(data, sources.cohort) for data in sources.datasets]
    return study_id(settings, loaded[source])


def _expand(config: DictConfig) -> tuple[list[str], list[tuple[list[str], dict[str, Any]]]]:
    """The swept keys but `shard`, and each job's overrides with its values of those keys."""
    parser, sweeper = OverridesParser.create(), config.hydra.sweeper
    if "BasicSweeper" not in sweeper["_target_"]:
        raise InputError("Only Hydra's basic sweeper is supported. Leave out hydra/sweeper.")
    given = [f"{key}={value}" for key, value in (sweeper.params or {}).items()]
    options: dict[str, list[str]] = {}
    swept: dict[str, str] = {}
    for override in parser.parse_overrides([*given, *config.hydra.overrides.task]):
        key, line = override.get_key_element(), override.input_line or ""
        options[key] = [line]
        swept.pop(key, None)
        if override.is_sweep_override():
            if not override.is_discrete_sweep():
                raise InputError(f"Can't sweep {line}. List the values, as in {key}=a,b.")
            options[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
            swept[key] = override.key_or_group
    swept.pop("shard", None)
    jobs = []
    for lines in product(*options.values()):
        own = dict(zip(options, lines, strict=True))
        values = {
            name: _plain(parser.parse_override(own[key]).value()) for key, name in swept.items()
        }
        jobs.append((list(lines), values))
    return list(swept.values()), jobs


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return f"[{','.join(str(_plain(entry)) for entry in value)}]"
    return (
        value if isinstance(value, bool | int | float) else "null" if value is None else str(value)
    )
