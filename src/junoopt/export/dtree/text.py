"""The directory's files as lines, lists and trees. Every error names the file and the line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.runtime.forest import LEAF
from junoopt.runtime.purity_trees import Tree

NEW_TREE = -10
LARGEST_ID = 2**63 - 1
LARGEST_VALUE = float(np.finfo(np.float32).max)
MOST_LEVELS = 16
"""Of `@` includes, and of nested directories."""
MOST_READS = 10_000
MOST_BYTES = 200_000_000
SIGNS = {"lt": "<", "ge": ">="}


class Line(NamedTuple):
    file: Path
    number: int
    text: str

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self.file}, line {self.number}: {cause}") from None

    def value(self, word: str) -> float:
        try:
            value = float(word)
        except ValueError:
            self.refuse(f"'{word[:40]}' is not a number.")
        if not isfinite(value):
            self.refuse(f"'{word[:40]}' is not a finite number.")
        return value


class Condition(NamedTuple):
    name: str
    operation: str
    """lt or ge."""
    value: float


def as_cut(value: float) -> float:
    """Inputs are float32, so a cut is too: an input of 0.7 then ties with a cut at 0.7."""
    return float(np.float32(min(max(value, -LARGEST_VALUE), LARGEST_VALUE)))


@dataclass
class Files:
    """Reads the files of one model. A file counts against the limits each time it is read."""

    reads: int = 0
    size: int = 0

    def lines(self, file: Path) -> list[Line]:
        """The lines that are not empty."""
        if not file.is_file():
            raise InputError(f"{file}: there is no such file.")
        self.reads, self.size = self.reads + 1, self.size + file.stat().st_size
        if self.reads > MOST_READS or self.size > MOST_BYTES:
            raise InputError(
                f"{file}: takes the model past its limit of {MOST_READS:,} files "
                f"and {MOST_BYTES // 10**6} MB."
            )
        with reading(file):
            texts = map(str.strip, file.read_text("utf-8-sig").split("\n"))
        return [Line(file, number, text) for number, text in enumerate(texts, 1) if text]

    def entries(self, file: Path, within: tuple[Path, ...] = ()) -> Iterator[Line]:
        """The lines of a list, less comments, with each `@file` put in. No file is no entries."""
        within = (*within, file.resolve())
        for line in self.lines(file) if file.exists() else ():
            if line.text.startswith("@"):
                included = file.parent / line.text[1:].strip()
                check_link(line, included, included.is_file(), within)
                yield from self.entries(included, within)
            elif not line.text.startswith("#"):
                yield line


def check_link(line: Line, target: Path, is_there: bool, within: tuple[Path, ...]) -> None:
    if not is_there:
        line.refuse(f"{target} is not there.")
    if target.resolve() in within:
        line.refuse(f"{target} would include itself.")
    if len(within) >= MOST_LEVELS:
        line.refuse(f"goes past the limit of {MOST_LEVELS} levels.")


def parse_condition(line: Line) -> Condition:
    found = re.fullmatch(r"(\S+)\s+(<|>=)\s+(\S+)(\s+#.*)?", line.text)
    if not found:
        line.refuse("should be `name < value` or `name >= value`, with the spaces.")
    return Condition(found[1], "lt" if found[2] == "<" else "ge", as_cut(line.value(found[3])))


@dataclass
class _Draft:
    start: Line
    weight: float
    nodes: dict[int, tuple[int, float, Line]] = field(default_factory=dict)

    def add(self, line: Line, node: int, index: int, value: float, variables: int) -> None:
        if not 0 < node <= LARGEST_ID or node in self.nodes:
            line.refuse(f"id {node} is {'repeated' if node in self.nodes else 'out of range'}.")
        if node > 1 and self.nodes.get(node // 2, [LEAF])[0] == LEAF:
            line.refuse(f"node {node} needs the branch {node // 2} on an earlier line.")
        if not LEAF <= index < variables:
            line.refuse(f"index {index} is neither -1 nor one of the {variables} variables listed.")
        if index == LEAF and not 0 <= value <= 1:
            line.refuse(f"a purity lies between 0 and 1, but this is {value:g}.")
        if index == LEAF and self.weight <= 0 and value not in (0, 1):
            line.refuse(f"a filter's leaf is 0 or 1, but this is {value:g}.")
        self.nodes[node] = index, value, line

    def finish(self) -> Tree:
        if not self.nodes:
            self.start.refuse("this tree has no nodes.")
        order, left = [1], []
        for node in order:
            index, _, line = self.nodes[node]
            children = [] if index == LEAF else [2 * node, 2 * node + 1]
            for child in children:
                if child not in self.nodes:
                    line.refuse(f"this branch lacks its child {child}. Is the file cut short?")
            left.append(len(order) if children else LEAF)
            order += children
        feature = np.array([self.nodes[node][0] for node in order])
        values = np.array([self.nodes[node][1] for node in order])
        values = values.clip(-LARGEST_VALUE, LARGEST_VALUE).astype(np.float32)
        purity = np.where(feature == LEAF, values, 0)
        return Tree(feature, values, np.array(left), purity, np.zeros(len(order)), self.weight)


def parse_trees(lines: list[Line], variables: int) -> list[Tree]:
    """The trees of a dtree.txt."""
    if lines and lines[0].number == 1:
        if re.fullmatch(r"[01]\s+-?\d+\s+\S+", lines[0].text):
            lines[0].refuse("should be a title, but is a node. Add a line above it.")
        lines = lines[1:]
    drafts: list[_Draft] = []
    for line in lines:
        try:
            first, second, third = line.text.split()
            node, index = int(first), int(second)
        except ValueError:
            line.refuse("should be `id index value`: two whole numbers and a number.")
        if (node, index) == (0, NEW_TREE):
            drafts.append(_Draft(line, line.value(third)))
            continue
        drafts = drafts or [_Draft(line, 1.0)]
        drafts[-1].add(line, node, index, line.value(third), variables)
    return [draft.finish() for draft in drafts]
