"""`delete`: a study or one of its rounds, with its runs, models and files."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from junoopt.records import Round
from junoopt.study.promoting import show_champion_first
from junoopt.study.stored import Stored
from junoopt.tracking import database, registry
from junoopt.tracking.client import retry
from junoopt.tracking.removal import Traces, find_traces, remove_if_empty, remove_traces
from junoopt.tracking.runs import Tracker


@dataclass
class Deletion:
    study: str
    rounds: list[Round]
    kept: list[Round]
    traces: Traces
    aliases: dict[str, str | None]
    """Those that point at a version that goes, each with the version that it falls back to."""
    followers: list[str]
    """The studies that started from this one."""
    is_on_server: bool


def delete(
    stored: Stored, name: str, number: int | None, confirm: Callable[[Deletion], bool]
) -> Deletion | None:
    """Also finishes what an earlier, killed call left. None if it was not confirmed."""
    study = _chosen(stored, name, number)[0].study
    with stored.holding(study), Tracker(stored.workspace) as tracker:
        deletion = retry(tracker.uri, lambda: _plan(stored, tracker, _chosen(stored, name, number)))
        if not confirm(deletion):
            return None
        _hide(stored, tracker, deletion)
        retry(tracker.uri, lambda: _purge(stored, tracker, deletion))
    return deletion


def _chosen(stored: Stored, name: str, number: int | None) -> list[Round]:
    name, number = stored.split_round(name, number)
    begun = [it for it in stored.reader.rounds(deleted=True) if it.study == name]
    if begun and (name not in stored.rounds() or number in {it.number for it in begun}):
        return begun
    return begun + (stored.rounds_of(name) if number is None else [stored.round(name, number)])


def _plan(stored: Stored, tracker: Tracker, rounds: list[Round]) -> Deletion:
    study, ids, everything = rounds[0].study, {it.id for it in rounds}, stored.reader.rounds()
    kept = [it for it in everything if it.study == study and it.id not in ids]
    traces = find_traces(tracker, rounds)
    left = {str(it.version) for it in registry.versions(tracker.client, study)} - {*traces.versions}
    fallbacks = {alias: v for it in kept for alias, v in it.versions.items() if v in left}
    pointing = (alias for alias, v in tracker.aliases(study).items() if v in traces.versions)
    aliases = {alias: fallbacks.get(alias) for alias in pointing}
    followers = sorted({it.study for it in everything if it.given.get("start_from") == study})
    is_on_server = database.is_server(tracker.uri)
    return Deletion(study, rounds, kept, traces, aliases, followers, is_on_server)


def _hide(stored: Stored, tracker: Tracker, deletion: Deletion) -> None:
    """Until a round is marked, all of it can be used. Afterwards only `delete` sees it."""
    storage, study = stored.trial_storage, deletion.study
    if deletion.followers and not deletion.kept and (start := stored.best_settings(study)):
        file = os.path.relpath(start[1], stored.workspace.folder)
        storage.keep_start(study, {"settings": start[0], "file": file})
    for round_ in deletion.rounds:  # first, since a server may refuse this user
        tracker.delete_run(round_.run_id)
    for alias, version in deletion.aliases.items():
        if version:
            tracker.point(study, version, [alias])
    for round_ in deletion.rounds:  # the latest last, so that `show` never falls back
        storage.mark_deleted(round_)


def _purge(stored: Stored, tracker: Tracker, deletion: Deletion) -> None:
    storage, study = stored.trial_storage, deletion.study
    remove_traces(tracker, find_traces(tracker, deletion.rounds))
    if deletion.kept:
        show_champion_first(stored, tracker, deletion.kept)
    else:
        remove_if_empty(tracker, study)
    wanted = {it.given.get("start_from") for it in storage.rounds()}
    for name in storage.kept_starts().keys() - wanted:
        storage.keep_start(name, None)
    for round_ in deletion.rounds:
        storage.remove(round_)
