"""Registering a trial's model under an alias, and finding it again."""

import hashlib
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from junoopt.errors import InputError, did_you_mean
from junoopt.io.atomic import atomic_write
from junoopt.tracking import database
from junoopt.tracking.client import connect, fault
from junoopt.tracking.entries import as_literal_markdown
from junoopt.workspace import Workspace


def register(client: MlflowClient, name: str, run_id: str, aliases: list[str], about: str) -> str:
    """Point the aliases at the run's model, and return its version. A run gets only one."""
    description = as_literal_markdown(about)[:5000]
    if not _exists(client, name):
        client.create_registered_model(name)
    known = client.search_model_versions(f"name = '{name}' AND run_id = '{run_id}'")
    if known:
        version = known[0].version
    else:
        source = f"{client.get_run(run_id).info.artifact_uri}/model"
        version = client.create_model_version(name, source, run_id, description=description).version
    for alias in aliases:
        client.set_registered_model_alias(name, alias, version)
    if "champion" in aliases:
        client.update_registered_model(name, description)
    return str(version)


def aliases(client: MlflowClient, name: str) -> dict[str, str]:
    found = client.get_registered_model(name).aliases if _exists(client, name) else {}
    return {alias: str(version) for alias, version in found.items()}


def fetch(place: Workspace, name: str, alias: str, number: str | None) -> Path:
    """The folder of the version with this number or, without one, this alias."""
    if database.is_own(place) and not place.tracking_database.exists():
        raise InputError(f"{name}: no such file, and no study has run in {place.folder}.")
    client = connect(place)
    if not _exists(client, name):
        hint = did_you_mean(name, [model.name for model in client.search_registered_models()])
        raise InputError(f"{name}: no such file or registered model.{hint}")
    known = aliases(client, name)
    version = number or known.get(alias)
    if version is None:
        raise InputError(f"{name}: has no alias {alias}. It has: {', '.join(known) or 'none'}.")
    try:
        source = client.get_model_version_download_uri(name, version)
    except MlflowException:
        raise InputError(f"{name}: has no version {version}.") from None
    return database.on_this_disk(source) or _download(source, place)


def _exists(client: MlflowClient, name: str) -> bool:
    try:
        client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return False
        raise
    return True


def _download(source: str, workspace: Workspace) -> Path:
    """A run's artifacts never change, so one copy serves every later call."""
    workspace.create()
    folder = workspace.state / "downloads" / hashlib.sha256(source.encode()).hexdigest()[:32]
    folder.parent.mkdir(exist_ok=True)
    uri = database.tracking_uri(workspace)
    with workspace.lock("downloads"):
        if not folder.exists():
            with atomic_write(folder) as draft:
                draft.mkdir()
                try:
                    repository = get_artifact_repository(source, tracking_uri=uri)
                    repository.download_artifacts("", str(draft))
                except MlflowException as error:
                    raise fault(uri, error) from None
    return folder
