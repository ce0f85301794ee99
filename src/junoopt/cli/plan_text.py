"""What `check` says of a study."""

from typing import Any

from junoopt.cli.terminal import write
from junoopt.search.greedy import REFITS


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
    write(f"{plan['study']}: ready; {plan['task']}, by validation {plan['objective']}")
    write(f"  trials:   {trials} ({plan['method']}{conditions})")
    write(f"  events:   {'; '.join(events)}")
    write(f"  features: {_either(plan['features'])}")


def _either(counts: list[int]) -> str:
    return " or ".join(f"{count:,}" for count in counts)
