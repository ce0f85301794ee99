"""Using a trained model: in Python, on files, and in other runtimes."""

from junoopt.serving.exporting import export_model
from junoopt.serving.model import Model, load_model
from junoopt.serving.prediction_files import predict_files

__all__ = ["Model", "export_model", "load_model", "predict_files"]
