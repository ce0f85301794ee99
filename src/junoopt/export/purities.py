"""Purity trees for formats that have no place for a formula after the trees."""

from dataclasses import replace

import numpy as np

from junoopt.runtime.expressions import evaluate
from junoopt.runtime.parts import Part
from junoopt.runtime.purity_trees import Tree, trees_of


def final_trees(part: Part) -> list[Tree]:
    """Trees whose weighted mean purity is the part's output; none if there are no such trees.

    The output may restore the classes' prior. That can be done leaf by leaf for a single tree,
    and for several if it is a straight line.
    """
    trees = trees_of(part)
    output, *_ = part.outputs_of_columns().values()

    def final(purity: np.ndarray) -> np.ndarray:
        return evaluate(output, {part.margin_names[0]: purity}, len(purity))

    if len(trees) > 1 and not np.allclose(np.diff(final(np.linspace(0, 1, 5)), 2), 0, atol=1e-12):
        return []
    return [replace(tree, purity=final(tree.purity).astype(np.float32)) for tree in trees]
