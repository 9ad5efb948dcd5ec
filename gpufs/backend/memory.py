"""The host memory that this process may still take, within its container's or its job's limit."""

import os
from collections.abc import Iterator
from pathlib import Path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def free_memory() -> int:
    import psutil

    used = psutil.Process().memory_info().rss
    limits = (*_cgroup_limits(), *_slurm_limits())
    return max(0, min([psutil.virtual_memory().available, *(limit - used for limit in limits)]))


def _cgroup_limits() -> Iterator[int]:
    """Of this process's group and of all above it, in both versions of the interface."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.is_file() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(group[1:])
        for level in (own, *own.parents):
            path = CGROUPS / controllers / level / name
            if os.access(path, os.R_OK) and (text := path.read_text().strip()).isdigit():
                yield int(text)


def _slurm_limits() -> Iterator[int]:
    def number(name: str) -> int:
        text = os.environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdigit() else 0

    for megabytes in (number("MEM_PER_NODE"), number("MEM_PER_CPU") * number("CPUS_ON_NODE")):
        if megabytes:
            yield megabytes * 2**20
