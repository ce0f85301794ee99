"""Leaving out the processes that a private Ray instance does not need, and no option turns off.

This reaches into Ray, which is why it is pinned to one minor release.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import DEFAULT, patch

_NEVER_STARTED = ("start_monitor", "start_log_monitor", "start_api_server")
"""The autoscaler, the log relay and the usage reporter."""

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
