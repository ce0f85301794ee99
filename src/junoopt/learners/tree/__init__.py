"""How `kind: tree` is trained: classification trees in the manner of GLAST, alone or boosted."""

from junoopt.learners.tree.leaves import leaf_purities  # noqa: F401  TEMPORARY
