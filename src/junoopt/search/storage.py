"""The lasting state of every study, in Optuna's storage: SQLite, or PostgreSQL for a team.

Each round is one Optuna study, with its trials' real parameters and values. A trial enters it in
one transaction, once its MLflow run is whole, so it never holds a running or half-recorded trial.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import optuna
from optuna.exceptions import StorageInternalError
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial
from sqlalchemy.exc import SQLAlchemyError

from junoopt.errors import InputError, StudyError, without_password
from junoopt.io.atomic import atomic_write
from junoopt.records import ALL_FEATURES, Round, TrialRecord, from_json
from junoopt.search import format_1
from junoopt.search.quiet import quietly
from junoopt.search.space import Dimension, Space
from junoopt.workspace import Workspace, sqlite_url

FORMAT = 2
ROUND_ATTRIBUTE, TRIAL_ATTRIBUTE = "junoopt.round", "junoopt.trial"
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}


def team_url() -> str | None:
    return os.environ.get("JUNOOPT_STORAGE") or None


def exists(workspace: Workspace) -> bool:
    return bool(team_url()) or workspace.search_database.exists()


class _Place(NamedTuple):
    """The Optuna study that holds a round."""

    round: Round
    name: str
    is_format_1: bool
    outdated: tuple[str, ...]
    """The names of earlier copies, which a kill can leave."""


class TrialStorage:
    """Reading changes nothing, whatever the format."""

    def __init__(self, workspace: Workspace) -> None:
        self._url = team_url() or sqlite_url(workspace.search_database)
        self._written: dict[str, tuple[int, Space]] = {}
        with self._naming_faults():
            workspace.refuse_mlflow_database(self._url)
            if not exists(workspace):
                with workspace.lock("search-database"):
                    if not exists(workspace):
                        with atomic_write(workspace.search_database) as draft:
                            _storage(sqlite_url(draft)).engine.dispose()
            self._storage = _storage(self._url, has_tables=not team_url())

    def latest_rounds(self) -> dict[str, Round]:
        """By the name of the study."""
        rounds = sorted(self.rounds(), key=lambda round_: round_.number)
        return {round_.study: round_ for round_ in rounds}

    def rounds(self) -> list[Round]:
        with self._naming_faults():
            return [place.round for place in self._places().values()]

    def save(self, round_: Round) -> None:
        space = _space(round_)
        with self._naming_faults():
            place = self._places().get(round_.id)
            if (
                place is None
                or place.is_format_1
                or _space(place.round).distributions != space.distributions
            ):
                study_id = self._write_anew(round_, space, place)
            else:
                study_id = self._storage.get_study_id_from_name(place.name)
                self._describe(study_id, round_)
        self._written[round_.id] = study_id, space

    def add(self, round_: Round, trial: TrialRecord) -> None:
        """The round must have been saved."""
        study_id, space = self._written[round_.id]
        with self._naming_faults():
            stored = _as_optuna(trial, round_, space, datetime.now())
            self._storage.create_new_trial(study_id, stored)

    def trials(self, round_: Round) -> list[TrialRecord]:
        """In order of number. A lost trial gives way to its later attempt."""
        with self._naming_faults():
            stored = self._storage.get_all_trials(self._study_id(round_), deepcopy=False)
        latest: dict[tuple[str, str], TrialRecord] = {}
        for trial in map(_as_record, stored):
            latest[json.dumps(trial.condition, sort_keys=True), trial.key] = trial
        taken = {trial.number for trial in latest.values() if trial.state != "lost"}
        kept = (t for t in latest.values() if t.state != "lost" or t.number not in taken)
        return sorted(kept, key=lambda trial: trial.number)

    def migrate(self, study: str | None = None) -> None:
        """Rewrite the rounds of format 1, which nothing else may be writing.

        Without a study's name that is all of a workspace's own, but none of a team's: a colleague
        may be running them with the older release.
        """
        if study is None and team_url():
            return
        with self._naming_faults():
            for place in self._places().values():
                if study in (None, place.round.study):
                    self._delete(*place.outdated)
                    if place.is_format_1:
                        self.save(place.round)

    def _study_id(self, round_: Round) -> int:
        """Another driver may have written the round anew since it was read."""
        if round_.id in self._written:
            return self._written[round_.id][0]
        return self._storage.get_study_id_from_name(self._places()[round_.id].name)

    def _places(self) -> dict[str, _Place]:
        """By the round's id."""
        places: dict[str, _Place] = {}
        for study in self._storage.get_all_studies():
            if stored := study.user_attrs.get(ROUND_ATTRIBUTE):
                if stored["format"] > FORMAT:
                    raise InputError(
                        f"{without_password(self._url)}: {stored['study']} has format "
                        f"{stored['format']}, and this junoopt reads {FORMAT}. Upgrade junoopt."
                    )
                round_ = Round.from_json(stored)
            elif old := study.user_attrs.get(format_1.ATTRIBUTE):
                round_ = format_1.upgraded(old)
            else:
                continue
            earlier = places.get(round_.id)
            outdated = (*earlier.outdated, earlier.name) if earlier else ()
            places[round_.id] = _Place(round_, study.study_name, not stored, outdated)
        return places

    def _write_anew(self, round_: Round, space: Space, old: _Place | None) -> int:
        """Optuna can change neither an ended trial nor a list of choices, so they are copied.

        The copy counts only once it is described, and the original goes after that.
        """
        storage = self._storage
        old_id = storage.get_study_id_from_name(old.name) if old else None
        name = round_.title if old_id is None else f"{round_.title}-{old_id}"
        self._delete(name)  # an attempt that was cut short
        is_minimised = round_.objective_facts.is_minimised
        direction = StudyDirection.MINIMIZE if is_minimised else StudyDirection.MAXIMIZE
        with quietly():
            study_id = storage.create_new_study([direction], name)
        for stored in () if old_id is None else storage.get_all_trials(old_id, deepcopy=False):
            ended = stored.datetime_complete or datetime.now()
            storage.create_new_trial(study_id, _as_optuna(_as_record(stored), round_, space, ended))
        self._describe(study_id, round_)
        if old:
            self._delete(old.name)
        return study_id

    def _delete(self, *names: str) -> None:
        for name in names:
            with suppress(KeyError):
                optuna.delete_study(study_name=name, storage=self._storage)

    def _describe(self, study_id: int, round_: Round) -> None:
        stored = asdict(round_) | {"format": FORMAT}
        self._storage.set_study_user_attr(study_id, ROUND_ATTRIBUTE, stored)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, StorageInternalError, ImportError) as error:
            cause = str(getattr(error, "orig", None) or error.__cause__ or error).splitlines()[0]
            raise StudyError(f"{without_password(self._url)}: {cause}") from None


def _space(round_: Round) -> Space:
    dimensions: dict[str, Dimension] = round_.search["compare"] | round_.search["space"]
    if round_.method == "greedy":
        names = list(
            dict.fromkeys(
                name
                for condition in round_.conditions
                for name in filter(None, (*condition.features, condition.relative_to))
            )
        )
        dimensions |= {"feature_count": {"low": 0, "high": len(names)}, "added_feature": names}
    return Space(dimensions)


def _as_optuna(trial: TrialRecord, round_: Round, space: Space, ended: datetime) -> FrozenTrial:
    values = trial.params
    if round_.method == "greedy" and trial.features:
        added = {} if trial.key == ALL_FEATURES else {"added_feature": trial.features[-1]}
        values = values | {"feature_count": len(trial.features)} | added
    params = space.to_optuna(values)
    stored = create_trial(
        state=_STATES.get(trial.state, TrialState.FAIL),
        value=trial.validation.get(round_.objective),
        params=params,
        distributions={path: space.distributions[path] for path in params},
        user_attrs={TRIAL_ATTRIBUTE: vars(trial)},
    )
    stored.datetime_start = ended - timedelta(seconds=trial.seconds)
    stored.datetime_complete = ended
    return stored


def _as_record(stored: FrozenTrial) -> TrialRecord:
    attributes = stored.user_attrs
    return from_json(TrialRecord, attributes.get(TRIAL_ATTRIBUTE) or attributes[format_1.ATTRIBUTE])


def _storage(url: str, has_tables: bool = False) -> optuna.storages.RDBStorage:
    options: dict[str, Any] = {"pool_pre_ping": True, "connect_args": {"connect_timeout": 5}}
    if url.startswith("sqlite"):
        options = {"connect_args": {"timeout": 60}}
    return optuna.storages.RDBStorage(url, engine_kwargs=options, skip_table_creation=has_tables)
