"""A round's results as the JSON object that `--json` prints. Its keys are promised to users."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from junoopt.results.conditions import ConditionResult, TrialResult

if TYPE_CHECKING:
    from junoopt.results.round import RoundResult

_OF_A_TRIAL = (
    *("number", "name", "state", "share", "run_id", "seconds", "fit_seconds", "params", "features"),
    *("validation", "test", "per_energy", "resolution_of", "events", "effective_events"),
    *("skill", "overtrained", "confusion", "working_point", "ranges", "flatness"),
    *("coverage", "targets", "vertex"),
    *("error", "notes", "distance", "distance_error", "ties"),
)


def summarise(result: "RoundResult") -> dict[str, Any]:
    round_, champion = result.round, result.champion
    summary = {
        "study": round_.study,
        "task": round_.task,
        "method": round_.method,
        "objective": round_.objective,
        "round": round_.number,
        "state": result.state,
        "tracking_uri": result.tracking_uri,
        "experiment_id": round_.experiment_id,
        "run_id": round_.run_id,
        "model_uri": champion.model_uri and f"models:/{round_.study}@champion",
        **_outcome(champion, round_.objective),
        "former_champion": round_.former_champion and asdict(round_.former_champion),
        "matched": round_.matched,
        "trials": [trial_summary(trial) for trial in result.trials],
        "settings": result.settings,
    }
    if result.is_comparison:
        summary["conditions"] = [
            {
                "values": condition.values,
                "alias": condition.alias,
                "is_champion": condition.is_champion,
                "model_uri": condition.model_uri,
                "difference": condition.difference and asdict(condition.difference),
                **_outcome(condition, round_.objective),
            }
            for condition in result.conditions
        ]
    return summary


def trial_summary(trial: TrialResult) -> dict[str, Any]:
    return {key: getattr(trial, key) for key in _OF_A_TRIAL} | {"condition": trial.alias}


def _outcome(condition: ConditionResult, objective: str) -> dict[str, Any]:
    best = condition.best
    outcome = {
        "model_version": condition.model_version,
        "version_uri": condition.version_uri,
        "not_registered": condition.not_registered,
        "best": best and trial_summary(best),
        "counts": best.counts if best else {},
        "data_notes": best.data_notes if best else [],
        "baseline": condition.baseline,
        "baselines": condition.baselines,
        "stress": condition.stress,
    }
    if condition.steps is None:
        return outcome
    steps = [
        {"feature": step.features[-1], "score": step.validation[objective], "trial": step.number}
        for step in condition.steps
    ]
    return outcome | {"steps": steps, "epsilon": condition.epsilon}
