"""Train one model and score it."""

import time
from dataclasses import asdict, replace
from hashlib import blake2b

import numpy as np

from junoopt.data.dataset import ROLES, Dataset, Sample, concatenate
from junoopt.errors import StudyError
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.learners.screen import screen
from junoopt.metrics.skill import skill
from junoopt.records import Outcome, TrialRecord
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.trial import truth
from junoopt.trial.baselines import assess_baselines
from junoopt.trial.bootstrap import resampled_scores
from junoopt.trial.folds import out_of_fold
from junoopt.trial.jobs import FitCache, make_job
from junoopt.trial.predictor import make_predictor
from junoopt.trial.required import only_where_known
from junoopt.trial.scoring import assess, effective_counts, has_prediction


def run_trial(
    dataset: Dataset,
    threads: int,
    cache: FitCache,
    study: Study,
    trial: TrialRecord,
    pruning_threshold: float | None,
) -> Outcome:
    """Fill in `trial`, on its own features if it names any."""
    start = time.perf_counter()
    job = make_job(dataset, threads, cache, study, trial.features or dataset.features)
    fitted = fit(study.model, replace(job, pruning_threshold=pruning_threshold))
    fit_seconds = time.perf_counter() - start
    features = list(fitted.ranking) if study.model.top_features else job.features
    used = replace(dataset, train=job.train)
    parts = only_where_known(fitted.parts, dataset.required)
    predictor = make_predictor(used, study, features, parts, fitted.details, cache)

    samples, predictions = _predict(study, dataset, job, predictor)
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
        "validation_curve": fitted.curve,
        "model": fitted.details,
        "samples": [asdict(counts) | {"cut": counts.cut} for counts in dataset.sample_counts],
    } | study.model.describe(fitted, dataset.test)
    trial = replace(
        trial,
        **recorded,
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
        lowest_loss=min(fitted.curve, default=None),
        baseline=next(iter(baselines), None),
        other_baselines=baselines[1:],
        fit_seconds=fit_seconds,
        seconds=time.perf_counter() - start,
    )
    found = truth.describe_truth(study, trial, predictor.outputs, events["test"])
    predictor.details = predictor.details | {truth.KEY: found}
    return Outcome(trial, study.model_dump(mode="json"), predictor.to_files(), details)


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


def _predict(
    study: Study, dataset: Dataset, job: Job, predictor: Predictor
) -> tuple[dict[str, Sample], dict[str, np.ndarray]]:
    """The events that each role is scored on, and their predictions."""
    samples = {"train": job.train, "validation": dataset.validation, "test": dataset.test}
    predictions = {}
    if study.data.folds or study.model.cross_apply:
        pool = samples["validation"] = concatenate([dataset.train, dataset.validation])
        if study.data.folds:
            predictions["validation"] = out_of_fold(study, job, pool, dataset.required)
        else:  # each row goes to the model that never saw it
            predictions["validation"] = predictor.predict_inputs(pool.inputs, job.threads)
            samples["train"], predictions["train"] = pool, predictions["validation"]
    for role in ROLES if study.task_kind.has_classes else ROLES[1:]:
        if role not in predictions:
            predictions[role] = predictor.predict_inputs(samples[role].inputs, job.threads)
    return samples, predictions
