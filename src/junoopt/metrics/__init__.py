"""Scores, fits and curves that say how good a model is."""
