"""The list under `features`: names, expressions, named expressions, patterns and exclusions."""

from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from junoopt.errors import InputError, did_you_mean
from junoopt.expressions.parsing import MAX_LENGTH, parse
from junoopt.runtime.expressions import LEAVES, Node, matching_names

Entry = str | dict[str, str]


class Features(NamedTuple):
    nodes: dict[str, Node]
    patterns: dict[str, list[str]]
    """The features that each pattern brought, and that no other entry names."""
    skipped: list[str]
    """The hidden columns that a pattern would have matched."""


class Namespace:
    """A sample's columns, and the study's named features, for parsing expressions over both."""

    def __init__(self, columns: Mapping[str, str], entries: Iterable[Entry]) -> None:
        self.columns = columns
        self.named: dict[str, Node] = {}
        for entry in entries:
            for name, text in entry.items() if isinstance(entry, dict) else ():
                if name in self.named or name in columns:
                    owner = "column" if name in columns else "feature"
                    raise InputError(f"'{name}' is the name of a {owner} already.")
                self.named[name] = self.parse(text)

    def parse(self, text: str) -> Node:
        if not self.named:
            return parse(text, self.columns)
        node = parse(text, {**self.columns, **dict.fromkeys(self.named, "number")})
        return rewritten(node, lambda part: self.named.get(part[1]) if _is_column(part) else None)


def rewritten(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    """A copy in which each outermost part that has a replacement is replaced."""
    if (new := replacement(node)) is not None:
        return new
    if node[0] in LEAVES:
        return node
    return [node[0], *(rewritten(operand, replacement) for operand in node[1:])]


def expand_features(entries: list[Entry], names: Namespace, hidden: Collection[str]) -> Features:
    """Each entry as a column's name, else as an expression, else as a pattern of names."""
    nodes: dict[str, Node] = {}
    patterns: dict[str, list[str]] = {}
    explicit: set[str] = set()
    skipped: list[str] = []
    texts = [text for entry in entries for text in ([entry] if isinstance(entry, str) else entry)]
    negated = [text for text in texts if text.startswith("!") and text not in names.columns]
    numbers = [name for name, kind in names.columns.items() if kind == "number"]

    def add(text: str) -> None:
        node = names.named.get(text) or names.parse(text)
        name = node[1] if _is_column(node) and text not in names.named else text
        nodes[name] = node
        explicit.add(name)

    for text in texts:
        try:
            if text not in negated:
                add(text)
        except InputError as error:
            if text in names.columns or len(text) > MAX_LENGTH or not {"*", "?"} & set(text):
                raise
            found = _matches(text, numbers)
            patterns[text] = [name for name in found if name not in hidden]
            if not patterns[text]:
                raise InputError(
                    f"as a pattern, '{text}' matches no column of numbers that can be a feature; "
                    f"as an expression, {error}"
                ) from None
            skipped += [name for name in found if name in hidden]
            nodes |= {name: ["column", name] for name in patterns[text]}

    for text in negated:
        # Beside a pattern, "!label" must never become the feature "not label".
        if unwanted := _matches(text[1:].strip(), [*nodes, *(names.columns if patterns else ())]):
            nodes = {name: node for name, node in nodes.items() if name not in unwanted}
            skipped = [name for name in skipped if name not in unwanted]
            continue
        try:
            add(text)
        except InputError:
            hint = did_you_mean(text[1:], nodes)
            raise InputError(f"'{text}' leaves nothing out: no feature matches it.{hint}") from None
    if not nodes:
        raise InputError("the exclusions leave no feature.")
    patterns = {
        text: [name for name in found if name in nodes and name not in explicit]
        for text, found in patterns.items()
    }
    return Features(nodes, patterns, [name for name in dict.fromkeys(skipped) if name not in nodes])


def _matches(pattern: str, names: Collection[str]) -> list[str]:
    """In the pattern's own letter case, or else in any."""
    found = matching_names(pattern, names) or [name for name in names if fnmatchcase(name, pattern)]
    return found or [name for name in names if fnmatchcase(name.lower(), pattern.lower())]


def _is_column(node: Node) -> bool:
    return node[0] == "column"
