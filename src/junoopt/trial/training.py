"""Train one model and score it."""

import time
from dataclasses import asdict, replace
from hashlib import blake2b

import numpy as np

from junoopt.data.dataset import ROLES, Dataset, Sample, concatenate
from junoopt.errors import StudyError
from junoopt.learners.course import Course
from junoopt.learners.fitting import Fit, Job, thinned
from junoopt.learners.learning import fit
from junoopt.learners.screen import screen
from junoopt.metrics.skill import skill
from junoopt.records import FirstFit, Outcome, TrialRecord
from junoopt.runtime.parts import predict_parts
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.trial import truth
from junoopt.trial.baselines import assess_baselines
from junoopt.trial.bootstrap import resampled_scores
from junoopt.trial.checkpoints import drop_checkpoints
from junoopt.trial.folds import out_of_fold
from junoopt.trial.jobs import FitCache, effort, make_job
from junoopt.trial.pacing import at_affordable_rate, cut_short, with_model
from junoopt.trial.predictor import make_predictor
from junoopt.trial.required import only_where_known
from junoopt.trial.scoring import assess, effective_counts, has_prediction
from junoopt.trial.terms import Terms

TRAINING_EVENTS_TO_SCORE = 100_000
"""They are compared with the test events, so more than these, or than those, would add little."""
REFIT_NOTE = (
    "The model has learnt from the validation events too. The validation scores are from before "
    "that, and the test scores from after."
)


def run_trial(
    dataset: Dataset,
    threads: int,
    cache: FitCache,
    study: Study,
    trial: TrialRecord,
    pruning_threshold: float | None,
    terms: Terms = Terms(),  # noqa: B008  (it is frozen)
) -> Outcome:
    """Fill in `trial`, on its own features if it names any."""
    start = time.perf_counter()
    job = make_job(dataset, threads, cache, study, trial.features or dataset.features)
    job = replace(job, course=Course(terms.seconds and start + terms.seconds, terms.expected_fits))
    if terms.summed_rate:
        study, trial = at_affordable_rate(study, trial, job, terms)
    if (first := terms.first_fit) is None:
        fitted = fit(study.model, replace(job, pruning_threshold=pruning_threshold))
        fit_seconds, choices = time.perf_counter() - start, list(job.course.choices)
        first = FirstFit(
            choices, fitted.curve, _validation_predictions(study, dataset, job, fitted)
        )
        if job.course.was_cut_short:
            study, trial = cut_short(study, trial, job.course)
    if terms.leaves_refit:
        study = with_model(study, refit=False)
    if study.model.refit:
        job = replace(job, course=Course(to_repeat=first.choices))
        fitted = fit(study.model, job)
        job = replace(job, train=concatenate([job.train, job.validation]))
        fit_seconds = time.perf_counter() - start
    features = list(fitted.ranking) if study.model.top_features else job.features
    used = replace(dataset, train=job.train)
    parts = only_where_known(fitted.parts, dataset.required)
    predictor = make_predictor(used, study, features, parts, fitted.details, cache)

    samples, predictions = _predict(study, dataset, job, predictor, first.predictions)
    events, assessment = assess(study, dataset, samples, predictions)
    if assessment.validation.get(objective := study.metric.name) is None:
        causes = " ".join(assessment.notes)
        raise StudyError(f"{objective} could not be measured on validation events. {causes}")

    validation = events["validation"]
    baselines, assessment.curves["baselines"] = assess_baselines(
        study, dataset, samples, predictions
    )
    recorded = vars(assessment).copy()
    details = {
        "curves": recorded.pop("curves"),
        "ranking": fitted.ranking,
        "validation_curve": first.curve,
        "model": fitted.details,
        "samples": [asdict(counts) | {"cut": counts.cut} for counts in dataset.sample_counts],
    } | study.model.describe(fitted, dataset.test)
    recorded["notes"] = [*recorded["notes"], *trial.notes, *[REFIT_NOTE] * study.model.refit]
    trial = replace(
        trial,
        **recorded,
        **effort(job),
        state="pruned" if fitted.pruned else "complete",
        features=features,
        skill=skill(validation, events["test"]),
        events={role: len(getattr(used, role)) for role in ROLES},
        effective_events={
            role: effective_counts(getattr(used, role), dataset.classes) for role in ROLES
        },
        counts=dataset.counts,
        data_notes=dataset.notes,
        unscored=int((~has_prediction(predictions["validation"])).sum()),
        resampled=resampled_scores(
            study.metric.scorer(validation), validation.weight, validation.group
        ),
        validation_key=blake2b(validation.group.tobytes(), digest_size=8).hexdigest(),
        lowest_loss=min(first.curve, default=None),
        baseline=next(iter(baselines), None),
        other_baselines=baselines[1:],
        fit_seconds=fit_seconds,
        seconds=time.perf_counter() - start,
    )
    found = truth.describe_truth(study, trial, predictor.outputs, events["test"])
    predictor.details = predictor.details | {truth.KEY: found}
    drop_checkpoints(job.checkpoints)
    settings, kept = study.model_dump(mode="json"), first if terms.leaves_refit else None
    return Outcome(trial, settings, predictor.to_files(), details, kept)


def run_screen(
    dataset: Dataset,
    threads: int,
    cache: FitCache,
    study: Study,
    selected: list[str],
    candidates: list[str],
    keep: int,
) -> list[str]:
    return screen(study.model, make_job(dataset, threads, cache, study, selected), candidates, keep)


def _is_pooled(study: Study) -> bool:
    """Whether the training events count as validation events too."""
    return bool(study.data.folds or study.model.cross_apply)


def _validation_predictions(study: Study, dataset: Dataset, job: Job, fitted: Fit) -> np.ndarray:
    """Each from a model that never saw its event."""
    events = dataset.validation
    events = concatenate([dataset.train, events]) if _is_pooled(study) else events
    if study.data.folds:
        return out_of_fold(study, job, events, dataset.required)
    parts = only_where_known(fitted.parts, dataset.required)
    return predict_parts(parts, events.inputs, job.threads)


def _predict(
    study: Study, dataset: Dataset, job: Job, predictor: Predictor, of_validation: np.ndarray
) -> tuple[dict[str, Sample], dict[str, np.ndarray]]:
    """The events that each role is scored on, and their predictions."""
    samples = {"train": job.train, "validation": dataset.validation, "test": dataset.test}
    predictions = {"validation": of_validation}
    if _is_pooled(study):
        samples["validation"] = concatenate([dataset.train, dataset.validation])
    if study.model.cross_apply and not study.data.folds:
        samples["train"], predictions["train"] = samples["validation"], of_validation
    elif study.task_kind.has_classes:
        samples["train"] = thinned(job.train, max(len(dataset.test), TRAINING_EVENTS_TO_SCORE))
        predictions["train"] = predictor.predict_inputs(samples["train"].inputs, job.threads)
    predictions["test"] = predictor.predict_inputs(dataset.test.inputs, job.threads)
    return samples, predictions
