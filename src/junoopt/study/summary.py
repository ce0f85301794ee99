"""A round's results as one JSON object: what `--json` prints and every report is made from."""

from typing import Any

from junoopt.records import Round, TrialRecord
from junoopt.search.greedy import GreedySearch

TIE_ERRORS = 2
"""A trial within this many standard errors of the best ties with it."""
_SHOWN = (
    *("number", "name", "state", "run_id", "seconds", "fit_seconds", "params", "features"),
    *("validation", "test", "per_energy", "events", "error", "notes"),
)


def summarise(round_: Round, trials: list[TrialRecord], tracking_uri: str) -> dict[str, Any]:
    shown, conditions = {}, []
    for condition in round_.conditions:
        own = of_condition(trials, condition["values"])
        steps = greedy_search(round_, condition, own).steps if round_.method == "greedy" else None
        best = _best(own, round_.objective) if steps is None else steps[-1] if steps else None
        for trial in own:
            shown[trial.number] = {key: getattr(trial, key) for key in _SHOWN} | {
                "condition": condition["alias"],
                **_distance(trial, best, round_.objective),
            }
        alias = condition["alias"]
        is_registered = round_.state == "finished" and alias in round_.versions
        conditions.append(
            {
                "values": condition["values"],
                "alias": alias,
                "is_champion": condition["is_champion"],
                "model_uri": f"models:/{round_.study}@{alias}" if is_registered else None,
                "model_version": round_.versions[alias] if is_registered else None,
                "best": best and shown[best.number],
                "counts": best.counts if best else {},
                "baseline": best and best.baseline,
            }
            | ({} if steps is None else {"steps": [_step(trial, round_) for trial in steps]})
        )
    champion = next(condition for condition in conditions if condition["is_champion"])
    return {
        "study": round_.study,
        "task": round_.identity["settings"]["task"],
        "method": round_.method,
        "objective": round_.objective,
        "round": round_.number,
        "state": round_.state,
        "tracking_uri": tracking_uri,
        "experiment_id": round_.experiment_id,
        "run_id": round_.run_id,
        "model_uri": champion["model_uri"] and f"models:/{round_.study}@champion",
        **{
            key: champion[key]
            for key in ("model_version", "best", "steps", "counts", "baseline")
            if key in champion
        },
        "trials": [shown[number] for number in sorted(shown)],
        **({"conditions": conditions} if champion["values"] else {}),
        "settings": round_.identity["settings"] | {"search": round_.identity["search"]},
    }


def conditions_of(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """With or without `compare`."""
    lone = summary | {"values": {}, "alias": "champion", "is_champion": True}
    return summary.get("conditions") or [lone]


def of_condition(trials: list[TrialRecord], values: dict[str, Any]) -> list[TrialRecord]:
    return [trial for trial in trials if trial.condition == values]


def greedy_search(
    round_: Round, condition: dict[str, Any], trials: list[TrialRecord]
) -> GreedySearch:
    search = round_.identity["search"]
    features, first = condition["features"], condition["relative_to"]
    return GreedySearch(
        features, first, round_.objective, search["epsilon"], search["screen"], trials
    )


def _best(trials: list[TrialRecord], objective: str) -> TrialRecord | None:
    complete = (trial for trial in trials if trial.state == "complete")
    return min(complete, key=lambda trial: trial.cost(objective), default=None)


def _step(trial: TrialRecord, round_: Round) -> dict[str, Any]:
    score = trial.validation[round_.objective]
    return {"feature": trial.features[-1], "score": score, "trial": trial.number}


def _distance(trial: TrialRecord, best: TrialRecord | None, objective: str) -> dict[str, Any]:
    """How much worse than the best. Both saw the same resamples, so shared luck cancels."""
    if best is None or trial.state != "complete" or trial.unscored != best.unscored:
        return {"distance": None, "distance_error": None, "ties": None}
    distance = trial.cost(objective)[1] - best.cost(objective)[1]
    pairs = zip(trial.resampled, best.resampled, strict=True)
    gaps = [own - other for own, other in pairs if own is not None and other is not None]
    if len(gaps) < 2:
        return {"distance": distance, "distance_error": None, "ties": None}
    mean = sum(gaps) / len(gaps)
    error = (sum((gap - mean) ** 2 for gap in gaps) / (len(gaps) - 1)) ** 0.5
    ties = abs(distance) <= TIE_ERRORS * error
    return {"distance": distance, "distance_error": error, "ties": ties}
