"""`promote`: moving `champion` by hand."""

from dataclasses import dataclass

from junoopt.errors import InputError, nearest_number
from junoopt.records import Round
from junoopt.results import RoundResult, TrialResult
from junoopt.study.stored import Stored
from junoopt.tracking import database, registry
from junoopt.tracking.client import retry
from junoopt.tracking.entries import Entries, as_metrics
from junoopt.tracking.runs import Tracker
from junoopt.tracking.ui import RANK


@dataclass
class Version:
    number: str
    result: RoundResult | None = None
    trial: TrialResult | None = None
    """None for a model that was registered by other means."""


def promote(stored: Stored, name: str, number: int) -> tuple[Version | None, Version]:
    """Returns the champion before and after."""
    rounds = stored.rounds_of(name)
    study = rounds[0].study
    with stored.holding(study), Tracker(stored.workspace) as tracker:
        known = retry(tracker.uri, lambda: registry.versions(tracker.client, study))
        versions = {int(each.version): each for each in known}
        if number not in versions:
            hint = nearest_number(number, versions, "version")
            raise InputError(f"{study} has no version {number}.{hint}")
        folder = database.on_this_disk(versions[number].source, stored.workspace)
        if folder and not (folder / "MLmodel").exists():
            raise InputError(f"{study}: the files of version {number} are gone from {folder}.")
        before = _champion(stored, tracker, rounds)
        tracker.point(study, str(number), ["champion"])
        after = show_champion_first(stored, tracker, rounds)
    assert after
    return before, after


def show_champion_first(stored: Stored, tracker: Tracker, rounds: list[Round]) -> Version | None:
    """In the UI: mark its run, and let the study's link open on its round, with it on top."""
    tracker.mark_champion(rounds[0].study)
    champion = _champion(stored, tracker, rounds)
    if champion and (result := champion.result) and tracker.is_active(result.round):
        deleted, step = tracker.deleted_runs(result.round), len(result.trials)
        ranks = {
            run: rank for run, rank in result.ranks(champion.trial).items() if run not in deleted
        }
        tracker.log({run: Entries(as_metrics({RANK: ranks[run]}, step), {}) for run in ranks})
        tracker.show_round(result.round, is_ranked=True)
    elif tracker.is_active(rounds[-1]):
        tracker.show_round(rounds[-1], is_ranked=False)
    return champion


def _champion(stored: Stored, tracker: Tracker, rounds: list[Round]) -> Version | None:
    if (found := tracker.champion(rounds[0].study)) is None:
        return None
    number, run_id, _ = found
    for result in map(stored.result, reversed(rounds)):
        for trial in result.trials:
            if trial.run_id == run_id:
                return Version(number, result, trial)
    return Version(number)
