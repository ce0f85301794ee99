"""A study's results as text."""

import json
from collections.abc import Mapping
from pathlib import Path

from junoopt.cli.measured_text import print_stress
from junoopt.cli.terminal import print_table, write
from junoopt.cli.trial_text import print_matches, print_trial
from junoopt.records import MetricFacts
from junoopt.report.listing import baseline_lines, digits, score_text
from junoopt.results import ConditionResult, RoundResult, TrialResult
from junoopt.results.champions import command, way_back
from junoopt.spec.plan import show, show_dimension
from junoopt.tracking.fetching import champions
from junoopt.workspace import Workspace

MOST_ROWS = 40


def print_result(result: RoundResult, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary()), flush=True)
        return
    count = len(result.trials)
    write(
        f"\n{result.study}: round {result.round.number}, {result.state}; "
        f"{count} trial{'s' * (count != 1)}, ranked by validation {result.objective.name}"
    )
    for condition in result.conditions:
        is_in_comparison = result.is_comparison and condition.trials == [condition.best]
        if not is_in_comparison or condition.baseline:
            write(f"\n{condition.label}:\n" if result.is_comparison else "")
            _print_trials(result, condition)
    if result.is_comparison:
        _print_comparison(result)
    if best := result.best:
        heading = "The champion" if result.is_comparison else "Best"
        write(f"\n{heading}: trial {best.number}, {best.name}")
        _print_choices(result, best)
        print_matches(result.round.matched)
        print_trial(best, result.objective.name)
    print_stress(result)
    _print_models(result)


def _print_trials(result: RoundResult, condition: ConditionResult) -> None:
    objective, scores, shown = result.objective, result.headline, condition.rows(MOST_ROWS)
    rows = [
        [
            *(str(trial.number), trial.short_name, condition.mark(trial)),
            digits(trial.validation.get(objective.name), 5),
            "" if trial is condition.best else _gap(trial.distance, trial.distance_error),
            *_cells(trial.test, scores),
            f"{trial.seconds:.1f}",
        ]
        for trial in shown
    ]
    for baseline in condition.baselines:
        score = digits(baseline["validation"].get(objective.name), 5)
        tests = _cells(baseline["test"], scores)
        rows.append(["", baseline["name"], "baseline", score, "", *tests, ""])
    header = ["#", "trial", "", _heading(objective), "behind best", *_test_headings(scores), "s"]
    print_table(header, rows, text_columns=3)
    if len(shown) < len(condition.trials):
        write(f"and {len(condition.trials) - len(shown)} more trials, which --json lists")
    if any(trial.state == "small" for trial in shown):
        write("Small trials, with fewer events or a higher rate, only rank settings.")
    rivals = condition.rivals
    if rivals and condition.steps is None and all(trial.ties for trial in rivals):
        write(f"All {len(rivals) + 1} ranked trials tie: these events cannot tell them apart.")
    for baseline in condition.baselines:
        for line in baseline_lines(baseline, result.round.metrics):
            write(line)
    for error in condition.errors:
        write(f"Failed: {error}")
    unranked = (t.state == "complete" and t.distance is None for t in condition.trials)
    if condition.best and any(unranked):
        write("Trials that leave more validation events unpredicted than the best rank behind it.")


def _print_comparison(result: RoundResult) -> None:
    objective, scores, rows = result.objective, result.headline, []
    for condition in result.conditions:
        best, gap = condition.best, condition.difference
        verdict = ["champion" if condition.is_champion else "", ""]
        if gap:
            mark = "tie" if gap.ties else "worse" if gap.value > 0 else "better"
            verdict = [mark, "same events" if gap.is_paired else "unpaired"]
        rows.append(
            [
                *(condition.label, condition.version_uri or "no model", *verdict),
                digits(best.validation[objective.name], 5) if best else "",
                _gap(objective.sign * gap.value, gap.error) if gap else "",
                *_cells(best.test if best else {}, scores),
            ]
        )
    write("\nThe conditions do not compete. Each one's model, beside the champion's:\n")
    header = ["condition", "model", "", "", _heading(objective), "difference"]
    print_table([*header, *_test_headings(scores)], rows, text_columns=4)


def _print_choices(result: RoundResult, best: TrialResult) -> None:
    searched = result.round.search["space"] | best.condition
    for path, dimension in result.round.search["space"].items():
        if path in best.params:
            write(f"  {path}: {show(best.params[path])}, from {show_dimension(dimension)}")
    for path in [path for path in best.params if path not in searched]:
        write(f"  {path}: {show(best.params[path])}")
    if (epsilon := result.champion.epsilon) is not None:
        write(f"Selected: {', '.join(best.features)}")
        write(f"  The aim was to come within {epsilon:.3g} of all features.")


def _print_models(result: RoundResult) -> None:
    for condition in result.conditions:
        if condition.not_registered:
            which = f" for {condition.label}" if result.is_comparison else ""
            write(f"\nNot registered{which}: {condition.not_registered}")
    if not (uri := result.champion.version_uri):
        return
    _print_former_champion(result)
    own, alias = result.champion.model_version, f"models:/{result.study}@champion"
    now = champions(Workspace(result.workspace)).get(result.study, own)
    where = f"which this round made {alias}" if now == own else f"but {alias} is version {now}"
    write(f"\nRegistered as {uri}, {where}.")
    folder = [] if result.workspace == Path.cwd() else [str(result.workspace)]
    arguments = ", ".join(map(json.dumps, [uri, *folder]))
    write(f"Load it: junoopt.load_model({arguments}). Browse: {command(result, 'ui')}")


def _print_former_champion(result: RoundResult) -> None:
    former, best, name = result.round.former_champion, result.best, result.objective.name
    if former is None or best is None:
        return
    write()
    rows = [
        [
            label,
            digits(scores.validation.get(name), 5) or "not measured",
            *_cells(scores.test, result.headline),
        ]
        for label, scores in (
            (f"before: version {former.version}", former),
            (f"now: version {result.champion.model_version}", best),
        )
    ]
    header = ["champion", _heading(result.objective), *_test_headings(result.headline)]
    print_table(header, rows, text_columns=1)
    write("Each was scored on its own round's events. " + way_back(result, former))


def _gap(value: float | None, error: float | None) -> str:
    return "" if value is None else f"{value:+.3g}" + ("" if error is None else f" ± {error:.2g}")


def _cells(values: Mapping[str, float | None], scores: list[MetricFacts]) -> list[str]:
    return [score_text(values, score.name) for score in scores]


def _heading(score: MetricFacts) -> str:
    return f"{score.name} %" if score.unit == "%" else score.name


def _test_headings(scores: list[MetricFacts]) -> list[str]:
    return [f"test {_heading(score)}" for score in scores]
