"""The cores, memory, threads and GPUs that this process may really use."""

import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
THREAD_POOLS = 8
"""About so many libraries each start a thread for every core."""


def usable_cores() -> int:
    """The least of the affinity mask, the cgroup quota, Slurm's allocation and `ulimit -u`."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits: list[float] = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    limits += _slurm("SLURM_CPUS_PER_TASK") or _slurm("SLURM_CPUS_ON_NODE")
    limits.append(_ulimit(resource.RLIMIT_NPROC) / THREAD_POOLS)
    for quota, period in _cgroup_limits("", "cpu.max"):
        limits.append(quota / period)
    for quota, period in _cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
        limits.append(quota / period)
    return max(1, int(min(limits)))


def usable_memory() -> int:
    """In bytes: the least of the machine's, the ulimits', the cgroup's and Slurm's."""
    limits = [psutil.virtual_memory().total, address_space()]
    limits += [size for (size,) in _cgroup_limits("", "memory.max")]
    limits += [size for (size,) in _cgroup_limits("memory", "memory.limit_in_bytes")]
    limits += [size * 2**20 for size in _slurm("SLURM_MEM_PER_NODE")]
    limits += [size * 2**20 * usable_cores() for size in _slurm("SLURM_MEM_PER_CPU")]
    return min(limits)


def address_space() -> int:
    """In bytes: what `ulimit -v` and `ulimit -d` allow a process to map."""
    return min(mappable_bytes(), _ulimit(resource.RLIMIT_DATA))


def mappable_bytes() -> int:
    """Only `ulimit -v` counts the files that a process maps."""
    return _ulimit(resource.RLIMIT_AS)


def spare_threads() -> int:
    """How many more processes and threads `ulimit -u` and the cgroup allow."""
    limits = [_ulimit(resource.RLIMIT_NPROC)]
    if limits[0] < sys.maxsize:  # it counts all of the user's
        users = (it.info for it in psutil.process_iter(["uids", "num_threads"]))
        own = (it for it in users if it["uids"] and it["uids"].real == os.getuid())
        limits[0] -= sum(it["num_threads"] or 1 for it in own)
    for controller in ("", "pids"):
        for most, used in _cgroup_limits(controller, "pids.max", "pids.current"):
            limits.append(most - used)
    return min(limits)


@cache
def has_gpu() -> bool:
    """Whether NVIDIA's driver lists one, and this process may see it."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout.startswith(b"GPU")


def _ulimit(which: int) -> int:
    soft, _ = resource.getrlimit(which)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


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
