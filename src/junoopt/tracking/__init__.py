"""Runs, models and the UI. The only home of MLflow."""
