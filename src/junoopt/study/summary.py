"""What the callers that have yet to read `results.RoundResult` need."""

from typing import Any

from junoopt.records import ConditionRecord, Round, TrialRecord
from junoopt.search.greedy import GreedySearch


def conditions_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """With or without `compare`."""
    lone = summary | {"values": {}, "alias": "champion", "is_champion": True}
    return summary.get("conditions") or [lone]


def of_condition(trials: list[TrialRecord], values: dict[str, Any]) -> list[TrialRecord]:
    return [trial for trial in trials if trial.condition == values]


def greedy_search(round_: Round, condition: ConditionRecord, trials: list[TrialRecord]) -> Any:
    search, features, first = round_.search, condition.features, condition.relative_to
    return GreedySearch(
        features, first, round_.objective_facts, search["epsilon"], search["screen"], trials
    )
