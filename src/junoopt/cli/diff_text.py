"""What differs between two rounds, as text."""

import json
from typing import Any

from junoopt.cli.terminal import print_table, write
from junoopt.report.listing import digits, with_error
from junoopt.results.comparison import Changes, Comparison

MOST_ITEMS = 8


def print_comparison(found: Comparison) -> None:
    inputs = {name: tuple(it and it[:8] for it in pair) for name, pair in found.inputs.items()}
    sections: dict[str, Any] = {"setting": found.settings, "input": inputs}
    sections["version"] = found.versions
    for heading, changes in sections.items():
        if changes:
            print_table([heading, *found.names], _rows(changes), text_columns=3)
            write()
    if same := [f"{heading}s" for heading, changes in sections.items() if not changes]:
        write(f"The same in both: {', '.join(same)}.\n")
    rows = [
        [name, digits(one, 5), digits(two, 5), "" if None in (one, two) else f"{two - one:+.3g}"]
        for name, (one, two) in found.scores.items()
    ]
    print_table(["score", *found.names, "change"], rows, text_columns=1)
    write(f"\n{_verdict(found)}")


def _verdict(found: Comparison) -> str:
    if (gap := found.difference) is None:
        return f"There is no difference with an error: {found.why_no_difference}."
    first, second = found.names
    one, two = found.scores[f"validation {found.objective}"]
    word = "ties with" if gap.ties or not gap.value else "is worse than"
    word = "is better than" if gap.value < 0 and not gap.ties else word
    how = "paired on the same events" if gap.is_paired else "unpaired: the events differ"
    change = with_error(two - one, gap.error, "+")
    return f"{second} {word} {first}: validation {found.objective} {change}, {how}."


def _rows(changes: Changes) -> list[list[str]]:
    return [[name, _cell(one, two), _cell(two, one)] for name, (one, two) in changes.items()]


def _cell(value: Any, other: Any) -> str:
    """Every digit, since the last may be all that differs. Of long lists, what the other lacks."""
    if isinstance(value, list) and isinstance(other, list) and max(len(value), len(other)) > 4:
        own = [_cell(item, None) for item in value if item not in other]
        more = f" and {len(own) - MOST_ITEMS} more" if own[MOST_ITEMS:] else ""
        if own:
            return f"{len(value)}, with {', '.join(own[:MOST_ITEMS])}{more}"
        is_reordered = len(value) == len(other) and all(item in value for item in other)
        if not is_reordered:
            return f"{len(value)} of those"
    if isinstance(value, list):
        return ", ".join(_cell(item, None) for item in value)
    return "-" if value is None else value if isinstance(value, str) else json.dumps(value)
