"""How well a score tells signal from background. Every figure is weighted, with signs kept.

`Assessment.curves` describes the test events:

- "roc": lists of one length, by falling `cut` (events with score >= cut are kept):
  `signal_efficiency`, `background_efficiency` (one meaning of "bad fraction") and
  `contamination` (the other: B / (S + B) among the kept events).
- "scores": `edges`, then ["train" | "test"]["signal" | "background"] -> `density`, `error`.
"""

from collections.abc import Callable
from math import nan

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.metrics.overtraining import CLASSES, ks_probability, score_histograms, split_classes
from junoopt.metrics.roc import FEWEST_BACKGROUND_EVENTS, Roc, SortedScores
from junoopt.records import Assessment
from junoopt.spec import Study, Yields

BACKGROUNDS = {"efficiency_0.01": 0.01, "efficiency_0.1": 0.1, "efficiency_0.3": 0.3}
SMALLEST_PROBABILITY = np.finfo(np.float64).eps
Scores = dict[str, float | None]


def scorer(
    objective: str, target: np.ndarray, prediction: np.ndarray, yields: Yields | None = None
) -> Callable[[np.ndarray], float]:
    """The objective as a function of the event weights; NaN where it is not defined."""
    known = np.isfinite(prediction)
    if not known.all():
        of_known = scorer(objective, target[known], prediction[known], yields)
        return lambda weight: of_known(weight[known])
    if objective == "logloss":
        losses = _losses(target, prediction)
        return lambda weight: _mean(losses, weight)
    events = SortedScores(target, prediction)

    def score(weight: np.ndarray) -> float:
        roc = events.roc(weight)
        if roc is None:
            return nan
        if objective == "significance":
            assert yields is not None
            return float(_significances(roc, events.cautious_background(roc, weight), yields).max())
        return roc.area() if objective == "auc" else roc.efficiency_at(BACKGROUNDS[objective])

    return score


def assess(
    study: Study, samples: dict[str, Sample], predictions: dict[str, np.ndarray]
) -> Assessment:
    """Score the validation and test events, and check training against test if it is given."""
    result = Assessment({}, {})
    scored = {}
    for role, prediction in predictions.items():
        known = np.isfinite(prediction)
        sample = Sample({}, samples[role].target[known], samples[role].weight[known])
        scored[role] = sample, prediction[known].astype(np.float64)
        if role != "train" and not known.all():
            result.notes.append(
                f"{len(known) - len(sample):,} of {len(known):,} {role} events have no "
                "prediction, and are left out of the scores."
            )
    low = min(score.min(initial=np.inf) for _, score in scored.values())
    high = max(score.max(initial=-np.inf) for _, score in scored.values())
    is_probability = low >= 0 and high <= 1
    for role, scores in (("validation", result.validation), ("test", result.test)):
        scores |= dict.fromkeys(["auc", "logloss", *BACKGROUNDS])
        scores |= dict.fromkeys(["significance", "cut"] if study.yields else [])
        _score(result, role, *scored[role], study.yields, is_probability)

    classes = {role: split_classes(*pair) for role, pair in scored.items() if role != "validation"}
    for name in CLASSES:
        pair = [each[name] for each in classes.values() if name in each]
        result.test[f"ks_{name}"] = ks_probability(*pair) if len(pair) == 2 else None
    if classes["test"]:
        result.curves["scores"] = score_histograms(classes, float(low), float(high))
    return result


def _score(
    result: Assessment,
    role: str,
    sample: Sample,
    score: np.ndarray,
    yields: Yields | None,
    is_probability: bool,
) -> None:
    """Fill in one role's scores. Validation goes first, since it chooses the cut."""
    scores: Scores = getattr(result, role)
    if is_probability and sample.weight.sum() > 0:
        scores["logloss"] = _mean(_losses(sample.target, score), sample.weight)
    events = SortedScores(sample.target, score)
    roc = events.roc(sample.weight)
    if roc is None:
        result.notes.append(
            f"The {role} events have no ROC curve: both classes need a positive total weight."
        )
        return
    scores["auc"] = roc.area()
    scores |= {name: roc.efficiency_at(level) for name, level in BACKGROUNDS.items()}
    if role == "test":
        result.curves["roc"] = _curve(roc)
    if yields is None:
        return
    background = events.cautious_background(roc, sample.weight)
    significances = _significances(roc, background, yields)
    if role == "validation":
        scores["cut"] = roc.cut_at(1 + int(significances[1:].argmax()))
    cut = scores["cut"] = result.validation["cut"]
    if cut is not None:
        point = roc.point_of(cut)
        scores["significance"] = float(significances[point])
        if background[point] > roc.background[point] + 1e-12:
            result.notes.append(
                f"Fewer than {FEWEST_BACKGROUND_EVENTS} {role} background events pass the cut, "
                f"so the significance assumes that {FEWEST_BACKGROUND_EVENTS} do."
            )


def _losses(target: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    of_true_class = np.where(target == 1, prediction, 1 - prediction)
    return -np.log(np.maximum(of_true_class, SMALLEST_PROBABILITY))


def _mean(values: np.ndarray, weight: np.ndarray) -> float:
    total = weight.sum()
    return float(values @ weight / total) if total > 0 else nan


def _significances(roc: Roc, background: np.ndarray, yields: Yields) -> np.ndarray:
    signal = yields.signal * np.maximum(roc.signal, 0)
    return signal / np.sqrt(signal + yields.background * background)


def _curve(roc: Roc) -> dict[str, list[float]]:
    """About 250 real points: even steps along the curve, and finer ones at low background."""
    background = np.maximum.accumulate(roc.background)
    along = np.maximum.accumulate(roc.signal) + background
    points = np.union1d(
        np.searchsorted(along, np.linspace(0, 2, 201)),
        np.searchsorted(background, np.geomspace(1e-5, 0.1, 49)),
    )
    points = np.union1d(points.clip(1, len(roc.scores)), [len(roc.scores)])
    good = np.maximum(roc.signal[points], 0) * roc.signal_total
    bad = np.maximum(roc.background[points], 0) * roc.background_total
    contamination = np.divide(bad, good + bad, out=np.zeros(len(points)), where=bad > 0)
    return {
        "cut": roc.scores[points - 1].tolist(),
        "signal_efficiency": roc.signal[points].tolist(),
        "background_efficiency": roc.background[points].tolist(),
        "contamination": contamination.tolist(),
    }
