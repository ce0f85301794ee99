"""Which events a round was scored on, and whether another round had the same."""

from pathlib import PurePath
from typing import Any

from junoopt.records import Round, Standing, TrialRecord

_FILE_KEYS = ("train", "signal", "background", "validation", "test")


def share_events(
    one: tuple[Round, TrialRecord | Standing], other: tuple[Round, TrialRecord | Standing]
) -> bool:
    """Whether both were validated on the same events, so that their difference is paired."""
    return event_mark(*one) == event_mark(*other)


def event_mark(round_: Round, trial: TrialRecord | Standing) -> tuple[Any, ...]:
    """A trial's key alone is equal for any two tables that have as many rows."""
    settings = round_.identity["settings"]
    data = {key: value for key, value in settings["data"].items() if key not in _FILE_KEYS}
    # Format 1 kept no key, so only equal settings prove the same split.
    split = trial.validation_key or repr([settings["task"], data, round_.best_condition])
    origin = data["source"], str(data.get("spectrum")), *sorted(round_.inputs.values())
    return origin, settings["seed"], split


def data_text(round_: Round) -> str:
    """Such as `events.root` or `simulation`."""
    source = round_.identity["settings"]["data"]["source"]
    if source in ("simulation", "frame") or not round_.inputs:
        return "from Python" if source == "frame" else source
    first, *others = (PurePath(name).name for name in round_.inputs)
    return first + (f" +{len(others)}" if others else "")
