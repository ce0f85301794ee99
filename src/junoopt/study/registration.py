"""After the last trial: mark the ties, register each best model, and log the figures."""

import json
import textwrap
from dataclasses import replace
from functools import partial
from typing import Any

from junoopt.errors import StudyError
from junoopt.execution.pool import Call, Pool
from junoopt.progress import say
from junoopt.records import Round
from junoopt.spec.plan import label
from junoopt.study.reporting import figure_jobs
from junoopt.study.stored import Stored
from junoopt.study.summary import conditions_of
from junoopt.tracking import registry
from junoopt.tracking.client import retry
from junoopt.tracking.entries import Entries, as_literal_markdown, as_metrics, scores
from junoopt.tracking.runs import Tracker


def finish(tracker: Tracker, stored: Stored, pool: Pool, round_: Round) -> dict[str, Any]:
    """Returns the summary. The caller then saves the round, which makes it finished."""
    trial_storage = stored.trial_storage
    trials = trial_storage.trials(round_)
    tracker.tidy(round_, lambda: trials)
    summary = stored.summary(round_, trials)
    round_.has_lost_trials = any(trial["state"] == "lost" for trial in summary["trials"])
    if summary["best"] is None:
        trial_storage.save(replace(round_, state="failed"))
        cause = next(trial["error"] for trial in summary["trials"] if trial["error"])
        raise StudyError(f"{round_.study}: no trial gave a model to register. {cause}")
    drawings = _start_drawing(tracker, pool, summary)
    round_.versions = _register_best(tracker, round_, summary)
    round_.state = "finished"
    summary = stored.summary(round_, trials)
    _log_results(tracker, round_, summary)
    _log_figures(tracker, pool, drawings)
    tracker.set_status(round_.run_id, "FINISHED")
    return summary


def _start_drawing(tracker: Tracker, pool: Pool, summary: dict[str, Any]) -> list[tuple[str, Call]]:
    """The workers are idle by now, so they draw while the driver registers."""
    jobs = figure_jobs(summary, tracker.details(summary["best"]["run_id"]), tracker.details)
    return [(run_id, pool.submit(draw, *arguments)) for run_id, draw, arguments in jobs]


def _log_figures(tracker: Tracker, pool: Pool, drawings: list[tuple[str, Call]]) -> None:
    for run_id, task in drawings:
        try:
            pictures = pool.result(task)
        except Exception as error:  # a picture is not worth a study
            say(f"Figures could not be drawn: {error!r}")
        else:
            tracker.log_files(run_id, pictures)


def _register_best(tracker: Tracker, round_: Round, summary: dict[str, Any]) -> dict[str, str]:
    """Returns the version for each alias. `champion` moves last."""
    versions: dict[str, str] = {}
    for condition in sorted(conditions_of(summary), key=lambda item: item["is_champion"]):
        if (best := condition["best"]) is None:
            continue
        aliases = sorted({condition["alias"], *["champion"] * condition["is_champion"]})
        about = _description(summary, tracker.details(best["run_id"]))
        work = partial(registry.register, tracker.client, round_.study, best["run_id"], aliases)
        versions |= dict.fromkeys(aliases, retry(tracker.uri, partial(work, about)))
    return versions


def _log_results(tracker: Tracker, round_: Round, summary: dict[str, Any]) -> None:
    # A run shows its value at the highest step, so a study that has grown shows the newest.
    step = len(summary["trials"])
    deleted = tracker.deleted_runs(round_)
    winners = {item["best"]["run_id"] for item in conditions_of(summary) if item["best"]}
    by_run = {}
    for trial in summary["trials"]:
        if trial["distance"] is not None and trial["run_id"] not in deleted:
            metrics = {key: trial[key] for key in ("distance", "distance_error")}
            is_best = trial["run_id"] in winners
            tags = {"ties_with_best": json.dumps(trial["ties"]), "best": json.dumps(is_best)}
            by_run[trial["run_id"]] = Entries(as_metrics(metrics, step), tags)
    if best := summary["best"]:
        note = as_literal_markdown(f"The best trial is {best['name']}: {summary['model_uri']}")
        tags = {"best_run_id": best["run_id"], "mlflow.note.content": note}
        by_run[round_.run_id] = Entries(as_metrics(scores(best), step), tags)
    tracker.log(by_run)
    files = {"result.json": json.dumps(summary).encode()}
    tracker.log_files(round_.run_id, files)


def _description(summary: dict[str, Any], trial: dict[str, Any]) -> str:
    data = trial["settings"]["data"]
    keys = ("train", "signal", "background", "target", "select", "electronics", "window_ns")
    source = data["source"]
    if source == "simulation":
        source = "junoopt's own simulation, not JUNO's official one"
    lines = [
        f"{summary['study']}, round {summary['round']}, trial {trial['number']}: {trial['name']}",
        f"Data: {source}; {label({key: data[key] for key in keys if data.get(key)})}",
        "Events: " + ", ".join(f"{count:,} {role}" for role, count in trial["events"].items()),
    ]
    for role in ("validation", "test"):
        measured = {key: value for key, value in trial[role].items() if value is not None}
        lines.append(f"{role.capitalize()}: {label(measured)}")
    lines.append(f"Features ({len(trial['features'])}): {', '.join(trial['features'])}")
    wrapper = textwrap.TextWrapper(90, "", "  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))
