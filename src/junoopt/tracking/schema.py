"""Making and upgrading our own database, and keeping MLflow from migrating anybody else's.

MLflow migrates any older database that it opens, after which its owner's MLflow cannot read it.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import mlflow
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, NullPool, create_engine, event, inspect, make_url, text

from junoopt.errors import InputError, StudyError, without_password
from junoopt.io.atomic import atomic_write
from junoopt.progress import say
from junoopt.tracking.database import ARTIFACTS
from junoopt.workspace import TRACKING_DATABASE, Workspace, copy_database, sqlite_url

LOCK_SECONDS = 60


def prepare_own(workspace: Workspace) -> None:
    """Afterwards the workspace's database has the schema of the installed MLflow."""
    file = workspace.tracking_database
    if not file.exists():
        return _create(workspace, file)
    with _connection(sqlite_url(file)) as connection:
        revision = _revision(connection)
        is_ours = file.parent == workspace.state or _is_ours(connection, revision)
    if not is_ours and workspace.team_tracking:
        refuse_other_schema(sqlite_url(file))
    elif not is_ours:
        _create(workspace, workspace.state / TRACKING_DATABASE)
        say(
            f"{file} is not junoopt's, and is left alone. Runs go to {workspace.tracking_database}."
        )
    elif revision != _migrations().get_current_head():
        _upgrade(workspace, revision)


def refuse_other_schema(uri: str) -> None:
    """For a database that the user names. One with no tables is left for MLflow to fill."""
    url = make_url(uri)
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        return
    with _connection(uri) as connection:
        is_empty, revision = not inspect(connection).get_table_names(), _revision(connection)
    if not is_empty and revision != _migrations().get_current_head():
        raise InputError(
            f"MLFLOW_TRACKING_URI: {without_password(uri)} is not a database of MLflow "
            f"{mlflow.__version__}, and junoopt migrates none but its own. Install the MLflow that "
            "made it, or back it up and run `mlflow db upgrade` on it."
        )


@cache
def _migrations() -> ScriptDirectory:
    return ScriptDirectory(str(files("mlflow") / "store" / "db_migrations"))


@contextmanager
def _connection(uri: str) -> Iterator[Connection]:
    options = {"timeout": LOCK_SECONDS} if uri.startswith("sqlite") else {}
    with create_engine(uri, poolclass=NullPool, connect_args=options).connect() as connection:
        yield connection


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _is_ours(connection: Connection, revision: str | None) -> bool:
    """It holds a study, or else nothing that using it could harm."""

    def has(rows: str) -> bool:
        return connection.execute(text(f"SELECT 1 FROM {rows}")).first() is not None

    if not inspect(connection).has_table("experiments"):
        return False
    if has(f"experiments WHERE instr(artifact_location, '{ARTIFACTS}')"):
        return True
    contents = ("runs", "registered_models", "experiments WHERE experiment_id != 0")
    return revision == _migrations().get_current_head() and not any(map(has, contents))


def _create(workspace: Workspace, file: Path) -> None:
    """Aside, so that neither a kill nor a second study ever meets half a schema."""
    workspace.create()
    with workspace.lock("tracking-database"):
        if not file.exists():
            with atomic_write(file) as draft:
                _write_schema(draft)


def _write_schema(file: Path) -> None:
    """With one wait for the disk, where MLflow's hundreds of migration steps would each wait."""
    thread = threading.current_thread()

    def never_sync(connection: Any, _: object) -> None:
        if threading.current_thread() is thread:  # another's would be to the caller's own database
            connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")

    event.listen(Engine, "connect", never_sync)
    try:
        mlflow.MlflowClient(sqlite_url(file))
    finally:
        event.remove(Engine, "connect", never_sync)
    with file.open("r+b") as written:
        os.fsync(written)


def _upgrade(workspace: Workspace, revision: str | None) -> None:
    """A copy is migrated, so a failure leaves the database as it was."""
    file, installed = workspace.tracking_database, f"MLflow {mlflow.__version__}"
    if revision not in {script.revision for script in _migrations().walk_revisions()}:
        raise StudyError(
            f"{file}: was written by a later release than {installed}. Upgrade MLflow."
        )
    workspace.create()
    with workspace.lock("tracking-database"):
        with _connection(sqlite_url(file)) as connection:
            if _revision(connection) != revision:  # another process was first
                return
        workspace.refuse_while_running(f"{file} must be upgraded for {installed}")
        backup = workspace.back_up(file, f"{revision}-{file.stat().st_mtime:.0f}")
        say(f"Upgrading {file} for {installed}. The old one is kept as {backup}.")
        with atomic_write(file) as draft:
            copy_database(file, draft)
            command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", sqlite_url(draft)]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2]
                raise StudyError(f"{file}: could not be upgraded, and is unchanged. {cause}")
