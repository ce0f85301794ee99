"""A small trial: a share of the events, the objective alone, and no model to keep."""

import time
from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Dataset, Sample
from junoopt.errors import StudyError
from junoopt.learners.course import Course
from junoopt.learners.learning import fit
from junoopt.metrics.weighted import number
from junoopt.records import Outcome, TrialRecord
from junoopt.runtime.parts import predict_parts
from junoopt.spec import Study
from junoopt.trial.jobs import FitCache, effort, make_job
from junoopt.trial.pacing import with_model
from junoopt.trial.required import only_where_known
from junoopt.trial.scoring import has_prediction, scored_roles
from junoopt.trial.terms import Terms

FEWEST_VALIDATION_EVENTS = 10_000
FEWEST_GROUPS = 30


def run_small_trial(
    dataset: Dataset,
    threads: int,
    cache: FitCache,
    study: Study,
    trial: TrialRecord,
    pruning_threshold: float | None,
    terms: Terms,
) -> Outcome:
    """It only ranks settings, so one model on one split stands for folds, with no quantiles."""
    start = time.perf_counter()
    whole = make_job(dataset, threads, cache, study, dataset.features)

    def shares() -> list[Sample]:
        least = FEWEST_VALIDATION_EVENTS / len(whole.validation)
        return [
            share_of(whole.train, trial.share, bool(dataset.classes)),
            share_of(whole.validation, max(trial.share, least), bool(dataset.classes)),
        ]

    job = replace(
        whole.derived("share", trial.share, shares) if trial.share < 1 else whole,
        pruning_threshold=pruning_threshold,
        checkpoints=None,
        course=Course(terms.seconds and start + terms.seconds, terms.expected_fits),
    )
    smaller = study.model.for_fewer_events(trial.share)
    study = with_model(study, cross_apply=None, quantiles=None, refit=False, **smaller)
    fitted = fit(study.model, job)
    fit_seconds = time.perf_counter() - start
    parts = only_where_known(fitted.parts, dataset.required)
    prediction = predict_parts(parts, job.validation.inputs, threads)
    events = scored_roles(study, dataset, job.samples, {"validation": prediction})["validation"]
    if (score := number(study.metric.score(events))) is None:
        raise StudyError(f"{study.objective} could not be measured on so few validation events.")
    trial = replace(
        trial,
        **effort(job),
        state="small",
        validation={study.metric.name: score},
        events={role: len(sample) for role, sample in job.samples.items()},
        unscored=int((~has_prediction(prediction)).sum()),
        lowest_loss=min(fitted.curve, default=None),
        fit_seconds=fit_seconds,
        seconds=time.perf_counter() - start,
    )
    return Outcome(trial, study.model_dump(mode="json"))


def share_of(sample: Sample, share: float, by_class: bool) -> Sample:
    """Whole groups, drawn at random. A larger share holds all that a smaller one does.

    Heavy events and those of rare classes are drawn more often, and weigh less for it. So sums of
    weights stay unbiased, at the price of up to twice the events.
    """
    group, size = sample.group_numbers(), np.abs(sample.weight)
    groups = group.max() + 1
    share = max(share, FEWEST_GROUPS / groups)
    label = sample.target.astype(np.intp) if by_class else np.zeros(len(sample), np.intp)
    totals = np.bincount(label, size)
    part = size / np.where(totals, totals, 1)[label] / np.count_nonzero(totals)
    chance = np.minimum(1, share * np.maximum(1, groups * np.bincount(group, part)))[group]
    rows = np.flatnonzero((group + 0.5) / groups < chance)
    drawn = sample.take(rows)
    return replace(drawn, weight=drawn.weight / chance[rows])
