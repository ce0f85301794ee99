"""How rounds and trials lie in Optuna's storage, and reading a workspace's own with SQLite alone.

Importing Optuna takes several times as long as `list`, `show` or `diff` do without it.
"""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from junoopt.errors import InputError, StudyError, without_password
from junoopt.records import Round, TrialRecord, from_json
from junoopt.search import format_1

FORMAT = 2
ROUND_ATTRIBUTE, TRIAL_ATTRIBUTE = "junoopt.round", "junoopt.trial"
DELETED_ATTRIBUTE = "junoopt.deleted"
"""Marks a round whose deletion has begun. From then on only `delete` sees it."""
START_ATTRIBUTE = "junoopt.start"
"""Holds what `start_from` gets of a study that has been deleted."""
Attributes = dict[str, Any]


class Place(NamedTuple):
    """The Optuna study that holds a round."""

    round: Round
    name: str
    is_format_1: bool
    outdated: tuple[str, ...]
    """The names of earlier copies, which a kill can leave."""
    is_deleted: bool


class TrialReader(ABC):
    """Reading changes nothing, whatever the format."""

    _url: str

    @abstractmethod
    def _studies(self, about: str) -> Iterable[tuple[str, Attributes]]:
        """Optuna's, oldest first: at least those whose attributes hold this text."""

    @abstractmethod
    def _trials(self, round_: Round) -> Iterable[tuple[Attributes, datetime | None]]:
        """Each with the time at which it ended, in the order that they were added."""

    def rounds(self, deleted: bool = False) -> list[Round]:
        """In order of number."""
        places = (place for place in self._places().values() if place.is_deleted == deleted)
        return sorted((place.round for place in places), key=lambda round_: round_.number)

    def trials(self, round_: Round) -> list[TrialRecord]:
        """In order of number. A lost trial gives way to its later attempt."""
        latest: dict[tuple[str, str], TrialRecord] = {}
        for trial in (as_record(*stored) for stored in self._trials(round_)):
            latest[json.dumps(trial.condition, sort_keys=True), trial.key] = trial
        taken = {trial.number for trial in latest.values() if trial.state != "lost"}
        kept = (t for t in latest.values() if t.state != "lost" or t.number not in taken)
        return sorted(kept, key=lambda trial: trial.number)

    def kept_starts(self) -> dict[str, Attributes]:
        """By the name of the deleted study: its `settings`, and its `file` from the workspace."""
        kept = (attributes.get(START_ATTRIBUTE) for _, attributes in self._studies('"study"'))
        return {each["study"]: each for each in kept if each}

    def _place(self, round_: Round) -> Place:
        if (place := self._places(round_.id).get(round_.id)) is None:
            raise StudyError(f"{round_.study}: round {round_.number} has just been deleted.")
        return place

    def _places(self, about: str = '"study"') -> dict[str, Place]:
        """By the round's id."""
        places: dict[str, Place] = {}
        for name, attributes in self._studies(about):
            if stored := attributes.get(ROUND_ATTRIBUTE):
                if stored["format"] > FORMAT:
                    raise InputError(
                        f"{without_password(self._url)}: {stored['study']} has format "
                        f"{stored['format']}, and this junoopt reads {FORMAT}. Upgrade junoopt."
                    )
                round_ = Round.from_json(stored)
            elif old := attributes.get(format_1.ATTRIBUTE):
                round_ = format_1.upgraded(old)
            else:
                continue
            earlier = places.get(round_.id)
            outdated = (*earlier.outdated, earlier.name) if earlier else ()
            is_deleted = DELETED_ATTRIBUTE in attributes
            places[round_.id] = Place(round_, name, not stored, outdated, is_deleted)
        return places


class WorkspaceReader(TrialReader):
    def __init__(self, file: Path) -> None:
        self._file, self._url = file, str(file)

    def _studies(self, about: str) -> Iterable[tuple[str, Attributes]]:
        query = (
            "SELECT study_name, key, value_json FROM studies JOIN study_user_attributes "
            "USING (study_id) WHERE study_id IN "
            "(SELECT study_id FROM study_user_attributes WHERE instr(value_json, ?)) "
            "ORDER BY study_id"
        )
        studies: dict[str, Attributes] = {}
        for name, key, text in self._ask(query, about):
            studies.setdefault(name, {})[key] = json.loads(text)
        return studies.items()

    def _trials(self, round_: Round) -> Iterable[tuple[Attributes, datetime | None]]:
        query = (
            "SELECT key, value_json, datetime_complete FROM studies JOIN trials USING (study_id) "
            "JOIN trial_user_attributes USING (trial_id) WHERE study_name = ? AND key IN (?, ?) "
            "ORDER BY trial_id"
        )
        rows = self._ask(query, self._place(round_).name, TRIAL_ATTRIBUTE, format_1.ATTRIBUTE)
        for key, text, ended in rows:
            yield {key: json.loads(text)}, datetime.fromisoformat(ended).replace(tzinfo=UTC)

    def _ask(self, query: str, *values: str) -> list[tuple]:
        if not self._file.exists():
            return []
        try:
            # Not read-only: SQLite may have to roll back what a killed writer left.
            with closing(sqlite3.connect(self._file, timeout=60)) as database:
                return database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise StudyError(f"{self._file}: {error}") from None


def as_record(attributes: Attributes, ended: datetime | None) -> TrialRecord:
    stored = attributes.get(TRIAL_ATTRIBUTE) or attributes[format_1.ATTRIBUTE]
    when = ended.astimezone(UTC).isoformat() if ended else ""
    return from_json(TrialRecord, stored | {"ended": when})
