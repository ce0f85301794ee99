"""Trees as plain arrays: what each tree learner gives, and what prediction and exports read."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from .columns import ModelError

LEAF = -1
PAIRS_AT_ONCE = 2**14
"""NumPy walks this many pairs of a row and a tree together, so that they stay in the cache."""
_TYPES = {
    **dict.fromkeys(["roots", "adds_to", "left", "feature"], np.int32),
    **dict.fromkeys(["start", "value", "purity", "cover", "gain"], np.float32),
    "missing_left": np.bool_,
    "events": np.int64,
    "tree_weights": np.float64,
}


@dataclass(eq=False)
class Forest:
    """A margin is its `start` plus a leaf of each of its trees, summed in order in float32.

    All nodes share one numbering, tree after tree, with parents before their children.
    """

    kind: ClassVar[str] = "forest"
    suffix: ClassVar[str] = "npz"
    start: np.ndarray
    """For each margin."""
    roots: np.ndarray
    """For each tree, its first node."""
    adds_to: np.ndarray
    """For each tree, its margin."""
    left: np.ndarray
    """For each node, the child for inputs below `value`, or LEAF. The other child comes next."""
    feature: np.ndarray
    """The input that a branch cuts on; 0 in a leaf."""
    value: np.ndarray
    """A branch's cut, or a leaf's value."""
    missing_left: np.ndarray
    purity: np.ndarray | None = None
    """For each node of trees that vote with their purity."""
    events: np.ndarray | None = None
    """For each node, its training events."""
    cover: np.ndarray | None = None
    """For each node, its summed curvature, which SHAP values need."""
    gain: np.ndarray | None = None
    """For each node, how much its cut lowered the loss."""
    tree_weights: np.ndarray | None = None
    """For each tree that votes. The leaves' values already include them."""

    def __post_init__(self) -> None:
        for name, array in self._arrays().items():
            setattr(self, name, np.array(array, _TYPES[name]))

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}

    @property
    def margin_count(self) -> int:
        return len(self.start)

    @property
    def used_inputs(self) -> list[int]:
        """Those that a tree cuts on."""
        return np.bincount(self.feature[self.left != LEAF]).nonzero()[0].tolist()

    @cached_property
    def ends(self) -> np.ndarray:
        """For each tree, the node after its last."""
        return np.append(self.roots[1:], len(self.left)).astype(np.int32)

    @property
    def tree_of_node(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.roots)), self.ends - self.roots)

    def trees(self) -> Iterator[slice]:
        """The nodes of each tree."""
        return map(slice, self.roots.tolist(), self.ends.tolist())

    def levels(self) -> Iterator[np.ndarray]:
        """The nodes at each depth, from the roots down."""
        nodes = self.roots
        while len(nodes):
            yield nodes
            left = self.left[nodes]
            left = left[left != LEAF]
            nodes = np.concatenate([left, left + 1])

    def without_dead_nodes(self) -> "Forest":
        """Without the nodes that no root leads to."""
        live = np.zeros(len(self.left), bool)
        live[np.concatenate([*self.levels()])] = True
        if live.all():
            return self
        number = np.cumsum(live) - 1
        by_node = ("feature", "value", "missing_left", "purity", "events", "cover", "gain")
        kept = {name: array[live] for name, array in self._arrays().items() if name in by_node}
        left = np.where(self.left == LEAF, LEAF, number[self.left])[live]
        return replace(self, roots=number[self.roots], left=left, **kept)

    @cached_property
    def depth(self) -> int:
        return sum(1 for _ in self.levels()) - 1

    @cached_property
    def steps(self) -> int:
        """The most that one row takes."""
        return len(self.roots) * self.depth

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        """float32[margins, rows] from float32[inputs, rows], in which NaN is missing."""
        margins = np.repeat(self.start[:, None], matrix.shape[1], axis=1)
        for rows, nodes in self._walk(matrix):
            for number, trees in enumerate(self._trees_by_margin):
                values = self.value.take(nodes[trees])
                values[0] += self.start[number]
                margins[number, rows] = values.cumsum(axis=0)[-1]  # `sum` may add in any order
        return margins

    def _walk(self, matrix: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows at a time, with [trees, rows]: the leaf in which each ends."""
        following, cell, cut = self.moves
        size = max(1, PAIRS_AT_ONCE // len(self.roots))
        for first in range(0, matrix.shape[1], size):
            rows = slice(first, first + size)
            block = matrix[:, rows].T
            cells = np.stack([block, np.fmin(block, np.inf)], axis=2).ravel()
            row_start = np.arange(len(block)) * 2 * len(matrix)
            nodes = np.repeat(self.roots[:, None].astype(np.intp), len(block), axis=1)
            for _ in range(self.depth):
                # No index wraps, but that mode checks them fastest.
                places = cell.take(nodes, mode="wrap")
                places += row_start
                goes_right = cells.take(places, mode="wrap") >= cut.take(nodes, mode="wrap")
                nodes = following.take(nodes, mode="wrap")
                nodes += goes_right
            yield rows, nodes

    @cached_property
    def moves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's left child, cell and cut, such that a leaf leads to itself.

        Input i is cell 2i with NaN, which goes left, and cell 2i + 1 with infinity in its place.
        """
        is_leaf = self.left == LEAF
        following = np.where(is_leaf, np.arange(len(is_leaf)), self.left)
        cell = 2 * self.feature.astype(np.intp) + ~self.missing_left
        return following, cell, np.where(is_leaf, np.nan, self.value)

    @cached_property
    def _trees_by_margin(self) -> list[np.ndarray | slice]:
        if len(self.start) == 1:
            return [slice(None)]
        return [np.flatnonzero(self.adds_to == number) for number in range(len(self.start))]

    def check(self, inputs: int) -> None:
        """Compiled code trusts these arrays, so a damaged file must not reach it."""
        nodes, sizes = len(self.left), self.ends - self.roots
        is_sound = (
            self.roots[:1].tolist() == [0]
            and sizes.min() > 0
            and self.adds_to.shape == self.roots.shape
            and set(self.adds_to.tolist()) == set(range(len(self.start)))
            and self.feature.shape == self.value.shape == self.missing_left.shape == (nodes,)
            and 0 <= self.feature.min() <= self.feature.max() < max(inputs, 1)
        )
        if is_sound:
            branches = np.flatnonzero(self.left != LEAF)
            left, ends = self.left[branches], np.repeat(self.ends, sizes)[branches]
            is_sound = bool(((branches < left) & (left < ends - 1)).all())
            is_sound = is_sound and (inputs > 0 or not len(branches))
        if not is_sound:
            raise ModelError("its trees are damaged.")

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self._arrays())
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Forest":
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(**arrays)


def side_by_side(forests: list[Forest]) -> Forest:
    """One forest with a margin for each of these, which have one margin and the same inputs."""
    firsts = np.cumsum([0, *(len(each.left) for each in forests[:-1])])
    shifted = list(zip(forests, firsts, strict=True))
    return Forest(
        roots=np.concatenate([each.roots + first for each, first in shifted]),
        left=np.concatenate([np.where(it.left == LEAF, LEAF, it.left + at) for it, at in shifted]),
        adds_to=np.repeat(np.arange(len(forests)), [len(each.roots) for each in forests]),
        **{
            name: np.concatenate([getattr(each, name) for each in forests])
            for name in ("start", "feature", "value", "missing_left")
        },
    )
