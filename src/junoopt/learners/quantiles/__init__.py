"""How `model.quantiles` are learnt from a model's errors."""
