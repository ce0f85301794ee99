"""`data.missing`, written into syntax trees, so that every copy of a model knows it too."""

from collections.abc import Mapping

import numpy as np

from junoopt.data.features import rewritten
from junoopt.runtime.expressions import Node

NO_VALUE: Node = ["div", ["number", 0], ["number", 0]]
"""NaN, for which JSON has no word."""


def with_missing(node: Node, sentinels: Mapping[str, list[float]]) -> Node:
    """The tree, with each of these columns missing wherever it holds one of its sentinels."""

    def replacement(part: Node) -> Node | None:
        match part:
            case ["eq" | "ne", ["column", name], ["number", value]] | [
                "eq" | "ne",
                ["number", value],
                ["column", name],
            ] if value in sentinels.get(name, ()):
                return part  # a test for the sentinel has to see it
            case ["column", name] if name in sentinels:
                return _unless_sentinel(part, sentinels[name])
            case ["length", *_]:
                return part
            case [str(), ["column", name] as column, *places] if part[0].startswith("index"):
                element = [part[0], column, *(with_missing(place, sentinels) for place in places)]
                return _unless_sentinel(element, sentinels.get(name, []))
        return None

    return rewritten(node, replacement) if sentinels else node


def _unless_sentinel(value: Node, sentinels: list[float]) -> Node:
    # A float32 column holds -999.9 as another number than a float64 one does.
    with np.errstate(over="ignore"):
        stored = [each for number in sentinels for each in (number, float(np.float32(number)))]
    result = value
    for number in dict.fromkeys(filter(np.isfinite, stored)):
        result = ["where", ["eq", value, ["number", number]], NO_VALUE, result]
    return result
