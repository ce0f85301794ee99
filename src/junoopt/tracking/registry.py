"""Registering a trial's model under an alias, and finding it again."""

import atexit
import hashlib
import shutil
import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from junoopt.errors import InputError, did_you_mean
from junoopt.tracking import database
from junoopt.tracking.client import connect, fault, retry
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
    with connect(place) as client:
        return _local_copy(_source(client, name, alias, number), place)


def fetch_of_run(place: Workspace, run_id: str) -> Path:
    with connect(place) as client:
        run = retry(database.tracking_uri(place), lambda: client.get_run(run_id))
        return _local_copy(f"{run.info.artifact_uri}/model", place)


def _local_copy(source: str, place: Workspace) -> Path:
    folder = database.on_this_disk(source, place) or _download(source, place)
    if not (folder / "MLmodel").exists():
        raise InputError(f"{folder}: this model's files are gone. Run its study again.")
    return folder


def _source(client: MlflowClient, name: str, alias: str, number: str | None) -> str:
    if not _exists(client, name):
        hint = did_you_mean(name, [model.name for model in client.search_registered_models()])
        raise InputError(f"{name}: no such file or registered model.{hint}")
    known = aliases(client, name)
    version = number or known.get(alias)
    if version is None:
        raise InputError(f"{name}: has no alias {alias}. It has: {', '.join(known) or 'none'}.")
    try:
        return client.get_model_version_download_uri(name, version)
    except MlflowException:
        raise InputError(f"{name}: has no version {version}.") from None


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
    try:
        workspace.create()
    except InputError:  # a folder that cannot be written is no reason not to predict
        return _download_into(_scratch_folder(), source, workspace)
    (workspace.state / "downloads").mkdir(exist_ok=True)
    with workspace.lock("downloads"):
        return _download_into(workspace.state / "downloads", source, workspace)


def _download_into(parent: Path, source: str, workspace: Workspace) -> Path:
    folder = parent / hashlib.sha256(source.encode()).hexdigest()[:32]
    if not folder.exists():
        uri = database.tracking_uri(workspace)
        with tempfile.TemporaryDirectory(dir=parent) as draft:
            try:
                fetched = download_artifacts(source, dst_path=f"{draft}/model", tracking_uri=uri)
            except MlflowException as error:
                raise fault(uri, error) from None
            Path(fetched).rename(folder)
    return folder


def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="junoopt-model-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
