"""Existing scores or estimates, on the model's own events, and how far it is ahead of each."""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import ROLES, Dataset, Sample
from junoopt.metrics.curves import Curves
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.metric import Metric, Scorer
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import number
from junoopt.plugins import METRICS
from junoopt.records import BaselineGap, BaselineScores
from junoopt.spec import Study
from junoopt.trial.bootstrap import resampled_scores
from junoopt.trial.scoring import assess, has_prediction, scored_events

ROLES_SCORED = ROLES[1:]
RESAMPLES = 50
"""They give an error to a tenth of itself, and every trial pays for them."""
FALLBACKS = ("auc", "efficiency_0.1", "rmse")
"""For a baseline that the objective cannot judge, as log loss cannot judge a cut variable."""


def assess_baselines(
    study: Study, dataset: Dataset, samples: dict[str, Sample], predictions: dict[str, np.ndarray]
) -> tuple[list[BaselineScores], dict[str, Curves]]:
    """Their scores, and by name the curves that figures overlay."""
    scores, curves = [], {}
    for baseline in study.baselines:
        theirs, ours, notes = {}, {}, []
        for role in ROLES_SCORED:
            values, is_served = (
                samples[role].inputs[baseline.text],
                has_prediction(predictions[role]),
            )
            is_shared = is_served & np.isfinite(values)
            theirs[role] = np.where(is_shared, values, np.nan)
            ours[role] = predictions[role].copy()
            ours[role][~is_shared] = np.nan
            if lacking := int(is_served.sum() - is_shared.sum()):
                notes.append(f"{lacking:,} of {is_served.sum():,} {role} events")
        events, found = assess(study, dataset, samples, theirs, is_baseline=True)
        models = {
            role: _like(scored_events(study, dataset, samples[role], ours[role]), events[role])
            for role in ROLES_SCORED
        }
        scores.append(
            BaselineScores(
                name=baseline.name,
                validation=found.validation,
                test=found.test,
                notes=found.notes,
                lacks=" and ".join(notes),
                difference=_difference(study, models, events),
            )
        )
        curves[baseline.name] = Curves()
        if "roc" in found.curves:
            curves[baseline.name]["roc"] = found.curves["roc"]
        if rows := found.per_energy or found.curves.get("absolute_resolution"):
            curves[baseline.name]["resolutions"] = rows
    return scores, curves


def _like(model: Scored, baseline: Scored) -> Scored:
    """Of several classes, a baseline has the signal's score alone."""
    return replace(baseline, prediction=model.score_of(model.signal))


def _difference(
    study: Study, model: dict[str, Scored], baseline: dict[str, Scored]
) -> BaselineGap | None:
    others = [METRICS[name] for name in FALLBACKS if study.task_name in METRICS[name].tasks]
    test = baseline["test"]
    for metric in [study.metric, *others] if len(test) else ():
        scorers = _test_scorer(metric, model), _test_scorer(metric, baseline)
        with np.errstate(all="ignore"):
            ours, theirs = (number(score(test.weight)) for score in scorers)
        if ours is None or theirs is None:
            continue
        draws = [resampled_scores(score, test.weight, test.group, RESAMPLES) for score in scorers]
        gaps = np.subtract(*np.array(draws, float))
        gaps = gaps[np.isfinite(gaps)]
        return BaselineGap(
            metric=metric.name,
            model=ours,
            baseline=theirs,
            gain=metric.sign * (theirs - ours),
            error=float(gaps.std(ddof=1)) if len(gaps) > 1 else None,
            events=len(test),
        )
    return None


def _test_scorer(metric: Metric, events: dict[str, Scored]) -> Scorer:
    if (of_fits := metric.of_resolutions) is None:
        return metric.test_scorer(events["validation"], events["test"])
    groups = EnergyGroups(events["test"])
    energies = np.array(groups.energies())
    return lambda weight: of_fits(energies, groups.fit(weight), groups.is_binned)
