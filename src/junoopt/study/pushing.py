"""`push`: a workspace's study, copied to a team's servers."""

import json
import re
import uuid
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from junoopt.errors import InputError, without_password
from junoopt.io.parallel import in_threads
from junoopt.progress import progress_bar, say
from junoopt.records import Round, TrialRecord, from_json
from junoopt.spec.study import NAME_PATTERN
from junoopt.study.stored import Stored
from junoopt.tracking import database, ui
from junoopt.tracking.client import retry
from junoopt.tracking.copying import Copier
from junoopt.tracking.runs import Tracker
from junoopt.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

UPLOADS_AT_ONCE = 4


@dataclass
class Pushed:
    name: str
    link: str
    runs: int
    sent: int
    """The runs that were not there, whole and up to date."""
    versions: dict[str, str]
    """The server's number for each local one."""
    champion: str | None
    has_rounds: bool
    """Whether the team's Optuna storage has the study too."""


@dataclass
class _Original:
    round: Round
    trials: list[TrialRecord]
    run: "Run"
    trial_runs: list["Run"]


def push(study: str, uri: str | None, name: str | None, folder: Path | None) -> Pushed:
    """The study is the workspace's own, whatever servers the environment names."""
    usual = Workspace(folder)
    uri = uri or usual.team_tracking
    if not database.is_server(uri):
        raise InputError(
            f"--to {without_password(uri) or 'URI'}: should be the address of an MLflow server, "
            "such as https://mlflow.example.org."
        )
    if name is not None and not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"--as {name}: should be up to 100 of A-Z, a-z, 0-9, space and _.+-")
    # The team's storage describes the runs of the team's server, and of no other.
    is_teams = usual.team_tracking.rstrip("/") in ("", uri.rstrip("/"))
    local = Stored(usual.with_servers())
    team = Stored(usual.with_servers(uri, usual.team_storage if is_teams else ""))
    study = local.rounds_of(study)[0].study
    with ExitStack() as stack:
        if local.workspace.is_writable:
            stack.enter_context(local.holding(study))
        if team.workspace.team_storage:
            stack.enter_context(team.trial_storage.holding(name or study))
        source, target = (stack.enter_context(Tracker(it.workspace)) for it in (local, team))
        originals = _originals(local, source, study)
        return retry(uri, lambda: _copy(originals, source, target, team, name or study))


def _originals(local: Stored, source: Tracker, study: str) -> list[_Original]:
    originals = []
    for round_ in local.rounds_of(study):
        if not (source.is_active(round_) and (parent := source.find(round_.run_id))):
            say(f"{study}: round {round_.number} is left out. Its runs are not in this workspace.")
            continue
        runs = {run.info.run_id: run for run in source.runs(round_)}
        trials = local.reader.trials(round_)
        of_trials = [runs[trial.run_id] for trial in trials if trial.run_id in runs]
        with_models = [it.run_id for it in trials if it.run_id in runs and it.state == "complete"]
        if not source.has_files(round_, with_models):
            raise InputError(
                f"{study}: files of round {round_.number} are gone from "
                f"{local.workspace.artifacts}. Restore them, or run: "
                f"junoopt delete {study} --round {round_.number}"
            )
        originals.append(_Original(round_, trials, parent, of_trials))
    if not originals:
        raise InputError(f"{study}: has no runs in {local.workspace.tracking_database}.")
    return originals


def _copy(
    originals: list[_Original], source: Tracker, target: Tracker, team: Stored, name: str
) -> Pushed:
    """Trials, then versions, then aliases, then rounds: nothing leads to what is not whole."""
    rounds = [each.round for each in originals]
    study, has_storage = rounds[0].study, bool(team.workspace.team_storage)
    copier = Copier(source, target, study, name)
    for round_ in rounds:  # two names on one server need two ids
        renamed = uuid.uuid5(uuid.UUID(round_.id), name).hex
        copier.ids[round_.id] = round_.id if name == study else renamed
    copier.open(rounds)
    there = {it.number: it for it in team.reader.rounds() if has_storage and it.study == name}
    if any(it.number in there and there[it.number].id != copier.ids[it.id] for it in rounds):
        raise copier.clash("has other rounds there")
    for each in originals:
        copier.start(each.run)
    runs, sent = [run for each in originals for run in each.trial_runs], 0
    with progress_bar(f"{study}: runs") as update:
        uploads = in_threads(UPLOADS_AT_ONCE)(copier.copy, [(run,) for run in runs])
        for done, is_sent in enumerate(uploads, 1):
            sent += is_sent
            update(done, len(runs))
    copier.copy_versions()
    results = [
        team.result(_translated(each.round, copier, name, target.uri), _trials(each, copier))
        for each in originals
    ]
    for each, result in zip(originals, results, strict=True):
        sent += copier.copy(each.run, {"result.json": json.dumps(result.summary())})
    copier.copy_aliases()
    champion = target.aliases(name).get("champion")
    shown = next((it for it in results if champion in it.round.versions.values()), results[-1])
    target.show_round(shown.round, is_ranked=all(ui.RANK in run.data.metrics for run in runs))
    for each, result in zip(originals, results, strict=True) if has_storage else ():
        round_, trials = result.round, _trials(each, copier)
        if there.get(round_.number) != round_ or len(team.reader.trials(round_)) != len(trials):
            team.trial_storage.put(round_, trials)
    link = ui.runs_link(without_password(target.uri), copier.experiment_id)
    return Pushed(name, link, len(runs) + len(rounds), sent, copier.versions, champion, has_storage)


def _translated(original: Round, copier: Copier, name: str, uri: str) -> Round:
    round_ = Round.from_json(json.loads(copier.translated(json.dumps(asdict(original)))))
    round_.study, round_.experiment_id = name, copier.experiment_id
    round_.tracking_uri = without_password(uri)
    for settings in filter(None, (round_.given, round_.identity["settings"], round_.best_settings)):
        settings["name"] = name
    numbers = copier.versions
    round_.versions = {alias: numbers[it] for alias, it in round_.versions.items() if it in numbers}
    if former := round_.former_champion:
        former.version = numbers.get(former.version, "")
        round_.former_champion = former if former.version else None
    return round_


def _trials(original: _Original, copier: Copier) -> list[TrialRecord]:
    return [
        from_json(TrialRecord, json.loads(copier.translated(json.dumps(asdict(trial)))))
        for trial in original.trials
    ]
