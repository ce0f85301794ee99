"""Training scores beside test scores: a model that has learned noise makes them differ."""

import numpy as np

from junoopt.data.dataset import Sample

CLASSES = {"signal": 1, "background": 0}
HISTOGRAM_BINS = 40
Scored = tuple[np.ndarray, np.ndarray]
"""Scores, and weights that sum to one."""


def split_classes(sample: Sample, score: np.ndarray) -> dict[str, Scored]:
    """The classes that have a positive total weight."""
    classes = {}
    for name, label in CLASSES.items():
        rows = np.flatnonzero(sample.target == label)
        weight = sample.weight[rows]
        if weight.sum() > 0:
            classes[name] = score[rows], weight / weight.sum()
    return classes


def ks_probability(first: Scored, second: Scored) -> float:
    """Kolmogorov-Smirnov, with each sample's effective number of events: (Σw)² / Σw²."""
    from scipy.special import kolmogorov

    _, rank = np.unique(np.concatenate([first[0], second[0]]), return_inverse=True)
    signed = np.concatenate([first[1], -second[1]])
    distance = np.abs(np.bincount(rank, signed).cumsum()).max()
    return float(kolmogorov(distance / np.sqrt(signed @ signed)))


def score_histograms(samples: dict[str, dict[str, Scored]], low: float, high: float) -> dict:
    """`edges`, then [role][class] -> `density` (of unit area) and its `error`."""
    high = max(high, low + 1e-6 * max(abs(low), 1))  # a constant score needs a width too
    edges = np.linspace(low, high, HISTOGRAM_BINS + 1)

    def per_unit_score(score: np.ndarray, weight: np.ndarray) -> dict[str, list[float]]:
        sums, squares = (
            np.histogram(score, HISTOGRAM_BINS, (low, high), weights=each)[0]
            for each in (weight, weight**2)
        )
        width = edges[1] - edges[0]
        return {"density": (sums / width).tolist(), "error": (np.sqrt(squares) / width).tolist()}

    return {"edges": edges.tolist()} | {
        role: {name: per_unit_score(*scored) for name, scored in classes.items()}
        for role, classes in samples.items()
    }
