"""The one prediction path. A copy travels with each model, so it imports nothing of junoopt."""

MANIFEST = "predictor.json"
"""The file that describes a stored model."""
PREDICTION = "prediction"
"""The name of a model's output, where it has only one."""
