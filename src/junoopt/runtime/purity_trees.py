"""Trees that vote with the purity of their leaves, one at a time and as a Part."""

from dataclasses import dataclass, replace

import numpy as np

from .expressions import Node, evaluate
from .forest import LEAF, Forest
from .parts import PREDICTION, Part

MEAN_PURITY: Node = ["min", ["score"], ["number", 1.0]]  # a sum in float32 can pass 1


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root, and parents come before their children."""

    feature: np.ndarray
    cut: np.ndarray
    """float32. Lower values go left; the rest, missing ones too, go right."""
    left: np.ndarray
    """LEAF, or the left child. The right child is the next node."""
    purity: np.ndarray
    """float32."""
    events: np.ndarray
    """Training events, where known."""
    weight: float = 1.0


def as_part(trees: list[Tree], inputs: list[Node], when: Node | None = None) -> Part:
    """A part that gives the trees' weighted mean purity."""
    # Other runtimes want an input even for a tree that makes no cut.
    return Part(voting_forest(trees), inputs or [["number", 0.0]], {PREDICTION: MEAN_PURITY}, when)


def voting_forest(trees: list[Tree]) -> Forest:
    feature, cut, left, purity, events = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("feature", "cut", "left", "purity", "events")
    )
    weights = [tree.weight for tree in trees]
    sizes = np.array([len(tree.left) for tree in trees])
    roots, is_leaf = np.cumsum(sizes) - sizes, left == LEAF
    votes = np.repeat(np.divide(weights, sum(weights)), sizes) * purity
    return Forest(
        start=np.zeros(1),
        roots=roots,
        adds_to=np.zeros(len(trees)),
        left=np.where(is_leaf, LEAF, left + np.repeat(roots, sizes)),
        feature=np.where(is_leaf, 0, feature),
        value=np.where(is_leaf, votes, cut),
        missing_left=np.zeros(len(left)),
        purity=purity,
        events=events,
        tree_weights=np.array(weights),
    )


def trees_of(part: Part) -> list[Tree]:
    """The trees that `as_part` was given; none for any other model."""
    if not isinstance(forest := part.model, Forest):
        return []
    if forest.purity is None or forest.events is None or forest.tree_weights is None:
        return []
    return [
        Tree(
            forest.feature[nodes],
            forest.value[nodes],
            np.where(forest.left[nodes] == LEAF, LEAF, forest.left[nodes] - nodes.start),
            forest.purity[nodes],
            forest.events[nodes],
            weight,
        )
        for nodes, weight in zip(forest.trees(), forest.tree_weights.tolist(), strict=True)
    ]


def final_trees(part: Part) -> list[Tree]:
    """Trees whose weighted mean purity is the part's output; none if there are no such trees.

    The output may restore the classes' prior. That can be done leaf by leaf for a single tree,
    and for several if it is a straight line.
    """
    if not (trees := trees_of(part)):
        return []
    output, *_ = part.outputs_of_columns().values()

    def final(purity: np.ndarray) -> np.ndarray:
        return evaluate(output, {part.margin_names[0]: purity}, len(purity))

    if len(trees) > 1 and not np.allclose(np.diff(final(np.linspace(0, 1, 5)), 2), 0, atol=1e-12):
        return []
    return [replace(tree, purity=final(tree.purity).astype(np.float32)) for tree in trees]
