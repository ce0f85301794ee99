"""Ray's driver as a process of its own, which answers the study's calls through a pipe.

Connecting to Ray changes a process for good: it caches a token, takes over signals, and aborts on
some faults. Apart, none of that reaches the caller, Ctrl-C does not reach Ray, and the study goes
on while Ray starts. All that the process starts ends when its pipe closes, however the study ends.
"""

import logging
import os
import pickle
import selectors
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

import psutil

from junoopt.execution.executor import ExecutorError
from junoopt.execution.ray_settings import RaySettings
from junoopt.startup import tune_process

START_SECONDS = 120
LOOPBACK = ("127.0.0.1", "::ffff:127.0.0.1", "::1")
LONGEST_TEMP_FOLDER = 20
"""Socket paths stop at 107 bytes; Ray adds about 64, and our folder's name the rest."""


class RayProcess:
    """Has the methods of a RayConnection, once `is_ready` has returned True."""

    def __init__(self, settings_in: Callable[[Path], RaySettings]) -> None:
        """`settings_in` is given a private folder, which lasts as long as the process."""
        temp = tempfile.gettempdir()
        temp = temp if len(os.fsencode(temp)) <= LONGEST_TEMP_FOLDER else "/tmp"
        self._folder = Path(tempfile.mkdtemp(prefix="junoopt-", dir=temp))
        settings = settings_in(self._folder)
        # It must find the modules that the caller finds, as must a private instance's workers.
        path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._folder],
                env=os.environ | path | settings.environment,
                # Workers import from here first, where users' scripts could hide libraries.
                cwd=self._folder if settings.is_private else None,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._deadline = time.monotonic() + START_SECONDS
        _send(self._requests, settings)

    def is_ready(self, wait: bool) -> bool:
        """Raises an ExecutorError if Ray did not start. Ask no more once it is ready."""
        seconds = max(self._deadline - time.monotonic(), 0)
        with selectors.DefaultSelector() as selector:
            selector.register(self._replies, selectors.EVENT_READ)
            has_answered = bool(selector.select(seconds if wait else 0))
        if has_answered:
            self._receive()
        elif wait or not seconds:
            raise ExecutorError(f"It was not ready after {START_SECONDS} s.")
        return has_answered

    def close(self) -> None:
        self._replies.close()
        with suppress(BrokenPipeError):
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        _end_session(self._process.pid, self._folder)  # in case it was killed, or hangs
        self._process.wait()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        _send(self._requests, (method, arguments))
        return self._receive()

    def _receive(self) -> Any:
        try:
            value, error = pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError):
            lines = (self._folder / "log").read_text(errors="replace").strip().splitlines()
            raise ExecutorError(" ".join(["Ray has stopped.", *lines[-1:]])) from None
        if error:
            raise ExecutorError(error)
        return value


def _send(pipe: IO[bytes], message: Any) -> None:
    with suppress(BrokenPipeError):  # the reader at this end will find the other gone
        pickle.dump(message, pipe, protocol=5)
        pipe.flush()


def _session_members(session: int) -> list[psutil.Process]:
    """Ray's workers have process groups of their own, but all stay in the session."""
    members = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            is_member = os.getsid(pid) == session and pid != os.getpid()
            if is_member and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def _end_session(session: int, folder: Path) -> None:
    """At once: Ray's own shutdown takes a second over processes that hold nothing of value."""
    while members := _session_members(session):  # one may have started another meanwhile
        for member in members:
            with suppress(psutil.Error):
                member.kill()
        time.sleep(0.005)
    shutil.rmtree(folder, ignore_errors=True)


def _connect(settings: RaySettings) -> Any:
    import ray

    from junoopt.execution.ray_connection import RayConnection

    ray.init(logging_level=logging.ERROR, log_to_driver=False, **settings.options)
    connection = RayConnection(settings.is_private)
    if not settings.is_private:
        connection.refuse_other_versions()
        return connection
    connection.warm_workers(settings.options["num_cpus"], settings.modules)
    _refuse_open_ports()
    return connection


def _refuse_open_ports() -> None:
    """Staying on loopback rests on variables that a later Ray might ignore."""
    for member in [psutil.Process(), *_session_members(os.getpid())]:
        with suppress(psutil.Error):
            for socket in member.net_connections():
                if socket.status == psutil.CONN_LISTEN and socket.laddr.ip not in LOOPBACK:
                    raise ExecutorError(f"This Ray would listen on {socket.laddr.ip}.")


def _serve(folder: Path) -> None:
    tune_process()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Ray prints
    requests: SimpleQueue[Any] = SimpleQueue()

    def read_requests() -> None:
        """In a thread, to notice the study's end while Ray starts or waits."""
        try:
            with os.fdopen(os.dup(0), "rb") as pipe:
                while True:
                    requests.put(pickle.load(pipe))
        finally:
            _end_session(os.getpid(), folder)
            with suppress(ChildProcessError):  # a container may have no init that collects them
                while True:
                    os.wait()
            os._exit(0)

    threading.Thread(target=read_requests).start()
    try:
        connection = _connect(requests.get())
        _send(replies, (None, None))
        while True:
            method, arguments = requests.get()
            _send(replies, (getattr(connection, method)(*arguments), None))
            del arguments  # which may be a whole dataset
    except BaseException as error:  # Ray turns SIGTERM into SystemExit
        cause = (str(error).strip() or repr(error)).partition("\n")[0]
        _send(replies, (None, cause if isinstance(error, ExecutorError) else f"Ray: {cause}"))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
