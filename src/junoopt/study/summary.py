"""What the callers that have yet to read `results.RoundResult` need."""

from typing import Any


def conditions_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """With or without `compare`."""
    lone = summary | {"values": {}, "alias": "champion", "is_champion": True}
    return summary.get("conditions") or [lone]
