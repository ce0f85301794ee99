"""Starting or joining Ray, without the network traffic that its defaults cause."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from junoopt.errors import InputError, StudyError
from junoopt.execution import guard, lean
from junoopt.execution.signals import uninterrupted
from junoopt.machine import usable_memory

OBJECT_STORE_SHARE = 0.3
LARGEST_OBJECT_STORE = 9 * 10**9
LONGEST_TEMP_FOLDER = 20
"""Socket paths stop at 107 bytes; Ray adds about 64, and our folder's name the rest."""

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` would upload the current folder
}
_OPTIONS: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# Ray reads the token once in a process, so each of our instances in it has the same one.
_TOKEN = secrets.token_hex(32)


@contextmanager
def local_ray(cores: int) -> Iterator[None]:
    """A private instance that listens on loopback alone and asks for a token."""
    temp = tempfile.gettempdir()
    temp = temp if len(os.fsencode(temp)) <= LONGEST_TEMP_FOLDER else "/tmp"
    private = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
    }
    with ExitStack() as stack:
        folder = tempfile.mkdtemp(prefix="junoopt-", dir=temp)
        watcher = subprocess.Popen(
            [sys.executable, "-P", guard.__file__, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,  # out of Ctrl-C's reach
        )
        stack.enter_context(_environment(_QUIET | private))
        import ray
        from ray._private import ray_constants

        # The variables come too late if the caller has imported Ray already.
        ray_constants.ENABLE_RAY_CLUSTER = False
        ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        # Without this file in its home, Ray asks cloud-metadata addresses where it runs.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        caches = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        memory = usable_memory()
        store = min(int(memory * OBJECT_STORE_SHARE), LARGEST_OBJECT_STORE)
        stack.callback(_stop, watcher)
        # SPT_NOENV keeps Ray from overwriting the mark when it renames a process.
        marked = {guard.MARK: folder, "SPT_NOENV": "1"}
        with (
            _environment({"HOME": folder, "XDG_CACHE_HOME": caches} | marked | lean.variables()),
            uninterrupted(),
            lean.without_unused_processes(),
        ):
            ray.init(
                address="local",
                num_cpus=cores,
                object_store_memory=store,
                include_dashboard=False,
                _memory=memory - store,
                _temp_dir=f"{folder}/r",  # Ray opens this one to all users
                **_OPTIONS,
            )
        yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """An existing cluster, with the user's own token."""
    if address != "auto":
        _check_answers(address)
    with _environment(_QUIET):
        import ray

        try:
            with uninterrupted():
                ray.init(address=address, **_OPTIONS)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().splitlines()[0]
            raise StudyError(f"Cannot join the Ray cluster at {address}: {cause}") from None
        try:
            yield
        finally:
            with uninterrupted():
                ray.shutdown()


def _check_answers(address: str) -> None:
    """Ray itself retries a dead address for minutes."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdigit() or int(port) > 65535 or "/" in host:
        raise InputError(f"--ray-address {address}: should be HOST:PORT, or auto.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise StudyError(f"No Ray cluster answers at {address}: {error}.") from None


def _stop(watcher: subprocess.Popen[bytes]) -> None:
    """End our instance at once; its own shutdown waits a second for processes with no state."""
    import ray

    head = ray._private.worker._global_node
    ray._private.worker._global_node = None  # so that this only disconnects
    with uninterrupted():
        ray.shutdown()
        watcher.communicate(b"\n")
        if head is not None:
            head.kill_all_processes(check_alive=False, wait=True)


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
