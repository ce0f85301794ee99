"""How `kind: tree` is trained: classification trees in the manner of GLAST."""
