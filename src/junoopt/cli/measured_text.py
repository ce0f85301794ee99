"""What `stress` and `evaluate` found, as text."""

from typing import Any

from junoopt.cli.terminal import print_table, write
from junoopt.report import measured
from junoopt.results import RoundResult


def print_stress(result: RoundResult) -> None:
    for condition in result.conditions:
        if condition.best and (table := condition.stress):
            which = f" for {condition.label}" if result.is_comparison else ""
            write(f"\nStress: how the test scores of the model{which} change, as it was trained\n")
            header, *rows = measured.stress_rows(table)
            print_table(header, rows, text_columns=1)
            for note in measured.stress_notes(table, condition.best.counts):
                write(note)


def print_evaluation(found: Any) -> None:
    write(f"{found['model']} on {found['events']:,} events")
    for what, count in found["counts"].items():
        write(f"  {what}: {count:,}")
    write()
    rows = [
        [measured.heading_text(heading), measured.measured_text(found, heading["name"])]
        for heading in found["headings"]
    ]
    print_table(["score", "value"], rows, text_columns=1)
    if found["cut"]:
        write(measured.cut_text(found["cut"]))
    if points := found["per_energy"]:
        unit, names = found["headings"][0]["unit"], ("resolution", "bias")
        rows = [
            [f"{point['energy']:.5g}", *(measured.point_text(point, name) for name in names)]
            for point in points
        ]
        write("Bias and resolution are means over these:\n")
        print_table(["true value", *(f"{name} {unit}".strip() for name in names)], rows, 0)
    for note in found["notes"]:
        write(f"Note: {note}")
