"""What differs between two rounds, of one study or of two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from junoopt.results.differences import Difference, difference
from junoopt.results.events import share_events
from junoopt.results.round import RoundResult
from junoopt.spec.plan import show_dimension

Changes = dict[str, tuple[Any, Any]]
"""By name: the first round's value and the second's. What one of them lacks is None."""


@dataclass
class Comparison:
    """Of the two champions' trials. `diff --json` prints it."""

    names: tuple[str, str]
    settings: Changes
    inputs: Changes
    """The hashes of files' contents. A file that only has another name is left out."""
    versions: Changes
    scores: Changes
    """Equal ones too."""
    objective: str
    difference: Difference | None
    """Of the second from the first."""
    why_no_difference: str | None


def compare(
    first: RoundResult, second: RoundResult, versions: tuple[dict[str, str], dict[str, str]]
) -> Comparison:
    both = first, second
    settings = _changes(*(_settings(each) for each in both))
    settings.pop("name", None)
    if first.best and second.best and first.best.features != second.best.features:
        used = first.best.features, second.best.features
        settings |= {} if settings.get("features") == used else {"features used": used}
    shared = {*first.round.inputs.values()} & {*second.round.inputs.values()}
    inputs = ({k: v for k, v in each.round.inputs.items() if v not in shared} for each in both)
    code = (own | _own_code(each) for own, each in zip(versions, both, strict=True))
    cause, found = _why_no_difference(first, second), None
    if first.best and second.best and cause is None:
        is_paired = share_events((first.round, first.best), (second.round, second.best))
        found = replace(difference(second.best, first.best, first.objective), is_paired=is_paired)
    return Comparison(
        (_name(first), _name(second)),
        settings,
        _changes(*inputs),
        _changes(*code),
        _scores(first, second),
        first.objective.name,
        found,
        cause,
    )


def by_path(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in settings.items():
        is_section = isinstance(value, dict)
        values |= by_path(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return values


def _settings(result: RoundResult) -> dict[str, Any]:
    """With those that no trial depends on, which only the study as written has."""
    settings: dict[str, Any] = result.settings
    settings |= {key: result.round.given.get(key) for key in ("stress", "units")}
    space = {
        path: it if isinstance(it, list) else show_dimension(it)
        for path, it in settings["search"]["space"].items()
    }
    return by_path(settings | {"search": settings["search"] | {"space": space}})


def _name(result: RoundResult) -> str:
    return f"{result.study}:{result.round.number}"


def _changes(first: Mapping[str, Any], second: Mapping[str, Any]) -> Changes:
    pairs = {key: (first.get(key), second.get(key)) for key in {**first, **second}}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _own_code(result: RoundResult) -> dict[str, Any]:
    identity = result.round.identity
    functions = {f"code of {key}": it for key, it in identity.get("functions", {}).items()}
    return functions | {"reading and splitting": identity.get("data_version", "format 1")}


def _why_no_difference(first: RoundResult, second: RoundResult) -> str | None:
    for each in (first, second):
        if each.best is None:
            return f"{_name(each)} has no model"
    if first.objective.name != second.objective.name:
        return "they have different objectives"
    targets = [each.settings["data"].get("target") for each in (first, second)]
    if first.objective.unit == "target" and targets[0] != targets[1]:
        return "their errors are in the units of different targets"
    return None


def _scores(first: RoundResult, second: RoundResult) -> Changes:
    names = dict.fromkeys(it.name for each in (first, second) for it in each.headline)
    objectives = dict.fromkeys((first.objective.name, second.objective.name))
    scores: Changes = {}
    for role, shown in (("validation", objectives), ("test", objectives | names)):
        one, other = (getattr(each.best, role, {}) for each in (first, second))
        scores |= {f"{role} {name}": (one.get(name), other.get(name)) for name in shown}
    return {name: pair for name, pair in scores.items() if pair != (None, None)}
