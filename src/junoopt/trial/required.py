"""No prediction for an event that lacks what the source says that every event must have."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce

from junoopt.runtime.expressions import Node, columns_of
from junoopt.runtime.parts import Part, inputs_of


def only_where_known(parts: list[Part], required: Collection[str]) -> list[Part]:
    """`required` are inputs. Trees would take their absence for one more value, and answer."""
    return [_only_where_known(part, required) for part in parts]


def _only_where_known(part: Part, required: Collection[str]) -> Part:
    read = [name for name in inputs_of([part]) if name in required]
    # An output that is computed from one of them is missing by itself.
    if not read or all(set(columns_of(node)) & set(read) for node in part.outputs.values()):
        return part
    tests: list[Node] = [["eq", ["column", name], ["column", name]] for name in read]
    tests += [part.when] if part.when else []
    return replace(part, when=reduce(lambda one, other: ["and", one, other], tests))
