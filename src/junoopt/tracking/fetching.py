"""Finding stored models and trials' details, without MLflow where the workspace holds them."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from junoopt.errors import InputError, StudyError
from junoopt.records import Round
from junoopt.tracking import database
from junoopt.tracking.entries import DETAILS_FILE
from junoopt.workspace import Workspace

_REFERENCE = re.compile(r"(?:models:/)?(?P<name>[^/@]+)(?:@(?P<alias>[\w-]+)|/(?P<version>\d+))?")


def fetch_model(name_or_uri: str, workspace: Path | str | None = None) -> Path:
    """The folder of `NAME` (its champion), `models:/NAME@alias` or `models:/NAME/VERSION`."""
    place = Workspace(workspace)
    reference = _REFERENCE.fullmatch(name_or_uri)
    if reference is None:
        raise InputError(
            f"{name_or_uri}: is no file, study name, models:/NAME@ALIAS or models:/NAME/VERSION."
        )
    name, alias = reference["name"], reference["alias"] or "champion"
    if database.has_no_study(place):
        raise InputError(f"{name}: no such file, and no study has run in {place.folder}.")
    if database.is_own(place):
        database.follow_move(place)
        if folder := database.model_folder(place, name, alias, reference["version"]):
            return folder
    from junoopt.tracking import registry  # MLflow takes longer to load than most predictions

    return registry.fetch(place, name, alias, reference["version"])


def fetch_run_model(place: Workspace, run_id: str) -> Path:
    """The folder of a trial's model, which need not be registered."""
    if database.is_own(place) and (folder := database.run_folder(place, run_id, "model/MLmodel")):
        return folder / "model"
    from junoopt.tracking import registry

    return registry.fetch_of_run(place, run_id)


def details_reader(place: Workspace) -> Callable[[str], dict[str, Any]]:
    """What gives a run's trial.json."""
    return lambda run_id: _read_json(place, run_id, DETAILS_FILE)


def recorded_versions(place: Workspace, round_: Round) -> dict[str, str]:
    """Of junoopt and its libraries, when the round last ran. Nothing if that record is gone."""
    with suppress(StudyError):
        return _read_json(place, round_.run_id, "study.json")["versions"]
    return {}


def champions(place: Workspace) -> dict[str, str]:
    """The version that each model's `champion` points at. Nothing if MLflow does not answer."""
    if database.is_own(place):
        return database.champions(place)
    from junoopt.tracking import registry

    with suppress(StudyError):
        return registry.champions(place)
    return {}


def _read_json(place: Workspace, run_id: str, file: str) -> dict[str, Any]:
    """It connects to MLflow only if it must."""
    if database.is_own(place) and (folder := database.run_folder(place, run_id, file)):
        return json.loads((folder / file).read_text())
    from junoopt.tracking.runs import Tracker

    with Tracker(place) as tracker:
        return tracker.details(run_id, file)
