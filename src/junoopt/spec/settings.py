"""Settings as the user gave them: changed by dotted path, and resolved into a `Study`."""

import os
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from junoopt.errors import InputError
from junoopt.io.paths import is_address
from junoopt.spec.attachments import Attachments
from junoopt.spec.base import BadValue
from junoopt.spec.reading import line_of, parse_yaml
from junoopt.spec.study import VARIANTS, Study, word

Settings = dict[str, Any]
PATH_KEYS = ("train", "validation", "test", "signal", "background", "geometry", "truth")
_UNION_MEMBER = re.compile(r"^<|\[|^(bool|int|float|str)$")


def with_values(given: Settings, values: Mapping[str, Any]) -> Settings:
    """A copy with each dotted path set."""
    changed = deepcopy(given)
    for path, value in values.items():
        *sections, key = _keys(path)
        place = changed
        for section in sections:
            if not isinstance(place.get(section), dict):
                place[section] = {}
            place = place[section]
        place[key] = deepcopy(value)
    return changed


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """`--set KEY=VALUE` options, with values as in a study file."""
    values = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        if not equals or not path.strip():
            raise InputError(f"--set {assignment}: write it as KEY=VALUE.")
        values[path.strip()] = parse_yaml(text.encode(), f"--set {path}")
    return values


def with_overrides(given: Settings, overrides: Mapping[str, Any], file: Path) -> Settings:
    """Set values from outside the file. Their paths are relative to the current folder."""
    given = deepcopy(given)
    search = given.get("search")
    # The search would overrule a value for a key that it varies. A compared key's own value
    # names the champion, so that one stays.
    if isinstance(search, dict) and isinstance(search.get("space"), dict):
        search["space"] = {
            key: item for key, item in search["space"].items() if key not in overrides
        }
    moved = {
        path: rebase(value, Path.cwd(), file.parent, path) for path, value in overrides.items()
    }
    return with_values(given, moved)


def rebase(value: Any, old_folder: Path, new_folder: Path | None, path: str = "data") -> Any:
    """The setting at this dotted path, with each file named from another folder, or in full."""
    if isinstance(value, dict):
        return {
            key: rebase(item, old_folder, new_folder, f"{path}.{key}")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [rebase(item, old_folder, new_folder, path) for item in value]
    *sections, key = re.sub(r"^(search\.compare|stress)\.", "", path).split(".")
    is_file = sections[:1] == ["data"] and (
        key in PATH_KEYS if not sections[1:] else key == "files"
    )
    is_file |= sections[:1] == ["baseline"] and len(sections) > 1 and key == "files"
    is_file |= [*sections, key] == ["data", "detector", "efficiency"] and word(value) != "uneven"
    if not (is_file and isinstance(value, str)) or is_address(value):
        return value
    if Path(value).expanduser().is_absolute():
        return value
    full = old_folder.resolve() / value
    return os.path.relpath(full, new_folder.resolve()) if new_folder else os.path.normpath(full)


def with_defaults(given: Settings, defaults: Settings) -> Settings:
    """Fill what `given` leaves out. Another source or kind of model inherits none of its keys."""
    merged = defaults | given
    for section, (key, usual) in VARIANTS.items():
        own, inherited = given.get(section) or {}, defaults.get(section) or {}
        variant = inherited.get(key, usual)
        if isinstance(own, dict) and own.get(key, variant) == variant:
            merged[section] = inherited | own
    return merged


def resolve(
    given: Settings,
    file: Path,
    origin: str = "",
    attachments: Attachments | None = None,
    varied: Mapping[str, list[Any]] | None = None,
) -> Study:
    """Check the settings and fill in defaults. `origin` says where a varied value came from."""
    try:
        study = Study.model_validate(given, context={"attachments": attachments})
    except ValidationError as error:
        raise InputError(_explain(error.errors(), file, origin)) from None
    study._file, study._varied = file, varied or {}
    return study


def _keys(path: str) -> list[str]:
    # Under these, the rest of the path is one key that has dots of its own.
    if path.startswith("stress."):
        return path.split(".", 1)
    has_dotted_keys = path.startswith(("search.space.", "search.compare.", "model.ranges."))
    return path.split(".", 2 if has_dotted_keys else -1)


def _explain(errors: list[ErrorDetails], file: Path, origin: str) -> str:
    first = errors[0]
    # Pydantic puts the names of a union's members among the keys.
    keys = [str(key) for key in first["loc"] if not _UNION_MEMBER.search(str(key))]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, BadValue):
        keys.append(cause.key)
    elif keys[:1] == ["features"]:
        keys = keys[:1]
        cause = "should be a feature set, or a list such as [a, b / c, {name: expression}]"
    elif keys == ["name"]:
        cause = (
            f"{first['input']!r} should be up to 100 of A-Z, a-z, 0-9, space and _.+- "
            "(without `name:`, the file's name is taken)"
        )
    elif first["type"] == "missing":
        cause = "is required"
    elif cause is None:
        rule = first["msg"].removeprefix("Input ")
        if first["type"] in ("model_type", "model_attributes_type", "dict_type"):
            rule = "should hold `key: value` lines"
        cause = f"{rule}, but is {str(first['input'])[:80]!r}"
    line = line_of(file, keys) if keys and not origin and file.is_file() else None
    place = [f"{file}, line {line}" if line else str(file), origin, ".".join(keys), str(cause)]
    message = ": ".join(filter(None, place))
    return message if message.endswith((".", "?")) else f"{message}."
