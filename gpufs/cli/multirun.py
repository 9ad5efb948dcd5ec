"""A sweep: planned before Hydra launches its jobs, and merged however they end."""

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hydra import compose
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from gpufs.api import finish, refresh
from gpufs.cli.combinations import Combination, combinations
from gpufs.cli.job import keys_of, output_folder, settings_of, show, speak_plainly, where
from gpufs.cli.sharing import Sharing
from gpufs.errors import InputError, one_line
from gpufs.phrases import counted
from gpufs.runs import sweep
from gpufs.runs.record import FINISHED, Job, digest, study_id
from gpufs.runs.run import Inputs, Study
from gpufs.steps import STEPS
from gpufs.study.description import Description
from gpufs.study.settings import DATA, RUN, Settings, keys_in


@dataclass
class Sweep:
    """Travels to every job with the function that runs it."""

    root: Path
    sharing: Sharing
    jobs: dict[str, Job]  # by the digest of all their keys

    @classmethod
    def plan(cls, config: DictConfig) -> "Sweep":
        """Check every job and load its data. A job whose data fails fails alone, unless all do."""
        loaded: dict[str, list[Description]] = {}
        planned = [_plan_job(combination, loaded) for combination in combinations(config)]
        first, jobs = planned[0], [entry.job for entry in planned]
        if first.fault and all(entry.fault for entry in planned):
            raise first.fault
        record = sweep.sweep_record(first.settings.name, list(first.job.values), jobs)
        root = output_folder(first.settings, record.id, "-sweep").absolute()
        sweep.register(root, record)
        for text in dict.fromkeys(data.description for own in loaded.values() for data in own):
            print(text)
        print(f"Sweep of {counted(len(jobs), 'job')} in {root}", flush=True)
        sharing = Sharing.plan(config, len(jobs), first.settings.device)
        return cls(root, sharing, {entry.key: entry.job for entry in planned})

    def run_job(self, config: DictConfig) -> None:
        """Never raises but for Ctrl-C: a failure is noted in the folder, and the others go on."""
        job = self.jobs[digest(keys_of(config))]
        title = f"[{HydraConfig.get().job.num + 1}/{len(self.jobs)}] {job.title}"
        speak_plainly()
        try:
            sweep.note_failure(self.root, job, None)
            study = Study(self.sharing.apply(settings_of(config)))
            if study.record.id != job.id:
                raise InputError("Its data changed after the sweep started.")
            print(f"{title}. {where(study.record)}", flush=True)
            results = finish(study, self.root / job.folder, wait=True)
            if failed := results.record.failed:
                raise InputError(" ".join(f"{own.name}: {own.reason}" for own in failed))
        except Exception as error:
            print(f"{title} failed. {one_line(error)}", file=sys.stderr, flush=True)
            sweep.note_failure(self.root, job, one_line(error))

    def finish(self) -> None:
        results = refresh(self.root)
        show(results, self.root)
        merged = results.record.sweep.jobs if results.record.sweep else []
        done = {job.folder for job in merged if job.state == FINISHED}
        if n_failed := sum(job.folder not in done for job in self.jobs.values()):
            raise InputError(f"{n_failed} of {len(self.jobs)} jobs did not finish.")


class _Planned(NamedTuple):
    key: str  # the digest of all its keys
    job: Job
    settings: Settings
    fault: InputError | None  # why its data did not load


def _plan_job(combination: Combination, loaded: dict[str, list[Description]]) -> _Planned:
    config = compose("config", combination.overrides)
    keys, settings = keys_of(config), settings_of(config)
    with_parameters = {name for name in settings.steps.names if keys.get(name)}
    no_effect = {*keys_in(RUN), "download", "model", *STEPS} - with_parameters
    asked = digest({key: value for key, value in keys.items() if key not in no_effect})
    try:
        identity, fault = _identity(settings, loaded), None
    except InputError as error:
        identity, fault = None, error
    job = sweep.new_job(asked, combination.values, identity, settings.shard, settings.shards)
    return _Planned(digest(keys), job, settings, fault)


def _identity(settings: Settings, loaded: dict[str, list[Description]]) -> str:
    """`loaded` keeps the descriptions of the data, so that jobs that share it load it once."""
    source = digest(
        [settings.section(DATA), settings.steps.parameters(), settings.seed, settings.signature]
    )
    if source not in loaded:
        with warnings.catch_warnings(action="ignore"):  # each job gives its own
            loaded[source] = Inputs.load(settings).descriptions()
    return study_id(settings, loaded[source])
