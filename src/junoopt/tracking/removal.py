"""Taking rounds out of MLflow: their model versions, their runs and their files."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities import Run, ViewType

from junoopt.errors import InputError, without_password
from junoopt.records import Round
from junoopt.tracking import database, registry
from junoopt.tracking.runs import Tracker


@dataclass
class Traces:
    """What MLflow and the disk still hold of some rounds of one study."""

    study: str
    runs: list[Run]
    versions: list[str]
    files: list[Path]
    """Folders too."""

    @property
    def bytes(self) -> int:
        everything = (each for path in self.files for each in (path, *path.rglob("*")))
        return sum(file.stat().st_size for file in everything if file.is_file())


def find_traces(tracker: Tracker, rounds: list[Round]) -> Traces:
    study, place, runs = rounds[0].study, tracker.workspace, []
    here = "" if database.is_own(place) else without_password(tracker.uri)
    for round_ in rounds:
        if round_.tracking_uri != here and round_.run_id and not tracker.find(round_.run_id):
            raise InputError(
                f"{study}: the runs of round {round_.number} are in "
                f"{round_.tracking_uri or 'the mlflow.db of a workspace'}, and not in "
                f"{without_password(tracker.uri)}. Set MLFLOW_TRACKING_URI as it was then."
            )
        runs += tracker.runs(round_, "", ViewType.ALL) if round_.experiment_id else []
    ids = {run.info.run_id for run in runs}
    versions = [each for each in registry.versions(tracker.client) if each.run_id in ids]
    if other := next((each for each in versions if each.name != study), None):
        raise InputError(
            f"{study}: one of its models is also registered as models:/{other.name}/"
            f"{other.version}, which would lose its files. Delete that version first."
        )
    files = [file for file in place.predictions.glob("*") if file.name.partition("-")[0] in ids]
    for run in runs:
        folder = database.on_this_disk(run.info.artifact_uri, place)
        if folder and folder.parent.name == run.info.run_id and folder.parent.exists():
            files.append(folder.parent)
    return Traces(study, runs, [str(each.version) for each in versions], files)


def remove_traces(tracker: Tracker, traces: Traces) -> None:
    """Versions go before their files, so that each one that is left can be loaded."""
    for version in traces.versions:
        tracker.client.delete_model_version(traces.study, version)
    for run in traces.runs:
        tracker.delete_run(run.info.run_id)
    for path in traces.files:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def remove_if_empty(tracker: Tracker, study: str) -> None:
    """The registered model and the experiment. What the user has added to them keeps them."""
    client = tracker.client
    if registry.exists(client, study) and not registry.versions(client, study):
        client.delete_registered_model(study)
    found = client.get_experiment_by_name(study)
    if found is None or found.lifecycle_stage != "active":
        return
    if not client.search_runs([found.experiment_id], max_results=1):
        if folder := database.on_this_disk(found.artifact_location, tracker.workspace):
            with suppress(OSError):  # two studies' names may give one folder
                folder.rmdir()
        client.delete_experiment(found.experiment_id)
