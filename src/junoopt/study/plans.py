"""From study files to plans: `--set` applied, `start_from` followed, the data looked at."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from junoopt.errors import InputError
from junoopt.spec.plan import Plan
from junoopt.spec.reading import read_mapping
from junoopt.spec.settings import (
    PATH_KEYS,
    Settings,
    rebase,
    with_defaults,
    with_overrides,
    with_values,
)
from junoopt.study.stored import Stored

Defaults = Callable[[str], tuple[Settings, Path] | None]
"""For a study's name: the settings to start from, and the file that their paths follow."""


def load_plan(file: Path, overrides: Mapping[str, Any], defaults_of: Defaults) -> Plan:
    given = with_overrides(read_mapping(file), overrides, file)
    if (other := given.get("start_from")) is None:
        return Plan(given, file)
    if str(other) == str(given.get("name", file.stem)):
        raise InputError(f"{file}: start_from: a study cannot start from itself.")
    found = defaults_of(str(other))
    if found is None:
        raise InputError(
            f"{file}: start_from: no finished study is named {other}. Run it first, or put its "
            "file before this one in the same command."
        )
    settings, their_file = found
    defaults = {key: value for key, value in settings.items() if key not in ("name", "search")}
    paths = {
        f"data.{key}": rebase(value, their_file.parent, file.parent)
        for key, value in (defaults.get("data") or {}).items()
        if key in PATH_KEYS
    }
    return Plan(with_defaults(given, with_values(defaults, paths)), file)


def load_plans(files: list[Path], overrides: Mapping[str, Any], stored: Stored) -> list[Plan]:
    """For checking beforehand: a study that has yet to run stands in for its own best trial."""
    plans: dict[str, Plan] = {}

    def defaults_of(name: str) -> tuple[Settings, Path] | None:
        if name in plans:
            return plans[name].settings(plans[name].champion.values), plans[name].file
        return stored.best_settings(name)

    for file in files:
        plan = load_plan(file, overrides, defaults_of)
        if (name := plan.study.name) in plans:
            raise InputError(f"{file}: is named {name}, and so is {plans[name].file}.")
        plans[name] = plan
    return list(plans.values())
