"""The lasting state of every study, in Optuna's storage: SQLite, or PostgreSQL for a team.

Each round is one Optuna study, with its trials' real parameters and values. A trial enters it in
one transaction, once its MLflow run is whole, so it never holds a running or half-recorded trial.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

import optuna
from optuna.exceptions import StorageInternalError
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial
from sqlalchemy.exc import SQLAlchemyError

from junoopt.errors import StudyError, root_cause, without_password
from junoopt.io.atomic import atomic_write
from junoopt.records import ALL_FEATURES, Round, TrialRecord
from junoopt.search.quiet import quietly
from junoopt.search.reading import (
    DELETED_ATTRIBUTE,
    FORMAT,
    ROUND_ATTRIBUTE,
    START_ATTRIBUTE,
    TRIAL_ATTRIBUTE,
    Attributes,
    Place,
    TrialReader,
    as_record,
)
from junoopt.search.space import Dimension, Space
from junoopt.search.team_lock import TeamLocks
from junoopt.workspace import Workspace, sqlite_url

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "small": TrialState.PRUNED}


class TrialStorage(TrialReader):
    def __init__(self, workspace: Workspace) -> None:
        file, self._is_teams = workspace.search_database, bool(workspace.team_storage)
        self._url = workspace.team_storage or sqlite_url(file)
        self._written: dict[str, tuple[int, Space]] = {}
        with self._naming_faults():
            workspace.refuse_mlflow_database(self._url)
            if not (self._is_teams or file.exists()):
                with workspace.lock("search-database"):
                    if not file.exists():
                        with atomic_write(file) as draft:
                            _storage(sqlite_url(draft)).engine.dispose()
            self._storage = _storage(self._url, has_tables=not self._is_teams)
            self._locks = TeamLocks(self._url) if self._url.startswith("postgresql") else None

    @contextmanager
    def holding(self, study: str) -> Iterator[None]:
        """Be the only one in the team who writes this study."""
        if self._locks is None:
            yield
            return
        with self._naming_faults():
            self._locks.acquire(study)
        try:
            yield
        finally:
            self._locks.release(study)

    def is_held(self, study: str) -> bool:
        with self._naming_faults():
            return bool(self._locks and self._locks.holder(study) is not None)

    def save(self, round_: Round) -> None:
        space = _space(round_)
        with self._writing(round_.study):
            place = self._places().get(round_.id)
            if (
                place is None
                or place.is_format_1
                or _space(place.round).distributions != space.distributions
            ):
                kept = [as_record(*stored) for stored in self._trials(round_)] if place else []
                study_id = self._write_anew(round_, kept, place)
            else:
                study_id = self._storage.get_study_id_from_name(place.name)
                self._describe(study_id, round_)
        self._written[round_.id] = study_id, space

    def add(self, round_: Round, trial: TrialRecord) -> None:
        """The round must have been saved."""
        study_id, space = self._written[round_.id]
        with self._writing(round_.study):
            stored = _as_optuna(trial, round_, space, datetime.now())
            self._storage.create_new_trial(study_id, stored)

    def put(self, round_: Round, trials: list[TrialRecord]) -> None:
        """Store a whole round from elsewhere, in place of any earlier copy."""
        with self._writing(round_.study):
            self._write_anew(round_, trials, self._places().get(round_.id))

    def mark_deleted(self, round_: Round) -> None:
        with self._writing(round_.study):
            place = self._place(round_)
            self._delete(*place.outdated)
            study_id = self._storage.get_study_id_from_name(place.name)
            self._storage.set_study_user_attr(study_id, DELETED_ATTRIBUTE, True)

    def remove(self, round_: Round) -> None:
        with self._writing(round_.study):
            self._delete(self._place(round_).name)

    def keep_start(self, study: str, start: Attributes | None) -> None:
        """What `kept_starts` gives for this study; None forgets it."""
        name = f"{study}/start"
        with self._naming_faults(), quietly():
            if start is None:
                return self._delete(name)
            kept = optuna.create_study(storage=self._storage, study_name=name, load_if_exists=True)
            kept.set_user_attr(START_ATTRIBUTE, start | {"study": study})

    def migrate(self, study: str | None = None) -> None:
        """Rewrite the rounds of format 1, which nothing else may be writing.

        Without a study's name that is all of a workspace's own, but none of a team's: a colleague
        may be running them with the older release.
        """
        if study is None and self._is_teams:
            return
        with self._naming_faults():
            for place in self._places().values():
                if study in (None, place.round.study) and not place.is_deleted:
                    self._delete(*place.outdated)
                    if place.is_format_1:
                        self.save(place.round)

    def _studies(self, about: str) -> Iterable[tuple[str, Attributes]]:
        with self._naming_faults():
            return [(it.study_name, it.user_attrs) for it in self._storage.get_all_studies()]

    def _trials(self, round_: Round) -> Iterable[tuple[Attributes, datetime | None]]:
        """Another driver may have written the round anew since it was read."""
        with self._naming_faults():
            study_id = self._storage.get_study_id_from_name(self._place(round_).name)
            stored = self._storage.get_all_trials(study_id, deepcopy=False)
        return [(trial.user_attrs, trial.datetime_complete) for trial in stored]

    def _write_anew(self, round_: Round, trials: list[TrialRecord], old: Place | None) -> int:
        """Optuna can change neither an ended trial nor a list of choices, so they are copied.

        The copy counts only once it is described, and the original goes after that.
        """
        storage, space = self._storage, _space(round_)
        old_id = storage.get_study_id_from_name(old.name) if old else None
        name = round_.title if old_id is None else f"{round_.title}-{old_id}"
        self._delete(name)  # an attempt that was cut short
        is_minimised = round_.objective_facts.is_minimised
        direction = StudyDirection.MINIMIZE if is_minimised else StudyDirection.MAXIMIZE
        with quietly():
            study_id = storage.create_new_study([direction], name)
        for trial in trials:
            ended = datetime.fromisoformat(trial.ended)
            storage.create_new_trial(study_id, _as_optuna(trial, round_, space, ended))
        self._describe(study_id, round_)
        if old:
            self._delete(*old.outdated, old.name)
        return study_id

    def _delete(self, *names: str) -> None:
        for name in names:
            with suppress(KeyError):
                optuna.delete_study(study_name=name, storage=self._storage)

    def _describe(self, study_id: int, round_: Round) -> None:
        stored = asdict(round_) | {"format": FORMAT}
        self._storage.set_study_user_attr(study_id, ROUND_ATTRIBUTE, stored)

    @contextmanager
    def _writing(self, study: str) -> Iterator[None]:
        with self._naming_faults():
            if self._locks:
                self._locks.confirm(study)
            yield

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, StorageInternalError, ImportError) as error:
            raise StudyError(f"{without_password(self._url)}: {root_cause(error)}") from None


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


def _storage(url: str, has_tables: bool = False) -> optuna.storages.RDBStorage:
    options: dict[str, Any] = {"pool_pre_ping": True, "connect_args": {"connect_timeout": 5}}
    if url.startswith("sqlite"):
        options = {"connect_args": {"timeout": 60}}
    return optuna.storages.RDBStorage(url, engine_kwargs=options, skip_table_creation=has_tables)
