"""Leaving out all that a private Ray instance does not need.

This reaches into Ray, which is why it is pinned to one minor release.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import DEFAULT, patch

_NEVER_STARTED = ("start_monitor", "start_log_monitor", "start_api_server")
"""The autoscaler, the log relay and the usage reporter, which no option turns off."""

_NO_AGENTS = (
    # The raylet must have two agents, and holds their input open: `cat` lives as long as it does.
    # The shell swallows the options that the raylet adds.
    "--dashboard_agent_command=sh -c cat",
    "--runtime_env_agent_command=sh -c cat",
    # It waits for each port that is 0, and -1 is Ray's word for none.
    "--metrics-agent-port=-1",
    "--metrics_export_port=-1",
    "--dashboard_agent_listen_port=-1",
    "--runtime_env_agent_port=-1",
)
"""The agents serve metrics and runtime environments, and would take two thirds of the start."""


def variables() -> dict[str, str]:
    """The environment of the instance's processes."""
    return {
        # Workers start with the first tasks, and the driver does not wait for them.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
        # Nothing reads these, and the metrics' thread takes a quarter of a second to end.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
        # Each trial sets its own thread count; nothing else may start more.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        # Huge pages halve the kernel's time, which goes on XGBoost's fresh histograms.
        "GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"),
    }


@contextmanager
def without_unused_processes() -> Iterator[None]:
    from ray._private import node, ray_constants, services

    start_process = services.start_ray_process

    def start(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type == ray_constants.PROCESS_TYPE_RAYLET:
            command = [*command, *_NO_AGENTS]  # of a repeated flag, the last counts
        return start_process(command, process_type, **options)

    with (
        patch.multiple(node.Node, **dict.fromkeys(_NEVER_STARTED, DEFAULT)),
        patch.object(services, "start_ray_process", start),
        # It imports the dashboard's libraries, only to choose an option of an agent.
        patch("ray._private.utils.get_dashboard_dependency_error"),
    ):
        yield
