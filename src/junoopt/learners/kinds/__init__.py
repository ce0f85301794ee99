"""One module for each `model.kind`."""
