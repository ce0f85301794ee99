"""From text in ROOT's expression syntax to checked syntax trees. The text is never run."""

from collections.abc import Mapping

from junoopt.errors import InputError
from junoopt.expressions.building import Builder, Typed, number
from junoopt.runtime.expressions import Node, columns_of, matching_names

MAX_LENGTH = 10_000


def parse(text: str, known: Mapping[str, str]) -> Node:
    """The tree of an expression that gives one number for each row.

    `known` maps each column to "number", "text", "jagged" or "unsupported".
    """
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"the expression has {len(text):,} characters; {MAX_LENGTH:,} may be used."
        )
    builder = Builder(known)
    if names := _whole_names(text, known):
        node, kind = builder.column(names[0] if len(names) == 1 else text.strip())
    else:
        from junoopt.expressions.grammar import read_tree

        node, kind = builder.build(read_tree(text, known))
    if kind == "jagged":
        name = next((name for name in columns_of(node) if known[name] == "jagged"), "x")
        raise InputError(
            f"'{text}' gives a list for each row, not one number. Pick an element or reduce it, "
            f"as in {name}[0], Sum$({name}) or Length$({name})."
        )
    return number(Typed(node, kind))


def _whole_names(text: str, known: Mapping[str, str]) -> list[str]:
    return [text] if text in known else matching_names(text.strip(), known)
