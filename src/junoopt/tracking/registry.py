"""Registering a trial's model under an alias, and finding it again."""

import atexit
import hashlib
import json
import shutil
import tempfile
import textwrap
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from junoopt.errors import InputError, did_you_mean, nearest_number, without_password
from junoopt.tracking import database
from junoopt.tracking.client import connect, every_page, fault, retry
from junoopt.tracking.entries import as_literal_markdown
from junoopt.workspace import Workspace

_LOADING = "import mlflow"


def register(client: MlflowClient, name: str, run_id: str, aliases: list[str], about: str) -> str:
    """Point the aliases at the run's model, and return its version. A run gets only one."""
    if not exists(client, name):
        client.create_registered_model(name)
    known = client.search_model_versions(f"name = '{name}' AND run_id = '{run_id}'")
    if known:
        version = known[0]
    else:
        source = f"{client.get_run(run_id).info.artifact_uri}/model"
        version = client.create_model_version(name, source, run_id)
    number = str(version.version)
    if not version.description:  # it holds the number, which is known only now
        client.update_model_version(name, number, _description(client, name, number, about))
    point(client, name, number, aliases)
    return number


def point(client: MlflowClient, name: str, number: str, aliases: list[str]) -> None:
    for alias in aliases:
        client.set_registered_model_alias(name, alias, number)
    if "champion" in aliases:
        text = about(client.get_model_version(name, number))
        client.update_registered_model(name, _description(client, name, number, text))


def _description(client: MlflowClient, name: str, number: str, about: str) -> str:
    loading = [
        _LOADING,
        f"mlflow.set_tracking_uri({json.dumps(without_password(client.tracking_uri))})",
        f"model = mlflow.pyfunc.load_model({json.dumps(f'models:/{name}/{number}')})",
    ]
    return as_literal_markdown("\n".join([*loading, "", about]))[:5000]


def about(version: ModelVersion) -> str:
    """Its description, without the lines that load it."""
    text = textwrap.dedent(version.description or "")
    return text.partition("\n\n")[2] if text.startswith(_LOADING) else text


def versions(client: MlflowClient, name: str | None = None) -> list[ModelVersion]:
    """Of this model or of all, from the first."""
    found = every_page(partial(client.search_model_versions, name and f"name = '{name}'"))
    return sorted(found, key=lambda version: int(version.version))


def champions(place: Workspace) -> dict[str, str]:
    with connect(place) as client:
        try:
            models = list(every_page(client.search_registered_models))
        except MlflowException as error:
            raise fault(client.tracking_uri, error) from None
    return {it.name: str(it.aliases["champion"]) for it in models if "champion" in it.aliases}


def aliases(client: MlflowClient, name: str) -> dict[str, str]:
    found = client.get_registered_model(name).aliases if exists(client, name) else {}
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
    if not exists(client, name):
        hint = did_you_mean(name, [it.name for it in every_page(client.search_registered_models)])
        raise InputError(f"{name}: no such file or registered model.{hint}")
    known = aliases(client, name)
    version = number or known.get(alias)
    if version is None:
        hint = f"{did_you_mean(alias, known)} It has: {', '.join(known) or 'none'}."
        raise InputError(f"{name}: has no alias {alias}.{hint}")
    try:
        return client.get_model_version_download_uri(name, version)
    except MlflowException:
        numbers = [int(each.version) for each in versions(client, name)]
        hint = nearest_number(int(version), numbers, "version")
        raise InputError(f"{name}: has no version {version}.{hint}") from None


def exists(client: MlflowClient, name: str) -> bool:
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
