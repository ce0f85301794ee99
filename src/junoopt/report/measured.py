"""The tables of `stress` and `evaluate` as text, for the terminal and the page alike."""

from typing import Any

from junoopt.metrics.measured import Cut, Heading, Measured, Stressed, StressTable
from junoopt.report.listing import digits, with_error
from junoopt.spec.plan import show


def heading_text(heading: Heading) -> str:
    return f"{heading['label']} {heading['unit']}".strip()


def measured_text(measured: Measured, name: str, sign: str = "") -> str:
    value, error = measured["scores"][name], measured["errors"][name]
    return (with_error(value, error, sign) if error or sign else digits(value)) or "none"


def point_text(point: dict[str, Any], name: str, sign: str = "") -> str:
    return with_error(point[name], point[f"{name}_error"], sign) or "no fit"


def cut_text(cut: Cut) -> str:
    return f"The cut is {cut['output']} >= {cut['value']:.6g}, {cut['reason']}."


def shift_name(stressed: Stressed) -> str:
    return f"{stressed['key'].split('.', 1)[1].removeprefix('detector.')}={show(stressed['value'])}"


def stress_rows(table: StressTable) -> list[list[str]]:
    """A header, the nominal scores, and each condition's changes."""
    names = [heading["name"] for heading in table["headings"]]
    nominal = [measured_text(table["nominal"], name) for name in names]
    rows = [["condition", "events", *map(heading_text, table["headings"])]]
    rows.append(["nominal", f"{table['events']:,}", *nominal])
    for each in table["conditions"]:
        changes = [measured_text(each["change"], name, "+") for name in names]
        rows.append([shift_name(each), f"{each['events']:,}", *changes])
    return rows


def stress_notes(table: StressTable, nominal_counts: dict[str, int]) -> list[str]:
    notes = [cut_text(table["cut"])] if table["cut"] else []
    if table["nominal"]["per_energy"]:
        notes.append("Bias and resolution are means over the true values.")
    for each in table["conditions"]:
        found = [
            f"{count:,} {what}"
            for what, count in each["counts"].items()
            if not what.startswith("rows cut") and count > nominal_counts.get(what, 0)
        ]
        if not each["paired_events"]:
            found.append("its events are other than the nominal ones, so the errors are larger")
        if found:
            notes.append(f"{shift_name(each)}: {'; '.join(found)}.")
    return notes
