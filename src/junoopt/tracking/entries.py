"""Settings, scores and text in the forms that MLflow stores without changing them."""

import json
import re
import time
from collections.abc import Mapping
from math import isfinite
from typing import Any, NamedTuple

from junoopt.errors import without_password
from junoopt.records import TrialRecord

LONGEST_PARAM = 6000
CURVES = ("resolution", "resolution_error", "bias", "bias_error")
DETAILS_FILE = "trial.json"


class Point(NamedTuple):
    key: str
    value: float
    timestamp: int
    step: int


class Entries(NamedTuple):
    """What can be added to a run at any time. Its parameters are set once."""

    metrics: list[Point]
    tags: dict[str, str]


def now() -> int:
    return int(time.time() * 1000)


def as_literal_markdown(text: str) -> str:
    """The UI renders descriptions as Markdown; an indented block shows users' text as it is."""
    return "\n".join(f"    {line}" for line in text.splitlines())


def flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and not prefix:
            values |= flat(value, f"{key}.")
        elif value not in (None, {}) or key == "relative_to":
            values[prefix + key] = value
    return values


def _as_key(name: str) -> str:
    """Users' names of classes and metrics may hold any character, and MLflow refuses many."""
    return re.sub(r"[^\w. -]|^\.+", "_", name)[:250]


def as_params(values: Mapping[str, Any]) -> dict[str, str]:
    params = {}
    for key, value in values.items():
        text = without_password(value if isinstance(value, str) else json.dumps(value))
        if len(text) > LONGEST_PARAM:  # MLflow would cut it short in silence
            text = f"(too long for a parameter: see {DETAILS_FILE} or study.json in the artifacts)"
        params[_as_key(key)] = text
    return params


def as_metrics(values: Mapping[str, float | None], step: int) -> list[Point]:
    known = {key: value for key, value in values.items() if value is not None and isfinite(value)}
    timestamp = now()
    return [Point(_as_key(key), float(known[key]), timestamp, step) for key in known]


def scores(trial: Mapping[str, Any]) -> dict[str, float | None]:
    roles = ("validation", "test")
    return {f"{role}_{key}": value for role in roles for key, value in trial[role].items()}


def trial_metrics(trial: TrialRecord) -> list[Point]:
    # A small trial is scored on fewer events, so it must not sort among the others.
    prefix = "small_" if trial.state == "small" else ""
    own = {prefix + key: value for key, value in scores(vars(trial)).items()}
    metrics = as_metrics(own | {"seconds": trial.seconds}, 0)
    steps = [round(point["energy"] * 1000) for point in trial.per_energy]
    if len(set(steps)) < len(steps) or max(map(abs, steps), default=0) >= 2**53:
        steps = list(range(len(steps)))  # a target in other units may have no whole number of keV
    for step, point in zip(steps, trial.per_energy, strict=True):
        metrics += as_metrics({name: point.get(name) for name in CURVES}, step)
    return metrics
