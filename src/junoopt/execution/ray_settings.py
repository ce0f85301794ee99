"""How to start or join Ray without the network traffic that its defaults cause."""

import os
import secrets
import site
import socket
import sys
from pathlib import Path
from typing import Any, NamedTuple

from junoopt import machine
from junoopt.errors import InputError
from junoopt.execution.executor import ExecutorError
from junoopt.execution.worker import FOLDER_VARIABLE, HOME_VARIABLE

OBJECT_STORE_SHARE = 0.3
LEAST_ADDRESS_SPACE = 16 * 10**9
"""Each process maps the whole object store, and reserves 72 MB for each of its threads."""
THREADS_OF_RAY, THREADS_FOR_A_CORE = 200, 30

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` would upload the current folder
}
_LEAN = {
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}


class RaySettings(NamedTuple):
    environment: dict[str, str]
    options: dict[str, Any]
    """For `ray.init`."""
    modules: list[str]
    """What a private instance's workers import beforehand."""

    @property
    def is_private(self) -> bool:
        return self.options["address"] == "local"


def private_instance(cores: int, modules: list[str], folder: Path) -> RaySettings:
    """It listens on loopback alone, and asks for a token that nobody else has."""
    # Without this file in its home, Ray asks cloud-metadata addresses where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        "HOME": str(folder),
        HOME_VARIABLE: os.path.expanduser("~"),  # noqa: PTH111  (pathlib's fails with no home)
        FOLDER_VARIABLE: str(Path.cwd()),
        "PYTHONUSERBASE": site.getuserbase(),  # which would follow HOME
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        # Huge pages halve the kernel's time, which goes on XGBoost's fresh histograms.
        "GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"),
    }
    memory = machine.usable_memory()
    largest_store = 2**31 if sys.platform == "darwin" else 9 * 10**9  # Ray refuses more
    store = min(int(memory * OBJECT_STORE_SHARE), largest_store)
    options = {
        "address": "local",
        "num_cpus": cores,
        "object_store_memory": store,
        "include_dashboard": False,
        "_memory": memory - store,
        "_temp_dir": f"{folder}/r",  # Ray opens this one to all users
    }
    return RaySettings(_QUIET | _LEAN | environment, options, modules)


def existing_cluster(address: str) -> RaySettings:
    """With the user's own token. Ray itself would retry a dead address for minutes."""
    if address != "auto":
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535 or "/" in host:
            raise InputError(f"--ray-address {address}: should be HOST:PORT, or auto.")
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        except OSError as error:
            raise ExecutorError(f"No Ray cluster answers at {address}: {error}.") from None
    return RaySettings(_QUIET, {"address": address}, [])


def check_limits(cores: int) -> None:
    """Under these a private instance would crash or hang, and could take the study with it."""
    if machine.address_space() < LEAST_ADDRESS_SPACE:
        gigabytes = LEAST_ADDRESS_SPACE // 10**9
        raise ExecutorError(f"It needs {gigabytes} GB of address space (ulimit -v).")
    if machine.spare_threads() < (threads := THREADS_OF_RAY + THREADS_FOR_A_CORE * cores):
        raise ExecutorError(f"It needs {threads} processes and threads (ulimit -u).")
