"""Text columns, whose values are compared exactly."""

from collections import defaultdict

from junoopt.data.refusals import refusal
from junoopt.data.source import Rows
from junoopt.runtime.expressions import Node, walk
from junoopt.spec.study import Study


def compared_texts(nodes: list[Node]) -> dict[str, set[str]]:
    """For each text column, the texts that it is compared with."""
    typed = defaultdict(set)
    for node in (part for tree in nodes for part in walk(tree) if part[0] in ("eq", "ne")):
        sides = {side[0]: side[-1] for side in node[1:]}
        if sides.keys() == {"column", "text"}:
            typed[sides["column"]].add(sides["text"])
    return typed


def check_spellings(study: Study, nodes: list[Node], rows: Rows) -> None:
    """Comparing with "g" would put a stray "G" in the other class without a word."""
    for name, typed in compared_texts(nodes).items():
        loose = {text.strip().casefold(): text for text in typed}
        for text in sorted(set(map(str, rows.columns[name])) - typed):
            if (meant := loose.get(text.strip().casefold())) is not None:
                raise refusal(
                    study,
                    "data",
                    f"column '{name}' of {rows.file} holds \"{text}\", but is compared with "
                    f'"{meant}". If both mean the same, write {name} == "{meant}" || {name} == '
                    f'"{text}"; if not, {name} == "{meant}" && {name} != "{text}".',
                )
