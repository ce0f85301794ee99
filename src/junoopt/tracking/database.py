"""The workspace's own mlflow.db, through SQLite alone, since importing MLflow takes a second."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from junoopt.errors import StudyError
from junoopt.records import Round
from junoopt.workspace import STATE_FOLDER, Workspace

_ADDRESS_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or own_uri(workspace)


def own_uri(workspace: Workspace) -> str:
    return f"sqlite:///{workspace.tracking_database}"


def is_own(workspace: Workspace) -> bool:
    return tracking_uri(workspace) == own_uri(workspace)


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def on_this_disk(uri: str | None) -> Path | None:
    return Path(url2pathname(urlparse(uri).path)) if uri and uri.startswith("file:") else None


def follow_move(workspace: Workspace) -> None:
    """MLflow stores absolute paths; point them here if the workspace was moved or copied."""
    here, marker = f"{workspace.artifacts.as_uri()}/", f"/{STATE_FOLDER}/artifacts/"
    stored = _ask(workspace, "SELECT artifact_location FROM experiments")
    places = {uri.rpartition(marker)[0] + marker for (uri,) in stored if marker in (uri or "")}
    if not places - {here}:
        return
    with closing(sqlite3.connect(workspace.tracking_database, timeout=60)) as database, database:
        for old in places - {here}:
            for table, columns in _ADDRESS_COLUMNS.items():
                for column in columns:
                    database.execute(
                        f"UPDATE {table} SET {column} = ?1 || substr({column}, length(?2) + 1) "
                        f"WHERE substr({column}, 1, length(?2)) = ?2",
                        (here, old),
                    )


def is_run_active(workspace: Workspace, round_: Round) -> bool:
    query = "SELECT 1 FROM runs WHERE run_uuid = ? AND lifecycle_stage = 'active'"
    return bool(_ask(workspace, query, round_.run_id))


def aliases(workspace: Workspace, name: str) -> dict[str, str]:
    query = "SELECT alias, version FROM registered_model_aliases WHERE name = ?"
    return {alias: str(version) for alias, version in _ask(workspace, query, name)}


def model_source(workspace: Workspace, name: str, version: str) -> str | None:
    query = (
        "SELECT source FROM model_versions "
        "WHERE name = ? AND version = ? AND current_stage != 'Deleted_Internal'"
    )
    return next((source for (source,) in _ask(workspace, query, name, version)), None)


def artifact_uri(workspace: Workspace, run_id: str) -> str | None:
    query = "SELECT artifact_uri FROM runs WHERE run_uuid = ?"
    return next((uri for (uri,) in _ask(workspace, query, run_id)), None)


def _ask(workspace: Workspace, query: str, *values: str) -> list[tuple]:
    if not workspace.tracking_database.exists():
        return []
    try:
        with closing(sqlite3.connect(workspace.tracking_database, timeout=60)) as database:
            return database.execute(query, values).fetchall()
    except sqlite3.Error as error:
        raise StudyError(f"{workspace.tracking_database}: {error}.") from None
