"""How the jobs of a sweep that run side by side on one machine share its cores, memory and GPUs."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from omegaconf import DictConfig

from gpufs.backend.cpu import default_threads
from gpufs.backend.cuda.driver import visible_gpus
from gpufs.backend.memory import free_memory
from gpufs.study.settings import Settings

_held: list[FileLock] = []


@dataclass(frozen=True)
class Sharing:
    """With none of it set, a job has what it finds, as it does alone or under Slurm."""

    threads: int | None = None
    memory: int | None = None
    gpus: tuple[str, ...] = ()
    locks: Path = Path()

    @classmethod
    def plan(cls, config: DictConfig, n_jobs: int, device: str) -> "Sharing":
        launcher, cores = config.hydra.launcher, default_threads()
        if launcher["_target_"].endswith("JoblibLauncher"):
            from joblib import effective_n_jobs

            n_jobs = min(n_jobs, effective_n_jobs(launcher.n_jobs))
        elif not launcher["_target_"].endswith("LocalLauncher"):
            return cls()
        gpus = () if device == "cpu" else visible_gpus()
        locks = Path(config.hydra.sweep.dir).absolute()
        return cls(max(1, cores // n_jobs), free_memory() // n_jobs, gpus, locks)

    def apply(self, settings: Settings) -> Settings:
        """Call this before the process first uses a GPU."""
        if self.gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = self.gpus[_seat(self.locks) % len(self.gpus)]
        if self.threads:
            from threadpoolctl import threadpool_limits

            threadpool_limits(settings.threads or self.threads)
        return replace(
            settings,
            threads=settings.threads or self.threads,
            memory=settings.memory or self.memory,
        )


@cache
def _seat(locks: Path) -> int:
    """The lowest number that no other living worker holds. It is kept for the process's life."""
    seat = 0
    while True:
        lock = FileLock(locks / f"seat-{seat}", timeout=0)
        with suppress(Timeout):
            lock.acquire()
            _held.append(lock)
            return seat
        seat += 1
