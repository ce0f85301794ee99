"""Results as text on stdout."""

import json
import shlex
from pathlib import Path
from typing import Any

from junoopt.records import HEADLINE_SCORES
from junoopt.report.listing import digits, listed
from junoopt.search.greedy import REFITS
from junoopt.spec.plan import label
from junoopt.study.summary import conditions_of
from junoopt.workspace import Workspace

MOST_ROWS = 40
_UNITS = {"mape": " %", "a_tilde": " %"}


def print_table(header: list[str], rows: list[list[str]], text_columns: int) -> None:
    """Never wrapped or cut, so that a log file has the same as a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def print_summary(summary: dict[str, Any], as_json: bool, workspace: Path | None) -> None:
    if as_json:
        print(json.dumps(summary), flush=True)
        return
    print(
        f"\n{summary['study']}: round {summary['round']}, {summary['state']}; "
        f"{len(summary['trials'])} trials, ranked by validation {summary['objective']}"
    )
    for condition in conditions_of(summary):
        if condition["values"]:
            print(f"\n{label(condition['values'])}: {condition['model_uri'] or 'no model'}")
        print()
        _print_trials(summary, listed(summary, condition, MOST_ROWS))
    if best := summary["best"]:
        _print_best(summary, best)
    if summary["model_uri"]:
        folder = Workspace(workspace).folder
        option = "" if folder == Path.cwd() else f" --workspace {shlex.quote(str(folder))}"
        print(f"\nRegistered as {summary['model_uri']} (version {summary['model_version']}).")
        print(f"\nOpen the UI:\n  junoopt ui{option}")
        print("Load the model:\n  import mlflow")
        print(f"  mlflow.set_tracking_uri({json.dumps(summary['tracking_uri'])})")
        print(f"  model = mlflow.pyfunc.load_model({json.dumps(summary['model_uri'])})", flush=True)


def print_studies(summaries: list[dict[str, Any]], folder: Path) -> None:
    if not summaries:
        print(f"No study has run in {folder}.")
        return
    rows = []
    for item in summaries:
        best, objective = item["best"], item["objective"]
        found = (
            [best["name"], f"{objective} {digits(best['validation'][objective], 5)}"]
            if best
            else ["", ""]
        )
        rows.append(
            [item["study"], item["state"], *found, str(item["round"]), str(len(item["trials"]))]
        )
    print_table(["study", "state", "best", "validation", "round", "trials"], rows, text_columns=4)


def print_plan(plan: dict[str, Any]) -> None:
    if plan["method"] == "greedy":
        refits = f"up to {REFITS}" if plan["screen"] else f"up to {max(plan['features'])}"
        trials = f"1 with all features, then {refits} for each feature selected"
    else:
        limits = [plan["trials"] and f"{plan['trials']:,}"]
        limits.append(plan["minutes"] and f"as many as start in {plan['minutes']:g} minutes")
        trials = ", or ".join(filter(None, limits))
    conditions = f", under {plan['conditions']} conditions" if plan["conditions"] > 1 else ""
    events = [f"{_either(counts)} {role}" for role, counts in plan["events"].items()]
    print(f"{plan['study']}: ready; {plan['task']}, by validation {plan['objective']}")
    print(f"  trials:   {trials} ({plan['method']}{conditions})")
    print(f"  events:   {'; '.join(events)}")
    print(f"  features: {_either(plan['features'])}")


def _either(counts: list[int]) -> str:
    return " or ".join(f"{count:,}" for count in counts)


def _print_trials(summary: dict[str, Any], condition: dict[str, Any]) -> None:
    objective, best = summary["objective"], condition["best"]
    trials, shown = condition["trials"], condition["rows"]
    scores = [
        name
        for name in HEADLINE_SCORES[summary["task"]]
        if any(trial["test"].get(name) is not None for trial in shown)
    ]

    def row(start: list[str], trial: dict[str, Any], distance: str, seconds: str) -> list[str]:
        tests = [digits(trial["test"].get(name)) for name in scores]
        return [*start, digits(trial["validation"].get(objective), 5), distance, *tests, seconds]

    rows = []
    for trial in shown:
        mark = "best" if trial is best else "tie" if trial["ties"] else ""
        mark = mark if trial["state"] == "complete" else trial["state"]
        distance = ""
        if trial is not best and trial["distance_error"] is not None:
            distance = f"{trial['distance']:+.3g} ± {trial['distance_error']:.2g}"
        start = [str(trial["number"]), trial["short"], mark]
        rows.append(row(start, trial, distance, f"{trial['seconds']:.1f}"))
    if baseline := condition["baseline"]:
        rows.append(row(["", baseline["name"], "baseline"], baseline, "", ""))
    tests = [f"test {name}{_UNITS.get(name, '')}" for name in scores]
    header = ["#", "trial", "", objective + _UNITS.get(objective, ""), "behind best", *tests, "s"]
    print_table(header, rows, text_columns=3)
    if len(shown) < len(trials):
        print(f"and {len(trials) - len(shown)} more trials, which --json lists")
    for error in condition["errors"]:
        print(f"Failed: {error}")
    if best and any(trial["state"] == "complete" and trial["distance"] is None for trial in trials):
        print("Trials that leave more validation events unpredicted than the best rank behind it.")


def _print_best(summary: dict[str, Any], best: dict[str, Any]) -> None:
    print(f"\nBest: trial {best['number']}, {best['name']}")
    if "steps" in summary:
        print(f"Selected: {', '.join(best['features'])}")
    counts = [f"{count:,} {role}" for role, count in best["events"].items()]
    print(f"Events: {', '.join(counts)}")
    for what, count in summary["counts"].items():
        print(f"  {what}: {count:,}")
    if best["test"].get("cut") is not None:
        print(f"Best cut: score >= {best['test']['cut']:.6g}")
    if best["per_energy"]:
        print()
        rows = [
            [f"{point['energy']:.5g}", *(_with_error(point, key) for key in ("resolution", "bias"))]
            for point in best["per_energy"]
        ]
        print_table(["true value", "resolution %", "bias %"], rows, text_columns=0)
    for note in best["notes"]:
        print(f"Note: {note}")


def _with_error(point: dict[str, Any], key: str) -> str:
    return "no fit" if point[key] is None else f"{point[key]:.3f} ± {point[f'{key}_error']:.3f}"
