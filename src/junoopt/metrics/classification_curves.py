"""The compact curves from which a classifier's figures are drawn."""

import numpy as np

from junoopt.metrics.curves import Density, MeritScan, RocCurve, ScoreHistograms
from junoopt.metrics.merit import FigureOfMerit, Selections
from junoopt.metrics.roc import Roc
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import BLOCKS, poisson_counts, rounded
from junoopt.records import Confusion

HISTOGRAM_BINS = 40
CROWDED = 0.6
"""A share of the events that is too much for one bin."""
CROWDED_ASTRAY = 0.1
"""The same, for the events of a class in the bin at the other classes' end."""


def roc_curve(roc: Roc, events: Scored, place: int) -> RocCurve:
    """Of the class at `place` against the rest."""
    expected = None
    if events.yields and events.yields.has_signal:
        weight = events.yields.weights(events.yield_cells, events.weight)
        expected = None if weight is None else events.against_rest[place].roc(weight)
    expected = expected or roc
    points = roc.points_to_draw()
    good = np.maximum(expected.signal[points], 0) * expected.signal_total
    bad = np.maximum(expected.background[points], 0) * expected.background_total
    contamination = np.divide(bad, good + bad, out=np.zeros(len(points)), where=bad > 0)
    low, high = _roc_band(roc, points, events, place)
    return {
        "cut": roc.scores[points - 1].tolist(),
        "signal_efficiency": roc.signal[points].tolist(),
        "background_efficiency": roc.background[points].tolist(),
        "contamination": contamination.tolist(),
        "low": rounded(low),
        "high": rounded(high),
    }


def _roc_band(roc: Roc, points: np.ndarray, events: Scored, place: int) -> np.ndarray:
    """The central 68% of the signal efficiency, over resamples of blocks of whole groups.

    One pass sums each block between the cuts, and the resamples then cost next to nothing.
    """
    cuts = roc.scores[points - 1]
    step = np.searchsorted(-cuts, -events.score_of(place))
    cell = (2 * step + (events.target == place)) * BLOCKS + events.group % BLOCKS
    sums = np.bincount(cell, events.weight, 2 * len(cuts) * BLOCKS).reshape(-1, BLOCKS)
    # Not @, whose threads would spin beside the learner's.
    kept = np.einsum("cb,rb->rc", sums, poisson_counts()).reshape(-1, len(cuts), 2).cumsum(axis=1)
    kept = kept[(kept[:, -1] > 0).all(axis=1)]
    shares = np.pad(kept / kept[:, -1:], [(0, 0), (1, 0), (0, 0)])
    at, signal = roc.background[points], roc.signal[points]
    curves = [np.interp(at, np.maximum.accumulate(each[:, 0]), each[:, 1]) for each in shares]
    low, high = np.quantile([signal, *curves], [0.16, 0.84], axis=0)
    return np.array([np.minimum(low, signal), np.maximum(high, signal)])


def merit_scan(
    kept: Selections, figures: list[FigureOfMerit], chosen: FigureOfMerit, cut: float
) -> MeritScan:
    roc = kept.roc
    points = np.union1d(roc.points_to_draw(), max(roc.point_of(cut), 1))
    return {
        "metric": chosen.name,
        "labels": {each.name: each.label for each in figures},
        "chosen_cut": cut,
        "cut": roc.scores[points - 1].tolist(),
        "signal_efficiency": rounded(roc.signal[points]),
        "background_efficiency": rounded(roc.background[points]),
        "values": {each.name: rounded(each.formula(kept)[points]) for each in figures},
    }


def score_histograms(train: Scored, test: Scored, place: int) -> ScoreHistograms:
    """Of the score of the class at `place`, for each class of positive total weight."""
    both = np.concatenate([train.score_of(place), test.score_of(place)])
    # A class of little weight has tiny probabilities, which even bins would not tell apart.
    is_own = np.concatenate([train.target, test.target]) == place
    is_complement = _crowds_at_zero(1 - both, ~is_own)
    is_log = is_complement or _crowds_at_zero(both, is_own)

    def position(score: np.ndarray) -> np.ndarray:
        return np.log10(1 - score if is_complement else score) if is_log else score

    both = position(both)
    low, high = float(both.min()), float(both.max())
    high = max(high, low + 1e-9 * (abs(low) or 1))  # a constant score needs a width too
    edges = np.linspace(low, high, HISTOGRAM_BINS + 1)

    def densities(events: Scored) -> dict[str, Density]:
        width, shape = (high - low) / HISTOGRAM_BINS, (len(events.classes), HISTOGRAM_BINS)
        bins = np.minimum((position(events.score_of(place)) - low) / width, HISTOGRAM_BINS - 1)
        cell = events.target.astype(np.intp) * HISTOGRAM_BINS + bins.astype(np.intp)
        sums, squares = (
            np.bincount(cell, weight, np.prod(shape)).reshape(shape)
            for weight in (events.weight, events.weight**2)
        )
        return {
            name: {"density": rounded(own / area), "error": rounded(np.sqrt(squared) / area)}
            for name, own, squared in zip(events.classes, sums, squares, strict=True)
            if (area := own.sum() * width) > 0
        }

    return {
        "edges": (10**edges if is_log else edges).tolist(),
        "log": is_log,
        "complement": bool(is_complement),
        "train": densities(train),
        "test": densities(test),
    }


def _crowds_at_zero(values: np.ndarray, should_be_high: np.ndarray) -> bool:
    is_low = values < values.max() / HISTOGRAM_BINS
    are_astray = is_low[should_be_high].sum() > CROWDED_ASTRAY * should_be_high.sum()
    return bool(values.min() > 0 and (is_low.mean() > CROWDED or are_astray))


def confusion_matrix(events: Scored) -> Confusion:
    """With the classes taken as equally common, or a rare one would never score highest."""
    side, true = len(events.classes), events.target.astype(np.intp)
    totals = np.bincount(true, events.weight, side)
    totals = np.where(totals > 0, totals, np.inf)
    cell = true * side + (events.prediction / totals).argmax(axis=1)
    shares = np.bincount(cell, events.weight, side**2).reshape(side, side) / totals[:, None]
    return {"classes": events.classes, "shares": shares.tolist()}
