"""Classes of PMTs, told apart by their time residuals alone."""

import numpy as np
from scipy.special import logsumexp, softmax

MOST_CLASSES = 4
_BAND_ENDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)


def time_bands(shape: np.ndarray) -> np.ndarray:
    """The band of each time node. Bands are narrow where the light rises, as PMTs differ there."""
    return np.searchsorted(_BAND_ENDS, shape.cumsum() / shape.sum())


def classify(hits_by_band: np.ndarray) -> np.ndarray:
    """Each PMT's class in a mixture of multinomials, of as many classes as their BIC allows."""
    hits = hits_by_band.astype(float)
    totals = hits.sum(axis=1)
    overall = hits.sum(axis=0) / totals.sum()
    excess = (hits - np.outer(totals, overall)) / np.sqrt(np.outer(totals + 1, overall + 1e-9))
    ranks = (excess @ np.linalg.eigh(excess.T @ excess)[1][:, -1]).argsort().argsort()
    best, found = -np.inf, np.zeros(len(hits), int)
    for classes in range(1, MOST_CLASSES + 1):
        chances = np.eye(classes)[ranks * classes // len(ranks)]
        for _ in range(20):
            shares = chances.T @ hits + 0.5
            logs = hits @ np.log(shares.T / shares.sum(axis=1)) + np.log(
                chances.mean(axis=0) + 1e-9
            )
            chances = softmax(logs, axis=1)
        evidence = logsumexp(logs, axis=1).sum() - classes * hits.shape[1] * np.log(len(hits)) / 2
        if evidence <= best:
            break
        best, found = evidence, logs.argmax(axis=1)
    return np.unique(found, return_inverse=True)[1].astype(np.int8)
