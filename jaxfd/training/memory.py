"""How much memory this process may still take. In a container or a Slurm job, that is not the machine's."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

GROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For each version of control groups: where they are, and the files of the limit and of the use.
_VERSIONS = {
    "": ("", "memory.max", "memory.current"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
}


def host_bytes_free() -> int:
    return max(min([psutil.virtual_memory().available, *_left_in_groups(), *_left_in_job()]), 0)


def _left_in_groups() -> Iterator[int]:
    """A limit may be set on the process's own group, or on any above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, kind, name = line.split(":", 2)
        if kind not in _VERSIONS:
            continue
        root, limit, used = _VERSIONS[kind]
        for group in (GROUPS / root / str(part).lstrip("/") for part in (Path(name), *Path(name).parents)):
            try:
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                cached = int(
                    counts.get("total_inactive_file", counts.get("inactive_file", 0))
                )  # and so given up at need
                yield int((group / limit).read_text()) - int((group / used).read_text()) + cached
            except OSError, ValueError:  # no such group is mounted here, or its limit is "max"
                continue


def _left_in_job() -> Iterator[int]:
    """Slurm may hold a job to its memory without a control group."""
    for_node, for_cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := for_node or for_cpu * cpus:
        yield megabytes * 2**20 - psutil.Process().memory_info().rss
