"""`kind: tree`: classification trees in the manner of GLAST, alone or boosted."""

from junoopt.learners.tree.fit import fit_tree
from junoopt.learners.tree.leaves import leaf_purities

__all__ = ["fit_tree", "leaf_purities"]
