"""From a model's name or URI to its folder."""

import re
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from junoopt.errors import InputError
from junoopt.tracking import database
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
        source = version and database.model_source(place, name, version)
        if source and source.startswith("file:"):
            return Path(url2pathname(urlparse(source).path))
    from junoopt.tracking import registry  # MLflow takes longer to load than most predictions

    return registry.fetch(place, name, alias, reference["version"])
