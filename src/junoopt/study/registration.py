"""After the last trial: mark the ties, register each best model, and log the figures."""

import json
import textwrap
from dataclasses import replace

from junoopt.errors import StudyError
from junoopt.execution.executor import Executor, Submission
from junoopt.progress import say
from junoopt.records import FormerChampion, Round
from junoopt.results import RoundResult, TrialResult
from junoopt.spec.plan import label, show, show_dimension, without_secrets
from junoopt.study.reporting import figure_jobs
from junoopt.study.stored import Stored
from junoopt.tracking.entries import Entries, as_literal_markdown, as_metrics, as_params, scores
from junoopt.tracking.runs import Tracker
from junoopt.tracking.ui import RANK


def finish(tracker: Tracker, stored: Stored, executor: Executor, round_: Round) -> RoundResult:
    """The caller then saves the round, which makes it finished."""
    trial_storage = stored.trial_storage
    trials = trial_storage.trials(round_)
    tracker.tidy(round_, lambda: trials)
    result = stored.result(round_, trials)
    result.read_details = tracker.details
    round_.has_lost_trials = any(trial.state == "lost" for trial in trials)
    if result.best is None:
        trial_storage.save(replace(round_, state="failed"))
        cause = " ".join(result.champion.errors[:1])
        raise StudyError(f"{round_.study}: no trial gave a model to register. {cause}")
    drawings = _start_drawing(tracker, executor, result)
    round_.best_settings = without_secrets(result.details(result.best).settings)
    round_.not_registered = {
        condition.alias: reason
        for condition in result.conditions
        if condition.best and (reason := _reason_to_leave_out(condition.best, round_.objective))
    }
    if result.champion.alias not in round_.not_registered:
        _note_former_champion(tracker, round_, result.best)
        trial_storage.save(round_)  # once the alias has moved, nothing else knows where it was
    round_.versions = _register_best(tracker, result)
    round_.state, round_.standing = "finished", result.standing
    result = stored.result(round_, trials)
    _log_results(tracker, result)
    _log_figures(tracker, executor, drawings)
    tracker.set_status(round_.run_id, "FINISHED")
    return result


def _start_drawing(
    tracker: Tracker, executor: Executor, result: RoundResult
) -> list[tuple[str, Submission]]:
    """The workers are idle by now, so they draw while the driver registers."""
    jobs = figure_jobs(result)
    return [(run_id, executor.submit(draw, *arguments)) for run_id, draw, arguments in jobs]


def _log_figures(
    tracker: Tracker, executor: Executor, drawings: list[tuple[str, Submission]]
) -> None:
    for run_id, task in drawings:
        try:
            pictures = executor.result(task)
        except Exception as error:  # a picture is not worth a study
            say(f"Figures could not be drawn: {error!r}")
        else:
            tracker.log_files(run_id, pictures)


def _reason_to_leave_out(trial: TrialResult, objective: str) -> str | None:
    if trial.skill is None or trial.skill["beats_constant"]:
        return None
    measured = {"validation": trial.validation.get(objective), "test": trial.test.get(objective)}
    shown = ", ".join(f"{role} {show(value)}" for role, value in measured.items())
    return (
        f"trial {trial.number} is no better than a constant ({objective}: {shown}). On test events "
        f"its predictions correlate with the truth by {trial.skill['correlation']:.3f} ± "
        f"{trial.skill['error']:.3f}, which may be chance. Its alias has not moved. Look at the "
        "features and the weights, or use more events."
    )


def _note_former_champion(tracker: Tracker, round_: Round, best: TrialResult) -> None:
    if (found := tracker.champion(round_.study)) is None:
        return
    version, run_id, metrics = found
    if run_id != best.run_id:
        validation, test = (
            {
                key.removeprefix(role): value
                for key, value in metrics.items()
                if key.startswith(role)
            }
            for role in ("validation_", "test_")
        )
        round_.former_champion = FormerChampion(version, validation, test)


def _register_best(tracker: Tracker, result: RoundResult) -> dict[str, str]:
    """Returns the version for each alias. `champion` moves last."""
    versions: dict[str, str] = {}
    for condition in sorted(result.conditions, key=lambda condition: condition.is_champion):
        if (best := condition.best) is None or condition.alias in result.round.not_registered:
            continue
        aliases = sorted({condition.alias, *["champion"] * condition.is_champion})
        about = _model_description(result, best)
        version = tracker.register(result.study, best.run_id, aliases, about)
        versions |= dict.fromkeys(aliases, version)
    return versions


def _log_results(tracker: Tracker, result: RoundResult) -> None:
    # A run shows its value at the highest step, so a study that has grown shows the newest.
    round_, step = result.round, len(result.trials)
    deleted, ranks, by_run = tracker.deleted_runs(round_), result.ranks(), {}
    for condition in result.conditions:
        for trial in (trial for trial in condition.trials if trial.run_id not in deleted):
            metrics = {"distance": trial.distance, "distance_error": trial.distance_error}
            marks = {"ties_with_best": trial.ties, "best": trial is condition.best}
            by_run[trial.run_id] = Entries(
                as_metrics(metrics | {RANK: ranks[trial.run_id]}, step),
                {} if trial.distance is None else as_params(marks),
            )
    if best := result.best:
        # Tags, since a parameter could not follow a study that grows.
        sections = {"search.space": round_.search["space"], "best": best.params}
        sections["search.compare"] = round_.search["compare"]
        values = {f"{name}.{k}": v for name, each in sections.items() for k, v in each.items()}
        tags = {key: text[:5000] for key, text in as_params(values).items()}
        note = as_literal_markdown(_round_description(result))[:5000]
        tags |= {"best_run_id": best.run_id, "mlflow.note.content": note}
        by_run[round_.run_id] = Entries(as_metrics(scores(vars(best)), step), tags)
    tracker.log(by_run)
    tracker.mark_champion(round_.study)
    tracker.show_round(round_, is_ranked=True)
    tracker.log_files(round_.run_id, {"result.json": json.dumps(result.summary()).encode()})


def _round_description(result: RoundResult) -> str:
    lines, objective = [], result.objective.name
    for condition in result.conditions:
        if best := condition.best:
            start = f"{condition.label}: trial" if result.is_comparison else "The best trial is"
            model = condition.version_uri or f"not registered: {condition.not_registered}"
            score = f"validation {objective} {show(best.validation[objective])}"
            lines.append(f"{start} {best.short_name}, {score}: {model}")
    for path, dimension in result.round.search["space"].items():
        lines.append(f"Searched {path}: {show_dimension(dimension)}")
    return "\n".join(lines)


def _model_description(result: RoundResult, trial: TrialResult) -> str:
    data = without_secrets(result.details(trial).settings["data"])
    source = data["source"]
    if source == "simulation":
        source = "junoopt's own simulation, not JUNO's official one"
    if data.get("samples"):
        data["samples"] = list(data["samples"])
    keys = (
        "train",
        "signal",
        "background",
        "samples",
        "target",
        "select",
        "electronics",
        "window_ns",
    )
    lines = [
        f"{result.study}, round {result.round.number}, trial {trial.number}: {trial.name}",
        f"Data: {source}; {label({key: data[key] for key in keys if data.get(key)})}",
        "Events: " + ", ".join(f"{count:,} {role}" for role, count in trial.events.items()),
    ]
    for role, values in (("Validation", trial.validation), ("Test", trial.test)):
        measured = {key: value for key, value in values.items() if value is not None}
        lines.append(f"{role}: " + " ".join(f"{key}={show(v)}" for key, v in measured.items()))
    lines.append(f"Features ({len(trial.features)}): {', '.join(trial.features)}")
    wrapper = textwrap.TextWrapper(90, "", "  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))
