"""Which trials a table lists, and how it writes scores. The terminal and the page share these."""

from typing import Any

from junoopt.spec.plan import label

Json = dict[str, Any]


def listed(summary: Json, condition: Json, most_rows: int) -> Json:
    """The condition, with its `trials`, a table's `rows`, `rivals` from the nearest, and `errors`.

    Each trial gains a `short` name, without the condition.
    """
    prefix = f"{label(condition['values'])} "
    trials = [
        trial | {"short": trial["name"].removeprefix(prefix)}
        for trial in summary["trials"]
        if trial["condition"] == condition["alias"]
    ]
    best = condition["best"] and next(
        trial for trial in trials if trial["number"] == condition["best"]["number"]
    )
    ranked = sorted(trials, key=lambda trial: (trial["distance"] is None, trial["distance"] or 0))
    rows = trials if len(trials) <= most_rows else ranked[:most_rows]
    everything = next((trial for trial in trials if trial["short"] == "all features"), None)
    if "steps" in condition:
        numbers = {step["trial"] for step in condition["steps"]}
        rows = [trial for trial in trials if trial["number"] in numbers or trial is everything]
    return condition | {
        "best": best,
        "trials": trials,
        "rows": rows,
        "all_features": everything,
        "rivals": [t for t in ranked if t is not best and t["distance"] is not None],
        "errors": list(dict.fromkeys(trial["error"] for trial in trials if trial["error"])),
    }


def digits(value: float | None, count: int = 4) -> str:
    return "" if value is None else f"{value:#.{count}g}".rstrip(".")
