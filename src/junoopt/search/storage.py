"""The lasting state of every study, in Optuna's storage: SQLite, or PostgreSQL for a team.

Each round is one Optuna study. A trial enters it in one transaction, once its MLflow run is
whole, so the trial storage never holds a running or half-recorded trial.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

import optuna
from optuna.exceptions import DuplicatedStudyError, StorageInternalError
from optuna.study import StudyDirection
from optuna.trial import TrialState, create_trial
from sqlalchemy.exc import SQLAlchemyError

from junoopt.errors import InputError, StudyError, without_password
from junoopt.io.atomic import atomic_write
from junoopt.records import Round, TrialRecord, sign
from junoopt.workspace import Workspace

optuna.logging.set_verbosity(optuna.logging.WARNING)
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}


def team_url() -> str | None:
    url = os.environ.get("JUNOOPT_STORAGE")
    if url and url == os.environ.get("MLFLOW_TRACKING_URI"):
        raise InputError("JUNOOPT_STORAGE and MLFLOW_TRACKING_URI cannot share one database.")
    return url or None


def exists(workspace: Workspace) -> bool:
    return bool(team_url()) or workspace.search_database.exists()


class TrialStorage:
    def __init__(self, workspace: Workspace) -> None:
        self._url = team_url() or f"sqlite:///{workspace.search_database}"
        with self._naming_faults():
            if not exists(workspace):
                with workspace.lock("search-database"):
                    if not exists(workspace):
                        with atomic_write(workspace.search_database) as draft:
                            _storage(f"sqlite:///{draft}").engine.dispose()
            self._storage = _storage(self._url)

    def latest_rounds(self) -> dict[str, Round]:
        """By the name of the study."""
        rounds = sorted(self.rounds(), key=lambda round_: round_.number)
        return {round_.study: round_ for round_ in rounds}

    def rounds(self) -> list[Round]:
        with self._naming_faults():
            stored = [study.user_attrs.get("junoopt") for study in self._storage.get_all_studies()]
        return [Round(**fields) for fields in stored if fields]

    def save(self, round_: Round) -> None:
        is_minimised = sign(round_.objective) > 0
        direction = StudyDirection.MINIMIZE if is_minimised else StudyDirection.MAXIMIZE
        with self._naming_faults():
            with suppress(DuplicatedStudyError):
                self._storage.create_new_study([direction], round_.title)
            self._storage.set_study_user_attr(self._id(round_), "junoopt", asdict(round_))

    def add(self, round_: Round, trial: TrialRecord) -> None:
        stored = create_trial(
            state=_STATES.get(trial.state, TrialState.FAIL),
            value=trial.validation.get(round_.objective),
            user_attrs={"junoopt": vars(trial)},
        )
        with self._naming_faults():
            self._storage.create_new_trial(self._id(round_), stored)

    def trials(self, round_: Round) -> list[TrialRecord]:
        """In order of number. A lost trial gives way to its later attempt."""
        with self._naming_faults():
            stored = self._storage.get_all_trials(self._id(round_), deepcopy=False)
        latest: dict[tuple[str, str], TrialRecord] = {}
        for record in stored:
            trial = TrialRecord(**record.user_attrs["junoopt"])
            latest[json.dumps(trial.condition, sort_keys=True), trial.key] = trial
        taken = {trial.number for trial in latest.values() if trial.state != "lost"}
        kept = (t for t in latest.values() if t.state != "lost" or t.number not in taken)
        return sorted(kept, key=lambda trial: trial.number)

    def _id(self, round_: Round) -> int:
        return self._storage.get_study_id_from_name(round_.title)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, StorageInternalError, ImportError) as error:
            cause = str(getattr(error, "orig", None) or error.__cause__ or error).splitlines()[0]
            raise StudyError(f"{without_password(self._url)}: {cause}") from None


def _storage(url: str) -> optuna.storages.RDBStorage:
    if url.startswith("sqlite"):
        return optuna.storages.RDBStorage(url, engine_kwargs={"connect_args": {"timeout": 60}})
    options = {"pool_pre_ping": True, "connect_args": {"connect_timeout": 5}}
    return optuna.storages.RDBStorage(url, engine_kwargs=options)
