"""How networks are trained. Only this package imports PyTorch, and only to train."""
