"""Train one model and score it."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost

from junoopt.data.dataset import Dataset, Sample
from junoopt.errors import StudyError
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.learners.screen import screen
from junoopt.metrics import classification, regression
from junoopt.records import Outcome, TrialRecord
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.trial.bootstrap import resampled_scores
from junoopt.trial.folds import out_of_fold

METRICS = {"regression": regression, "classification": classification}
FitCache = dict[Any, Any]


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
    job = _job(dataset, threads, cache, study, trial.features or dataset.features)
    fitted = fit(study.model, replace(job, pruning_threshold=pruning_threshold))
    fit_seconds = time.perf_counter() - start
    features = list(fitted.ranking) if study.model.top_features else job.features
    predictor = Predictor(
        study.task,
        features,
        dataset.expressions,
        dataset.column_kinds,
        fitted.parts,
        dataset.hit_settings,
        fitted.details,
    )
    samples = {"validation": dataset.validation, "test": dataset.test}
    if study.task == "classification":
        samples["train"] = dataset.train
    predictions = {
        role: predictor.predict_inputs(sample.inputs, threads) for role, sample in samples.items()
    }
    if study.data.folds:
        samples["validation"], predictions["validation"] = out_of_fold(study, job, study.data.folds)
    assessment = METRICS[study.task].assess(study, samples, predictions)
    score = assessment.validation.get(study.objective)
    if score is None or not np.isfinite(score):
        causes = " ".join(assessment.notes)
        raise StudyError(f"{study.objective} could not be measured on validation events. {causes}")
    details = {
        "curves": assessment.curves,
        "ranking": fitted.ranking,
        "validation_curve": fitted.curve,
        "model": fitted.details,
    }
    if study.model.kind == "tree":
        from junoopt.learners.tree import leaf_purities  # Numba, which XGBoost's trials never need

        details["leaves"] = leaf_purities(fitted, dataset.test)
    trial = replace(
        trial,
        state="pruned" if fitted.pruned else "complete",
        features=features,
        validation=assessment.validation,
        test=assessment.test,
        per_energy=assessment.per_energy,
        notes=assessment.notes,
        events={role: len(getattr(dataset, role)) for role in ("train", "validation", "test")},
        counts=dataset.counts,
        unscored=int(np.isnan(predictions["validation"]).sum()),
        resampled=_resampled(study, samples["validation"], predictions["validation"]),
        lowest_loss=min(fitted.curve, default=None),
        baseline=_baseline(study, samples, predictions),
        fit_seconds=fit_seconds,
        seconds=time.perf_counter() - start,
    )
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
    return screen(study.model, _job(dataset, threads, cache, study, selected), candidates, keep)


def _job(dataset: Dataset, threads: int, cache: FitCache, study: Study, features: list[str]) -> Job:
    # XGBoost holds `nthread` under OpenMP's own count, which a Ray worker starts at 1.
    xgboost.set_config(nthread=threads)
    return Job(
        study.task, features, dataset.train, dataset.validation, study.seed, threads, cache=cache
    )


def _resampled(study: Study, sample: Sample, prediction: np.ndarray) -> list[float | None]:
    scored = ~np.isnan(prediction)
    scorer = METRICS[study.task].scorer
    score = scorer(study.objective, sample.target[scored], prediction[scored], study.yields)
    return resampled_scores(score, sample.weight, scored)


def _baseline(
    study: Study, samples: dict[str, Sample], predictions: dict[str, np.ndarray]
) -> dict[str, Any] | None:
    """The existing score, on just the events that the model is scored on."""
    if study.baseline is None:
        return None
    scores = {
        role: np.where(np.isnan(predictions[role]), np.nan, samples[role].inputs[study.baseline])
        for role in ("validation", "test")
    }
    scores = {role: values.astype(float) for role, values in scores.items()}
    assessment = METRICS[study.task].assess(study, samples, scores)
    return {
        "name": study.baseline,
        "validation": assessment.validation,
        "test": assessment.test,
        "notes": assessment.notes,
    }
