"""`kill -9` of a command at a chosen step: a write to a database, a file's removal or an upload."""

import itertools
import multiprocessing
import os
import signal
import sys

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["junoopt.study.deleting", "junoopt.search.storage", "mlflow.store.tracking.sqlalchemy_store"]
)


def killed_at(step, *arguments, env=None):
    """False if the command had fewer steps, and ended well."""
    process = _PROCESSES.Process(target=_run, args=(step, arguments, env or {}))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _run(step, arguments, env):
    from sqlalchemy import Engine, event
    from support import command

    steps = itertools.count()

    def count_if(is_step):
        if is_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def after_statement(_connection, _cursor, statement, *_):
        count_if(statement.startswith(("INSERT", "UPDATE", "DELETE")))

    def on_event(name, details):
        if name == "http.client.send":
            count_if(bytes(details[1][:4]) in (b"POST", b"PUT ", b"PATC"))
        count_if(name == "os.rmdir")

    os.environ.update(env)
    event.listen(Engine, "after_cursor_execute", after_statement)
    sys.addaudithook(on_event)
    command(*arguments)
