"""A model directory as a Predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from junoopt.errors import InputError
from junoopt.export.dtree.extras import read_extras
from junoopt.export.dtree.text import Condition, Files, check_link, parse_condition, parse_trees
from junoopt.runtime.expressions import Node, columns_of
from junoopt.runtime.forest import LEAF
from junoopt.runtime.parts import Part, inputs_of
from junoopt.runtime.predictor import Predictor
from junoopt.runtime.purity_trees import Tree, as_part

NEVER: Node = ["number", 0]
ALWAYS: Node = ["number", 1]


@dataclass
class _Directory:
    variables: list[str]
    conditions: list[Condition]
    trees: list[Tree]
    nested: list["_Directory"]


def read_dtree(folder: Path) -> Predictor:
    parts = [*_parts(_read(Path(folder), Files(), ()), [], falls_through=False)]
    if parts[-1].when:
        parts.append(as_part([_constant(0)], []))
    names = inputs_of(parts)
    if not names:
        raise InputError(f"{folder}: the model names no variable.")
    extras = read_extras(Path(folder))
    expressions = {name: extras.expressions.get(name, ["column", name]) for name in names}
    kinds = dict.fromkeys(columns_of(*expressions.values()), "number") | extras.column_kinds
    return Predictor("classification", names, expressions, kinds, parts, extras.hit_settings)


def _read(folder: Path, files: Files, within: tuple[Path, ...]) -> _Directory:
    within = (*within, folder.resolve())
    listed = [line.text.split()[0] for line in files.entries(folder / "variables.txt")]
    conditions = [*map(parse_condition, files.entries(folder / "filter.txt"))]
    known = set(listed)
    variables = [*listed, *dict.fromkeys(name for name, _, _ in conditions if name not in known)]
    nested = []
    for line in files.entries(folder / "nested.txt"):
        check_link(line, folder / line.text, (folder / line.text).is_dir(), within)
        nested.append(_read(folder / line.text, files, within))
    file = folder / "dtree.txt"
    # Variables with no tree are a model that was never trained, not one of filters alone.
    needs_tree = not nested and (bool(listed) or not conditions)
    trees = parse_trees(files.lines(file), len(variables)) if needs_tree or file.exists() else []
    if needs_tree and not trees:
        raise InputError(f"{file}: holds no tree.")
    return _Directory(variables, conditions, trees, nested)


def _parts(directory: _Directory, gates: list[Node], falls_through: bool) -> Iterator[Part]:
    """A part for each innermost directory, in order.

    A part must leave the events to which it gives 0 if a later one may take them. That repeats
    its trees as a slow expression, so it is skipped where filters keep the directories apart.
    """
    variables, nested = directory.variables, directory.nested
    voters = [tree for tree in directory.trees if tree.weight > 0]
    gates = [
        *gates,
        *([op, ["column", name], ["number", value]] for name, op, value in directory.conditions),
        *(_is_positive(tree, variables) for tree in directory.trees if tree.weight <= 0),
    ]
    if voters and (nested or falls_through):
        gates.append(_joined("or", [_is_positive(tree, variables) for tree in voters]))
    for place, inner in enumerate(nested, 1):
        is_shared = falls_through or any(_may_overlap(inner, later) for later in nested[place:])
        yield from _parts(inner, gates, is_shared)
    if not nested:
        trees = voters or [_constant(1)]
        # Only the variables that are cut on are asked of a table.
        used = np.unique(np.concatenate([tree.feature for tree in trees]))
        used = used[used != LEAF]
        trees = [replace(tree, feature=np.searchsorted(used, tree.feature)) for tree in trees]
        names = [variables[index] for index in used] or variables[:1]
        gates = [gate for gate in gates if gate != ALWAYS]
        when = _joined("and", gates) if gates else None
        yield as_part(trees, [["column", name] for name in names], when)


def _may_overlap(first: _Directory, second: _Directory) -> bool:
    """Whether an event can pass both filters."""
    low: dict[str, float] = {}
    high: dict[str, float] = {}
    for name, operation, value in first.conditions + second.conditions:
        bounds, tighter = (high, min) if operation == "lt" else (low, max)
        bounds[name] = tighter(bounds.get(name, value), value)
    return all(low[name] < high[name] for name in low.keys() & high.keys())


def _is_positive(tree: Tree, variables: list[str], node: int = 0) -> Node:
    if tree.left[node] == LEAF:
        return ALWAYS if tree.purity[node] > 0 else NEVER
    left, right = (_is_positive(tree, variables, tree.left[node] + side) for side in (0, 1))
    if left == right:
        return left
    is_lower = ["lt", ["column", variables[tree.feature[node]]], ["number", float(tree.cut[node])]]
    return ["where", ["alt", is_lower, NEVER], left, right]


def _joined(operation: str, nodes: list[Node]) -> Node:
    """By halves, so that a long list does not make a deep tree."""
    half = len(nodes) // 2
    if not half:
        return nodes[0]
    return [operation, _joined(operation, nodes[:half]), _joined(operation, nodes[half:])]


def _constant(purity: float) -> Tree:
    leaf, value = np.array([LEAF]), np.array([purity], np.float32)
    return Tree(leaf, value, leaf, value, np.zeros(1))
