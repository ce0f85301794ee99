"""Before the first trial: tidy up after the last driver, and go on with its round or start one."""

import json
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from junoopt.errors import without_password
from junoopt.progress import say
from junoopt.records import Round
from junoopt.study import rounds
from junoopt.study.stored import Stored
from junoopt.tracking import database

if TYPE_CHECKING:
    from junoopt.tracking.runs import Tracker


def open_round(
    tracker: "Tracker",
    stored: Stored,
    previous: Round | None,
    goes_on: bool,
    fields: dict[str, Any],
) -> Round:
    """The trial storage learns of each run before it is made, so that a kill leaves no orphan."""
    trial_storage = stored.trial_storage
    if previous is not None:
        tracker.tidy(previous, partial(trial_storage.trials, previous))
    is_active = previous is not None and tracker.is_active(previous)
    if previous is not None and goes_on and (is_active or not previous.run_id):
        round_ = replace(previous, state="unfinished", **fields)
    else:
        if previous is not None and is_active and previous.state == "unfinished":
            tracker.set_status(previous.run_id, "KILLED")
        round_ = rounds.new_round(previous, fields)
        if previous is not None:
            say(f"{round_.study}: starting round {round_.number}; the earlier runs stay.")
    if not round_.run_id:
        round_.tracking_uri = (
            "" if database.is_own(stored.workspace) else without_password(tracker.uri)
        )
        round_.experiment_id = tracker.experiment(round_.study)
        trial_storage.save(round_)
        round_.run_id = tracker.start_round(round_)
    trial_storage.save(round_)
    tracker.set_status(round_.run_id, "RUNNING")
    tracker.show_round(round_, is_ranked=False)
    origin = {"given": round_.given, "inputs": round_.inputs, "versions": rounds.versions()}
    text = without_password(json.dumps(round_.identity | origin, indent=1))
    tracker.log_files(round_.run_id, {"study.json": text.encode()})
    return round_
