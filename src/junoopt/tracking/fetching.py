"""Finding stored models and trials' details, without MLflow where the workspace holds them."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from junoopt.errors import InputError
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
    if database.is_own(place):
        database.follow_move(place)
        version = reference["version"] or database.aliases(place, name).get(alias)
        if folder := database.on_this_disk(version and database.model_source(place, name, version)):
            return folder
    from junoopt.tracking import registry  # MLflow takes longer to load than most predictions

    return registry.fetch(place, name, alias, reference["version"])


def details_reader(place: Workspace) -> Callable[[str], dict[str, Any]]:
    """What gives a run's trial.json. It connects to MLflow once, and only if it must."""

    @cache
    def tracker() -> Any:
        from junoopt.tracking.runs import Tracker

        return Tracker(place)

    def read(run_id: str) -> dict[str, Any]:
        uri = database.artifact_uri(place, run_id) if database.is_own(place) else None
        if (folder := database.on_this_disk(uri)) and (folder / DETAILS_FILE).exists():
            return json.loads((folder / DETAILS_FILE).read_text())
        return tracker().details(run_id)

    return read
