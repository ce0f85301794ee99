"""What there is to say of one trial, beyond its row in the table."""

from typing import Any

from junoopt.cli.terminal import print_table, write
from junoopt.records import (
    Confusion,
    Coverage,
    Covered,
    RangeScores,
    Scores,
    TargetScores,
    TrialRecord,
    WorkingPoint,
)
from junoopt.report.listing import QUARTERED_BY, digits, interval_name, score_text

MOST_NAMES = 100
_CUT_HEADINGS = ["S", "B", "signal kept %", "background kept %"]


def print_trial(trial: TrialRecord, objective: str) -> None:
    _print_events(trial)
    if trial.confusion and len(trial.confusion["classes"]) > 2:
        _print_confusion(trial.confusion)
    if point := trial.working_point:
        write(f"\nBest cut: {_cut(point)}, chosen on validation events. On test events:")
        print_table([point["metric"], *_CUT_HEADINGS], [_outcome(point)], text_columns=0)
    elif trial.test.get("cut") is not None:  # all that format 1 kept
        write(f"Best cut: score >= {trial.test['cut']:.6g}")
    if trial.ranges:
        _print_ranges(trial.ranges, objective)
    if trial.per_energy:
        _print_resolutions(trial.per_energy, trial.resolution_of or "value", " %")
        _print_terms(trial.test)
    _print_coverage(trial.coverage)
    for variable, rows in trial.vertex.items():
        _print_vertex(variable, rows)
    if trial.targets:
        _print_targets(trial.targets)
    for name in trial.overtrained:
        write(
            f"Overtrained: training and test scores differ for {name} (KS probability "
            f"{digits(trial.test.get(f'ks_{name}'), 2)}). The test scores still hold."
        )
    for found in trial.flatness:
        if found["sculpts"]:
            spectator = found["spectator"]
            write(
                f"The score sculpts {spectator}: the efficiency of {found['class_name']} varies "
                f"with it by {found['departure']:.0%} (probability {found['probability']:.2g} if "
                f"flat). `model.flat_in: {spectator}` trains against that."
            )
    for note in (*trial.data_notes, *trial.notes):
        write(f"Note: {note}")


def print_matches(matched: dict[str, list[str]], indent: str = "") -> None:
    for pattern, names in matched.items():
        more = f" and {len(names) - MOST_NAMES:,} more" if names[MOST_NAMES:] else ""
        write(f'{indent}"{pattern}" matches: {", ".join(names[:MOST_NAMES])}{more}')


def _print_ranges(ranges: list[RangeScores], objective: str) -> None:
    points = [each["working_point"] for each in ranges]
    metric = next((point["metric"] for point in points if point), None)
    header = [ranges[0]["variable"], "test events", f"test {objective}"]
    header += ["cut", f"{metric} at the cut", *_CUT_HEADINGS] if metric else []
    rows = []
    for each, point in zip(ranges, points, strict=True):
        end = "up" if each["high"] is None else f"to {each['high']:g}"
        row = [f"{each['low']:g} {end}", f"{each['events']['test']:,}"]
        row += [
            digits(each["test"].get(objective)),
            *([_cut(point), *_outcome(point)] if point else []),
        ]
        rows.append(row + [""] * (len(header) - len(row)))
    write()
    print_table(header, rows, text_columns=1)


def _print_events(trial: TrialRecord) -> None:
    write(f"Events: {', '.join(f'{count:,} {role}' for role, count in trial.events.items())}")
    effective = trial.effective_events
    # Without weights they add up to the counts above, and say nothing new.
    if any(abs(_total(effective[role]) - trial.events[role]) > 0.5 for role in effective):
        for name in next(iter(effective.values())):
            counts = [f"{each.get(name, 0):,.0f} {role}" for role, each in effective.items()]
            write(f"  effective{'' if name == 'all' else f' {name}'}: {', '.join(counts)}")
    for what, count in trial.counts.items():
        write(f"  {what}: {count:,}")


def _total(by_class: dict[str, float]) -> float:
    return by_class.get("all", sum(by_class.values()))


def _print_confusion(confusion: Confusion) -> None:
    classes = confusion["classes"]
    write("\nConfusion matrix, in %: the likeliest class, with all taken as equally common")
    rows = [
        [name, *(f"{100 * share:.1f}" for share in shares)]
        for name, shares in zip(classes, confusion["shares"], strict=True)
    ]
    print_table(["true class", *classes], rows, text_columns=1)


def _cut(point: WorkingPoint) -> str:
    return f"{point['output']} >= {point['cut']:.6g}"


def _outcome(point: WorkingPoint) -> list[str]:
    efficiencies = (100 * point["signal_efficiency"], 100 * point["background_efficiency"])
    return list(map(digits, (point["value"], point["signal"], point["background"], *efficiencies)))


def _print_resolutions(points: list[dict[str, Any]], name: str, unit: str) -> None:
    rows = [
        [
            f"{point['energy']:.5g}",
            *(_with_error(point, key, unit) for key in ("resolution", "bias")),
        ]
        for point in points
    ]
    write()
    print_table([f"true {name}", f"resolution{unit}", f"bias{unit}"], rows, 0)


def _print_terms(test: Scores) -> None:
    if (chi2 := test.get("abc_chi2")) is not None:
        terms = ", ".join(f"{name} {score_text(test, name)}" for name in "abc")
        write(f"Its terms in %: {terms}; chi2 {chi2:.1f} for {test['abc_ndf']:g} ndf")


def _print_targets(targets: list[TargetScores]) -> None:
    for each in targets:
        if points := each["per_energy"] or each["absolute_resolution"]:
            unit = " %" if each["per_energy"] else ""
            _print_resolutions(points, each["resolution_of"] or each["name"], unit)
            _print_terms(each["test"])
        _print_coverage(each["coverage"])
    rows = [
        [each["name"], each["output"], *(digits(each["test"][key]) for key in ("rmse", "mae"))]
        for each in targets
    ]
    write()
    print_table(["target", "output", "test RMSE", "test MAE"], rows, text_columns=2)


def _print_vertex(variable: str, points: list[dict[str, Any]]) -> None:
    axes = [axis for axis in "xyzr" if f"sigma_{axis}" in points[0]]
    biased = ["r"] if "r" in axes else axes
    keys = [*(f"sigma_{axis}" for axis in axes), *(f"bias_{axis}" for axis in biased)]
    rows = [
        [
            f"{it['value']:.5g}",
            *("no fit" if it[k] is None else f"{it[k]:.1f} ± {it[f'{k}_error']:.1f}" for k in keys),
        ]
        for it in points
    ]
    write()
    print_table([f"true {variable}", *(f"{key.replace('_', ' ')} mm" for key in keys)], rows, 0)


def _print_coverage(intervals: list[Coverage]) -> None:
    for each in intervals:
        found, expected = _percent(each["all"]), f"{100 * each['expected']:g}"
        write(f"\nTest events {interval_name(each)}, in %: {found}, for {expected} expected")
        rows = [[name, *map(_percent, each[key])] for key, name in QUARTERED_BY.items()]
        print_table(["in quarters by", "lowest", "second", "third", "highest"], rows, 1)


def _percent(covered: Covered) -> str:
    share, error = covered["share"], covered["error"]
    return "" if share is None or error is None else f"{100 * share:.1f} ± {100 * error:.1f}"


def _with_error(point: dict[str, Any], key: str, unit: str) -> str:
    if (value := point[key]) is None:
        return "no fit"
    error = point[f"{key}_error"]
    return f"{value:.3f} ± {error:.3f}" if unit else f"{digits(value)} ± {digits(error, 2)}"
