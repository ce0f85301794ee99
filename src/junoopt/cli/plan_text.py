"""What `check` says of a study."""

from typing import Any

from junoopt.cli.terminal import print_table, write
from junoopt.cli.trial_text import print_matches
from junoopt.search.greedy import REFITS


def print_plan(plan: dict[str, Any]) -> None:
    if plan["method"] == "greedy":
        refits = f"up to {REFITS}" if plan["screen"] else f"up to {max(plan['features'])}"
        trials = f"1 with all features, then {refits} for each feature selected"
    elif plan["has_ladder"]:
        points = f"{plan['points']:,} small ones" if plan["points"] else "small ones"
        trials = f"{points}, then the best in full"
        trials += f", within {plan['minutes']:g} minutes" if plan["minutes"] else ""
    else:
        limits = [plan["trials"] and f"{plan['trials']:,}"]
        limits.append(plan["minutes"] and f"as many as start in {plan['minutes']:g} minutes")
        trials = ", or ".join(filter(None, limits))
    conditions = f", under {plan['conditions']} conditions" if plan["conditions"] > 1 else ""
    events = [f"{_either(counts)} {role}" for role, counts in plan["events"].items()]
    write(f"{plan['study']}: ready; {plan['task']}, by validation {plan['objective']}")
    write(f"  trials:   {trials} ({plan['method']}{conditions})")
    if count := plan["stress"]:
        write(f"  stress:   the best model under {count} shift{'s' * (count > 1)}")
    write(f"  events:   {'; '.join(events)}")
    for what, count in plan["counts"].items():
        write(f"    {what}: {count:,}")
    write(f"  features: {_either(plan['features'])}")
    print_matches(plan["matched"], indent="    ")
    if any(sample["kept"] is not None for sample in plan["samples"]):
        _print_samples(plan["samples"])
    for note in plan["notes"]:
        write(f"Note: {note}")


def _print_samples(samples: list[dict[str, Any]]) -> None:
    forms = {"read": ",", "cut": ",", "kept": ",", "weight": ",.6g", "effective": ",.0f"}
    rows = [
        [
            *(sample["name"], sample["class_name"] or ""),
            *("" if sample[key] is None else format(sample[key], to) for key, to in forms.items()),
        ]
        for sample in samples
    ]
    write()
    header = ["sample", "class", "read", "cut", "kept", "summed weight", "effective events"]
    print_table(header, rows, text_columns=2)


def _either(counts: list[int]) -> str:
    return " or ".join(f"{count:,}" for count in counts)
