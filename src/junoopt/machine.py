"""The cores and memory that this process may really use."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """The least of the affinity mask, the cgroup quota and the Slurm allocation."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits: list[float] = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    limits += _slurm("SLURM_CPUS_PER_TASK") or _slurm("SLURM_CPUS_ON_NODE")
    for quota, period in _cgroup_limits("", "cpu.max"):
        limits.append(quota / period)
    for quota, period in _cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
        limits.append(quota / period)
    return max(1, int(min(limits)))


def usable_memory() -> int:
    """In bytes: the least of the machine's, the cgroup's and the Slurm allocation's."""
    limits = [psutil.virtual_memory().total]
    limits += [size for (size,) in _cgroup_limits("", "memory.max")]
    limits += [size for (size,) in _cgroup_limits("memory", "memory.limit_in_bytes")]
    limits += [size * 2**20 for size in _slurm("SLURM_MEM_PER_NODE")]
    limits += [size * 2**20 * usable_cores() for size in _slurm("SLURM_MEM_PER_CPU")]
    return min(limits)


def _slurm(variable: str) -> list[int]:
    value = os.environ.get(variable, "")
    return [int(value)] if value.isdigit() and int(value) else []


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each one above it that sets a limit."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            files = [CGROUPS / controllers / folder / name for name in names]
            words = [word for file in files if file.exists() for word in file.read_text().split()]
            if words and all(word.isdigit() for word in words):
                yield [int(word) for word in words]
