"""The settings that junoopt's own feature tables carry, so that no model meets other ones.

`definition` says what the columns mean, and `conditions` under what the events were taken. ROOT
and Parquet files hold them as metadata, and text files as JSON in a column of their own.
"""

import json
from contextlib import suppress
from typing import Any

from junoopt.errors import InputError
from junoopt.io.formats import Table

Settings = dict[str, dict[str, Any]]
KEY = "feature_settings"


def settings_of(table: Table) -> Settings:
    if KEY in table.names and table.kind(KEY) == "text":
        for chunk in table.chunks([KEY], stop=1):
            with suppress(ValueError):
                return json.loads(str(chunk[KEY][0]))
    return table.metadata.get(KEY, {})


def shared_settings(by_file: dict[str, Settings]) -> Settings:
    """Of the files that a model learns from. These may mix conditions, but not definitions."""
    known = {name: settings for name, settings in by_file.items() if settings}
    if not known:
        return {}
    first, shared = next(iter(known.items()))
    for name, settings in known.items():
        refuse_other_settings(name, {"definition": settings["definition"]}, shared, f"{first} has")
    is_uniform = all(
        each.get("conditions") == shared.get("conditions") for each in by_file.values()
    )
    return shared if is_uniform else {"definition": shared["definition"]}


def refuse_other_settings(
    file: object, found: Settings, expected: Settings, whose: str = "the model was trained with"
) -> None:
    """What either side does not say is not compared."""
    for section, values in found.items():
        for key, value in values.items():
            if (wanted := expected.get(section, {}).get(key, value)) != value:
                shown = [f"{it:g}" if isinstance(it, float) else it for it in (value, wanted)]
                raise InputError(f"{file}: was made with {key} {shown[0]}, but {whose} {shown[1]}.")
