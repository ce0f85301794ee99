"""Fitting boosting into its time. What the clock decides goes into the trial's settings."""

import time
from dataclasses import replace
from typing import Any

from junoopt.learners.course import Course
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.records import TrialRecord
from junoopt.spec import Study
from junoopt.spec.plan import REFIT, label
from junoopt.spec.spaces import PATIENCE, RATE, ROUNDS
from junoopt.trial.terms import HIGHEST_RATE, HIGHEST_REFIT_RATE, Terms, patience, rate_for

TIMED_ROUNDS = 6
LATER_ROUNDS = 0.8
"""Their time, over that of the first ones, whose trees are more even."""


def with_model(study: Study, **settings: Any) -> Study:
    return study.model_copy(update={"model": study.model.model_copy(update=settings)})


def at_affordable_rate(
    study: Study, trial: TrialRecord, job: Job, terms: Terms
) -> tuple[Study, TrialRecord]:
    """The timed rounds cost little, as the fit itself takes over their binned events."""
    brief = {"n_estimators": TIMED_ROUNDS, "learning_rate": HIGHEST_RATE, "quantiles": None}
    fit(study.model.model_copy(update=brief), replace(job, course=(timed := Course())))
    a_round = LATER_ROUNDS * timed.fits[0].seconds / timed.fits[0].ran
    assert job.course.deadline is not None

    def rate_until(deadline: float) -> float:
        rounds = (deadline - time.perf_counter()) / a_round
        most = study.model.model_dump()["n_estimators"]
        return rate_for(terms.summed_rate or 0, min(rounds, most))

    values: dict[str, Any] = {}
    if terms.refit_seconds and rate_until(job.course.deadline) > HIGHEST_REFIT_RATE:
        job.course.deadline += terms.refit_seconds
        values[REFIT] = False
    rate = rate_until(job.course.deadline)
    name = trial.name.replace(label({RATE: trial.params[RATE]}), label({RATE: rate}))
    values |= {RATE: rate} | ({PATIENCE: patience(rate)} if PATIENCE in trial.params else {})
    return _with_values(study, replace(trial, name=name), values)


def cut_short(study: Study, trial: TrialRecord, course: Course) -> tuple[Study, TrialRecord]:
    note = f"Boosting was stopped at {course.most_rounds:,} rounds, to keep to `search.minutes`."
    return _with_values(study, replace(trial, notes=[note]), {ROUNDS: course.most_rounds})


def _with_values(
    study: Study, trial: TrialRecord, values: dict[str, Any]
) -> tuple[Study, TrialRecord]:
    settings = {path.removeprefix("model."): value for path, value in values.items()}
    return with_model(study, **settings), replace(trial, params=trial.params | values)
