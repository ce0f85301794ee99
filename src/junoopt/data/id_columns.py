"""The usual names of the columns that number runs and events."""

import re
from collections.abc import Mapping

_NUMBER = "(number|num|nbr|no|nr|id|idx|index|counter)"
_EVENT = re.compile(rf"(f|i|evt)?(event|evt){_NUMBER}?|i?ev{_NUMBER}|iev|f?collisionid")
_RUN = re.compile(rf"(f|i|evt)?run{_NUMBER}?|obsid")
_OTHER = re.compile(r"(sub)?entry|index|level0|luminosityblock|lumi(block|section)|subrun")


def event_key(columns: Mapping[str, str]) -> list[str]:
    """The run and the event column, or the event column alone, or none."""
    run, event = (_named(pattern, columns)[:1] for pattern in (_RUN, _EVENT))
    return [*run, *event] if event else []


def id_columns(columns: Mapping[str, str]) -> list[str]:
    """All that say where a row stands, and nothing of its physics."""
    return [name for pattern in (_RUN, _EVENT, _OTHER) for name in _named(pattern, columns)]


def _named(pattern: re.Pattern[str], columns: Mapping[str, str]) -> list[str]:
    return [
        name
        for name, kind in columns.items()
        if kind in ("number", "text")
        and pattern.fullmatch(re.sub(r".*[./]|[_ -]", "", name.lower()))
    ]
