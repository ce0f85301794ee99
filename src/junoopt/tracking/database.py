"""Which MLflow a workspace uses, and quick looks into its own mlflow.db.

Importing MLflow takes longer than most commands, so these read with SQLite alone. They find nothing
where the tables are not as they expect, and their callers then ask MLflow.
"""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

from junoopt.records import Round
from junoopt.workspace import STATE_FOLDER, TRACKING_DATABASE, Workspace, sqlite_url

ARTIFACTS = f"/{STATE_FOLDER}/artifacts/"
"""In the address of all that a workspace stores, wherever it was at the time."""
PATIENCE_SECONDS = 0.3
_ADDRESS_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def tracking_uri(workspace: Workspace) -> str:
    return workspace.team_tracking or own_uri(workspace)


def own_uri(workspace: Workspace) -> str:
    return sqlite_url(workspace.tracking_database)


def is_own(workspace: Workspace) -> bool:
    return tracking_uri(workspace) == own_uri(workspace)


def has_no_study(workspace: Workspace) -> bool:
    """Whether MLflow need not, and must not, be asked: the database is absent or another's."""
    file = workspace.tracking_database
    return is_own(workspace) and not (file.exists() and (workspace.exists or _places(workspace)))


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def on_this_disk(uri: str | None, workspace: Workspace) -> Path | None:
    """Where an artifact lies now, even if the workspace has moved and could not be told so."""
    if not uri or not uri.startswith("file:"):
        return None
    path = unquote(urlparse(uri).path)
    if is_own(workspace) and ARTIFACTS in path:
        return workspace.artifacts / path.rpartition(ARTIFACTS)[2]
    return Path(path)


def follow_move(workspace: Workspace, seconds: float = PATIENCE_SECONDS) -> bool:
    """Point MLflow's absolute paths here after a move or a copy. False if that was not possible.

    This is the one write that passes MLflow's client by, which has no call for it.
    """
    here = f"{workspace.artifacts.as_uri()}/"
    if not (earlier := _places(workspace) - {here}):
        return True
    file = workspace.tracking_database
    with suppress(sqlite3.Error), closing(sqlite3.connect(file, timeout=seconds)) as database:
        for old in earlier:
            for table, columns in _ADDRESS_COLUMNS.items():
                for column in columns:
                    database.execute(
                        f"UPDATE {table} SET {column} = ?1 || substr({column}, length(?2) + 1) "
                        f"WHERE substr({column}, 1, length(?2)) = ?2",
                        (here, old),
                    )
            for table in ("registered_models", "model_versions"):  # they say how to load a model
                database.execute(
                    f"UPDATE {table} SET description = replace(description, ?, ?)",
                    (_in_description(old), _in_description(here)),
                )
        database.commit()
        return True
    return False


def _in_description(artifacts: str) -> str:
    """How the address of the database beside these artifacts begins, as a Python string."""
    folder = unquote(urlparse(artifacts.removesuffix(ARTIFACTS)).path)
    return json.dumps(sqlite_url(Path(folder, TRACKING_DATABASE))).removesuffix(
        f'{TRACKING_DATABASE}"'
    )


def champions(workspace: Workspace) -> dict[str, str]:
    """The version that each model's `champion` points at."""
    query = "SELECT name, version FROM registered_model_aliases WHERE alias = 'champion'"
    return {name: str(version) for name, version in _ask(workspace, query)}


def has_models(workspace: Workspace, round_: Round) -> bool:
    """Whether the round's run is still there, and each of its aliases leads to a model's files."""
    query = "SELECT 1 FROM runs WHERE run_uuid = ? AND lifecycle_stage = 'active'"
    folders = [model_folder(workspace, round_.study, alias) for alias in round_.versions]
    folders.append(run_folder(workspace, round_.run_id, "study.json"))
    return bool(_ask(workspace, query, round_.run_id)) and all(folders)


def model_folder(
    workspace: Workspace, name: str, alias: str, version: str | None = None
) -> Path | None:
    """That of the version with this number or, without one, this alias."""
    query = (
        "SELECT source FROM model_versions WHERE name = ?1 AND current_stage != 'Deleted_Internal' "
        "AND version = coalesce(?3, "
        "(SELECT version FROM registered_model_aliases WHERE name = ?1 AND alias = ?2))"
    )
    return _folder(workspace, "MLmodel", _ask(workspace, query, name, alias, version))


def run_folder(workspace: Workspace, run_id: str, holding: str) -> Path | None:
    query = "SELECT artifact_uri FROM runs WHERE run_uuid = ?"
    return _folder(workspace, holding, _ask(workspace, query, run_id))


def _folder(workspace: Workspace, holding: str, rows: list[tuple]) -> Path | None:
    folder = on_this_disk(rows[0][0], workspace) if rows else None
    return folder if folder and (folder / holding).exists() else None


def _places(workspace: Workspace) -> set[str]:
    stored = _ask(workspace, "SELECT artifact_location FROM experiments")
    return {
        uri.rpartition(ARTIFACTS)[0] + ARTIFACTS for (uri,) in stored if ARTIFACTS in (uri or "")
    }


def _ask(workspace: Workspace, query: str, *values: str | None) -> list[tuple]:
    """A lock that lasts is passed by: what is asked for here was written long before."""
    for mode in ("mode=ro", "immutable=1") if workspace.tracking_database.exists() else ():
        address = f"{workspace.tracking_database.as_uri()}?{mode}"
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(address, timeout=PATIENCE_SECONDS, uri=True)) as database,
        ):
            return database.execute(query, values).fetchall()
    return []
